"""Runs the real clients in a scratch home, with a bare environment and only loopback to talk to.

Each run is this file as a script in a new network namespace, where it also serves the model.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from stand_in_model import Model

PROGRAMS = {
    "claude-code": "@anthropic-ai/claude-code-linux-*/claude",
    "codex": "@openai/codex-linux-*/vendor/*/bin/codex",
    "gemini-cli": "@google/gemini-cli/bundle/gemini.js",
    "opencode": "opencode-linux-*/bin/opencode",
}
# Two versions share the name "opencode" in set-up, and the files of one user.
VERSIONS = PROGRAMS | {"opencode-2": "@opencode/cli-linux-*/bin/opencode"}
SHELLS = {
    "claude-code": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini-cli": ("run_shell_command", "command"),
    "opencode": ("bash", "command"),
    "opencode-2": ("shell", "command"),
}
_QUIET = {"DISABLE_AUTOUPDATER": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
_QUIET |= {f"OPENCODE_DISABLE_{x}": "1" for x in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")}
_QUIET |= {"GEMINI_TELEMETRY_ENABLED": "false", "npm_config_offline": "true"}
_QUIET |= {"GEMINI_CLI_NO_RELAUNCH": "true"}  # it would start twice, for a larger heap
_PORT = 8399  # the model's; each run has a network of its own
_URL = f"http://127.0.0.1:{_PORT}"


class User:
    """Someone with an empty home and one repository."""

    def __init__(self, home, programs=Path(sys.executable).parent, **env):
        self.home, self.cwd = home, home / "tides"
        subprocess.run(["git", "init", "-q", self.cwd], check=True)
        path = [programs, Path(shutil.which("node")).parent, "/usr/bin", "/bin"]
        self.env = {"HOME": home, "PATH": os.pathsep.join(map(str, path)), "LANG": "C.UTF-8"}
        self.env = {name: str(value) for name, value in (self.env | env).items()}

    def pps(self, *args, stdin=""):
        how = {"env": self.env, "cwd": self.cwd, "input": stdin, "timeout": 300}
        done = subprocess.run(["pps", *map(str, args)], capture_output=True, text=True, **how)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def run(self, client, *args):
        """Any command of a client. Gives its output."""
        return self._run(client, list(map(str, args)))["output"]

    def ask(
        self,
        client,
        prompt,
        reply="Noted.",
        *,
        session=None,
        shell=None,
        trusts=True,
        calls=(),
        more=(),
    ):
        """One turn. Gives all that the model was sent, as JSON text.

        `session` is "resume" or "fork", of the latest one. The model first runs `shell`, which is
        a command or a list of them, and then makes `calls`, each a tool's name and its arguments.
        `more` are further options for the client.
        """
        tool, argument = SHELLS[client]
        commands = [shell] if isinstance(shell, str) else shell or []
        calls = [*((tool, {argument: command}) for command in commands), *calls]
        call = [_call(name, given) for name, given in calls]
        args, env = getattr(self, f"_{client.replace('-', '_')}")(session, bool(shell))
        args += ["--dangerously-bypass-hook-trust"] * (client == "codex" and trusts)
        args = [arg for arg in (*args, *more) if arg != "-"] + ["-"] * ("-" in args)
        requests = self._run(client, args, env, prompt, reply, call)["requests"]
        return json.dumps([body for body in requests if body.get("tools")], ensure_ascii=False)

    def sign_in(self, client):
        """Puts a client first on the PATH, and the model's address and key in its own files."""
        programs = self.home / "bin"
        programs.mkdir(exist_ok=True)
        (programs / _program(client).stem).symlink_to(_program(client))
        self.env["PATH"] = f"{programs}{os.pathsep}{self.env['PATH']}"
        _, env = getattr(self, f"_{client.replace('-', '_')}")(None, False)
        if client == "claude-code":
            files = {".claude/settings.json": json.dumps({"env": env})}
        elif client == "codex":
            provider = f'name="stand-in"\nbase_url="{_URL}/v1"\nrequires_openai_auth=true\n'
            config = 'model_provider="standin"\ncheck_for_update_on_startup=false\n'
            config += f"[analytics]\nenabled=false\n[model_providers.standin]\n{provider}"
            files = {".codex/config.toml": config, ".codex/auth.json": '{"OPENAI_API_KEY":"dummy"}'}
        elif client == "gemini-cli":
            self.configure_gemini(model={"name": "gemini-2.5-flash"})
            files = {".gemini/.env": "".join(f"{name}={value}\n" for name, value in env.items())}
        else:
            config = json.loads(env["OPENCODE_CONFIG_CONTENT"]) | {"model": "standin/model"}
            files = {".config/opencode/opencode.json": json.dumps(config)}
        for name, text in files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text)

    def trust_codex_hooks(self):
        """Saves what "Trust all and continue" does, with the hashes that Codex itself gives."""
        calls = [
            {
                "id": 1,
                "method": "initialize",
                "params": {"clientInfo": {"name": "t", "version": "1"}},
            },
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.cwd)]}},
        ]
        stdin, answer = "".join(f"{json.dumps(call)}\n" for call in calls), '{"id":2,'
        args = ["app-server", "-canalytics.enabled=false"]
        lines = self._run("codex", args, stdin=stdin, until=answer)["output"].splitlines()
        (listed,) = (json.loads(line)["result"]["data"] for line in lines if answer in line)
        with (self.home / ".codex/config.toml").open("a") as config:
            for hook in listed[0]["hooks"]:
                key, digest = json.dumps(hook["key"]), hook["currentHash"]
                config.write(f'\n[hooks.state.{key}]\ntrusted_hash = "{digest}"\n')

    def configure_gemini(self, **sections):
        file = self.home / ".gemini/settings.json"
        file.parent.mkdir(exist_ok=True)
        file.write_text(
            json.dumps((json.loads(file.read_text()) if file.exists() else {}) | sections)
        )

    def _claude_code(self, session, uses_shell):
        args = ["-p"] + ["-c"] * bool(session) + ["--fork-session"] * (session == "fork")
        env = {"ANTHROPIC_BASE_URL": _URL, "ANTHROPIC_API_KEY": "dummy"}
        return args + ["--allowedTools", "Bash"] * uses_shell, env

    def _codex(self, session, uses_shell):
        provider = f'{{name="stand-in",base_url="{_URL}/v1",env_key="STAND_IN_KEY"}}'
        config = [f"model_providers.standin={provider}", "model_provider=standin"]
        config += ["analytics.enabled=false", "check_for_update_on_startup=false"]
        config += ["mcp_optional_startup_grace_ms=30000"]  # else it does not wait for a server
        args = ["exec", "-m", "stand-in", *(f"-c{one}" for one in config)]
        args += ["--dangerously-bypass-approvals-and-sandbox"] * uses_shell
        if session:  # the id ends the transcript's name
            last = max(self.home.glob(".codex/sessions/**/*.jsonl"), key=os.path.getmtime)
            args += [session, last.stem[-36:], "-"]
        return args, {"STAND_IN_KEY": "dummy"}

    def _gemini_cli(self, session, uses_shell):
        self.configure_gemini(
            security={"auth": {"selectedType": "gemini-api-key"}},
            privacy={"usageStatisticsEnabled": False},
            general={"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        )
        (self.home / ".gemini/trustedFolders.json").write_text(
            json.dumps({str(self.cwd): "TRUST_FOLDER"})
        )
        args = ["-m", "gemini-2.5-flash", *["--resume", "latest"] * bool(session)]
        env = {"GOOGLE_GEMINI_BASE_URL": _URL, "GEMINI_API_KEY": "dummy"}
        return args + ["--yolo"] * uses_shell, env

    def _opencode(self, session, uses_shell):
        provider = {"npm": "@ai-sdk/openai-compatible", "models": {"model": {}}}
        provider["options"] = {"baseURL": f"{_URL}/v1", "apiKey": "dummy"}
        config = {"provider": {"standin": provider}, "enabled_providers": ["standin"]}
        args = ["-c"] * bool(session) + ["--fork"] * (session == "fork") + ["--auto"] * uses_shell
        return ["run", "-m", "standin/model", *args], {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config)
        }

    def _opencode_2(self, session, uses_shell):
        args, env = self._opencode(session, uses_shell)
        return [*args, "--standalone"], env

    def _run(self, client, args, env=(), stdin="", reply="", call=None, until=""):
        """Its stdin stays open until it has printed `until`."""
        argv = ["node"] * (client == "gemini-cli") + [str(_program(client)), *args]
        return self.offline(argv, env, stdin, reply, call, until)

    def offline(self, argv, env=(), stdin="", reply="", call=None, until=""):
        """Runs any command beside the model. Gives its `output` and the model's `requests`."""
        env = self.env | _QUIET | {"PWD": str(self.cwd)} | dict(env)
        job = {"argv": argv, "env": env, "stdin": stdin, "reply": reply, "call": call}
        job["until"] = until
        done = subprocess.run(
            [*_jail(), sys.executable, __file__],
            input=json.dumps(job),
            cwd=self.cwd,
            env={"PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


def _call(name, given):
    """Codex names a server's tool as namespace.name."""
    namespace, _, name = name.rpartition(".")
    call = {"name": name, "arguments": json.dumps(given)}
    return call | {"namespace": namespace} if namespace else call


def _program(client):
    return min(Path(os.environ["PPS_CLIENTS"]).resolve().glob(VERSIONS[client]))


def _jail():
    return [
        "unshare",
        "-rn" if os.getuid() else "-n",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
    ]


def _in_the_namespace(argv, env, stdin, reply, call, until):
    assert socket.if_nameindex() == [(1, "lo")], "the network can be reached"
    # Output goes to a file, as a pipe would wait for whatever a hook left running.
    with (
        Model(reply, call, _PORT) as model,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryFile("w+") as out,
    ):
        env = dict.fromkeys(("TMPDIR", "XDG_RUNTIME_DIR", "CLAUDE_CODE_TMPDIR"), scratch) | env
        how = {"stdin": subprocess.PIPE, "stdout": out, "stderr": out, "process_group": 0}
        client = subprocess.Popen(argv, env=env, **how)
        try:
            client.stdin.write(stdin.encode())
            client.stdin.flush()
            deadline = time.monotonic() + 180
            while until.encode() not in os.pread(out.fileno(), 1 << 20, 0):
                assert client.poll() is None, "it ended early"
                assert time.monotonic() < deadline, "it did not answer"
                time.sleep(0.05)
            client.communicate(timeout=180)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(client.pid, signal.SIGKILL)
            out.seek(0)
            print(output := out.read(), file=sys.stderr)
    assert client.returncode == 0, f"it ended with {client.returncode}"
    return {"output": output, "requests": model.requests}


if __name__ == "__main__":
    json.dump(_in_the_namespace(**json.load(sys.stdin)), sys.stdout)
