"""The one warm process of a home and folder, which watches, embeds and answers the others.

host.py decides which process that is, server.py listens in it, and client.py sends it requests.
A hook runs client.py and channel.py before anything else, so those import next to nothing.
"""
