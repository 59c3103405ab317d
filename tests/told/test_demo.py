"""`make demo`, and the README's copy of its briefing."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_readme_opens_with_the_demos_briefing_and_the_edited_lesson_is_told():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "TZ": "UTC"}
    output = subprocess.check_output(["sh", ROOT / "fixtures/demo.sh"], env=env, encoding="utf-8")
    briefing, remedy, _, later = (part.partition("\n")[2] for part in output.split("\n=== ")[1:])
    readme = (ROOT / "README.md").read_text("utf-8")
    assert re.findall(r"(?s)```\w+\n(.*?)```", readme)[:2] == [briefing, remedy]
    assert "one decimal" in briefing and "two decimals" in later and "one decimal" not in later
