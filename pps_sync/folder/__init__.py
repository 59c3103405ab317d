"""The synced folder: its layout, and the only code that writes to it."""
