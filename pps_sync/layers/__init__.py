"""One module for each kind of memory."""
