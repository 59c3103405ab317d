"""Replays a person's conversations in order, and scores what the hooks tell at each moment.

python -m benchmarks.replay SET OUT [--writer WRITER]

A conversation sees only those that ended before it began. It gets every hook that `pps setup`
registers for a start, a prompt or a tool call, on a copy of the memory that is then thrown away.
"""

import json
import re
import statistics
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from benchmarks.measuring import watching
from benchmarks.replay_grading import Step, graded_shares, write_texts
from benchmarks.told import verdict
from benchmarks.told_device import Device, Json, workplace
from benchmarks.told_history import Rows, lay_out, transcript_path

Script = Iterable[tuple[Json, list[Json]]]  # a transcript's rows, each with its hook calls
Results = dict[str, dict[str, list[bool]]]  # by kind of moment, then by topic

_START, _PROMPT = "SessionStart", "UserPromptSubmit"
_SLASH_COMMAND = re.compile(
    r"<command-name>(.*?)</command-name>(?:.*<command-args>(.*?)</command-args>)?", re.DOTALL
)


class Client:
    """Plays Claude Code, with the hooks that `pps setup` gives it."""

    def __init__(self, device: Device) -> None:
        self._device = device
        device.pps("setup", "claude-code", "--write")
        settings = Path(device.env["CLAUDE_CONFIG_DIR"], "settings.json")
        self._registered = json.loads(settings.read_bytes())["hooks"]

    def converse(self, repo: Path, session: str, script: Script) -> list[Step]:
        """Make a conversation's hook calls while its transcript grows, and store nothing."""
        device, made = self._device, []
        path = transcript_path(device.work / "live", repo, session)
        common = {"session_id": session, "cwd": str(repo), "transcript_path": str(path)}
        start: Script = [({}, [{"hook_event_name": _START, "source": "startup"}])]
        with device.trying(), watching(device.env), path.open("w", 1, "utf-8") as transcript:
            for row, calls in (*start, *script):
                made += [(row.get("uuid"), call, self._tell(common | call)) for call in calls]
                if row:
                    print(json.dumps(row), file=transcript)
            answers = device.with_evidence(session, [text for _, _, text in made])
        return [Step(row, call, told) for (row, call, _), told in zip(made, answers, strict=True)]

    def _tell(self, call: Json) -> str:
        subject = call.get("tool_name") or call.get("source") or ""
        groups = self._registered.get(call["hook_event_name"], ())
        matchers = (group.get("matcher") or "*" for group in groups)
        is_hooked = any(one == "*" or re.fullmatch(one, subject) for one in matchers)
        return self._device.hook(call) if is_hooked else ""


def replay(source: Path, out: Path, writer: str | None) -> Json:
    """Replay a set, write to `out` the texts to read and to grade, and give its figures."""
    labels = source / "moments.json"
    moments = json.loads(labels.read_bytes()) if labels.exists() else []
    results: Results = defaultdict(lambda: defaultdict(list))
    conversations, outdated = [], 0
    with workplace(f"replay-{source.resolve().name}") as work:
        device = Device(work, writer)
        client = Client(device)
        for session, repo, rows in _in_order(device, lay_out(source, work, keep_dates=True)):
            own = [moment for moment in moments if moment.get("session") == session]
            conversations.append(steps := client.converse(repo, session, _script(rows, own)))
            for moment in own:
                topic = moment.get("topic") or moment["row"]
                results[moment["kind"]][topic].append(_was_met(moment, steps))
        (briefing,) = client.converse(repo, str(uuid.uuid4()), [])
        for moment in moments:
            if moment["kind"] == "rule":
                results["rule"][moment["want"]].append(_has(moment, briefing))
            elif moment["kind"] == "question":
                call = {"hook_event_name": _PROMPT, "prompt": moment["prompt"]}
                opening, given = client.converse(repo, str(uuid.uuid4()), [({}, [call])])
                judged = verdict(moment, opening.told, given.told)
                results["question"][moment["prompt"]].append(judged == "right")
                outdated += judged == "outdated"
    write_texts(out, conversations, briefing)
    shares = {
        kind: round(statistics.mean(map(statistics.mean, topics.values())), 2)
        for kind, topics in sorted(results.items())
    }
    return shares | {"outdated": outdated} | _sizes(conversations)


