"""Stores and reads turns, and the conversations that they make up."""
