"""How a process hands work to the resident: finding it, the channel, and the exchange.

A hook runs this before anything else, so it imports only what Python loads quickly.
"""
