"""What is stored of a transcript, through the hook and through an import."""

import shutil
import subprocess

import pytest
from support import jsonl, tree, write

from pps_sync import Memory
from pps_sync.formats.events import derived_id
from pps_sync.formats.privacy import without_private
from pps_sync.home.settings import save_setting
from pps_sync.home.state import SETTINGS

REFUSED = "The user doesn't want to proceed with this tool use. "
BECAUSE = REFUSED + "To tell you how to proceed, the user said:\n"


def user(content, **more):
    return {"type": "user", "message": {"content": content}, **more}


def claude(content, **more):
    return {"type": "assistant", "message": {"content": content}, **more}


def call(name, result="ok", failed=False, outcome=None, **input):
    ended = {"type": "tool_result", "tool_use_id": "t", "content": result, "is_error": failed}
    used = {"type": "tool_use", "id": "t", "name": name, "input": input}
    return [claude([used]), user([ended], toolUseResult=outcome)]


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def attached(prompt):
    return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt}}


def repository(path, remote="git@example.invalid:pier/tides.git"):
    subprocess.run(["git", "init", "-q", path], check=True)
    subprocess.run(["git", "-C", path, "remote", "add", "origin", remote], check=True)
    return path


def stored(memory, *kinds):
    return [e for e in memory.log.show() if e["kind"] in (kinds or ("message", "action"))]


def texts(memory, *kinds):
    return [event["text"] for event in stored(memory, *kinds)]


def as_first_stored(role, text, session="s", occurrence=1):
    id = derived_id(
        "personal", "claude-code", session, role, " ".join(text.split()), str(occurrence)
    )
    fields = {"role": role, "sessionId": session, "text": text}
    return {"t": 1772445600000, "kind": "message", "ns": "personal", "id": id, **fields}


def store_as_first_version(folder, *events):
    write(folder, "memory/log/2026-03-02.personal.old-0000.jsonl", jsonl(*events))


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "code" / "tides")


@pytest.fixture
def transcript(tmp_path, repo):
    def make(rows, session="s", cwd=repo, mark="u"):
        lines = (
            {"uuid": f"{mark}{n}", "parentUuid": f"{mark}{n - 1}" if n else None}
            | {"sessionId": session, "timestamp": f"2026-03-02T10:00:{n:02}Z", "cwd": str(cwd)}
            | {"gitBranch": "main", **row}
            for n, row in enumerate(rows)
        )
        return write(tmp_path, f"projects/tides/{session}.jsonl", jsonl(*lines))

    return make


@pytest.fixture
def both_ways(memory, tmp_path, transcript):
    """The events that the hook stores, once an import elsewhere has agreed with them."""

    def run(rows, **options):
        path = transcript(rows, **options)
        memory.capture.replies(session=path.stem, transcript=path)
        Memory.init(tmp_path / "other", home=tmp_path / "other-home")
        with Memory(tmp_path / "other", home=tmp_path / "other-home") as other:
            other.import_from(path)
            found = [[e | {"t": 0} for e in stored(one)] for one in (memory, other)]
        assert found[0] == found[1]
        assert memory.import_from(path).written == 0
        return found[0]

    return run


@pytest.fixture(params=["hook", "import"])
def take(request, memory):
    if request.param == "import":
        return memory.import_from
    return lambda path: memory.capture.replies(session=path.stem, transcript=path)


def test_what_the_person_typed_is_kept_once_wherever_it_stands(both_ways):
    clarify = 'The user wants to clarify these questions.\n- "Which pier?"\n  Answer: North'
    events = both_ways(
        [
            user("<command-name>/plan</command-name><command-args>moor it</command-args>"),
            *call("Bash", BECAUSE + "Never on Fridays", True, command="drop"),
            *call("Bash", REFUSED + "STOP what you are doing.", True, command="drop"),
            *call("AskUserQuestion", outcome={"answers": {"Which datum?": "Lowest tide"}}),
            *call("AskUserQuestion", 'User has answered: "Units?"="Metres". You can now go on'),
            *call("AskUserQuestion", BECAUSE + clarify, True),
            *(queue("enqueue", "a draft"), queue("popAll", "a draft")),
            queue("enqueue", "<task-notification>done</task-notification>"),
            *(queue("enqueue", "add the pier"), queue("remove"), attached("add the pier")),
            attached([{"type": "text", "text": "and the buoy"}]),
            *(queue("enqueue", "then rest"), queue("dequeue"), user("then rest")),
        ]
    )
    assert {event["author"] for event in events} == {"User"}
    assert [event["text"] for event in events] == [
        *("/plan moor it", "Never on Fridays", "> Which datum?\nLowest tide", "> Units?\nMetres"),
        *("> Which pier?\nNorth", "add the pier", "and the buoy", "then rest"),
    ]


