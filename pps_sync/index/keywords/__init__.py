"""Implements the keyword index."""
