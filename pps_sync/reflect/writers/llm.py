"""Implements the writer that asks an LLM: it divides the material, retries and joins replies."""

import time
from collections.abc import Callable, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple, TypeVar

from pps_sync.errors import InvalidInput, WriterFailed
from pps_sync.home.keys import quotable
from pps_sync.home.settings import Settings
from pps_sync.reflect.writers import prompts, replies
from pps_sync.reflect.writers.backends.anthropic_messages import AnthropicMessages
from pps_sync.reflect.writers.backends.base import Backend, BadReply, OnlyThought, TooLong
from pps_sync.reflect.writers.backends.command import Command
from pps_sync.reflect.writers.backends.openai_chat import OpenAiChat
from pps_sync.reflect.writers.base import CRYSTAL_SECTIONS, Earlier, Findings, Known, Said, Writer
from pps_sync.reflect.writers.prompts import Line, Task, as_line, as_notes, size

_BACKENDS: dict[str, Callable[[str, Settings], Backend]] = {
    "openai": OpenAiChat,
    "anthropic": AnthropicMessages,
    "command": Command,
}
_PAUSES = (1.0, 4.0)  # seconds before each retry
_LEAST_CONTEXT = 2_048
_MOST_REPLY_TOKENS = 8_000
_MOST_PARTS = 200
# At most 60 earlier facts are shown in one LLM call, and they take at most a fifth of the prompt.
_MOST_EARLIER, _EARLIER_SHARE = 60, 5

Result = TypeVar("Result")
_Reader = Callable[[str, Sequence[Line], Sequence[Line]], Result]


class _Request(NamedTuple):
    task: Task
    lines: Sequence[Line]
    earlier: Sequence[Line] = ()


def llm_writer(
    settings: Settings,
    *,
    sleep: Callable[[float], None] | None = None,
    wrap: Callable[[Backend], Backend] = lambda backend: backend,
) -> Writer:
    """Make the LLM writer that the settings name. It needs a key only at its first call."""
    backend = wrap(named_backend(settings))
    return LlmWriter(backend, context_of(backend, settings), sleep or time.sleep)


def named_backend(settings: Settings) -> Backend:
    """Make the LLM back end (a provider's API or a command) that the `writer` setting names."""
    kind, _, rest = settings.writer.strip().partition(":")
    if kind not in _BACKENDS or not rest.strip() or not (kind == "command" or rest.isprintable()):
        raise InvalidInput(
            'writer must be "extractive", "agent", "openai:<model>", "anthropic:<model>" or '
            f'"command:<command line>", not "{quotable(settings.writer)[:60]}"; '
            "change it with `pps config writer VALUE`"
        )
    return _BACKENDS[kind](rest.strip(), settings)


def context_of(backend: Backend, settings: Settings) -> int:
    """Give the tokens that a prompt and its reply may take together."""
    context = settings.writer_context_tokens or backend.usual_context_tokens
    if context < _LEAST_CONTEXT:
        raise InvalidInput(
            f"writer_context_tokens is {context}, too few for a prompt and its reply; "
            f"set it to {_LEAST_CONTEXT} or more, or to 0 for the usual size"
        )
    return context


def _best(rankings: Sequence[Sequence[Known]]) -> list[Known]:
    """Interleave rankings: the first of each, then the second of each, and so on."""
    in_turn = (one for rank in zip_longest(*rankings) for one in rank if one)
    return list(dict.fromkeys(in_turn))[:_MOST_EARLIER]


