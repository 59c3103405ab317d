"""Has an LLM write down the lessons that each finished conversation teaches."""
