"""The ways to reach an LLM. Each takes a prompt and gives back text that nobody has checked yet."""
