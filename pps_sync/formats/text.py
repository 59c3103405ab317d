"""Decodes and encodes text files however an editor saved them. Only this code guesses encodings."""

import re
from contextlib import suppress

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.formats.lazy_pattern import LazyPattern

MAX_NOTE_BYTES = 16 * 1024 * 1024

# The encodings that editors save in. Escape-based ones such as HZ are left out, because plain text
# could be mistaken for them.
_ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "utf-32-le",
    "utf-32-be",
    "cp1250",
    "cp1251",
    "cp1252",
    "cp1253",
    "cp1254",
    "cp1255",
    "cp1256",
    "cp1257",
    "cp874",
    "koi8-r",
    "cp932",
    "euc_jis_2004",
    "gb18030",
    "big5hkscs",
    "cp949",
]
# Turns bell, backspace, form feed and escape into spaces before the encoding is guessed, so that a
# note with pasted terminal output is not taken for binary data.
_TERMINAL_CODES = bytes.maketrans(b"\a\b\f\x1b", b"    ")
_PLAIN = LazyPattern(rb"[\t\n\r -~]*")
_NOT_TEXT = LazyPattern("[\x01-\x06\x0e-\x1a\ufffd]")
_SURROGATE = LazyPattern("[\ud800-\udfff]")
_NEWLINES = ("\n", "\r\n", "\r")


class Decoded(msgspec.Struct, frozen=True):
    """Holds text with LF line ends, and the details needed to save the text in its original
    form."""

    text: str
    raw: str = ""  # with the file's own line ends
    encoding: str = "utf-8"
    bom: bool = False
    newline: str = "\n"  # the commonest line end
    warning: str | None = None  # set when something was guessed or replaced


def encoding_of(data: bytes) -> str | None:
    """Guess the data's codec, or return None if it seems binary.

    The codec that is returned decodes a byte order mark as a character, and does not drop it.
    """
    if _PLAIN.fullmatch(data := data.translate(_TERMINAL_CODES)):
        return "utf-8"  # plain ASCII needs no guess, which saves a hook 0.1 s of importing chardet
    import chardet

    found = chardet.detect(
        data, max_bytes=len(data), include_encodings=_ENCODINGS, compat_names=False
    )["encoding"]
    order = "le" if data[0] == 0xFF else "be"
    return (
        f"{found}-{order}"
        if found in ("utf-16", "utf-32")
        else found and found.removesuffix("-sig")
    )


def decode_text(data: bytes) -> Decoded:
    """Read a text file. Raises InvalidInput for binary data."""
    encoding = encoding_of(data)
    raw = data.decode(encoding or "utf-8", "replace")
    bom, raw = raw.startswith("\ufeff"), raw.lstrip("\ufeff")
    text = raw.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    if encoding is None and (not text or _NOT_TEXT.search(text)):
        raise InvalidInput("is binary data, not text; rename it or list it in .ppsignore")
    encoding, warning = encoding or "utf-8", None
    if encoding != "utf-8" and not bom:
        warning = f"not UTF-8, so read as {encoding.upper()}; save the file as UTF-8"
    elif "\0" in raw or raw.count("\ufffd") > data.count("\ufffd".encode(encoding)):
        warning = "NUL bytes or damaged characters were passed over; check the text and save it"
    pairs = raw.count("\r\n")
    newline = max(_NEWLINES, key=lambda end: pairs if len(end) > 1 else raw.count(end) - pairs)
    return Decoded(text, raw, encoding, bom, newline, warning)


def text_of(data: bytes) -> str:
    """Decode a note's bytes, or return "" if they are binary and so cannot be shown."""
    try:
        return decode_text(data).text
    except InvalidInput:
        return ""


def encode_like(text: str, original: Decoded) -> bytes:
    """Encode a text with the line ends, encoding and byte order mark of `original`."""
    return encode_raw(text.replace("\r\n", "\n").replace("\n", original.newline), original)


def encode_line_for_line(text: str, original: Decoded) -> bytes:
    """Encode a text that has as many lines as `original`, giving each line its original ending."""
    ends = [*re.findall(r"\r\n?|\n", original.raw), ""]
    lines = zip(text.split("\n"), ends, strict=True)
    return encode_raw("".join(line + end for line, end in lines), original)


def encode_raw(raw: str, original: Decoded) -> bytes:
    """Encode a text in the original's encoding, or in UTF-8 if it would not read back from that."""
    raw = "\ufeff" * original.bom + scrub(raw)
    if not original.encoding.startswith("utf"):
        with suppress(UnicodeError):
            data = raw.encode(original.encoding)
            if data.decode(encoding_of(data) or "utf-8") == raw:
                return data
        return raw.encode()
    return raw.encode(original.encoding)


def with_plain_spaces(text: str) -> str:
    """Replace no-break spaces with plain spaces, since names pasted from the web often have
    no-break spaces."""
    return text.replace("\xa0", " ").replace("\u202f", " ")


def scrub(text: str) -> str:
    """Replace lone surrogates, which no encoder, tokenizer or database accepts, with U+FFFD."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
