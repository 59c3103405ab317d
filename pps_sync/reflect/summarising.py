"""Makes and saves a namespace's crystals (rolling summaries), summaries and facts."""

from pps_sync.folder.locks.holding import HeldLock
from pps_sync.formats.crystals import render_crystal
from pps_sync.formats.tokens import count_tokens
from pps_sync.layers.crystals import Crystals
from pps_sync.layers.summaries import Summaries
from pps_sync.reflect.distilling import Distiller
from pps_sync.reflect.earlier import earlier_in
from pps_sync.reflect.steps import Outdated, Save, Saved, Step, as_said, channels_of
from pps_sync.reflect.writers.base import CRYSTAL_SECTIONS, Said, Writer
from pps_sync.store.store import Store


class Summariser:
    """Has the writer (an LLM or offline rules) turn events into a crystal (rolling summary), a
    summary or facts."""

    def __init__(self, store: Store, writer: Writer) -> None:
        self.store, self._writer = store, writer
        self.name, self.destination = writer.name, writer.destination
        self.capacity = writer.capacity
        self._distillers: dict[str, Distiller] = {}

    @property
    def calls(self) -> int:
        return self._writer.calls

    def prepare(self, step: Step, held: HeldLock) -> Save:
        """Have the LLM or the offline rules make facts or a summary from a batch of events, and
        return a function that saves the result.
        """
        said = [as_said(event) for event in step.events]
        if step.job == "distil":
            return self._facts(step, said)
        if step.job == "summary":
            text, summaries = self._writer.summarise(said), Summaries(self.store)
            return lambda: Saved(
                summaries.add(text, step.events, ns=step.ns, writer=self.name).path
            )
        return self._crystal(step, said, held)

    def _facts(self, step: Step, said: list[Said]) -> Save:
        distiller = self._distillers.setdefault(step.ns, Distiller(self.store, step.ns, self.name))
        findings = self._writer.distil(said, earlier_in(self.store, step.ns))

        def save() -> Saved:
            path, facts, triplets = distiller.store(step, findings)
            return Saved(path, f"facts: {facts}, relations: {triplets}")

        return save

    def _crystal(self, step: Step, said: list[Said], held: HeldLock) -> Save:
        store, crystals = self.store, Crystals(self.store)
        previous = next(iter(crystals.recent(ns=step.ns, count=1)), None)
        sections = self._writer.crystallise(said, previous.content if previous else None)
        # Writing the text may have taken so long that another device took over the lock. That
        # device then writes this summary, so stop rather than save a duplicate.
        held.check()
        text = render_crystal(
            {title: sections[title] for title in CRYSTAL_SECTIONS if sections.get(title)},
            number=crystals.next_number(ns=step.ns),
            previous=previous.number if previous else None,
            created=store.clock(),
            span=(said[0].t, said[-1].t),
            turns=len(said),
            raw_tokens=sum(count_tokens(turn.text) for turn in said),
            channels=channels_of(step.events),
            writer=self.name,
        )

        def save() -> Saved:
            now = store.documents.at(previous.path) if previous else None
            if previous and now and previous.content not in now.text:
                raise Outdated
            return Saved(crystals.add(text, ns=step.ns, turns=step.events, writer=self.name).path)

        return save
