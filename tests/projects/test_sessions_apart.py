"""One work session on devices that meet only now and then."""

import random
import shutil
from contextlib import ExitStack

import pytest
from support import FakeClock

from pps_sync import Memory

pytestmark = pytest.mark.usefixtures("fake_model")
P = {"project": "orrery"}


@pytest.fixture
def devices(tmp_path):
    with ExitStack() as stack:
        opened = []
        for name in "abc":
            Memory.init(tmp_path / name, home=tmp_path / f"{name}-home")
            memory = Memory(tmp_path / name, home=tmp_path / f"{name}-home", clock=FakeClock())
            opened.append(stack.enter_context(memory))
        opened[0].projects.start_session("Moons", tasks=["First"], **P)
        meet(opened)
        yield opened


def meet(devices):
    for source in devices:
        for file in source.folder.glob(f"projects/*/sessions/*.{source.status().device}.md"):
            for target in (other for other in devices if other is not source):
                copy = target.folder / file.relative_to(source.folder)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy)
    for device in devices:
        device.index(vectors=False)


@pytest.mark.parametrize("seed", range(3))
def test_every_task_and_tick_stays(devices, seed):
    rng, added, done = random.Random(seed), {"First"}, set()
    for step in range(12):
        work = rng.choice(devices).projects
        ticked = work.session(**P).pending[: rng.randrange(2)]
        work.update_session(add=[f"Task {step}."], done=ticked, **P)
        added.add(f"Task {step}.")
        done.update(ticked)
        if rng.random() < 0.4:
            meet(rng.sample(devices, 2))
    meet(devices)
    first, *others = (device.projects.session(**P) for device in devices)
    assert (set(first.pending), set(first.completed)) == (added - done, done)
    assert others == [first, first]


def test_a_task_removed_after_it_was_seen_stays_removed(devices):
    a, b, c = (device.projects for device in devices)
    a.update_session(add=["Order brass"], **P)
    b.update_session(add=["Add Titan"], **P)
    meet(devices)
    c.update_session(tasks=["Oil it"], **P)
    meet(devices)
    assert a.session(**P).pending == b.session(**P).pending == ["Oil it"]
