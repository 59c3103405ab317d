"""Turns, and the conversations that they make up."""
