"""The local indices. All of them can be deleted and rebuilt from the folder."""
