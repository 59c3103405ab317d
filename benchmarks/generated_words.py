"""Seeded nonsense from English words: Zipf frequencies, and topics that give vectors structure."""

import numpy as np
from numpy.typing import NDArray

_FUNCTION_WORDS = """the to and a of I in it you that is for we on was with this have but at be
not so they my from about if or will can when there our what had after some then been"""
_COMMON_WORDS = """time think good need today make new week look work start try small keep late
plan change find old help morning ask long check move early finish remember bring better leave
problem idea quiet simple wait decide evening share careful forget explain second heavy borrow
promise slow bright repair choose empty notice measure cheap strange follow narrow suggest warm
prepare honest compare gentle return broken arrange useful worry distant collect rough improve"""
_TOPICS = """
garden seed soil tomato compost prune hedge tulip weed shovel greenhouse bloom root mulch orchard
kitchen bread oven flour soup garlic simmer recipe butter knife pepper dough roast lemon vinegar
boat sail harbour anchor tide mast rope keel ferry compass deck buoy rudder island lighthouse
music piano chord melody guitar rhythm choir violin concert tempo drum verse flute studio encore
server database deploy cache query backup network kernel compile thread socket patch router disk
doctor fever clinic dose sleep allergy nurse tablet pulse therapy bandage vaccine cough diet knee
money budget invoice tax loan salary receipt pension bank refund mortgage audit coin profit rent
train ticket hotel airport luggage passport station flight map tourist delay cabin border taxi
school lesson exam teacher essay homework grade lecture library pupil chalk thesis course tutor
football goal coach match league referee sprint stadium trophy tackle racket swim medal jersey
weather rain storm cloud frost thunder breeze fog snow forecast drought hail sunshine flood humid
house roof paint window plumber ceiling brick carpet ladder attic fence boiler tile cellar hinge
dog puppy leash kitten vet collar bark feather parrot rabbit kennel paw saddle pony whisker
star planet orbit telescope comet moon galaxy rocket eclipse gravity meteor crater nebula solar
novel chapter poem author plot editor draft publish villain preface rhyme memoir fable sequel
court judge contract lawyer verdict appeal witness clause jury permit statute trial lease notary
bicycle wheel brake engine tyre garage fuel gear pedal clutch battery highway helmet chain axle
wool needle fabric knit sleeve button cotton stitch jacket scarf linen pattern zipper velvet hem
mountain trail tent summit forest river campfire boot glacier valley canyon lantern ridge moss
camera lens portrait film shutter gallery canvas sketch colour frame tripod easel mural exposure
wedding cousin birthday gift party grandmother invite cake nephew reunion toast candle niece aunt
meeting client deadline manager agenda hire project office memo quarter launch intern sales staff
atom molecule acid crystal reaction sample microscope enzyme carbon beaker protein cell oxygen
castle empire battle king treaty ancient museum ruin dynasty knight temple scroll siege throne
"""

_BY_TOPIC = [line.split() for line in _TOPICS.strip().splitlines()]
_CONTENT = [word for words in _BY_TOPIC for word in words]
_RARE = 40_000  # compounds of two words stand in for the long tail of names and jargon
_RARE_SHARE = 0.1

TOPICS = len(_BY_TOPIC)
Integers = NDArray[np.int64]


def zipf(random: np.random.Generator, size: int, shape: int | tuple[int, int]) -> Integers:
    """Ranks below `size`, each about as likely as its reciprocal."""
    return ((size + 1) ** random.random(shape)).astype(np.int64) - 1


class Words:
    def __init__(self) -> None:
        pairs = np.random.default_rng(0).integers(len(_CONTENT), size=(_RARE, 2))
        general = _FUNCTION_WORDS.split() + _COMMON_WORDS.split()
        self.rare: list[str] = list(
            dict.fromkeys(_CONTENT[a] + _CONTENT[b] for a, b in pairs.tolist())
        )
        self._common = len(general)
        self._all = np.array(general + self.rare + _CONTENT, object)
        self._sizes = np.array([len(words) for words in _BY_TOPIC])
        self._starts = len(general) + len(self.rare) + np.cumsum(self._sizes) - self._sizes

    def sentences(self, random: np.random.Generator, topics: Integers, words: int) -> list[str]:
        """One for each of `topics`, of `words` words on average."""
        shape = (len(topics), words * 3 // 2)
        within = zipf(random, int(self._sizes.max()), shape) % self._sizes[topics, None]
        general = np.where(
            random.random(shape) < _RARE_SHARE,
            self._common + zipf(random, len(self.rare), shape),
            zipf(random, self._common, shape),
        )
        chosen = np.where(random.random(shape) < 0.3, self._starts[topics, None] + within, general)
        lengths = random.integers(words - words // 2, shape[1] + 1, len(topics)).tolist()
        rows = self._all[chosen].tolist()
        return [" ".join(row[:length]) for row, length in zip(rows, lengths, strict=True)]
