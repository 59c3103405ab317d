import pytest

from manual.tutorial import PAGE, agrees, follow


def test_each_command_of_the_tutorial_prints_what_the_page_shows(tmp_path):
    ran = []
    for command, shown, printed in follow(PAGE.read_text("utf-8"), tmp_path):
        assert agrees(shown, printed), f"$ {command}\n{printed}"
        ran.append(command)
    assert "pps forget --text kelp7gull9rope --purge" in ran
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if b"kelp7gull9rope" in path.read_bytes()] == []


@pytest.mark.parametrize("printed", ["", "## Rules\n- In feet. [a0fb3f]", "- In metres. [a0fb3f]"])
def test_other_output_would_be_noticed(printed):
    shown = "...\n## Rules\n- In metres. [a0fb3f]\n"
    assert agrees(shown, "# Memory\n## Rules\n- In metres. [81f145]\n")
    assert not agrees(shown, printed)
