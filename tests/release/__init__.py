"""What release f714001 offered and wrote, and tests that today's code still honours it."""
