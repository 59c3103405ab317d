"""Implements the resident: the one process that watches a folder, embeds, and answers others.

host.py decides which process that is, server.py listens in it, and client.py sends it requests.
Every hook call loads client.py and channel.py, so those import almost nothing.
"""
