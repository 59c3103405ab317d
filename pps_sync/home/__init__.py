"""What stays on this device: settings, identity and local paths."""

from pps_sync.home.home import Home

__all__ = ["Home"]
