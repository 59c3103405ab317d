"""Chooses the memories that hooks give an agent: at start-up, with a prompt, and around its
actions."""
