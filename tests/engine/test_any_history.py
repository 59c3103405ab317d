"""Any history of edits gives the same answers as indexing the result from nothing."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from answers import answers, fresh_answers
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from support import jsonl, write

from pps_sync import Memory

T = 1_772_355_600_000
QUERIES = ["kelp tide", '"gull rope"']
NOTES = ["a.md", "b.md", "x/a.md", "x/y/b.md", "z/a.md", "entities/wick/a.md"]
LOGS = [f"memory/log/2026-03-0{name}.jsonl" for name in ("1", "1.personal.dome", "2.work.dome")]
FACTS = [f"memory/facts/{name}.json" for name in ("personal/1", "personal/2", "work/1")]
SESSIONS = ["sessions/one.jsonl", "sessions/two.jsonl"]
one_of = st.sampled_from

ids, times = one_of("pqr"), one_of([T, T + 1, T + 40_000])
words = one_of(["kelp", "gull rope"])
blocks = one_of(
    [
        *("kelp", "tide kelp", "gull rope", "# Tide", "## Rope", "---\naliases: [b]\n---"),
        *("[[a]]", "[[b#Tide|rope]] #kelp", "[b](y/b.md)", "---\na: b: c\n---", "tide " * 210),
    ]
)
said = {"t": times, "kind": one_of(["note", "meeting"]), "text": words}
removal = {"t": times, "kind": one_of(["forget", "restore"]), "text": st.just(""), "target": ids}
events = st.one_of(
    st.fixed_dictionaries(said, optional={"id": ids, "ns": st.just("work")}),
    st.fixed_dictionaries(removal | {"id": ids}),
)
facts = st.fixed_dictionaries(
    {
        "subject": one_of(["Ana", "ana"]),
        "value": words,
        "lastSeen": times,
        "sources": one_of([1, 2]),
    }
)
turns = st.fixed_dictionaries({"t": times, "type": one_of(["final", "answer"]), "text": words})


def logged_lines(folder):
    for path in folder.glob("memory/log/*.jsonl"):
        # Whole events that lost the newline between them still count.
        for line in path.read_text(encoding="utf-8").replace("}{", "}\n{").splitlines():
            yield json.loads(line)


def check_identity(lines, shown):
    """The rule of data-layout.md, said again without the catalog."""

    def content(line):
        return line["t"], line["kind"], line["text"]

    named = [line for line in lines if "id" in line]
    names = {line["id"] for line in named}
    nameless = {content(line) for line in lines} - {content(line) for line in named}
    assert sorted(content(e) for e in shown if e["id"] not in names) == sorted(nameless)
    assert [event["t"] for event in shown] == sorted(event["t"] for event in shown)

    def removed_by(kind):
        return {event["target"] for event in shown if event["kind"] == kind}

    def is_removed(line):
        remover = {"forget": "restore", "restore": None}.get(line["kind"], "forget")
        return line["id"] in removed_by(remover)

    for name in names:
        copies = [line for line in named if line["id"] == name]
        earliest = [line for line in copies if line["t"] == min(copy["t"] for copy in copies)]
        kept = [content(event) for event in shown if event["id"] == name]
        if kept:
            assert kept in [[content(line)] for line in earliest if not is_removed(line)]
        else:
            assert any(map(is_removed, earliest))


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.base = Path(tempfile.mkdtemp()).resolve()
        self.folder, self.home = self.base / "folder", self.base / "home"
        Memory.init(self.folder, home=self.home)
        self.memory = Memory(self.folder, home=self.home)
        self.dirty = set()

    def teardown(self):
        try:
            self.compare()
        finally:
            self.memory.close()
            shutil.rmtree(self.base)

    def changed(self, paths, notice):
        self.dirty.update(paths)
        if notice != "later":
            self.memory._engine.reconcile(self.dirty if notice == "hinted" else None)
            self.dirty = set()

    def put(self, path, text, notice):
        write(self.folder, path, text)
        self.changed([path], notice)

    def read(self, path):
        file = self.folder / path
        return file.read_text(encoding="utf-8") if file.exists() else ""

    def existing(self, data, suffix=""):
        files = (p for p in self.folder.rglob(f"*{suffix}") if p.name != "pps-format.json")
        paths = sorted(p.relative_to(self.folder).as_posix() for p in files)
        return data.draw(one_of(paths)) if paths else None

    notice = one_of(["hinted", "full", "later"])

    @rule(path=one_of(NOTES), body=st.lists(blocks, max_size=5), notice=notice)
    def save_note(self, path, body, notice):
        self.put(path, "\n\n".join(body), notice)

    @rule(data=st.data(), notice=notice)
    def edit_keeping_size_and_mtime(self, data, notice):
        if (path := self.existing(data, ".[mj]*")) is not None:
            before = (self.folder / path).stat()
            write(
                self.folder, path, self.read(path).replace("kelp", "tide").replace("gull", "kelp")
            )
            os.utime(self.folder / path, ns=(before.st_atime_ns, before.st_mtime_ns))
            self.changed([path], notice)

    @rule(data=st.data(), names=one_of([NOTES, LOGS, ["x", "z", "x/y", "z/y"]]), notice=notice)
    def rename(self, data, names, notice):
        if sources := [name for name in names if (self.folder / name).exists()]:
            source, target = data.draw(one_of(sources)), data.draw(one_of(names))
            if not (target.startswith(source) or (self.folder / target).is_dir()):
                (self.folder / target).parent.mkdir(parents=True, exist_ok=True)
                os.replace(self.folder / source, self.folder / target)
                self.changed([source, target], notice)

    @rule(data=st.data(), notice=notice)
    def delete(self, data, notice):
        if (path := self.existing(data)) is not None:
            file = self.folder / path
            shutil.rmtree(file) if file.is_dir() else file.unlink()
            self.changed([path], notice)

    @rule(path=one_of(LOGS), new=st.lists(events, min_size=1, max_size=4), notice=notice)
    def append(self, path, new, notice):
        self.put(path, self.read(path) + jsonl(*new), notice)

    @rule(path=one_of(LOGS), event=events, cut=one_of([9, -1]), finish=st.booleans(), notice=notice)
    def append_in_two_parts(self, path, event, cut, finish, notice):
        old, line = self.read(path), jsonl(event)
        self.put(path, old + line[:cut], "hinted")
        if finish:
            self.put(path, old + line, notice)

    @rule(path=one_of(LOGS), new=st.lists(events, max_size=4), notice=notice)
    def rewrite_log(self, path, new, notice):
        self.put(path, jsonl(*new), notice)

    @rule(path=one_of(LOGS), source=one_of(LOGS), notice=notice)
    def deliver_lines_again(self, path, source, notice):
        lines = self.read(source).splitlines(keepends=True)
        self.put(path, "".join(lines[::-1]) + self.read(path), notice)

    @rule(path=one_of(LOGS), size=st.integers(0, 200), notice=notice)
    def truncate_log(self, path, size, notice):
        self.put(path, self.read(path)[:size], notice)

    @rule(path=one_of(FACTS), new=st.lists(facts, max_size=3), notice=notice)
    def save_facts(self, path, new, notice):
        self.put(path, json.dumps(new, indent=2), notice)

    @rule(path=one_of(SESSIONS), new=st.lists(turns, max_size=3), notice=notice)
    def save_session(self, path, new, notice):
        self.put(path, jsonl(*new), notice)

    @rule(rules=one_of(["", "x/\n", "a.md\n!z/a.md\n", "*.dome.jsonl\n", "!\n"]), notice=notice)
    def save_ignores(self, rules, notice):
        self.put(".ppsignore", rules, notice)

    @rule()
    def reopen(self):
        self.memory.close()
        self.memory, self.dirty = Memory(self.folder, home=self.home), set()

    @rule()
    def compare(self):
        self.changed([], "hinted")
        self.memory._engine.embed()
        mine = answers(self.memory, QUERIES)
        for part, fresh in fresh_answers(self.folder, QUERIES).items():
            assert mine[part] == fresh, part
        if not mine["status"].problems and "jsonl" not in self.read(".ppsignore"):
            check_identity(list(logged_lines(self.folder)), mine["log"])


def test_any_history_equals_a_rebuild(fake_model):
    run_state_machine_as_test(
        seed(int(os.environ.get("PPS_TEST_SEED", "1")))(History),
        settings=settings(
            max_examples=int(os.environ.get("PPS_TEST_HISTORIES", "20")),
            stateful_step_count=25,
            deadline=None,
            database=None,
            phases=[Phase.generate],  # shrinking a history takes minutes
            suppress_health_check=list(HealthCheck),
        ),
    )
