"""Turns text into keyword terms, in the same way for records and for queries.

tantivy's analyzer does all that English needs. Text in other languages is first stemmed and split
into words here, and then passed to that analyzer.
"""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import pairwise

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from pps_sync.index.keywords.code_words import compounds, spell_symbols
from pps_sync.index.keywords.languages import ENGLISH
from pps_sync.index.keywords.stemming import STEMMED, other_readings, stem

# Marks that writers may leave out: accents, Hebrew and Arabic vowels, the nukta, invisible
# characters. The mark of й stays, since Russian endings depend on it.
_OPTIONAL_MARKS = (
    "[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\u093c\u09bc"
    "\u0a3c\u0abc\u0b3c\u00ad\u200b\u200d\ufe00-\ufe0f\ud800-\udfff](?<![иИ]\u0306)"
)
# For Thai, Lao, Burmese and Khmer: the combining marks, and then the base letters.
_MARKS = (
    "\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc\u0ec8-\u0ecd\u102b-\u103e\u17b6-\u17d3"
)
_BASES = (
    "\u0e01-\u0e30\u0e32\u0e40-\u0e46\u0e81-\u0eb0\u0eb2\u0ec0-\u0ec6\u1000-\u102a\u1780-\u17b3"
)
# Scripts written without spaces (and Korean, whose particles join the word).
_UNSPACED = (
    f"[{_BASES}{_MARKS}\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3"
    "\U00020000-\U0003134f]+"
)
_CHARACTER = f".[{_MARKS}]*"
_INDIC_MARKS = "\u0900-\u0963\u0981-\u0df3"
WORD = f"(?:[^\\W_]|[\u0300-\u036f\u0591-\u05bd\u064b-\u065f{_INDIC_MARKS}{_MARKS}])+"
_ALPHABETIC = f"(?:[^\\W_\u0e00-\U0010ffff]|[{_INDIC_MARKS}])+"
# tantivy splits words at combining marks. So each mark is replaced by a Yi syllable, starting at
# this code point, which tantivy treats as an ordinary letter.
_STAND_INS = 0xA000

# PDF writers may use a radical for the character that looks the same. Unicode normalisation does
# not map these radicals back.
_RADICALS = str.maketrans(
    "⺁⺂⺃⺄⺅⺆⺉⺊⺎⺏⺐⺒⺓⺔⺕⺖⺘⺙⺛⺜⺝⺞⺠⺡⺢⺣⺤⺦⺧⺨⺩⺫⺬⺭⺮⺯⺰⺱⺲⺶⺹⺺⺻⺼"
    "⺾⻁⻂⻃⻄⻅⻆⻈⻉⻊⻋⻌⻏⻐⻑⻒⻓⻔⻗⻘⻙⻚⻛⻜⻝⻟⻠⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲",
    "厂乛乚乙亻冂刂卜兀尣尢巳幺彑彐忄扌攵旡日月歺民氵氺灬爫丬牛犭王目示礻竹糹纟罓罒羊耂肀聿肉"
    "艹虎衤覀西见角讠贝足车辶阝钅長镸长门雨青韦页风飞食飠饣马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀",
)
# Stop words. They are indexed, so that phrases match, but carry no weight in a query.
_FUNCTION_WORDS = """a about after all also am an and any are as at be because been before being
but by can could did do does doing for from had has have having he her here hers him his how i if
in into is it its me my of on or our ours she should so some such than that the their theirs them
then there these they this those to us was we were what when where which while who whom whose why
will with would you your yours s t d ll m re ve"""

_local = threading.local()


def new_analyzer() -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(200))
    builder = builder.filter(Filter.lowercase()).filter(Filter.ascii_fold())
    return builder.filter(Filter.stemmer("english")).build()


def prepare(text: str, language: str = ENGLISH) -> str:
    """Return a text in the form in which it is passed to tantivy's analyzer for indexing.

    That is its words in order, followed by extra search forms, such as the parts of
    `loadTideTable`. The extra forms come last so that they do not break up phrases.
    """
    text = fold(text)
    forms: list[str] = []
    for joined, inner in compounds(text):
        forms += joined + inner
    forms += other_readings(text, language)
    return _rewrite(f"{text} {' '.join(forms)}" if forms else text, language, for_phrases=True)


