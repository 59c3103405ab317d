import random

import pytest

from pps_sync.errors import InvalidInput
from pps_sync.formats.text import decode_text, encode_like, scrub

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_marked_file_is_read_and_saved_back_the_same(encoding, newline):
    data = f"\ufeffcafé{newline}東京 🌱{newline}".encode(encoding)
    decoded = decode_text(data)
    assert (decoded.text, decoded.warning) == ("café\n東京 🌱\n", None)
    assert encode_like(decoded.text, decoded) == data


@pytest.mark.parametrize("encoding", WIDE)
@pytest.mark.parametrize("text", ["café", "Встреча в среду\n", "東京で会議をした。\n"])
def test_wide_text_without_a_mark_is_guessed(encoding, text):
    decoded = decode_text(text.encode(encoding))
    assert decoded.text == text
    assert encoding.upper() in decoded.warning


def test_windows_1252_is_kept_until_the_text_outgrows_it():
    data = "“café” 5¢".encode("cp1252")
    decoded = decode_text(data)
    assert decoded.text == "“café” 5¢"
    assert encode_like(decoded.text, decoded) == data
    assert encode_like("東京", decoded) == "東京".encode()


def test_a_stray_windows_byte_leaves_the_utf8_around_it_alone():
    decoded = decode_text("東京 ".encode() + b"caf\xe9")
    assert decoded.text == "東京 café"
    assert "Windows-1252" in decoded.warning


@pytest.mark.parametrize("data", [b"tea\0 time", b"tea time" + bytes(4096)])
def test_nul_bytes_left_by_a_crash_are_skipped(data):
    decoded = decode_text(data)
    assert decoded.text == "tea time"
    assert "NUL" in decoded.warning


@pytest.mark.parametrize("data", [random.Random(1).randbytes(2000), bytes(512)])
def test_binary_is_refused(data):
    with pytest.raises(InvalidInput):
        decode_text(data)


def test_half_an_emoji_is_replaced():
    assert scrub("a\ud83d b\udce9 🌱") == "a\ufffd b\ufffd 🌱"
