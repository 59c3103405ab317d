"""Runs the background indexer (`pps watch`) as a login service: a systemd unit, a launchd agent or
a scheduled task."""

from pps_sync.home.service.service import Service

__all__ = ["Service"]