class LlmWriter:
    """Makes facts and summaries with an LLM, in calls that fit its context."""

    def __init__(self, backend: Backend, context: int, sleep: Callable[[float], None]) -> None:
        self._backend, self._sleep = backend, sleep
        self._reply_tokens = min(context // 4, _MOST_REPLY_TOKENS)
        # Fill only three quarters of the tokens available for the prompt, since `count_tokens` is
        # an estimate that runs low on code and numbers.
        self._room = (context - self._reply_tokens - prompts.INSTRUCTION_TOKENS) * 3 // 4
        # Extra reply tokens, for a model whose thinking cannot be turned off.
        self._thinking_tokens = 0
        self.name = backend.name
        self.destination: str | None = backend.destination
        self.capacity = 4 * self._room
        self.calls = 0

    def distil(self, events: Sequence[Said], earlier: Earlier | None = None) -> Findings:
        task = prompts.distil(items=min(self._reply_tokens // 150, 40))
        known = {said.id: earlier(said) for said in events} if earlier else {}
        room = self._room // _EARLIER_SHARE if any(known.values()) else 0
        found = []
        for part in self._parts(list(map(as_line, events)), self._room - room):
            shown = prompts.as_earlier(_best([known.get(line.event, ()) for line in part]), room)
            found += self._ask(_Request(task, part, shown), replies.read_findings)
        return Findings(
            [fact for one in found for fact in one.facts],
            [relation for one in found for relation in one.relations],
        )

    def summarise(self, turns: Sequence[Said]) -> str:
        words = min(self._room // 8, 400)
        notes = self._summaries(list(map(as_line, turns)), words)
        while len(notes) > 1:
            combined = self._summaries(as_notes(notes), words)
            # Summarising the partial summaries barely reduces their number, so join them as they
            # are.
            if 3 * len(combined) > 2 * len(notes):
                return "\n\n".join(combined)
            notes = combined
        return "".join(notes)

    def crystallise(self, turns: Sequence[Said], previous: str | None) -> dict[str, str]:
        earlier = self._condensed(as_notes([previous] if previous else []), self._room // 2)
        lines = self._condensed(list(map(as_line, turns)), self._room - size(earlier))
        task = prompts.crystallise(words=min(self._reply_tokens // 3, 1_200))
        drafts = self._ask(_Request(task, lines, earlier), replies.read_crystal)
        texts = {
            title: dict.fromkeys(draft[title] for draft in drafts if title in draft)
            for title in CRYSTAL_SECTIONS
        }
        return {title: "\n\n".join(text) for title, text in texts.items() if text}

    def _summaries(self, lines: Sequence[Line], words: int) -> list[str]:
        task = prompts.summarise(words=words)
        requests = [_Request(task, part) for part in self._parts(lines, self._room)]
        return [text for request in requests for text in self._ask(request, replies.read_summary)]

    def _condensed(self, lines: list[Line], room: int) -> list[Line]:
        """Return the lines if they fit in `room` tokens, or else summaries of them that do."""
        while (before := size(lines)) > room:
            share = room // (before // self._room + 1)
            lines = as_notes(self._summaries(lines, max(60, min(share // 3, 800))))
            if size(lines) > max(room, before * 2 // 3):
                raise WriterFailed(
                    f"{self.name} does not shorten what it summarises; "
                    "choose another model, or raise writer_context_tokens"
                )
        return lines

    def _parts(self, lines: Sequence[Line], room: int) -> list[list[Line]]:
        parts = list(islice(prompts.parts(lines, room), _MOST_PARTS + 1))
        if len(parts) > _MOST_PARTS:
            longest = max(lines, key=lambda line: len(line.text))
            what = f"event {longest.event}" if longest.event else "the previous crystal"
            raise WriterFailed(
                f"{what} would take {self.name} over {_MOST_PARTS} calls; raise "
                "writer_context_tokens, reflect once with the extractive writer, or remove it"
            )
        return parts

    def _ask(
        self,
        request: _Request,
        read: _Reader[Result],
        retries: int = 0,
        fault: str | None = None,
    ) -> list[Result]:
        """Send a request to the LLM and parse the reply, retrying if the reply is unusable.

        A request that is too long is halved and sent in pieces, with one result for each. That
        takes seven LLM calls at most.
        """
        self.calls += 1
        try:
            tokens = self._reply_tokens + self._thinking_tokens
            reply = self._backend.complete(prompts.prompt(*request, fault), tokens)
            return [read(reply, request.lines, request.earlier)]
        except BadReply as error:
            is_too_long, fault = isinstance(error, TooLong), str(error)
            if isinstance(error, OnlyThought):
                self._thinking_tokens = min(tokens, _MOST_REPLY_TOKENS)
        if retries == len(_PAUSES):
            remedy = "match writer_context_tokens to the model" if is_too_long else "try later"
            raise WriterFailed(
                f"{self.name} failed {retries + 1} times: {fault}; {remedy}, or use a better model"
            )
        self._sleep(_PAUSES[retries])
        return [
            result
            for lines in (prompts.halves(request.lines) if is_too_long else [request.lines])
            for result in self._ask(request._replace(lines=lines), read, retries + 1, fault)
        ]
