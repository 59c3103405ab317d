"""Takes the endings, and the joined articles, off words that are not English.

A word in the Latin alphabet is stemmed in its text's language, and any other by its script.
"""

import re
import threading

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

# Languages in the Latin alphabet, by the names that tantivy knows them by.
STEMMED = {
    "da": "danish",
    "de": "german",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "sv": "swedish",
    "tr": "turkish",
}
_FUNCTION_WORDS_OF = {code: name for code, name in STEMMED.items() if code not in ("ro", "tr")} | {
    "ru": "russian"
}

_ARABIC_ARTICLE = re.compile("^(?:[وف]?[بك]?ال|[وف]?لل)(?=..)")
_HEBREW_ENDING = re.compile("(?<=...)(?:ימ|ות|ה|ת)$")
_HEBREW_FINALS = str.maketrans("ךםןףץ", "כמנפצ")
_HEBREW_JOINED = re.compile(r"(?<!\w)[ובכלמשה][א-ת]{3,}")
_HEBREW_PREFIX = re.compile("ו?(?:כש|ש)?[בכלמ]?ה?")
_DEVANAGARI_ENDING = re.compile("(?<=...)(?:ियों|ियां|ाओं|ाएं|[\u093e-\u094c]\u0902?)$")
_FRONT_VOWELS = str.maketrans("aou", "eei")

_local = threading.local()


def stem(word: str, language: str) -> str:
    """`word` is in lower case and has no accents. An English word comes back as it is."""
    first = word[0]
    if "\u0370" <= first <= "\u03ff":
        return _snowball(word, "greek")
    if "\u0400" <= first <= "\u052f":
        return _snowball(word, "russian")
    if "\u05d0" <= first <= "\u05ea":
        return _HEBREW_ENDING.sub("", word.translate(_HEBREW_FINALS))
    if "\u0620" <= first <= "\u06d3":
        return _arabic(word)
    if "\u0900" <= first <= "\u097f":
        return _DEVANAGARI_ENDING.sub("", word.replace("\u0901", "\u0902"))
    if "\u0b80" <= first <= "\u0bff":
        return _snowball(word, "tamil")
    if language not in STEMMED or not word.isalpha():
        return word
    return _turkish(word) if language == "tr" else _snowball(word, STEMMED[language])


def without_hebrew_prefixes(text: str) -> list[str]:
    """Other readings of words that may start with "the", "and" or "in": spelling does not tell."""
    readings = (
        word[cut:]
        for word in _HEBREW_JOINED.findall(text)
        for cut in range(1, min(5, len(word) - 2))
        if _HEBREW_PREFIX.fullmatch(word[:cut])
    )
    return list(readings)


def is_function_word(word: str, language: str) -> bool:
    """`word` is in lower case, with its accents."""
    name = _FUNCTION_WORDS_OF.get(language)
    return name is not None and not _analyzer("stopword", name).analyze(word)


def _arabic(word: str) -> str:
    # Snowball takes other endings off a word that has the article, so the article goes first.
    bare = _ARABIC_ARTICLE.sub("", word)
    return _snowball(bare, "arabic")


def _turkish(word: str) -> str:
    # The stemmer wants vowels in harmony, which a word has lost with its accents. So it is given
    # front vowels only, and tells how much to keep and how a last consonant hardens.
    found = _snowball(word.translate(_FRONT_VOWELS).replace("mis", "miş"), "turkish")
    kept = word[: len(found)]
    return kept[:-1] + found[-1] if found[-1] in "pçtk" else kept


def _snowball(word: str, name: str) -> str:
    return "".join(_analyzer("stemmer", name).analyze(word)) or word


def _analyzer(job: str, name: str) -> TextAnalyzer:
    made: dict[tuple[str, str], TextAnalyzer] = vars(_local).setdefault("analyzers", {})
    if (job, name) not in made:  # one analyzer cannot serve two threads at once
        step = Filter.stemmer(name) if job == "stemmer" else Filter.stopword(name)
        made[job, name] = TextAnalyzerBuilder(Tokenizer.raw()).filter(step).build()
    return made[job, name]
