"""Lessons as files: how people type, save, edit, move and delete them."""

import shutil

import pytest
from lesson_support import ASKED, PROJECT, RULE, converse, found, learn, proposal, standing
from support import pps_json, run_pps, write

from pps_sync import Memory
from pps_sync.formats.lessons import checksum_of

RULES_FILE = f"projects/{PROJECT}/rules.md"
BULLETS = ["Use tabs in the café's Makefile.", "Never push to main."]
ONE, TWO = BULLETS
TYPED = {
    "dashes": f"- {ONE}\n- {TWO}\n",
    "stars, with a title": f"# Rules\n\n* {ONE}\n* {TWO}",
    "numbers": f"1. {ONE}\n2) {TWO}\n",
    "no space": f"-{ONE}\n-{TWO}\n",
    "from a word processor": f"•\t{ONE}\n– {TWO}\n",
    "tasks": f"- [ ] {ONE}\n- [x] {TWO}\n",
    "loose, with an empty one": f"- {ONE}  \n\n- \n\n\n- {TWO}\n",
    "wrapped": "- Use tabs in the\n  café's Makefile.\n- Never push\nto main.\n",
    "indented": f"  - {ONE}\n  - {TWO}\n",
    "prose between": f"Ours.\n\n- {ONE}\n\nAnd about git:\n- {TWO}\n",
    "a ruler between": f"- {ONE}\n\n* * *\n\n- {TWO}\n\n---\n",
    "a header": f"---\ntags: [rules]\n---\n- {ONE}\n- {TWO}\n",
    "commented out": f"- {ONE} <!-- why? -->\n<!--\n- Use spaces.\n-->\n- {TWO} %%ask Bo%%\n",
    "an example": f"- {ONE}\n- {TWO}\n\n```yaml\n- no rule\n```\n",
    "Windows": f"\ufeff- {ONE}\r\n- {TWO}\r\n",
    "old Mac": f"- {ONE}\r- {TWO}\r",
    "UTF-16": f"- {ONE}\r\n- {TWO}\r\n".encode("utf-16"),
}


@pytest.mark.parametrize("typed", TYPED.values(), ids=TYPED)
def test_each_bullet_is_a_rule(memory, folder, typed):
    write(folder, RULES_FILE, typed)
    memory.index()
    assert standing(memory, project=PROJECT) == BULLETS
    assert standing(memory, everywhere=True) == []


def test_a_bullet_keeps_what_introduces_it(memory, folder):
    write(folder, "memory/rules.md", "## Releases\n- Before a tag:\n  - build\n  - sign\n")
    memory.index()
    assert [(one.text, one.when, one.line) for one in memory.lessons.list(everywhere=True)] == [
        ("Before a tag: build", "Releases", 3),
        ("Before a tag: sign", "Releases", 4),
    ]


def test_a_rules_file_with_no_list_is_reported(memory, folder):
    write(folder, RULES_FILE, "Never push to main.\n")
    memory.index()
    assert ["has no list" in problem.message for problem in memory.status().problems] == [True]


@pytest.mark.parametrize(
    "typed",
    [
        TWO,
        f"\ufeff\r\n{TWO}\r\n\r\n",
        f"# {TWO}\n",
        f"# Git\n\n{TWO}\n",
        f"---\n---\n{TWO}",
        f"---\nKind: Rule\nweight: high\nfrom:\n---\n{TWO}",
        f"---\nwhen: git: pushing\n---\n{TWO}",
    ],
)
def test_a_lesson_typed_by_hand(memory, folder, typed):
    write(folder, f"projects/{PROJECT}/lessons/My rule.md", typed)
    memory.index()
    (one,) = memory.lessons.list(project=PROJECT)
    assert (one.text, one.kind, one.project, one.is_confirmed) == (TWO, "rule", PROJECT, True)


