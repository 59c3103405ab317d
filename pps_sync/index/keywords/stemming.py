"""Takes the endings, and the joined articles, off words that are not English.

A word in the Latin alphabet is stemmed in its text's language, and any other by its script.
"""

import re
import threading

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from pps_sync.formats.lazy_pattern import LazyPattern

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
# Question words, which are treated as stop words. tantivy's lists lack most of them, and they are
# rare in notes, so they would otherwise weigh too much in a query.
_QUESTION_WORDS = {
    "ar": "ما ماذا من متى أين كيف كم لماذا هل أي هو هي الذي التي",
    "da": "hvem hvornår hvordan hvorfor hvilken hvilket hvilke",
    "de": "wer wen wem wessen wann warum wieso weshalb woher wohin womit wofür worauf wodurch",
    "el": "τι ποιος ποια ποιο ποιοι ποιες ποιον πότε πού πώς γιατί πόσο πόσα πόσοι πόσες",
    "es": "cuál cuáles quién quiénes cuándo dónde cómo cuánto cuánta cuántos cuántas",
    "fr": "quel quelle quels quelles quoi quand où comment pourquoi combien",
    "hi": "क्या कौन कब कहाँ कहां कैसे क्यों किस किसने किसे कितना कितने कितनी",
    "it": "cosa quando qual quali",
    "nl": "welk welke wanneer waar waarom hoeveel",
    "pt": "quais onde quanto quanta quantos quantas",
    "ro": "ce cine care când unde cum cât câți câte",
    "ru": "какое какие каким каком какую какого каких каков какова каково сколько почему кем кого",
    "sv": "när varför",
    "vi": "ai gì nào đâu sao bao nhiêu",
    "tr": "ne neden nedir nerede nasıl kim kimdir hangi hangisi kaç",
}
COMPOUNDING = ("da", "de", "fi", "hu", "nl", "no", "sv")  # these write two nouns as one word

_ARABIC_VARIANTS = str.maketrans("ىة", "يه")
_ARABIC_AND = LazyPattern("^و(?=...)")
_ARABIC_ENDINGS = ("ها", "ان", "ات", "ون", "ين", "يه", "ه", "ي")
_ARABIC_ARTICLE = LazyPattern("^(?:[وف]?[بك]?ال|[وف]?لل)(?=..)")
_HEBREW_ENDING = LazyPattern("(?<=...)(?:ימ|ות|ה|ת)$")
_HEBREW_FINALS = str.maketrans("ךםןףץ", "כמנפצ")
_HEBREW_JOINED = LazyPattern(r"(?<!\w)[ובכלמשה][א-ת]{3,}")
_HEBREW_PREFIX = LazyPattern("ו?(?:כש|ש)?[בכלמ]?ה?")
_DEVANAGARI_ENDING = LazyPattern("(?<=...)(?:ियों|ियां|ाओं|ाएं|[\u093e-\u094c]\u0902?)$")
_FRONT_VOWELS = str.maketrans("aou", "eei")

_local = threading.local()


def stem(word: str, language: str) -> str:
    """Stem a word, which must be in lower case without accents. English words are left
    unchanged.
    """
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


def other_readings(text: str, language: str) -> list[str]:
    """Return extra words by which to find a text whose spaces do not mark its word boundaries.

    These are joined pairs of Vietnamese syllables, and Hebrew words without their prefixes.
    """
    if language == "vi":  # most words are two syllables, with a space between them
        return [a + b for a, b in re.findall(r"\b(\w+) (?=(\w+))", text)]
    return [] if text.isascii() else _without_hebrew_prefixes(text)


def _without_hebrew_prefixes(text: str) -> list[str]:
    # A first letter may mean "the", "and" or "in", or be part of the word.
    readings = (
        word[cut:]
        for word in _HEBREW_JOINED.findall(text)
        for cut in range(1, min(5, len(word) - 2))
        if _HEBREW_PREFIX.fullmatch(word[:cut])
    )
    return list(readings)


def is_function_word(word: str, language: str) -> bool:
    """Return whether a word is a stop word. It must be in lower case, with its accents."""
    if word in _QUESTION_WORDS.get(language, "").split():
        return True
    name = _FUNCTION_WORDS_OF.get(language)
    return name is not None and not _analyzer("stopword", name).analyze(word)


def _arabic(word: str) -> str:
    # Snowball stems a word differently if it has the article, so apply the Light10 rules first.
    bare = _ARABIC_ARTICLE.sub("", _ARABIC_AND.sub("", word.translate(_ARABIC_VARIANTS)))
    for ending in _ARABIC_ENDINGS:
        if len(bare) >= len(ending) + 2:
            bare = bare.removesuffix(ending)
    return _snowball(bare, "arabic")


def _turkish(word: str) -> str:
    # The stemmer relies on vowel harmony, which was lost when accents were dropped. So give it
    # front vowels only, and use just the length of its result and any hardened last consonant.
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