def terms_of(text: str, language: str = ENGLISH) -> list[str]:
    """Return every term by which a text is found. `language` is that of its whole record."""
    return _analyze(prepare(text, language))


def phrase_terms(text: str, language: str = ENGLISH) -> tuple[str, ...]:
    """Return the terms that appear consecutively in any record that contains this text."""
    return tuple(_analyze(_rewrite(fold(text), language, for_phrases=True)))


def word_terms(text: str, language: str = ENGLISH) -> list[str]:
    """Return a term for each word, or for each pair of characters in a script without spaces."""
    return _analyze(_rewrite(fold(text), language, for_phrases=False))


def content_terms(text: str) -> list[str]:
    """Return a text's distinct terms in order, without stop words unless it has no others."""
    words, skipped = word_terms(text), function_terms()
    return list(dict.fromkeys([word for word in words if word not in skipped] or words))


@lru_cache(maxsize=1)
def function_terms() -> frozenset[str]:
    return frozenset(_analyze(_FUNCTION_WORDS))


def fold(text: str) -> str:
    """Normalise text for keyword search: drop accents, and write names such as C++ in letters.
    Capitals stay, since identifiers are split at them.
    """
    if not text.isascii():
        bare = re.sub(_OPTIONAL_MARKS, "", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", bare)
        if re.search("[\u2e80-\u2eff]", text):
            text = text.translate(_RADICALS)
        if not re.search("[\u0080-\u1fff\u2c00-\U0001efff\U00020000-\U0010ffff]", text):
            # The only non-ASCII characters are symbols and emoji, so drop them and take the fast
            # path.
            text = re.sub("[^\0-\x7f]", " ", text)
    return spell_symbols(text)


def _rewrite(text: str, language: str, *, for_phrases: bool) -> str:
    if text.isascii() and language not in STEMMED:
        return text
    # Rewrite only the non-ASCII words, so that a stray π does not slow the whole text.
    if language == ENGLISH and " " in text:
        words = text.split(" ")
        return " ".join(
            [w if w.isascii() else _rewrite(w, language, for_phrases=for_phrases) for w in words]
        )
    text = re.sub(_UNSPACED, _characters_and_pairs if for_phrases else _pairs, text)
    text = re.sub(_ALPHABETIC, lambda word: _stem(word[0], language), text)
    return re.sub("[\u0900-\u0eff\u1000-\u109f\u1780-\u17ff]+", _with_stand_ins, text)


@lru_cache(maxsize=100_000)
def _stem(word: str, language: str) -> str:
    lower = word.lower().replace("\u0131", "i").replace("ß", "ss")
    # upper case has only one sigma, so merge the two lower-case forms
    return stem(lower, language).replace("ς", "\u03c3")


def _with_stand_ins(run: re.Match[str]) -> str:
    # tantivy would cut a word at a virama or a tone mark, so a letter stands in for each mark.
    return run[0].translate(_stand_ins())


@lru_cache(maxsize=1)
def _stand_ins() -> dict[int, int]:
    points = [*range(0x900, 0xF00), *range(0x1000, 0x10A0), *range(0x1780, 0x1800)]
    marks = (point for point in points if unicodedata.category(chr(point)).startswith("M"))
    return {point: _STAND_INS + point % 0x400 for point in marks}


def _analyze(prepared: str) -> list[str]:
    if not hasattr(_local, "analyzer"):  # one analyzer cannot serve two threads at once
        _local.analyzer = new_analyzer()
    terms: list[str] = _local.analyzer.analyze(prepared)
    return terms


def _characters_and_pairs(run: re.Match[str]) -> str:
    # Characters and pairs are interleaved, so that any substring is a contiguous phrase of terms.
    each = re.findall(_CHARACTER, run[0])
    return " " + "".join(f"{a} {a}{b} " for a, b in pairwise(each)) + f"{each[-1]} "


def _pairs(run: re.Match[str]) -> str:
    each = re.findall(_CHARACTER, run[0])
    return " " + " ".join([a + b for a, b in pairwise(each)] or each) + " "
