"""Reproduces the text that stored ids were hashed from. Nothing here may ever change.

An event id that is already in a folder is a hash of text as these rules masked it. An import that
could not compute that id again would store the turn twice, or bring back one that was purged. These
rules serve only that purpose. What is stored is masked by formats/credentials.py, which may change.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from pps_sync.formats.events import derived_id
from pps_sync.formats.lazy_pattern import LazyPattern

MASK = "[masked]"

_TOKEN = LazyPattern(
    r"""(?<![\w-])(?:
        sk-(?=[\w-]{0,200}\d)[\w-]{20,}+
      | [sr]k_(?:live|test)_\w{16,}+
      | (?:gh[pousr]|hf|npm)_[A-Za-z0-9]{30,}+
      | github_pat_\w{30,}+
      | glpat-[\w-]{20,}+
      | xox[abeprs]-[\w-]{16,}+
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | AIza[\w-]{35,}+
      | pypi-AgE[\w-]{40,}+
      | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+
    )""",
    re.VERBOSE | re.ASCII,
)
_TOKEN_SIGNS = ("_", "sk-", "glpat-", "xox", "AKIA", "ASIA", "AIza", "pypi-", "eyJ")
# A block that was pasted without its end line is masked as far as it looks like a key.
_PRIVATE_KEY = LazyPattern(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?>(?:(?!-----).)*)-----END [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"|(?>(?:(?>(?:\s|\\n)*)[A-Za-z0-9+/=]{16,}+)+))",
    re.DOTALL,
)
_IN_URL = LazyPattern(r"(://[^\s:/@]*+:)[^\s/@]++(?=@)")
_HEADER = LazyPattern(r"(?i)(authorization[\"']?: ?[\"']?(?:bearer|basic) )[\w.~+/=-]{12,}+")
_ASSIGNED = LazyPattern(
    r"(?i)((?:password|passwd|passphrase|secret|(?:api|access|secret)[_-]?key"
    r"|(?:access|auth|api|refresh)[_-]?token)[\"']?( ?[=:] ?))"
    r"(\"[^\"\n]{1,200}+\"|'[^'\n]{1,200}+'|[^\s\"'&=]++=*+)"
)
_IN_COMMAND = LazyPattern(
    r"""(
        \s--(?:[a-z]++-){0,3}(?:password|passwd|pass|token|secret|api-?key)[ =]
      | \b(?:[A-Z0-9]++_){0,6}(?:TOKEN|SECRET|PASS|(?<=_)(?:KEY|PWD))=
      | \b(?:mysql\w*+|mariadb)\b[^\n|;&]{0,200}?\s-p
      | \b(?:sshpass|docker\ login[^\n|;&]{0,200}?)\ -p\ ?
      | \bredis-cli\b[^\n|;&]{0,200}?\s-a[ ]
      | \bcurl\b[^\n|;&]{0,400}?\s(?:-u|--user)\ ?["']?[^\s:"']*+:
      | (?i:\b(?:x-[\w-]{0,30}(?:key|token)|private-token|cookie):\ ?)
      | (?i:authorization:\ (?:token|bearer)\ )
    )("[^"\n]++"|'[^'\n]++'|[^\s"';&|-][^\s"';&|]*+)""",
    re.VERBOSE,
)
_COMMAND_SIGNS = (
    *("TOKEN=", "SECRET=", "PASS=", "KEY=", "PWD="),
    *("-pass", "-token", "-secret", "-apikey", "-api-key"),
    *("mysql", "mariadb", "sshpass", "docker login", "redis-cli", "curl "),
)
_KEY_LIKE = LazyPattern(r"(?![~./])(?=.*\d)(?=.*[A-Za-z]).{8}")
_ASSIGNED_SIGNS = ("pass", "secret", "key", "token")
_NOT_A_VALUE = LazyPattern(r"[$<{*%]|\[masked\]|(?:none|null|true|false)\b", re.IGNORECASE)
_CODE = LazyPattern(r"[A-Za-z_][\w.]*+[(\[]|[A-Za-z_.]++[,)]")
_SAID = LazyPattern(
    r"\b(?:password|passphrase|passcode|passwd)"
    r"(?: (?:for|to|of|on|at|in)(?: [^\s,;]{1,60}+){1,5}?)?"
    r"(?:['’]s| is| was| will be| (?:has been |was |is )?(?:changed|set|reset) to|(?P<to> to))"
    r"(?: now| still| just| currently| actually)?:?\s{1,3}+\*{0,2}+"
    r"(?:(?P<quote>[`\"'])(?P<quoted>[^\n]{1,200}?)(?P=quote)|“(?P<curly>[^\n”]{1,200}+)”"
    r"|(?P<bare>\S{1,200}+)(?P<more> (?!(?:and|but|so|if|for|on)\b)\w)?)",
    re.IGNORECASE,
)
_PLACE = LazyPattern(r"[$<{%~/]|\[masked\]|\w+://|\.\w|[A-Z]+(?:_[A-Z]+)+$|[\w.]+\(")
_WORD = LazyPattern(r"[^\W\d_][a-zà-ÿ]*+(?:['’-][a-z]++)?")
# Words that describe a password, as in "the password is wrong", and so are not the password.
_DESCRIPTION = LazyPattern(
    r"\w+(?:ed|ing|ble|ly|ive|less|al)|(?:in|un|non-?)?(?:correct|valid|secure|safe|set|known)"
    r"|wrong|right|empty|blank|weak|strong|short|long|fine|ok|okay|good|bad|secret|hidden|gone"
    r"|null|none|nil|true|false|there|here|what|this|that|not|no|same|different|old|new|stale"
    r"|private|public|mandatory|necessary|plain|plaintext|random|shown|sent|lost|reset|broken"
    r"|forgotten|present|absent|below|above|case-\w+|\w+n['’]t|it|me|you|them|now|too|also|out",
    re.IGNORECASE,
)
_COMMON_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about add after all also an and are as at be been but by can check could did do does
        fix for from get go has have here how i if in into is it its just let make me my new no not
        now of ok on or our out please run see set should so that the then there these they this to
        try up use was we what when where which why will with would yes you your""",
    )
)


