import json
import subprocess
import sys
from pathlib import Path

import pytest

from pps_sync.agents.recall.intents import WEIGHTS

_FIT = """import sys, pathlib, benchmarks.fit_intents as script
script.WEIGHTS = pathlib.Path(sys.argv[1])
script.write_weights()"""


def test_the_classifiers_weights_are_what_the_script_fits_to_the_examples(tmp_path):
    fitted, root = tmp_path / "intents.json", Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", _FIT, fitted], cwd=root, check=True, capture_output=True)
    ours, shipped = (json.loads(file.read_bytes()) for file in (fitted, WEIGHTS))
    assert ours.keys() == shipped.keys(), "run `python -m benchmarks.fit_intents`"
    for feature, weights in ours.items():
        assert weights == pytest.approx(shipped[feature], abs=0.011), feature  # one rounding step
