"""Reads lessons from every source as one type of record, and saves and revises them."""
