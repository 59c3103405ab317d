"""A failed command keeps its error, and never a file's contents."""

import pytest

from pps_sync.agents.clients.failures import error_lines

CONTENTS = [
    "MAIL_LOGIN=keeper:tulip",
    "---\nprivate: true\n---\nThe test failed, and I cannot tell Ana.",
    "Halvorsen,250000",
    "error: the keeper's card was declined",
    "diary.md:12: the error was mine",
]


@pytest.mark.parametrize("contents", CONTENTS)
@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("cat a b", "cat"),
        ("cd x && /bin/cat a b | head -5", "cat"),
        ("sudo tail -n 5 a b", "tail"),
        ("grep -n 'x|y' a b", "grep"),
        ("diff a b", "diff"),
        ("sed -n '1,5p; 9p' a b", "sed"),
        ("bash -lc 'cat a b'", "cat"),
        ("find . -name '*.md' | xargs cat", "cat"),
        ("docker exec light cat a b", "cat"),
        ("for f in a b; do head $f; done", "head"),
    ],
)
def test_of_a_command_that_prints_files_only_its_own_complaint_stays(command, program, contents):
    complaint = f"{program}: b: No such file or directory"
    assert error_lines(command, f"Exit code 1\n{contents}\n{complaint}") == [complaint]
    assert error_lines(command, f"Exit code 1\n{contents}") == ["Exit code 1"]


@pytest.mark.parametrize(
    ("command", "dropped", "error"),
    [
        ("cat a && make", CONTENTS[1], "make: *** No rule to make target 'all'.  Stop."),
        (
            "./show.sh a",
            "Halvorsen,250000\nA quiet day.",
            "./show.sh: line 4: b: Permission denied",
        ),
        ("python -c 'print(open(\"a\").read()); 1/0'", CONTENTS[1], "ZeroDivisionError: by zero"),
        ("git diff --exit-code a b", "-error = 1\n+error = 2", "fatal: bad revision 'b'"),
        ("bun test", "12 |   throw error\n(pass) fails well", "error: expected 4, got 5"),
        ("pytest", "    def test_error():\n>       assert not error", "E       assert 4.1 == 4.2"),
        ("go vet", '\treturn errors.New("failed")', "tide.go:9:2: undefined: moon"),
        ("go test | tail", "=== RUN TestError\nok  \tpier", "tide_test.go:9: got 4, want 5"),
        ("git merge neap", "Auto-merging a", "CONFLICT (content): Merge conflict in a"),
        ("git add [a].ts", "", "(eval):1: no matches found: [a].ts"),
        ("./moor", "", "Der Hafen ist geschlossen"),
        ("./moor", "Casting off\nHalf way", "Unable to reach the pier"),
        ("make", "\n".join(f"step {n}" for n in range(40)), "tide.c:3:1: error: no moon"),
    ],
)
def test_the_error_is_picked_out(command, dropped, error):
    assert error_lines(command, f"Exit code 2\n{dropped}\n{error}\n\n{error}") == [error]


def test_error_messages_come_before_lines_that_only_speak_of_trouble():
    noise = "\n".join(f"retry {n} failed" for n in range(20))
    assert error_lines("./moor", f"{noise}\nError: no berth")[-1] == "Error: no berth"
