"""Implements the writer that needs no LLM: it quotes sentences, and finds facts by rule."""
