"""What people read: entries can be told apart, and a hint works as printed."""

import json
import re
import shlex
from functools import partial

import pytest
from support import run_pps, tree, write

from pps_sync.cli.app import COMMANDS


@pytest.fixture
def pps(memory, folder, home):
    return partial(run_pps, folder=folder, home=home)


def test_the_hints_lead_from_status_to_a_resolved_conflict(pps, folder):
    write(folder, "Kayak trip.md", "On 14 June\n")
    write(folder, "Kayak trip.sync-conflict-20260310-120000-ABCDEFG.md", "On 21 June\n")
    assert "1; see `pps conflicts`" in pps("status").stdout
    assert "`pps conflicts resolve --all`" in pps("conflicts").stdout
    hint = pps("conflicts", "resolve", "--all").stdout.partition("To choose: pps ")[2]
    assert "Resolved" in pps(*shlex.split(hint), "--keep", "2").stdout


def test_history_shows_what_each_version_changed(pps, memory, folder):
    for text in ("Oars\n", "Oars\nFlares\n", "Flares\n"):
        write(folder, "kit.md", text)
        memory.index(vectors=False)
    _, second, third = pps("history", "kit.md").stdout.splitlines()
    assert second.endswith("2 lines  + Flares")
    assert third.endswith("current  - Oars")


def test_triplets_that_quote_one_sentence_show_their_relations(pps, memory):
    for relation in ("ROWS", "OWNS"):
        memory.texture.add_triplet("Ana", relation, "dinghy", text="I row my dinghy.")
    shown = pps("texture", "explore", "Ana").stdout
    assert "Ana ROWS dinghy" in shown
    assert "Ana OWNS dinghy" in shown


def test_an_event_without_text_says_what_it_is(pps, memory):
    memory.capture.session_event("session_start", {}, session="s", ns="personal")
    assert pps("log", "show").stdout.splitlines()[1] == "  session_start"


def test_status_counts_waiting_events_and_not_idle_jobs(pps, memory):
    memory.log.add("Oil the winch")
    shown = pps("status").stdout
    assert "1 logged event to read for facts (`pps reflect`)\n" in shown
    assert "to summarise" not in shown


def test_status_counts_each_projects_lessons_and_conversations(pps, memory, folder):
    def turn(t, session, **more):
        event = {"id": f"e{t}", "t": t, "kind": "message", "role": "user", "text": f"Turn {t}"}
        return json.dumps(event | {"sessionId": session, "ns": "personal", **more}) + "\n"

    turns = [turn(1, "a", project="Tides"), turn(2, "a", project="Tides"), turn(3, "loose")]
    turns += [turn(4, "b", project="Tides"), turn(5, "c", project="lantern")]
    turns += [turn(6, "gone", project="lantern")]
    write(folder, "memory/log/1970-01-01.personal.cellar-3d4e5f.jsonl", "".join(turns))
    write(folder, "projects/Tides/rules.md", "- Use metres.\n- Round to centimetres.\n")
    write(folder, "projects/buoys/rules.md", "- Paint them red.\n")
    write(folder, "memory/rules.md", "- Write British English.\n")
    pps("forget", "e6")
    shown = " ".join(pps("status").stdout.split())
    assert (
        "Projects lantern: 0 lessons, 1 conversation tides: 2 lessons, 2 conversations"
        " buoys: 1 lesson, 0 conversations Conversations 4 Lessons 4 (1 for everywhere);"
    ) in shown
    assert not re.search(r"(?i)namespace|vector|reflection|extractive", shown)


def test_a_hit_does_not_run_its_heading_into_its_text(pps, folder):
    write(folder, "Ana.md", "## Food\n\nAna avoids peanuts.\n")
    title, _, text, _ = pps("search", "peanuts", "--mode", "keyword").stdout.splitlines()
    assert (title, text) == ("Ana > Food", "  Ana avoids peanuts.")


def test_a_mistyped_command_gets_a_suggestion(pps):
    done = pps("serach", "key", check=False)
    assert done.returncode == 2
    assert "Did you mean `pps search`?" in done.stderr


def test_history_and_conflicts_take_a_note_by_its_name_as_other_commands_do(pps, folder):
    write(folder, "trips/Kayak.md", "On 14 June\n")
    write(folder, "trips/Kayak.sync-conflict-20260310-120000-ABCDEFG.md", "On 21 June\n")
    assert "current" in pps("history", "kayak").stdout
    assert "Resolved" in pps("conflicts", "resolve", "kayak.md", "--keep", "2").stdout


def test_a_mistyped_project_or_kind_is_pointed_out(pps):
    pps("remember", "Use tabs", "--project", "lantern")
    assert "there are lantern" in pps("remember", "Use oil", "--project", "lantren").stderr
    done = pps("search", "tabs", "--kind", "leson", "--mode", "keyword")
    assert "there are lesson" in done.stderr


