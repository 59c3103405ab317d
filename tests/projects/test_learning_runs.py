import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from learning_support import Repository

from pps_sync.errors import NotFound, PpsError
from pps_sync.projects.learning import evolution, sources
from pps_sync.projects.learning.listing import list_files

TWO_FILES = {"a.py": "def sow():\n    return 1\n", "b.py": "def reap():\n    return 2\n"}


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path)


@pytest.fixture
def trusted_stamps(monkeypatch):
    """As for files that were written a while ago."""
    monkeypatch.setattr(sources, "_COARSEST_TICK_NS", 0)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(
    "rules",
    [
        "*.log\ngen/\n!src/\n/top.py\n",
        "*\n!*/\n!*.py\n",
        "/*\n!/src\nsrc/gen/**\n!src/gen/keep.py\n",
        "# note\n\nsrc/**/a.py  \n**/deep\n[\n!\n/\ntop.py/\r\ngen/*\r\n",
    ],
)
def test_ignores_what_git_ignores(repo, rules):
    subprocess.run(["git", "init", "-q"], cwd=repo.root, check=True)
    names = ["top.py", "a.py", "keep.py", "x.log", "mine.py"]
    folders = ["", "src/", "src/gen/", "src/gen/deep/", "gen/", "docs/"]
    repo.write({folder + name: "" for folder in folders for name in names})
    repo.write({".gitignore": rules.encode(), ".git/info/exclude": "mine.py\n"})
    repo.write({"docs/.gitignore": "!x.log\n/a.py\n"})
    command = [
        "git",
        "-c",
        f"core.excludesFile={os.devnull}",
        "ls-files",
        "-o",
        "--exclude-standard",
    ]
    by_git = subprocess.run(command, cwd=repo.root, check=True, capture_output=True, text=True)
    assert list(list_files(repo.root).files) == sorted(by_git.stdout.split())


def test_bad_files_are_skipped_and_counted(repo):
    (repo.root / "loop").symlink_to(repo.root)
    (repo.root / "link.py").symlink_to("good.py")
    os.mkfifo(repo.root / "pipe.py")
    repo.learn({
        "good.py": "# caf\xe9\ndef fine(): ...\n".encode("latin-1"),
        "empty.py": "",
        "broken.py": "def (:\n",
        "image.c": b"\x89PNG\0\0",
        "bundle.js": "var a=1;" * 500,
        "table.py": "x = 1\n" * 200_000,
        "node_modules/left/index.js": "function pad() {}",
        "env/pyvenv.cfg": "",
        "env/site.py": "",
    })  # fmt: skip
    assert list(repo.snapshot.files) == ["empty.py", "good.py"]
    once = dict.fromkeys(["syntax_error", "binary", "minified", "huge", "unreadable"], 1)
    assert repo.snapshot.skipped == {"symlink": 2, **once}


def test_secrets_files_are_not_even_listed(repo):
    secrets = [".env", ".env.local.js", "prod.env", "tls/server.KEY", "id_rsa", "credentials"]
    secrets += ["aws-credentials.json", "secrets.py", ".npmrc", ".ssh/config"]
    code = ["credentials.go", "environment.py", "keys.py", "secrets/store.go"]
    repo.write(dict.fromkeys(secrets + code, ""))
    listing = list_files(repo.root)
    assert (list(listing.files), listing.skipped) == (code, {"secret": len(secrets)})


def test_a_missing_repository_is_named(tmp_path):
    with pytest.raises(NotFound, match="nowhere"):
        list_files(tmp_path / "nowhere")


def test_without_the_extra_the_message_says_how_to_install_it(repo, monkeypatch):
    monkeypatch.setitem(sys.modules, "tree_sitter_go", None)
    with pytest.raises(PpsError, match="its `code` extra"):
        repo.learn(TWO_FILES)


def test_only_changed_files_are_parsed(repo, trusted_stamps):
    assert repo.learn(TWO_FILES)[1:] == (2, True)
    previous = repo.snapshot
    assert repo.learn().snapshot is previous
    assert repo.learn(TWO_FILES)[1:] == (0, False)
    assert repo.learn({"a.py": "def sow():\n    return 33\n"})[1:] == (1, True)
    assert repo.learn(force=True)[1:] == (2, False)