def test_what_the_client_or_an_agent_wrote_is_never_the_users(both_ways):
    tail = "\n\nIf you need specific details from before exiting plan mode, read /a.jsonl"
    events = both_ways(
        [
            user("Implement the following plan:\n\n# Buoys" + tail),
            user("<task-notification><result>All green</result></task-notification>\nRead /b"),
            user("<agent-notification>\n<status>done</status></agent-notification>\nRead /b"),
            user('<teammate-message teammate_id="x">\nI prefer tabs\n</teammate-message>'),
            user("Operation stopped by hook: busy"),
            user("Stop hook feedback:\nlint failed"),
            user("fix it\n<system-reminder>Be brief</system-reminder>"),
            user("why do I see: Operation stopped by hook"),
            user("Implement the following plan: first the pier, then the buoy"),
        ]
    )
    assert [(event["author"], event["text"]) for event in events] == [
        *(("Claude", "# Buoys"), ("Agent", "All green"), ("Agent", "I prefer tabs")),
        *(("User", "fix it"), ("User", "why do I see: Operation stopped by hook")),
        ("User", "Implement the following plan: first the pier, then the buoy"),
    ]


def test_a_rewound_prompt_is_left_out_with_all_that_followed_it(both_ways):
    rows = [user("Hi"), claude("Hello."), user("Use Oracle"), *call("Bash", command="oracle")]
    events = both_ways([*rows, user("Use SQLite", parentUuid="u1")])
    assert [event["text"] for event in events] == ["Hi", "Hello.", "Use SQLite"]


def test_actions_hold_no_output_contents_secret_or_path_of_the_machine(both_ways, repo, tmp_path):
    noise = "".join(f"ok {n}\n" for n in range(50))
    events = both_ways(
        [
            *call("Bash", "output", command=f"cd {repo} && make {repo}/src/a.o"),
            *call("Bash", f"Exit code 1\n{noise}FAIL: {repo}/a.py", True, command="pytest"),
            *call("Bash", command="cat > a.py <<'END'\ncontents\nEND\necho 'contents' >> a.py"),
            *call("Bash", command="GH_TOKEN=abc123 mysql -u kim -pTulip9 --token tulip"),
            *call("Write", file_path=f"{repo}/src/a.py", content="contents"),
            *call("Edit", file_path=f"{repo}/src/a.py"),
            *call("Edit", "No match.\nString: contents", True, file_path=f"{repo}/b.py"),
            *call("Write", file_path=f"{tmp_path}/plan.md"),
            *call("Read", "contents", file_path=f"{repo}/a.py"),
            *call("Read", "<tool_use_error>No file.</tool_use_error>", True, path=f"{repo}/c"),
            *call("Bash", command="x" * 5000),
        ]
    )
    assert [(e["text"], e.get("failed"), e.get("files")) for e in events] == [
        ("Ran: cd . && make src/a.o", None, None),
        ("Ran: pytest\nFailed: FAIL: a.py", True, None),
        ("Ran: cat > a.py <<END … END\necho … >> a.py", None, None),
        ("Ran: GH_TOKEN=[masked] mysql -u kim -p[masked] --token [masked]", None, None),
        ("Edited src/a.py", None, ["src/a.py"]),
        ("Tried to edit b.py\nFailed: No match.", True, None),
        ("Edited plan.md", None, None),
        ("Used Read c\nFailed: No file.", True, None),
        ("Ran: " + "x" * 699 + "…", None, None),
    ]


