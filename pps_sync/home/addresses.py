"""Validates the server addresses that are given in the settings."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from pps_sync.errors import InvalidInput


def checked_host(url: str, source: str, key_name: str) -> str:
    """Validate a URL and return its host. Errors never quote the URL, which may hold a password."""
    try:
        parts = urlsplit(url)
        host = parts.hostname if parts.scheme in ("http", "https") and parts.port != 0 else None
        (host or "").encode("idna")
    except ValueError:
        host = None
    if not host or " " in url or not url.isprintable():
        raise InvalidInput(f"{source} is not an address; use one like http://localhost:11434/v1")
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise InvalidInput(f"{source} cannot hold a login or a query; put a key in {key_name}")
    return host


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
