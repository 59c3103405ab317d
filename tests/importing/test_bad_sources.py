"""A source that is unknown, damaged or half there: the cause is named, and nothing is written."""

import json
import os
import zipfile

import import_sources as build
import pytest
from support import tree, write

from pps_sync.errors import FolderUnavailable, PpsError

pytestmark = pytest.mark.usefixtures("fake_model")

# More than a batch of sound messages comes before the damage.
SOUND = [build.chatgpt_conversation(f"g{n}") for n in range(1100)]
TEXT = json.dumps(SOUND)
CASES = {}


def refused_as(cause):
    return lambda make: CASES.setdefault(make.__name__, (make, cause))


def halved(path):
    os.truncate(path, path.stat().st_size // 2)
    return path


def overwritten(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)
    return path


@refused_as("there is no")
def missing(top):
    return top / "nothing"


@refused_as("is empty")
def empty_file(top):
    return write(top, "conversations.json", "")


@refused_as("is not recognised")
def folder_of_photos(top):
    return write(top, "a.png", b"\x89PNG").parent


@refused_as("is not recognised")
def other_json_lines(top):
    return write(top, "data.jsonl", '{"type": "order", "price": 3}\n')


@refused_as("neither Claude nor ChatGPT")
def another_services_conversations(top):
    return write(top, "conversations.json", '[{"turns": []}]')


@refused_as("zip that is cut short")
def truncated_zip(top):
    return halved(build.zipped(top / "export.zip", {"conversations.json": SOUND}))


@refused_as("damaged zip|not valid JSON")
def flipped_bytes_in_a_zip(top):
    path = build.zipped(top / "export.zip", {"conversations.json": SOUND})
    return overwritten(path, path.stat().st_size - 400, b"\xff" * 8)


@refused_as("is not a zip")
def an_expired_links_page(top):
    return write(top, "export.zip", "<html>This link has expired</html>")


@refused_as("holds no conversations.json")
def other_zip(top):
    return build.zipped(top / "notes.zip", {"a.md": b"A"})


@refused_as("unusually packed")
def bzip2_zip(top):
    with zipfile.ZipFile(top / "export.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("conversations.json", "[]")
    return top / "export.zip"


@refused_as("past the limit of 500 times")
def zip_that_expands_too_far(top):
    return build.zipped(top / "export.zip", {"conversations.json": b" " * (65 << 20)})


@refused_as("is cut short")
def truncated_json(top):
    return write(top, "conversations.json", TEXT[:-200])


@refused_as("not valid JSON")
def json_with_a_hole(top):
    return write(top, "conversations.json", TEXT[:-1] + ", \0\0\0\0" * 20 + "]")


@refused_as("not valid JSON")
def comma_left_by_editing(top):
    return write(top, "conversations.json", '[{"mapping": {}},]')


@refused_as("too deeply nested")
def endless_nesting(top):
    return write(top, "conversations.json", "[" * 100_000)


@refused_as("missing the shard conversations-001")
def gap_between_shards(top):
    write(top, "conversations-000.json", TEXT)
    return write(top, "conversations-002.json", "[]").parent


@refused_as("missing the shard conversations-001")
def last_shard_that_chatgpt_lists(top):
    files = ["conversations-000.json", "conversations-001.json"]
    listing = {"logical_files": {"conversations.json": {"files": files}}}
    return build.zipped(top / "export.zip", {files[0]: SOUND, "export_manifest.json": listing})


@refused_as("missing the shard conversations-000")
def only_claudes_list_of_links(top):
    listing = {"data_files": [{"filename": "conversations-000.zip"}]}
    return write(top, "manifest-1.json", json.dumps(listing))


@refused_as("unfinished download")
def shard_still_downloading(top):
    build.zipped(top / "conversations-000.zip", {"conversations.json": SOUND})
    return write(top, "conversations-001.zip.crdownload", "PK").parent


@refused_as("pps.db is damaged or incomplete")
def truncated_database(top):
    return halved(build.pps_spec(top))


@refused_as("inventory.db is damaged or incomplete")
def second_database_is_corrupt(top):
    overwritten(build.pps_entity(top) / "data/inventory.db", 100, b"\xff" * 64)
    return top


@refused_as("db-wal is damaged")
def corrupt_wal(top):
    overwritten(build.pps_entity(top) / "data/conversations.db-wal", 0, b"junk")
    return top


@refused_as("not an SQLite database")
def text_named_as_a_database(top):
    return write(top, "in-memoria.db", "version https://git-lfs.example/spec/v1")


@refused_as("not recognised as PPS's .* orders")
def other_database(top):
    return build.database(top / "shop.sqlite", "CREATE TABLE orders (id);")


@refused_as("entity_edges_ana.json is cut short")
def truncated_edge_export(top):
    halved(build.pps_install(top) / "work/entity_edges_ana.json")
    return top


@pytest.mark.parametrize(("make", "cause"), CASES.values(), ids=CASES)
def test_it_is_refused_whole(make, cause, memory, tmp_path):
    top = tmp_path / "source"
    top.mkdir()
    source = make(top)
    before = tree(memory.folder), tree(top)
    with pytest.raises(PpsError, match=f"({cause}).*Nothing was imported"):
        memory.import_from(source)
    assert (tree(memory.folder), tree(top)) == before


def test_an_unmounted_folder_takes_no_import(memory, tmp_path):
    (memory.folder / "pps-format.json").unlink()
    with pytest.raises(FolderUnavailable, match="has lost its"):
        memory.import_from(build.claude_export(tmp_path))
    assert list(memory.home.rglob("*.jsonl")) == []
