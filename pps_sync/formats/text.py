"""Bytes to text and back, however an editor saved them."""

import codecs
import re

import msgspec

from pps_sync.errors import InvalidInput

MAX_NOTE_BYTES = 16 * 1024 * 1024

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_WIDE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_BOMS = {encoding: "\ufeff".encode(encoding) for encoding in (*_WIDE, "utf-8")}
_SAMPLE = 8192
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x01-\x07\x0e-\x1a\x1c-\x1f]")  # not backspace or ESC: pasted terminals
_UTF8_LETTER = re.compile("[^\x00-\x7f\ud800-\udfff]")
_STRAY_BYTES = {0xDC00 + b: bytes([b]).decode("cp1252", "replace") for b in range(0x80, 0x100)}
_REMEDY = "save the file as UTF-8"


class Decoded(msgspec.Struct, frozen=True):
    """Text with `\\n` line ends, and what is needed to save it the same way again."""

    text: str
    encoding: str = "utf-8"
    bom: bool = False
    newline: str = "\n"  # the commonest line end
    warning: str | None = None  # set when something was guessed or replaced


def decode_text(data: bytes) -> Decoded:
    """Read a text file. Raises InvalidInput for binary data."""
    marked = next((name for name, bom in _BOMS.items() if data.startswith(bom)), None)
    encoding = marked or _guess_wide_encoding(data[:_SAMPLE]) or "utf-8"
    data = data.removeprefix(_BOMS[encoding])
    warning = None
    if encoding == "utf-8":
        text, encoding, warning = _decode_narrow(data)
    else:
        try:
            text = data.decode(encoding)
            if not marked:
                warning = f"no byte order mark, so read as {encoding.upper()}; {_REMEDY}"
        except UnicodeDecodeError:
            text = data.decode(encoding, "replace")
            warning = f"damaged {encoding.upper()} characters were replaced; {_REMEDY}"
    if "\0" in text:
        text = text.replace("\0", "")
        if not text:
            raise InvalidInput("holds only NUL bytes; restore the file from a backup or delete it")
        warning = warning or "NUL bytes were skipped; check the text and save the file again"
    if _is_noisy(text[:_SAMPLE], share=0.05, least=4):
        raise InvalidInput("is binary data, not text; rename it or list it in .ppsignore")
    newline = "\n"
    if "\r" in text:
        pairs = text.count("\r\n")
        counts = {"\r\n": pairs, "\n": text.count("\n") - pairs, "\r": text.count("\r") - pairs}
        newline = max(counts, key=counts.__getitem__)
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return Decoded(text.lstrip("\ufeff"), encoding, marked is not None, newline, warning)


def encode_like(text: str, original: Decoded) -> bytes:
    """Encode as the original was, or as UTF-8 if its encoding cannot hold the text."""
    text = scrub(text).replace("\r\n", "\n").replace("\n", original.newline)
    if original.bom:
        text = "\ufeff" + text
    try:
        return text.encode(original.encoding)
    except UnicodeEncodeError:
        return text.encode()


def scrub(text: str) -> str:
    """Replace lone surrogates, which no encoder, tokenizer or database accepts, with U+FFFD."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _decode_narrow(data: bytes) -> tuple[str, str, str | None]:
    try:
        return data.decode(), "utf-8", None
    except UnicodeDecodeError:
        escaped = data.decode("utf-8", "surrogateescape")
    text = escaped.translate(_STRAY_BYTES)
    if _UTF8_LETTER.search(escaped):
        return text, "utf-8", f"some bytes are not UTF-8 and were read as Windows-1252; {_REMEDY}"
    return text, "cp1252", f"not UTF-8, so read as Windows-1252; {_REMEDY}"


def _guess_wide_encoding(sample: bytes) -> str | None:
    """Spaces, line ends and Latin letters give UTF-16 and UTF-32 away by their zero bytes."""
    if b"\0" not in sample:
        return None
    noisy_as_bytes = _is_noisy(sample.decode("latin-1"), share=0.02, least=1)
    scores = {}
    for encoding in _WIDE:
        try:
            text = codecs.getincrementaldecoder(encoding)().decode(sample).rstrip("\0")
        except UnicodeDecodeError:
            continue
        if not text or text.count("\0") > len(text) // 10 or _is_noisy(text, share=0.02, least=2):
            continue
        latin = len(text.encode("ascii", "ignore"))
        spaces = text.count(" ") + text.count("\n")
        if latin > len(text) * 0.4 or (spaces and noisy_as_bytes):
            scores[encoding] = (spaces, latin)
    return max(scores, key=scores.__getitem__, default=None)


def _is_noisy(text: str, *, share: float, least: int) -> bool:
    return len(_CONTROL.findall(text)) >= max(least, len(text) * share)
