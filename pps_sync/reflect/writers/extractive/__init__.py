"""The writer that needs no LLM: it quotes, and finds facts by rule."""