def test_a_header_as_people_type_it(memory, folder):
    header = 'kind: HowTo\nweight: "3"\nfiles: a.py, b.py\ncommands: git tag\nerror: 404'
    write(folder, "memory/lessons/tags.md", f"---\n{header}\n---\nSign tags.")
    memory.index()
    (one,) = memory.lessons.list()
    assert (one.kind, one.weight, one.error) == ("howto", 3, "404")
    assert (one.files, one.commands) == (["a.py", "b.py"], ["git tag"])


@pytest.mark.parametrize(
    "text",
    [
        "Put <!-- toc --> at the top of each page",
        "<!-- prettier-ignore -->",
        "Write %%s and %%d in the crontab",
        "# of workers is four",
        "# Steps\n\nBuild, then sign",
        "---\nkind: fact\n---\nStart each page so",
        "テストは必ず先に書く",
        "../../etc: * ? |",
    ],
)
def test_what_is_remembered_is_read_back_as_given(memory, text):
    kept = memory.remember(text, everywhere=True)
    assert kept.text == text
    assert kept.path.rpartition("/")[0] == "memory/lessons"
    assert memory.remember(text, everywhere=True).id == kept.id


def test_code_that_looks_like_a_comment_stays_in_a_rule(memory, folder):
    rules = ["Put `<!-- toc -->` first.", "Use `%%time` in notebooks.", "Never use `%%bash`."]
    write(folder, RULES_FILE, "".join(f"- {rule}\n" for rule in rules))
    memory.index()
    assert standing(memory) == rules


def edit(memory, lesson, old, new):
    path = memory.folder / lesson.path
    path.write_text(path.read_text().replace(old, new))
    memory.index()


def test_an_edit_corrects_it_on_every_device(link, lesson, memory, peer):
    assert link.agreed() == [RULE]
    edit(peer, lesson, "every commit", "every push")
    assert link.agreed() == ["Run the linter before every push."]
    (edited,) = memory.lessons.list()
    assert (edited.id, edited.from_, edited.is_confirmed) == (lesson.id, lesson.from_, True)


def test_an_edited_copy_of_a_clients_note_is_the_users_own(memory, folder):
    header = f'client: codex\nwriter: codex\nchecksum: "{checksum_of(RULE)}"'
    write(folder, "memory/lessons/lint.md", f"---\n{header}\n---\n{RULE}\n")
    memory.index()
    (copy,) = memory.lessons.list()
    edit(memory, copy, "every commit", "every push")
    read = [(one.client, one.is_confirmed) for one in (copy, *memory.lessons.list())]
    assert read == [("codex", False), ("", True)]


def test_a_deleted_lesson_is_not_learned_again(link, lesson, memory, peer, llm):
    link.sync()
    (peer.folder / lesson.path).unlink()
    assert link.agreed() == []
    memory.rebuild()
    assert memory.reflect().calls == peer.reflect().calls == 0
    assert link.agreed() == []


@pytest.mark.parametrize(
    ("folder_now", "project"), [("memory/lessons", None), ("projects/kite/lessons/old", "kite")]
)
def test_moving_it_changes_where_it_holds(link, lesson, memory, peer, folder_now, project):
    link.sync()
    (peer.folder / folder_now).mkdir(parents=True)
    shutil.move(peer.folder / lesson.path, peer.folder / folder_now)
    assert link.agreed() == [RULE]
    assert [(one.id, one.project) for one in memory.lessons.list()] == [(lesson.id, project)]


def test_a_renamed_lesson_keeps_its_evidence(link, lesson, memory):
    path = memory.folder / lesson.path
    path.rename(path.with_name("Linting.md"))
    assert link.agreed() == [RULE]
    assert memory.lessons.list()[0].from_ == lesson.from_


@pytest.mark.parametrize("suffix", [" copy", " 2", " (1)", "-2", " - Copy"])
def test_a_duplicate_counts_once(link, lesson, memory, suffix):
    path = memory.folder / lesson.path
    shutil.copy(path, path.with_stem(path.stem + suffix))
    assert link.agreed() == [RULE]
    assert memory.lessons.list()[0].times == 1


