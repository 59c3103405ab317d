"""Uses the commands as a person would, on a small invented folder, and prints the whole surface.

Run as `python -m release.tour SCRATCH`, with the code to describe first on PYTHONPATH.
It leaves every kind of memory in SCRATCH/folder, beside a home and a backup.
"""

import io
import json
import logging
import os
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from hashlib import sha256
from pathlib import Path

from pps_sync import Memory
from pps_sync.cli import main
from pps_sync.cli.app import pps
from pps_sync.home.device import machine_id
from pps_sync.index.embedders.hub import cache_root
from release import surface

DEVICE = "lamp-room-0a1b2c"
COPY = "knowledge/Tides.sync-conflict-20260302-101500-ABCDEFG.md"
FILES = {
    "folder/knowledge/Tides.md": "# Tides\n\nLow water is at noon.\n",
    f"folder/{COPY}": "# Tides\n\nLow water is at noon.\n\nSprings flood the causeway.\n",
    "folder/sessions/2026-03-02T10-00-00.jsonl": (
        '{"t":1772445600000,"type":"final","text":"The mirror ships on Friday."}\n'
        '{"t":1772445610000,"type":"answer","text":"The barge leaves at nine."}\n'
    ),
    "orrery/pyproject.toml": '[project]\nname = "orrery"\n',
    "orrery/orrery/__init__.py": "",
    "orrery/orrery/gears.py": "".join(
        f"def gear_{name}(a, b):\n    return a / b\n\n\n" for name in ("ratio", "pitch", "speed")
    ),
    "papers/Kelp.md": "# Kelp\n\nThe kelp is cut in May.\n",
}


def claim_home(home):
    """Make `home` belong to DEVICE on this machine, as the release would have recorded it."""
    place = sha256(os.fsencode(f"{machine_id()}\0{home}")).hexdigest()[:32]
    home.mkdir(exist_ok=True)
    (home / "device.json").write_text(json.dumps({"tag": DEVICE, "place": place}))


class Tour:
    def __init__(self):
        self.found = {}

    def run(self, command, arguments="", *, case=""):
        """Run a command with --json, note its exit status and fields, and return its answer."""
        sys.argv[1:] = [*command.split(), *shlex.split(arguments), "--json"]
        logging.getLogger("pps_sync").handlers.clear()
        out = io.TextIOWrapper(io.BytesIO(), write_through=True)
        with redirect_stdout(out), redirect_stderr(io.StringIO()) as warnings:
            try:
                main()
            except SystemExit as stop:
                status = stop.code
        if status and not case:
            print(sys.argv[1:], warnings.getvalue(), file=sys.stderr)
        answer = json.loads(out.buffer.getvalue() or "null")
        subject = f"failure of {command}, {case}" if case else f"json {command}"
        fields = surface.json_fields(answer) if answer is not None else ()
        self.found[subject] = sorted({*self.found.get(subject, ()), f"exit {status}", *fields})
        return answer


def write_every_kind(run):
    run("config", "summary_turns 12")
    run("config")
    run("entity create", "personal")
    run("entity scene", "'Fog on the gallery.'")
    run("entity journal", "'Polished the lens.'")
    for text in ("I prefer rapeseed oil for the lamp.", "The shutter squeaks in the wind."):
        run("log add", f"'{text}' --kind message --author Keeper --channel terminal --session s1")
    run("log add", "'Order more wicks.' --kind dictation")
    run("log add", "'The foghorn was tested.' --kind system")
    run("log add", "'The puffins are back.'")
    hidden = run("log add", "'The gate code is 1234.'")["id"]
    back = run("log add", "'The dinghy is blue.'")["id"]
    run("forget", hidden)
    run("forget", back)
    run("forget", f"{back} --undo")
    run("note write", "knowledge/Ferry.md '# Ferry\n\nSails on Mondays.'")
    sailings = "# Ferry\n\nSails on Fridays. See [[Tides]] and [[Fares]]. #travel"
    run("note write", f"knowledge/Ferry.md '{sailings}' --overwrite")
    run("note append", "knowledge/Ferry.md 'Dogs ride free.'")
    run("note write", "knowledge/Buoy.md 'The buoy needs paint.'")
    run("note delete", "knowledge/Buoy.md")
    run("anchor save", "'First light' 'The lamp caught at the third match.'")
    run("texture add", "'A seal slept on the slipway.'")
    run("texture triplet", "Keeper LIVES_IN Lighthouse --subject-type Person")
    run("inventory add", "Oilskin clothing --description 'Yellow and stiff.' --subcategory coats")
    run("space add", "Gallery --description 'Round and windy.' --emotional-quality calm")
    run("space update", "Gallery --emotional-quality bracing")
    run("space enter", "Gallery")
    run("turns unsummarized")
    run("summary due")
    turns = [turn["id"] for turn in run("sql", '"SELECT id FROM messages ORDER BY id"')]
    run("summary store", f"'The shutter needs oil.' {turns[0]} {turns[-1]}")
    run("crystal add", "'A quiet winter at the light.'")
    run("reflect", "--dry-run")
    run("reflect")
    run("learn", "orrery")
    run("project decide", "'angle unit' Radians --why 'The tables use them.' --project orrery")
    run("project session start", "'Moons of Saturn' --task 'Add Titan' --project orrery")
    run("project session update", "--file orrery/gears.py --done Titan --project orrery")
    run("project insight add", "'Rounded ratios drift.' --project orrery")


