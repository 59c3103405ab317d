"""Limits which passages of a project's Markdown files are searchable."""

from pps_sync.formats.projects.insights import is_rejected
from pps_sync.formats.records import Parsed


def trimmed(parsed: Parsed) -> Parsed:
    """Drop the passages that searches should not find.

    A blueprint (the generated overview of a project's code) keeps only its first passage, since its
    lists of files would crowd out personal memories. A rejected insight keeps none.
    """
    document, passages = parsed.records[:1], parsed.records[1:]
    if passages and document[0].kind == "blueprint":
        passages = passages[:1]
    elif passages and is_rejected(document[0]):
        passages = []
    return Parsed(document + passages, parsed.problems)
