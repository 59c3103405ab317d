"""What an agent is told, at start-up and with a prompt."""
