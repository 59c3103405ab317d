import random

import pytest
from support import write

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
@pytest.mark.parametrize("text", ["Tea at the café\n", "Встреча в среду\n", "東京で会議をした。\n"])
def test_wide_text_without_a_mark_is_guessed(encoding, text):
    decoded = decode_text(text.encode(encoding))
    assert decoded.text == text
    assert encoding.upper() in decoded.warning


LEGACY = {
    "cp1252": "La clé de secours est sous le pot bleu, près du hangar à bateaux.\n",
    "cp1250": "Zapasowy klucz leży pod niebieską doniczką, obok łodzi.\n",
    "cp1251": "Запасной ключ лежит под синим горшком возле лодочного сарая.\n",
    "shift_jis": "合鍵はボート小屋の青い鉢の下にあります。\n",
    "gbk": "备用钥匙在船屋旁边的蓝色花盆下面。渡轮中午出发。\n",
    "cp949": "여분의 열쇠는 파란 화분 아래에 있습니다.\n",
}


@pytest.mark.parametrize(("encoding", "text"), LEGACY.items())
def test_a_legacy_encoding_is_read_named_and_kept_until_the_text_outgrows_it(encoding, text):
    decoded = decode_text(text.encode(encoding))
    assert (decoded.text, "not UTF-8" in decoded.warning) == (text, True)
    assert encode_like(text * 2, decoded) == (text * 2).encode(encoding)
    assert decode_text(encode_like(f"{text}🌱", decoded)).text == f"{text}🌱"


@pytest.mark.parametrize(("encoding", "text"), LEGACY.items())
@pytest.mark.parametrize("added", ["plain words", "Grüße, ключ, 東京 🌱"])
def test_no_change_leaves_a_note_in_two_encodings(encoding, text, added, memory, folder):
    note = write(folder, "knowledge/key.md", text.encode(encoding))
    memory.notes.append("key", added)
    expected = f"{text}\n{added}\n"
    saved_as = encoding if added.isascii() else {"gbk": "gb18030"}.get(encoding, "utf-8")
    assert note.read_bytes() == expected.encode(saved_as)
    item = write(folder, "entities/personal/inventory/keys/spare.md", text.encode(encoding))
    memory.inventory.add("spare", "keys", subcategory=added)
    assert text in item.read_bytes().decode(saved_as)


@pytest.mark.parametrize(
    "text",
    ["\x1b[31mFAILED\x1b[0m café", "50%\b\b\b99%", "~{ a+AGE-b ~}", "GIF89a is a format", "é"],
)
def test_utf8_that_resembles_something_else_is_still_utf8(text):
    decoded = decode_text(text.encode())
    assert (decoded.text, decoded.encoding, decoded.warning) == (text, "utf-8", None)


def test_a_note_cut_off_inside_a_character_keeps_the_rest():
    decoded = decode_text("Grüße aus 東京".encode()[:-1])
    assert (decoded.text, "damaged" in decoded.warning) == ("Grüße aus 東\ufffd", True)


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
