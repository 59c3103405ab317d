"""The local page: a guarded server, and the static files that it hands to the browser."""
