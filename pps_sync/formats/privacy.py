"""What is kept out of a conversation: `<private>` spans, and passwords that are said in words."""

import re
from collections.abc import Iterable

from pps_sync.formats.credentials import MASK, assigned_passwords, secrets_in_commands

_PRIVATE_TAG = re.compile(r"(?<!`)<(/?)private>|<(/?)private>(?!`)", re.IGNORECASE)
_SAID = re.compile(
    r"\b(?:password|passphrase|passcode|passwd)"
    r"(?: (?:for|to|of|on|at|in)(?: [^\s,;]{1,60}+){1,5}?)?"
    r"(?:['’]s| is| was| will be| (?:has been |was |is )?(?:changed|set|reset) to|(?P<to> to))"
    r"(?: now| still| just| currently| actually)?:?\s{1,3}+\*{0,2}+"
    r"(?:(?P<quote>[`\"'])(?P<quoted>[^\n]{1,200}?)(?P=quote)|“(?P<curly>[^\n”]{1,200}+)”"
    r"|(?P<bare>\S{1,200}+)(?P<more> (?!(?:and|but|so|if|for|on)\b)\w)?)",
    re.IGNORECASE,
)
_PLACE = re.compile(r"[$<{%~/]|\[masked\]|\w+://|\.\w|[A-Z]+(?:_[A-Z]+)+$|[\w.]+\(")
_WORD = re.compile(r"[^\W\d_][a-zà-ÿ]*+(?:['’-][a-z]++)?")
# What is said about a password, where a password could stand.
_DESCRIPTION = re.compile(
    r"\w+(?:ed|ing|ble|ly|ive|less|al)|(?:in|un|non-?)?(?:correct|valid|secure|safe|set|known)"
    r"|wrong|right|empty|blank|weak|strong|short|long|fine|ok|okay|good|bad|secret|hidden|gone"
    r"|null|none|nil|true|false|there|here|what|this|that|not|no|same|different|old|new|stale"
    r"|private|public|mandatory|necessary|plain|plaintext|random|shown|sent|lost|reset|broken"
    r"|forgotten|present|absent|below|above|case-\w+|\w+n['’]t|it|me|you|them|now|too|also|out",
    re.IGNORECASE,
)


def without_private(text: str) -> str:
    """The text without its `<private>` spans. One that is never closed runs to the end."""
    kept, depth, start = [], 0, 0
    for tag in _PRIVATE_TAG.finditer(text) if "<" in text else ():
        if not (tag[1] or tag[2]):
            if not depth:
                kept.append(text[start : tag.start()])
            depth += 1
        elif depth:
            depth, start = depth - 1, tag.end()
    return "".join([*kept, "" if depth else text[start:]]).strip()


class Passwords:
    """Masks "the password is X" and `DB_PASS=X`, and then X wherever it is repeated."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.known = set(known)

    def note_assigned(self, text: str) -> None:
        """Learn X from `password=X`, unless it is a plain word, as sample passwords are."""
        found = assigned_passwords(text)
        self.known.update(one for one in found if len(one) >= 6 and not _WORD.fullmatch(one))

    def mask(self, text: str) -> str:
        if "pass" in text.lower():
            text = _SAID.sub(self._learn, text)
        self.known.update(secrets_in_commands(text))
        return self.mask_echoes(text)

    def mask_echoes(self, text: str) -> str:
        for password in sorted(self.known, key=lambda known: (-len(known), known)):
            if password in text:
                # After a short option, as in `mysql -pX`, it follows a letter.
                echo = rf"(?:(?<![^\W_])|(?<= -\w)){re.escape(password)}(?![^\W_])"
                text = re.sub(echo, MASK, text)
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
