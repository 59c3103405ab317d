"""What a device does to the folder unasked, and forgetting: rescue, recovery and purge."""
