"""Defines the synced folder's layout, and holds the only code that writes to the folder."""
