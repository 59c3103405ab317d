"""Bytes to text and back, however an editor saved them. Only here is an encoding guessed."""

import re
from contextlib import suppress

import msgspec

from pps_sync.errors import InvalidInput

MAX_NOTE_BYTES = 16 * 1024 * 1024

# Those that editors save in. Escape encodings such as HZ would claim plain text.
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
_TERMINAL_CODES = bytes.maketrans(b"\a\b\f\x1b", b"    ")  # pasted output is text too
_PLAIN = re.compile(rb"[\t\n\r -~]*")
_NOT_TEXT = re.compile("[\x01-\x06\x0e-\x1a\ufffd]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NEWLINES = ("\n", "\r\n", "\r")


class Decoded(msgspec.Struct, frozen=True):
    """Text with `\\n` line ends, and what is needed to save it the same way again."""

    text: str
    raw: str = ""  # with the file's own line ends
    encoding: str = "utf-8"
    bom: bool = False
    newline: str = "\n"  # the commonest line end
    warning: str | None = None  # set when something was guessed or replaced


def encoding_of(data: bytes) -> str | None:
    """The name of a codec that keeps a byte order mark as a character; None if it seems binary."""
    if _PLAIN.fullmatch(data := data.translate(_TERMINAL_CODES)):
        return "utf-8"  # nothing to guess, so a hook need not spend 0.1 s loading the library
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
    """Empty for a binary version of a note, which can be restored but not shown."""
    try:
        return decode_text(data).text
    except InvalidInput:
        return ""


def encode_like(text: str, original: Decoded) -> bytes:
    """Encode with the original's line ends, as `encode_raw` does."""
    return encode_raw(text.replace("\r\n", "\n").replace("\n", original.newline), original)


def encode_line_for_line(text: str, original: Decoded) -> bytes:
    """For a text with as many lines as the original, each of which keeps its own line end."""
    ends = [*re.findall(r"\r\n?|\n", original.raw), ""]
    lines = zip(text.split("\n"), ends, strict=True)
    return encode_raw("".join(line + end for line, end in lines), original)


def encode_raw(raw: str, original: Decoded) -> bytes:
    """Encode as the original was or, if the text would not read back from that, all as UTF-8."""
    raw = "\ufeff" * original.bom + scrub(raw)
    if not original.encoding.startswith("utf"):
        with suppress(UnicodeError):
            data = raw.encode(original.encoding)
            if data.decode(encoding_of(data) or "utf-8") == raw:
                return data
        return raw.encode()
    return raw.encode(original.encoding)


def with_plain_spaces(text: str) -> str:
    """For comparing names: one that was pasted from a web page often has no-break spaces."""
    return text.replace("\xa0", " ").replace("\u202f", " ")


def scrub(text: str) -> str:
    """Replace lone surrogates, which no encoder, tokenizer or database accepts, with U+FFFD."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
