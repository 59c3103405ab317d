"""A generated crystal's body, with the header fields and sections of PPS's format."""

from collections.abc import Mapping, Sequence

from pps_sync.formats.times import iso, local_day
from pps_sync.formats.tokens import count_tokens


def render_crystal(
    sections: Mapping[str, str],
    *,
    number: int,
    previous: int | None,
    created: int,
    span: tuple[int, int],
    turns: int,
    raw_tokens: int,
    channels: Sequence[str],
    writer: str,
) -> str:
    body = "\n\n".join(f"## {title}\n\n{text.strip()}" for title, text in sections.items())
    fields = {
        "Created": f"{iso(created)[:16].replace('T', ' ')} UTC",
        "Timespan": f"{local_day(span[0])} to {local_day(span[1])}",
        "Token count": f"{count_tokens(body):,} (compressed from {raw_tokens:,} raw)",
        "Turns summarized": f"{turns}",
        "Channels": ", ".join(channels),
        "Written by": writer,
    }
    header = "\n".join(f"**{name}**: {value}" for name, value in fields.items())
    link = "" if previous is None else f"This builds on Crystal {previous}.\n\n"
    return f"# Crystal {number}\n\n{header}\n\n{link}{body}\n"