def read_everything(run):
    run("index")
    hit = run("search", "shutter --kind message")[0]
    run("search", "Fridays --mode keyword --kind note")
    run("show", hit["id"])
    run("links", "Ferry")
    run("links --tag", "travel")
    run("links --broken")
    run("note read", "knowledge/Ferry.md")
    run("history", "knowledge/Ferry.md")
    run("history --diff", "1 knowledge/Ferry.md")
    run("conflicts diff", "knowledge/Tides.md")
    run("turns around", "1h")
    run("turns since", "1h")
    for layer in ("turns", "summary", "anchor"):
        run(f"{layer} search", "shutter")
    run("texture search", "Keeper")
    run("texture explore", "Keeper")
    run("inventory get", "Oilskin clothing")
    run("inventory list", "clothing")
    for command in ("show", "decisions", "patterns", "session show", "session list"):
        run(f"project {command}", "--project orrery")
    run("project symbols", "gear_ratio --project orrery")
    run("project where", "gear ratio --project orrery")
    run("export", run("export --list")[0]["id"])
    run("setup", "cursor")
    for command in (
        *("log show", "status", "devices", "conflicts", "history --deleted", "recall", "facts"),
        *("entity list", "entity show", "entity scene", "entity journal", "turns context"),
        *("summary list", "summary stats", "crystal list", "crystal show", "anchor list"),
        *("anchor resync", "texture timeline", "texture export", "inventory categories"),
        *("space list", "project list", "log recover", "service install --dry-run"),
    ):
        run(command)


def change_and_remove(run):
    run("doctor")
    run("restore", "backup.zip restored")
    run("import", "papers")
    run("history --restore", "1 knowledge/Ferry.md")
    run("conflicts resolve", "knowledge/Tides.md --keep-both")
    run("forget --purge", run("log add", "'The spare key is under the bell.'")["id"])
    insight = run("project insight list", "--project orrery")[0]["id"]
    run("project insight validate", f"{insight} --project orrery")
    insight = run("project insight add", "'Brass is best.' --project orrery")["id"]
    run("project insight reject", f"{insight} --project orrery")
    run("project session end", "--project orrery")
    run("texture delete", run("texture triplet", "Seal VISITS Slipway")["id"])
    run("anchor delete", run("anchor save", "Dusk 'The gulls went quiet.'")["filename"])
    run("crystal delete")
    run("inventory delete", "Oilskin clothing")
    run("space delete", "Gallery")
    retired = Path("folder/memory/log/2026-03-02.personal.cellar-3d4e5f.jsonl")
    retired.write_text('{"t":1772445600000,"kind":"note","text":"Dry again.","id":"cellar-1"}\n')
    run("devices take-over", "cellar-3d4e5f --yes")
    run("rebuild", "--no-vectors")
    run("lock acquire", "personal --context tidying")
    run("lock status")
    run("lock acquire", "personal", case="held")
    run("lock release", "personal")
    run("show", "0123456789abcdef0123", case="no such id")
    run("note write", "knowledge/Ferry.md Late --version 0123456789abcdef", case="changed")
    run("log add", "Hello --ns 'Not A Name'", case="bad namespace")
    run("search", "lamp --colour", case="unknown flag")


def begin(scratch):
    """The first half of the tour, which ends with every kind of memory and a backup."""
    os.chdir(scratch)
    for name in ("PPS_DIR", "PPS_MODEL", "XDG_CONFIG_HOME"):
        os.environ.pop(name, None)
    # `setup` and `service` must not see the user's own files, but the model stays where it is.
    os.environ["HF_HUB_CACHE"] = str(cache_root())
    os.environ["HOME"] = os.environ["USERPROFILE"] = str(scratch / "user")
    os.environ["PPS_HOME"] = str(scratch / "home")
    claim_home(scratch / "home")
    tour = Tour()
    tour.run("init", "folder")
    for name, text in FILES.items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_bytes(text.encode())
    write_every_kind(tour.run)
    tour.run("backup", "backup.zip")
    return tour


def finish(tour):
    """The second half, which returns the whole surface."""
    read_everything(tour.run)
    change_and_remove(tour.run)
    with Memory("folder") as memory:
        offered = surface.python(memory)
    return surface.commands(pps) | tour.found | surface.tools() | offered


if __name__ == "__main__":
    print(json.dumps(finish(begin(Path(sys.argv[1]).resolve()))))
