"""Reading across kinds: the page's browsing, and `pps sql`."""
