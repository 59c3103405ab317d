"""Chooses what an agent is told: at start-up, with a prompt, and around its actions."""
