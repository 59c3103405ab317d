"""The README's four commands, from an empty home, with a copy installed outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from real_clients import User

pytestmark = pytest.mark.skipif(
    not os.environ.get("PPS_UV"),
    reason="installs every dependency afresh, and needs the clients: run `make test-install`",
)

ROOT = Path(__file__).parents[2]
_FOR_DOWNLOADS = re.compile(r"(?i)UV_.*|HF_HUB_(?!CACHE).*|HF_ENDPOINT|SSL_CERT_.*|.*_proxy")


def quick_start():
    readme = (ROOT / "README.md").read_text("utf-8")
    block = re.search(r"```sh\n(uv tool install.*?)```", readme, re.DOTALL)[1]
    return [line.partition("#")[0].strip() for line in block.splitlines()]


def wheel(directory):
    subprocess.run([os.environ["PPS_UV"], "build", "--wheel", "-o", directory, ROOT], check=True)
    return str(*directory.glob("*.whl"))


def git_url(directory):
    """It has what is committed."""
    subprocess.run(["git", "clone", "-q", ROOT, directory], check=True)
    return f"git+{directory.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_four_commands_reach_an_agent_that_recalls_its_history(source, tmp_path, tmp_path_factory):
    programs = tmp_path / "home/.local/bin"
    user = User(tmp_path / "home", programs)
    programs.mkdir(parents=True)
    (programs / "uv").symlink_to(Path(shutil.which(os.environ["PPS_UV"])).resolve())
    user.ask("claude-code", "The tide gauge is mounted on Kestrel pier.")
    user.ask("opencode", "The invoices are checked by Ottoline.")
    question = "Where is the tide gauge mounted, and who checks the invoices?"
    assert "Kestrel" not in user.ask("claude-code", "Where is the tide gauge mounted?")

    install, init, setup, agent = quick_start()
    install = install.removesuffix(".") + shlex.quote(source(tmp_path / "source"))
    install = re.sub(r"(?<=--python )\S+", shlex.quote(sys.executable), install)  # no download
    env = {"UV_CACHE_DIR": str(tmp_path_factory.getbasetemp() / "uv")}
    env |= {name: value for name, value in os.environ.items() if _FOR_DOWNLOADS.fullmatch(name)}
    how = {"cwd": user.cwd, "env": env | user.env, "stdin": subprocess.DEVNULL, "timeout": 900}
    subprocess.run(install, shell=True, check=True, **how)
    shutil.rmtree(tmp_path / "source")
    for command in (init, setup):
        subprocess.run(command, shell=True, check=True, **how)

    assert agent == "claude"
    for client in ("claude-code", "opencode"):  # OpenCode's plugin is a data file of the package
        sent = user.ask(client, question)
        assert "Kestrel" in sent
        assert "Ottoline" in sent
