"""Extracts a PDF's text as searchable passages, using the page number as each passage's line
number.

Unlike a note, a PDF gets no `document` record of its whole text. Those records go into the digest
by which devices compare their memories, and two versions of the PDF library may extract different
text.
"""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import PurePosixPath

from pps_sync.formats.events import derived_id
from pps_sync.formats.passages import cut_passages, plain_blocks
from pps_sync.formats.records import Parsed, Problem, Record
from pps_sync.formats.text import MAX_NOTE_BYTES, scrub

# control characters, and the hyphens that mark a word broken across lines
_NOT_TEXT = re.compile("[\0-\x08\x0b-\x1f\xad\ufffe\uffff]")
_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe, even on different files
_OR_IGNORE = "or list it in .ppsignore"


def parse_pdf(data: bytes, *, path: str, original: str, ns: str | None) -> Parsed:
    """Parse a PDF into passages.

    A damaged file gives an error report (`Problem`) and the pages before the damage. A scan with no
    text layer gives no passages.
    """
    import pypdfium2

    pages, problem, size = [], None, 0
    try:
        with _ONE_AT_A_TIME, closing(pypdfium2.PdfDocument(data)) as document:
            for page in document:
                with closing(page), closing(page.get_textpage()) as text:
                    pages.append(_NOT_TEXT.sub("", scrub(text.get_text_range())))
                if (size := size + len(pages[-1])) > MAX_NOTE_BYTES:
                    problem = f"has too much text to read past page {len(pages):,}; split it"
                    break
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            problem = f"needs a password, so is not read; save it without one, {_OR_IGNORE}"
        else:
            problem = f"is damaged from page {len(pages) + 1:,} on; get it again, {_OR_IGNORE}"
    identity = unicodedata.normalize("NFC", scrub(original))
    problems = [Problem(path, None, problem)] if problem else []
    return Parsed(list(_passages(pages, identity, ns)), problems)


def _passages(pages: list[str], identity: str, ns: str | None) -> Iterator[Record]:
    occurrences: Counter[str] = Counter()
    for number, text in enumerate(pages, 1):
        title = f"{PurePosixPath(identity).stem} > page {number}"
        for passage in cut_passages(text, plain_blocks(text)):
            occurrences[passage.text] += 1
            id = "p" + derived_id("", identity, passage.text, str(occurrences[passage.text]))[:16]
            fields = {"trail": [], "page": number}
            yield Record(id, "passage", "note", ns, None, title, passage.text, fields, number)