@pytest.mark.parametrize("how", [{"session": "s"}, {"text": "kestrel"}])
def test_a_purge_reaches_actions_for_good(memory, folder, transcript, take, how):
    path = transcript([user("Deploy"), *call("Bash", command="deploy kestrel")])
    take(path)
    assert len(stored(memory, "action")) == 1
    memory.forget(purge=True, **how)
    take(path)
    assert b"kestrel" not in b"".join(tree(folder).values())


def test_one_project_across_subfolders_worktrees_and_clones(memory, repo, tmp_path, transcript):
    (repo / "src").mkdir()
    write(repo, ".git/worktrees/w/commondir", "../..")
    write(tmp_path, "elsewhere/.git", f"gitdir: {repo}/.git/worktrees/w")
    clone = repository(tmp_path / "clone", "https://example.invalid/pier/tides")
    deleted = [repo / ".worktrees" / "gone", tmp_path / "gone" / "tides"]
    for n, top in enumerate([repo, tmp_path / "elsewhere", clone, *deleted]):
        rows = [user("Go"), *call("Edit", file_path=f"{top}/src/a.py")]
        memory.import_from(transcript(rows, f"s{n}", top / "src" if n == 0 else top, f"m{n}-"))
    assert [event["project"] for event in stored(memory)] == ["pier--tides"] * 10
    assert texts(memory, "action") == ["Edited src/a.py"] * 5
    assert memory.capture.project(repo / "src") == "pier--tides"
    memory.capture.prompt("No project", session="x", cwd="~")
    assert "project" not in stored(memory)[-1]


def test_turns_of_the_first_version_get_their_project_and_no_double(
    memory, folder, home, transcript, take
):
    said = [
        ("user", "Implement the following plan:\n\n# Buoys"),
        ("user", "The password is Tulip9 <private>at the harbour</private>"),
        ("assistant", "Using Tulip9 for the harbour."),
        ("user", "yes"),
    ]
    store_as_first_version(folder, *(as_first_stored(*one) for one in said))
    assert memory.search("harbour", mode="keyword", project="pier--tides") == []
    rows = [{"type": role, "message": {"content": text}} for role, text in said]
    path = transcript([attached("yes"), claude([]), *rows])
    take(path)
    take(path)
    assert sorted(texts(memory)) == sorted(["yes", *(text for _, text in said)])
    with Memory(folder, home=home.with_name("rebuilt")) as rebuilt:
        for one in (memory, rebuilt):
            hits = one.search("harbour", mode="keyword", project="pier--tides")
            assert [hit.project for hit in hits] == ["pier--tides"] * 2
    memory.forget(stored(memory, "session_project")[0]["id"])
    assert memory.search("harbour", mode="keyword", project="pier--tides") == []


def test_a_session_purged_before_actions_existed_gains_none(memory, folder, transcript, take):
    store_as_first_version(
        folder, as_first_stored("user", "Go"), as_first_stored("assistant", "Ok")
    )
    memory.forget(session="s", purge=True)
    rows = [user("Go"), attached("quietly"), claude("Ok"), *call("Bash", command="deploy")]
    take(transcript([*rows, user("Something new")]))
    assert texts(memory) == ["Something new"]


@pytest.mark.parametrize("known_by", ["its own word", "a file beside it", "the folder"])
def test_a_fork_doubles_nothing_and_revives_nothing(memory, folder, transcript, take, known_by):
    rows = [user("The code is kestrel"), claude("Noted."), *call("Bash", command="ls")]
    first = transcript(rows)
    if known_by == "the folder":
        take(first)
    else:
        said = (
            as_first_stored("user", "The code is kestrel"),
            as_first_stored("assistant", "Noted."),
        )
        store_as_first_version(folder, *said)
    memory.forget(text="kestrel", purge=True)
    if known_by != "a file beside it":
        first.unlink()
    if known_by == "its own word":
        rows = [row | {"forkedFrom": {"sessionId": "s"}} for row in rows]
    take(transcript([*rows, user("Another way")], "fork"))
    assert texts(memory) == ["Noted.", "Ran: ls", "Another way"]


def test_forks_imported_together_share_turns_but_strangers_do_not(memory, transcript):
    rows = [user("Hello"), claude("Hi.")]
    transcript(rows, "a")
    transcript([*rows, user("More")], "b")
    memory.import_from(transcript(rows, "c", mark="other").parent)
    assert sorted(texts(memory)) == ["Hello", "Hello", "Hi.", "Hi.", "More"]