def test_an_edit_that_keeps_size_and_time_is_seen(repo):
    repo.learn(TWO_FILES)
    before = (repo.root / "a.py").stat()
    repo.write({"a.py": TWO_FILES["a.py"].replace("sow", "mow")})
    os.utime(repo.root / "a.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    repo.learn()
    assert set(repo.types()) == {"mow", "reap"}


def test_a_changed_manifest_changes_the_snapshot(repo, trusted_stamps):
    repo.learn({"package.json": "{}", "a.js": ""})
    assert repo.learn({"package.json": '{"dependencies": {"react": "19"}}'})[1:] == (0, True)


def test_an_older_snapshot_is_not_taken_for_current(repo, trusted_stamps):
    older = repo.learn(TWO_FILES).snapshot
    repo.learn({"c.py": "def mow(): ...\n"})
    repo.snapshot = older
    assert repo.learn()[1:] == (0, True)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data.replace(b"sow", b"mow")])
def test_a_damaged_cache_only_costs_time(repo, damage):
    repo.learn(TWO_FILES)
    (file,) = repo.cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert repo.learn()[1:] == (2, False)


def test_an_unchanged_run_imports_no_parser(repo):
    repo.learn(TWO_FILES)
    script = (
        "import sys, pathlib\n"
        "from pps_sync.projects.learning.learn import learn_repository\n"
        "repo, cache = map(pathlib.Path, sys.argv[1:])\n"
        "learn_repository(repo, project='p', device='d', previous=None, cache=cache, now=0)\n"
        "print([name for name in sys.modules if 'tree_sitter' in name])"
    )
    command = [sys.executable, "-c", script, repo.root, repo.cache]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True) == "[]\n"


def test_a_windows_checkout_elsewhere_gives_the_same_snapshot(repo, tmp_path):
    other = Repository(tmp_path / "elsewhere")
    other.learn({path: code.replace("\n", "\r\n").encode() for path, code in TWO_FILES.items()})
    assert other.snapshot == repo.learn(TWO_FILES).snapshot


def test_shifted_lines_are_no_modification(repo):
    repo.learn(TWO_FILES)
    id = repo["sow"].id
    repo.learn({"a.py": b"\n\n" + TWO_FILES["a.py"].encode()})
    assert (repo["sow"].id, repo["sow"].start) == (id, 3)
    assert repo.changes("sow") == repo.changes("a.py") == ["added"]


def test_history_follows_an_edit_and_a_renamed_file(repo):
    repo.learn(TWO_FILES)
    repo.learn({"a.py": "@cache\n" + TWO_FILES["a.py"]})
    (repo.root / "a.py").rename(repo.root / "field.py")
    repo.learn()
    assert repo.changes("sow") == repo.changes("field.py") == ["added", "modified", "moved"]
    assert [change.t for change in repo["sow"].history] == [1000, 2000, 3000]
    assert (repo.changes("reap"), repo.snapshot.removed) == (["added"], [])


def test_a_long_history_keeps_its_beginning(repo):
    for number in range(evolution.MAX_CHANGES + 3):
        repo.learn({"a.py": f"def sow(): return {number}\n"})
    history = repo["sow"].history
    assert (len(history), history[0].t, history[-1].t) == (evolution.MAX_CHANGES, 1000, repo.now)


def test_removed_concepts_are_kept_for_a_while(repo):
    repo.learn(TWO_FILES)
    repo.learn({"a.py": "", "b.py": ""})
    assert {(c.name, c.history[-1].change) for c in repo.snapshot.removed} == {
        ("sow", "removed"),
        ("reap", "removed"),
    }
    assert not repo.learn(after=evolution.REMOVED_KEPT_MS).is_changed
    repo.learn({"a.py": TWO_FILES["a.py"]})
    assert (repo.changes("sow"), repo.snapshot.removed) == (["added", "removed", "added"], [])