def test_a_copy_in_another_project_holds_in_both(link, lesson, memory):
    data = (memory.folder / lesson.path).read_bytes()
    write(memory.folder, lesson.path.replace(PROJECT, "kite"), data)
    link.sync()
    assert standing(memory, project=PROJECT) == standing(memory, project="kite") == [RULE]


CONFLICT = ".sync-conflict-20260310-120000-ABCDEFG.md"


@pytest.mark.parametrize("theirs", ["each merge", "every push", "a release"])
def test_of_a_conflict_the_file_stands_until_it_is_resolved(lesson, memory, folder, theirs):
    text = (folder / lesson.path).read_text().replace("every commit", theirs)
    write(folder, lesson.path.removesuffix(".md") + CONFLICT, text)
    memory.index()
    assert standing(memory) == [RULE]
    assert len(memory.conflicts.list()) == 1
    (folder / lesson.path).unlink()
    memory.index()
    assert standing(memory) == [f"Run the linter before {theirs}."]


def test_a_conflict_of_rules_loses_none_of_the_files_own(memory, folder):
    write(folder, RULES_FILE, f"- {ONE}\n- {TWO}\n")
    write(folder, RULES_FILE.removesuffix(".md") + CONFLICT, f"- Be brief.\n- {TWO}\n- {ONE}\n")
    memory.index()
    assert standing(memory) == BULLETS


def test_history_brings_back_an_edited_or_deleted_lesson(lesson, memory, folder, clock):
    clock.advance(days=1)
    edit(memory, lesson, "every commit", "every push")
    (folder / lesson.path).unlink()
    memory.index()
    memory.history.restore(lesson.path, 1)
    assert memory.lessons.list() == [lesson]


def test_a_backup_holds_lessons_and_what_replaced_them(lesson, memory, tmp_path):
    memory.remember("Lint only before a release.", replaces=lesson.id)
    memory.backup(tmp_path / "backup.zip")
    Memory.restore(tmp_path / "backup.zip", tmp_path / "restored")
    with Memory(tmp_path / "restored", home=tmp_path / "new-home") as restored:
        assert restored.lessons.list() == memory.lessons.list() != []


def test_lessons_follow_a_renamed_project(lesson, memory, folder, llm):
    write(folder, RULES_FILE, f"- {TWO}\n")
    memory.index()
    memory.projects.rename(PROJECT, "beacon")
    converse(memory, ASKED, session="s2", project="beacon", hours_ago=1)
    learn(memory, llm, proposal())
    assert memory.remember(TWO, project="beacon").path == RULES_FILE
    stands = memory.lessons.list(project="beacon")
    assert [(one.text, one.project, one.times) for one in stands] == [
        (TWO, "beacon", 0),
        (RULE, "beacon", 2),
    ]


def test_while_the_folder_is_unmounted(lesson, memory, folder, llm):
    converse(memory, "Please sign every tag that you make", session="s2")
    away = folder.rename(folder.with_name("away"))
    folder.mkdir()
    new = memory.remember("Lint only before a release.", replaces=lesson.id)
    assert standing(memory) == [new.text]
    assert list(folder.iterdir()) == []
    folder.rmdir()
    away.rename(folder)
    memory.index()
    memory.upkeep()
    assert standing(memory, project=PROJECT) == [new.text]
    assert RULE not in found(memory, "linter")


def test_the_command_lists_evidence_and_prints_markdown(lesson, memory, folder, home):
    memory.remember("Be brief.", everywhere=True)
    memory.remember("Fly high.", project="kite")
    write(folder, "memory/lessons/mine.md", "---\nprivate: true\n---\nCall Bo first.")
    where = {"folder": folder, "home": home}
    (listed,) = [one for one in pps_json("lessons", **where) if one["id"] == lesson.id]
    assert (listed["from"], listed["times"], listed["project"]) == (lesson.from_, 1, PROJECT)
    assert '"run the linter before you commit"' in run_pps("lessons", **where).stdout
    printed = run_pps("lessons", "--markdown", "--project", PROJECT, **where).stdout
    assert printed == f"## Rules\n\n- Be brief.\n- {RULE}\n"
