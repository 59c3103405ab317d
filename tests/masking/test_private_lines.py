"""Lines of .ppsprivate as people type them."""

import pytest


def write(folder, path, text):
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "path"),
    [
        *(
            (line, "Diary/My health.md")
            for line in (
                "Diary\\*",
                ".\\Diary\\My health.md",
                "Diary/My health",
                "My health",
                "{folder}/Diary/*",
                "~/Dropbox/{folder.name}/Diary",
                "C:\\Users\\Kim\\Notes\\Diary\\*",
                "Diary/*  # mine",
                '"Diary/My health.md"',
                "- [[My health|how I am]]",
                "[health](Diary/My%20health.md)",
                "obsidian://open?vault=Notes&file=Diary%2FMy%20health",
                "Letters/, Diary/",
            )
        ),
        ("[Private] Health.md", "[Private] Health.md"),
        ("#1 worry.md", "#1 worry.md"),
        ("Diary/Health.md", "knowledge/Diary/Health.md"),
    ],
)
def test_a_line_that_was_meant_for_a_note_hides_it_and_no_other(memory, folder, line, path):
    write(folder, ".ppsprivate", line.format(folder=folder) + "\n")
    write(folder, path, "The zorblatt came back.")
    write(folder, "Work/Plan.md", "The zorblatt ships in May.")
    memory.request_scan()
    hits = memory.for_agent().search("zorblatt", mode="keyword")
    assert [hit.path for hit in hits] == ["Work/Plan.md"]
    assert memory.status().problems == []


def test_a_line_that_matches_no_note_is_reported(memory, folder):
    write(folder, ".ppsprivate", "# mine\n\nDiary/*\nDairy/*\n!Diary/gone.md\n")
    write(folder, "Diary/a.md", "Rain.")
    memory.request_scan()
    problems = memory.status().problems
    assert [(one.path, one.line) for one in problems] == [(".ppsprivate", 4), (".ppsprivate", 5)]
    findings = [one.message for one in memory.doctor() if one.path == ".ppsprivate"]
    assert [message.split(",")[0] for message in findings] == [
        "line 4: matches no note",
        "line 5: matches no note",
    ]
