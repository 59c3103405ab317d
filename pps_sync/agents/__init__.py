"""What happens between memory and an agent's client: capture, recall and set-up."""
