"""Notes: their text, links, history and conflicts."""