def test_help_shows_the_everyday_commands_and_the_rest_are_one_step_away(pps):
    def listed(*arguments):
        return set(re.findall(r"(?m)^  ([a-z]+)  ", pps(*arguments).stdout))

    everyday, every = listed("--help"), listed("help", "--all")
    assert len(everyday) == 12 and {"setup", "lessons", "forget"} < everyday < every
    assert every == {name for names in COMMANDS.values() for name in names}
    assert "`pps help --all`" in pps("--help").stdout
    assert pps("help", "project", "rename").stdout == pps("project", "rename", "--help").stdout
    assert "Did you mean `pps search`?" in pps("help", "serach", check=False).stderr


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["remember", "Use kilograms.", "--replace", "0b4ae6"], "did you mean --replaces?"),
        (["remember", "Use", "kilograms", "--everwhere"], "did you mean --everywhere?"),
        (["remember", "Use kilograms.", "-everywhere"], "did you mean --everywhere?"),
        (["remember", "Use kilograms.", "\u2014everywhere"], "did you mean --everywhere?"),
        (["remember", "Use kilograms.", "--projet=old ferry"], "did you mean --project?"),
        (["remember", "Use kilograms.", "-p", "ferry"], "see `pps remember --help`"),
        (["log", "add", "--jsno"], "did you mean --json?"),
        (["note", "append", "today", "--force"], "see `pps note append --help`"),
        (["search", "ferry", "--limt", "3"], "did you mean --limit?"),
    ],
)
def test_a_mistyped_option_is_refused_and_nothing_is_saved(pps, folder, words, hint):
    before = tree(folder)
    done = pps(*words, check=False)
    assert done.returncode == 2 and "there is no option" in done.stderr and hint in done.stderr
    assert tree(folder) == before


@pytest.mark.parametrize(
    "words", [["Never push with --force"], ["Never", "run", "rm", "-rf"], ["--", "No", "--force"]]
)
def test_a_text_may_hold_options(pps, words):
    saved = json.loads(pps("remember", "--json", *words).stdout)
    assert saved["text"] == " ".join(words).removeprefix("-- ")


def test_a_secret_in_a_lesson_is_reported_masked_for_agents_and_purged_as_advised(
    pps, memory, folder, home
):
    secret = "hunter2" + "xyz99"
    warning = pps("remember", f"The wifi password is {secret}", "--everywhere").stderr
    assert '"The wifi password is [masked]"' in warning and secret not in warning
    memory.index()
    briefing = memory.telling.at_start(session="s", project="ferry")
    assert "The wifi password is [masked]" in briefing and secret not in briefing
    assert secret in memory.lessons.list()[0].text
    pps(*re.findall("`pps (forget .*?)`", warning)[0].split())
    assert not any(secret.encode() in data for data in tree(folder).values())
    assert "password" not in pps("remember", "Use kilograms.").stderr


def test_a_secret_in_a_rules_file_is_masked_for_agents(memory, folder):
    write(folder, "memory/rules.md", "- Log in with DB_PASSWORD=" + "kelp7gull9rope\n")
    memory.index()
    assert "DB_PASSWORD=[masked]" in memory.telling.at_start(session="s", project="ferry")


@pytest.mark.parametrize(
    "command", [["log", "add"], ["note", "write", "wifi"], ["entity", "journal"]]
)
def test_other_commands_that_save_text_warn_of_a_secret(pps, command):
    done = pps(*command, "-", input="The wifi password is hunter2" + "xyz99")
    assert "seems to hold a password" in done.stderr and "purge" in done.stderr


def test_forgetting_a_text_as_if_it_were_an_id_leads_to_the_right_command(pps, memory):
    memory.log.add("The gate opens with blue heron.")
    hint = pps("forget", "blue heron", "--purge", check=False).stderr
    assert "Purged 1 record" in pps(*shlex.split(re.findall("`pps (forget .*?)`", hint)[0])).stdout
    assert "--text TEXT" in pps("forget", check=False).stderr


def test_an_unknown_command_points_to_the_near_one_and_to_the_full_list(pps):
    assert "`pps forget --purge`" in pps("purge", "x", check=False).stderr
    said = pps("xyzzy", check=False).stderr
    assert "`pps help --all`" in said and "Did you mean" not in said


def test_init_does_not_count_lessons_as_notes(pps, memory, folder):
    memory.remember("Use kilograms.", everywhere=True)
    assert "note" not in pps("init", folder).stdout.replace(str(folder), "")
    write(folder, "Ferry.md", "At nine.\n")
    assert "will see the 1 note here" in pps("init", folder).stdout
