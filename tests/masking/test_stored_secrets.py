"""An agent's writes are masked, a person's are not, and the doctor finds what is stored."""

from contextlib import suppress

import pytest
from secret_shapes import made_up
from support import run_pps, tree

from pps_sync.errors import PpsError
from pps_sync.formats.front_matter import split_front_matter
from pps_sync.health import secrets
from pps_sync.mcp.server import load_tools
from pps_sync.mcp.tool import Context

KEY = "ghp_" + made_up("k")
SAID = f"Deploy with {KEY} today"


def held(folder):
    return b"".join(path.encode() + data for path, data in tree(folder).items()).lower()


@pytest.mark.parametrize(
    "write",
    [
        lambda memory: memory.notes.write("deploy.md", SAID),
        lambda memory: memory.notes.append("deploy.md", SAID),
        lambda memory: memory.anchors.save("Launch", SAID),
        lambda memory: memory.log.add(SAID),
        lambda memory: memory.remember(SAID, everywhere=True),
        lambda memory: memory.inventory.add("Launch", "things", description=SAID),
    ],
)
def test_what_an_agent_writes_is_masked(memory, folder, write):
    write(memory.for_agent())
    assert b"deploy with [masked] today" in held(folder)
    assert KEY.lower().encode() not in held(folder)


def test_no_tool_stores_a_secret_from_any_of_its_arguments(memory, folder, tmp_path, monkeypatch):
    (tmp_path / "harbour" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "harbour")
    agent, leaks = Context(memory.for_agent(), "personal"), []
    usual = {"string": "harbour", "integer": 1, "number": 0.5, "object": {}, "array": ["harbour"]}
    for tool in (tool for tool in load_tools().values() if not tool.read_only):
        known = tool.schema["properties"]
        needed = {
            name: known[name].get("enum", [usual.get(known[name].get("type"))])[0]
            for name in tool.schema["required"]
        }
        for name in known.keys() - {"project", "session_id"}:  # those identify, and are kept
            secret = made_up("k", tool.name + name)
            said = f"Deploy with ghp_{secret}"
            value = {"object": {"note": said}, "array": [said]}.get(known[name].get("type"), said)
            with suppress(PpsError):
                tool.call(agent, needed | {name: value})
            if secret[:12].lower().encode() in held(folder):
                leaks.append((tool.name, name))
    assert leaks == []
    assert held(folder).count(b"deploy with [masked]") > 20


def test_an_agent_leaves_the_secrets_that_a_person_had_in_a_note(memory):
    memory.notes.write("router.md", "Password: Kelp7gull9\n")
    notes = memory.for_agent().notes
    saved = notes.write("router.md", f"# Router\nPassword: Kelp7gull9\n{SAID}", overwrite=True)
    page = notes.read("router.md")
    assert page.text == "# Router\nPassword: Kelp7gull9\nDeploy with [masked] today\n"
    assert page.version == saved.version


def test_a_masked_header_is_still_valid_yaml(memory):
    notes = memory.for_agent().notes
    notes.write("deploy.md", f"---\ntitle: {KEY} is new\npassword: Kelp7gull9\n---\nText")
    header = split_front_matter(notes.read("deploy.md").text)
    assert header.meta == {"title": "[masked] is new", "password": "[masked]"}


def test_the_doctor_finds_stored_secrets_and_purges_them_without_printing_one(memory, folder, home):
    memory.forget(memory.log.add(SAID)["id"])
    for text in (f"Again: {KEY}", "My password is swordfish", "We grilled swordfish"):
        memory.log.add(text)
    memory.notes.write("router.md", "# Router\n\nPassword: Kelp7gull9")
    memory.notes.write("safe.md", "---\nprivate: true\n---\nPassword: Tern4reef8")
    found = [one for one in memory.doctor() if one.area == "secrets"]
    assert [one.message.partition(" in ")[2] for one in found] == ["line 3", "lines 1, 3, 4"]
    assert found[0].path == "knowledge/router.md"

    before = tree(folder)
    shown = run_pps("doctor", "--fix", folder=folder, home=home)
    assert "pps doctor --purge-secrets" in shown.stdout
    assert tree(folder) == before
    purged = run_pps("doctor", "--purge-secrets", folder=folder, home=home)
    printed = shown.stdout + shown.stderr + purged.stdout + purged.stderr
    assert not any(secret in printed for secret in (KEY, "swordfish", "Kelp7gull9"))
    assert KEY.lower().encode() not in held(folder)
    assert b"password is swordfish" not in held(folder)
    assert b"grilled swordfish" in held(folder)
    assert b"kelp7gull9" in held(folder)


def test_a_second_search_reads_only_what_is_new_or_had_a_secret(memory, monkeypatch):
    other = "ghp_" + made_up("k", "other")
    memory.notes.write("clean.md", "Nothing to see")
    memory.notes.write("deploy.md", SAID)
    assert [one.value for one in memory.stored_secrets()] == [KEY]
    read, find = [], secrets.find_secrets
    monkeypatch.setattr(
        secrets, "find_secrets", lambda text, **how: read.append(text) or find(text, **how)
    )
    memory.log.add(f"Or with {other}")
    assert {one.value for one in memory.stored_secrets()} == {KEY, other}
    assert not any("Nothing to see" in text for text in read)

    monkeypatch.setattr(secrets, "_version_of_rules", lambda: "an upgrade")
    memory.stored_secrets()
    assert any("Nothing to see" in text for text in read)


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_secret_added_to_a_note_that_was_clean_is_found(memory, is_rebuilt):
    memory.notes.write("deploy.md", "Nothing to see")
    assert memory.stored_secrets() == []
    memory.notes.append("deploy.md", SAID)
    if is_rebuilt:
        memory.rebuild(vectors=False)
    assert [one.value for one in memory.stored_secrets()] == [KEY]