def _in_order(device: Device, laid: list[tuple[Path, Path]]) -> Iterator[tuple[str, Path, Rows]]:
    """Yield each conversation once the device has learned from all that ended before it began."""

    def learn(transcripts: list[Path]) -> None:
        if transcripts:
            device.import_transcripts(transcripts)
            device.reflect()

    rows = {path: list(map(json.loads, path.read_bytes().splitlines())) for path, _ in laid}
    times = {path: [row["timestamp"] for row in rows[path] if "timestamp" in row] for path in rows}
    waiting = list(rows)
    for path, repo in sorted(laid, key=lambda pair: min(times[pair[0]])):
        learn(ended := [other for other in waiting if max(times[other]) < min(times[path])])
        waiting = [other for other in waiting if other not in ended]
        yield path.stem, repo, rows[path]
    learn(waiting)


def _script(rows: Rows, moments: list[Json]) -> Script:
    """Yield each row with the hook calls that it causes. A labelled prompt always causes one."""
    labelled = {moment["row"]: moment for moment in moments if moment["kind"] != "error"}
    tools = {}
    for row in rows:
        calls: list[Json] = []
        if row.get("subtype") == "compact_boundary":
            calls.append({"hook_event_name": _START, "source": "compact"})
        moment = labelled.get(row.get("uuid"))
        if prompt := (moment and (moment.get("typed") or _words(row))) or _typed(row):
            calls.append({"hook_event_name": _PROMPT, "prompt": prompt})
        for block in _blocks(row):
            if block["type"] == "tool_use":
                tool = {"tool_name": block["name"], "tool_input": block["input"]}
                tools[block["id"]] = tool | {"tool_use_id": block["id"]}
                calls.append({"hook_event_name": "PreToolUse", **tools[block["id"]]})
            elif block["type"] == "tool_result" and block["tool_use_id"] in tools:
                calls.append(tools[block["tool_use_id"]] | _ending(block))
        yield row, calls


def _ending(result: Json) -> Json:
    output = result["content"]
    if result.get("is_error"):
        return {"hook_event_name": "PostToolUseFailure", "error": output, "is_interrupt": False}
    return {"hook_event_name": "PostToolUse", "tool_response": {"stdout": output}}


def _blocks(row: Json) -> list[Json]:
    content = row.get("message", {}).get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _words(row: Json) -> str | None:
    texts = (block.get("text") or block.get("content") or "" for block in _blocks(row))
    return "\n".join(texts) or row.get("content")


def _typed(row: Json) -> str:
    """Give what the prompt hook would get for this row, if anything."""
    if row["type"] != "user" or any(map(row.get, ("isMeta", "isSidechain", "isCompactSummary"))):
        return ""
    text = "\n".join(block["text"] for block in _blocks(row) if block["type"] == "text")
    if command := _SLASH_COMMAND.search(text):
        return " ".join(filter(None, command.groups()))
    return "" if text.startswith(("<", "[Request interrupted")) else text


def _was_met(moment: Json, steps: list[Step]) -> bool:
    """Judge a moment. A remedy is due with its error, and all else before the next prompt."""
    at = next(place for place, step in enumerate(steps) if step.row == moment["row"])
    if moment["kind"] == "quiet":
        return not steps[at].told.text.strip()
    start = max(place for place in range(at + 1) if steps[place].event == _START)
    prompts = (place for place in range(at + 1, len(steps)) if steps[place].event == _PROMPT)
    end = at + 1 if moment["kind"] == "error" else next(prompts, len(steps))
    return any(_has(moment, step) for step in steps[start:end])


def _has(moment: Json, step: Step) -> bool:
    return bool(re.search(moment["want"], step.told.with_evidence, re.IGNORECASE))


def _sizes(conversations: list[list[Step]]) -> Json:
    steps = [step for conversation in conversations for step in conversation]
    prompts = [step.told.text for step in steps if step.event == _PROMPT]
    later = sum(len(step.told.text) for step in steps if step.event != _START)
    return {
        "prompts": len(prompts),
        "spoken": round(statistics.mean(map(bool, prompts)), 2),
        "characters a prompt": round(later / len(prompts)),
        "start-up characters": max(len(step.told.text) for step in steps if step.event == _START),
    }


@click.command()
@click.argument("source", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--writer", help="The LLM that writes lessons, as for `pps config writer`.")
def main(source: Path, out: Path, writer: str | None) -> None:
    """Replay SOURCE, a folder with transcripts.jsonl.gz and perhaps moments.json.

    OUT gets figures.json, told.txt to read, and to-grade.txt for `benchmarks.replay_grading`.
    """
    out.mkdir(parents=True, exist_ok=True)
    figures = json.dumps(replay(source, out, writer) | {"graded": graded_shares(out)})
    (out / "figures.json").write_text(figures, "utf-8")
    print(figures)


if __name__ == "__main__":
    main()
