"""Reading what others wrote, in little memory and without changing it."""
