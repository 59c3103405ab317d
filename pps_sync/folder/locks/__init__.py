"""Implements lock files in the synced folder, which keep two devices from doing the same background
work, such as summarising a conversation.
"""
