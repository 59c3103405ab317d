"""Manages the home: pps-sync's local directory for the settings, identity and state that stay on
this device.
"""

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from pps_sync.home.home import Home

__all__ = ["Home"]


def __getattr__(name: str) -> object:
    """Load `Home` on first use, so that a hook can import location.py and triggers.py quickly."""
    if name != "Home":
        raise AttributeError(f"module 'pps_sync.home' has no attribute {name!r}")
    from pps_sync.home.home import Home

    return Home