def test_a_purge_holds_for_a_fork_while_another_process_indexes(memory, folder, home, transcript):
    rows = [user("The code is kestrel"), claude("Noted.")]
    first = transcript(rows)
    memory.capture.replies(session="s", transcript=first)
    memory.forget(text="kestrel", purge=True)
    first.unlink()
    with Memory(folder, home=home.with_name("new")) as late, late._store.state.lock("index"):
        assert late.capture.replies(session="f", transcript=transcript(rows, "f"))[0]["text"] == ""
    assert texts(memory) == ["Noted."]


def test_private_spans_and_passwords_are_not_stored(both_ways):
    events = both_ways(
        [
            user("<private>all of it</private>"),
            user("Call <PRIVATE>Ana</PRIVATE>now. The staging password is Tulip9."),
            claude("I will use `Tulip9`."),
            *call("Bash", "bad login Tulip9", True, command="login kim:Tulip9"),
            *(user("And password: Heron-77"), claude("Heron-77 it is")),
        ]
    )
    assert [event["text"] for event in events] == [
        *("Call now. The staging password is [masked].", "I will use `[masked]`."),
        "Ran: login kim:[masked]\nFailed: bad login [masked]",
        *("And password: [masked]", "[masked] it is"),
    ]


def test_an_echo_is_masked_before_the_transcript_has_the_prompt(memory, home, transcript):
    memory.capture.prompt("the password is Tulip9", session="s")
    memory.capture.replies("Trying Tulip9 now", session="s")
    memory.import_from(transcript([user("the password is Tulip9"), claude("Trying Tulip9 now")]))
    assert texts(memory) == ["the password is [masked]", "Trying [masked] now"]
    assert b"Tulip9" not in b"".join(tree(home).values())
    memory.capture.session_event("session_end", {}, session="s")
    assert not list(home.rglob("password-hints/*"))


def test_a_private_span_nests_and_needs_no_end():
    assert without_private("a<private>b<private>c</private>d</private>e<private>f") == "ae"


@pytest.mark.parametrize("entry", ["tides", "pier/tides", "other, {repo}", "{repo.parent}"])
def test_an_excluded_project_leaves_nothing(folder, home, repo, tmp_path, transcript, entry):
    Memory.init(folder, home=home)
    save_setting(home / SETTINGS, "capture_exclude", entry.format(repo=repo))
    before, path = tree(folder), transcript([user("Go"), *call("Bash", command="ls")])
    with Memory(folder, home=home) as memory:
        memory.capture.session_event("session_start", {}, session="s", cwd=repo)
        memory.capture.prompt("Go", session="s", cwd=repo)
        memory.capture.replies("Done", session="s", transcript=path, cwd=tmp_path)
        memory.import_from(path)
        assert tree(folder) == before
        visit = [user("Here"), user("There", cwd=str(repo))]
        memory.import_from(transcript(visit, "v", tmp_path, "v"))
        assert texts(memory) == ["Here"]


def test_actions_can_be_switched_off(folder, home, transcript):
    Memory.init(folder, home=home)
    save_setting(home / SETTINGS, "capture_actions", "off")
    with Memory(folder, home=home) as memory:
        memory.import_from(transcript([user("Go"), *call("Bash", command="ls")]))
        assert texts(memory) == ["Go"]


def test_where_names_the_files_edited_for_like_tasks_without_learning(memory, repo, transcript):
    rows = [
        *(user("The invoice total is rounded wrongly"), claude("Shall I fix it?"), user("yes")),
        *call("Edit", file_path=f"{repo}/src/money.py"),
        *(user("Now darken the banner"), *call("Edit", file_path=f"{repo}/web/site.css")),
    ]
    memory.import_from(transcript(rows))
    assert memory.projects.where("invoice rounding", project=repo)[0].file == "src/money.py"
    shutil.rmtree(repo)
    assert [f.file for f in memory.projects.where("banner", project="tides")] == ["web/site.css"]
    assert memory.projects.where("submarine", project="tides") == []
