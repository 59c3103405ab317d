"""What stays on this device: settings, identity and local paths."""
