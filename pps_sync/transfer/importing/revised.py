"""Events that are read better than version 0.1 read them.

One id never names two contents, so such an event has a second id. Whichever of the two is in the
folder first stays, and the other is not written.
"""

from pps_sync.formats.credentials import mask_credentials
from pps_sync.formats.events import derived_id
from pps_sync.formats.privacy import Passwords


def both_ids(ns: str, id: str) -> tuple[str, str]:
    """Version 0.1's id, and the one for other content."""
    return id, derived_id(ns, id, "revised")


def concealed(text: str, role: str, passwords: Passwords) -> str:
    """Mask a conversation's next turn as capture does. `passwords` learns those that it says."""
    plain = mask_credentials(text)
    if plain != text and role == "user":
        passwords.note_assigned(text)
    return passwords.mask(plain)