@lru_cache(maxsize=1024)
def outline(text: str) -> str:
    """Reduce a text to its commonest words, with "_" for each other word. No secret is left."""
    return " ".join(word if word in _COMMON_WORDS else "_" for word in text.lower().split())


@lru_cache(maxsize=1024)
def mask_credentials(text: str) -> str:
    # Testing for a pattern's fixed part first is many times quicker, which matters in a large
    # import.
    lowered = text.lower()
    text = _IN_URL.sub(rf"\1{MASK}", _PRIVATE_KEY.sub(MASK, text))
    if any(sign in text for sign in _TOKEN_SIGNS):
        text = _TOKEN.sub(MASK, text)
    if "authorization" in lowered:
        text = _HEADER.sub(rf"\1{MASK}", text)
    if any(sign in lowered for sign in _ASSIGNED_SIGNS):
        text = _ASSIGNED.sub(_mask_value, text)
    return text


def _assigned_passwords(text: str) -> list[str]:
    """Find the values that `mask_credentials` hides after "password=" and the like."""
    found = (match for match in _ASSIGNED.finditer(text) if match[1].lower().startswith("pass"))
    return [
        match[3].strip("\"'`").rstrip(".,") for match in found if _mask_value(match) != match[0]
    ]


def _secrets_in_commands(text: str) -> list[str]:
    """Find the secrets in options, variables and headers that have both letters and digits."""
    signs = [sign for sign in _COMMAND_SIGNS if sign in text]
    lines = [line for line in text.split("\n") if any(s in line for s in signs)] if signs else []
    found = (match for line in lines for match in _IN_COMMAND.finditer(line))
    values = (match[2].strip("\"'`").rstrip(".,)`") for match in found)
    return [value for value in values if _KEY_LIKE.match(value) and not _NOT_A_VALUE.match(value)]


def _mask_value(match: re.Match[str]) -> str:
    name, sign, value = match.groups()
    quote = value[0] if value[0] in "\"'" else ""
    if _NOT_A_VALUE.match(value, len(quote)):
        return match[0]
    # "password: required" is prose and "password = given" is code; "password=tulip" is neither.
    is_a_word = sign != "=" and not any(character.isdigit() for character in value)
    if not quote and (is_a_word or _CODE.match(value)):
        return match[0]
    return f"{name}{quote}{MASK}{quote}"


class Passwords:
    """Masks "the password is X" and `DB_PASS=X`, and then X wherever it is repeated."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.known = set(known)

    def note_assigned(self, text: str) -> None:
        """Remember the X of each `password=X` in a text, so that later mentions are masked too.

        Short values and plain words are skipped, since they are usually sample passwords.
        """
        found = _assigned_passwords(text)
        self.known.update(one for one in found if len(one) >= 6 and not _WORD.fullmatch(one))

    def mask(self, text: str) -> str:
        if "pass" in text.lower():
            text = _SAID.sub(self._learn, text)
        self.known.update(_secrets_in_commands(text))
        return self.mask_echoes(text)

    def mask_echoes(self, text: str) -> str:
        for password in sorted(self.known, key=lambda known: (-len(known), known)):
            text = _mask_echo(text, password)
        return text

    def _learn(self, match: re.Match[str]) -> str:
        group = next(name for name in ("quoted", "curly", "bare") if match[name])
        value = match[group].rstrip(".,;:)*?") if group == "bare" else match[group]
        if len(value) < 4 or _PLACE.match(value):
            return match[0]
        word = value.rstrip("!")
        is_word = group == "bare" and _WORD.fullmatch(word)
        if is_word and (match["more"] or match["to"] or _DESCRIPTION.fullmatch(word)):
            return match[0]
        self.known.update({value, word} if len(word) >= 4 else {value})
        start = match.start(group) - match.start()
        return match[0][:start] + MASK + match[0][start + len(value) :]

    def mask_turn(self, text: str, role: str) -> str:
        """Mask a conversation's next turn, and learn the passwords that it says."""
        plain = mask_credentials(text)
        if plain != text and role == "user":
            self.note_assigned(text)
        return self.mask(plain)


def _mask_echo(text: str, password: str) -> str:
    """Mask the password where it is a separate word, or follows a short option as in `mysql
    -pX`."""
    kept, start, at = [], 0, text.find(password)
    while at >= 0:
        end, before = at + len(password), text[max(at - 3, 0) : at]
        if (not before[-1:].isalnum() or before[:-1] == " -") and not text[end : end + 1].isalnum():
            kept.append(text[start:at])
            start = end
        at = text.find(password, max(at + 1, start))
    return MASK.join([*kept, text[start:]])


def both_ids(ns: str, id: str) -> tuple[str, str]:
    """Return an imported event's id, and the id to use if the importer now parses it differently.

    Another device may hold the earlier parsing, and one id must never name two contents. The event
    counts as imported once either id is stored.
    """
    return id, derived_id(ns, id, "revised")
