"""Finds secrets by the label beside them, such as "password" or "API key", in configuration files,
code and prose.

How secret a value must look depends on how clearly the label introduces it. After `DB_PASSWORD=`
even a plain word is a secret. Several words after "key" in a sentence, only a random-looking string
is.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from pps_sync.formats.secrets import vocabulary as words
from pps_sync.formats.secrets.values import Secret, Strength, is_random, regex, strength

# The kinds of label that may stand beside a secret. "password" and "secret" (as in "API key")
# always name one, and "code" names a numeric one such as a PIN. A bare "key" may name a secret, and
# a "hint" such as "signature" seldom does.
Kind = Literal["password", "code", "secret", "key", "hint"]

_ENGLISH: dict[str, Kind] = {
    **dict.fromkeys(words.ENGLISH_HINTS + words.ENGLISH_HINTS_ALONE, "hint"),
    **dict.fromkeys(words.ENGLISH_KEYS, "key"),
    **dict.fromkeys(words.ENGLISH_CODES, "code"),
    **dict.fromkeys(words.ENGLISH_PASSWORDS, "password"),
}
_KINDS: dict[str, Kind] = {
    **_ENGLISH,
    **dict.fromkeys(words.KEYS, "key"),
    **dict.fromkeys(words.PASSWORDS, "password"),
}
_ASCII_WORDS = [word for word in _KINDS if word.isascii()]
_ONLY_ALONE = {"pass", "pw", "pin", "sig", "salt", "auth", "key", *words.ENGLISH_HINTS_ALONE}
_COUNTABLE = {"password", "secret", "key", "token", "credential"}
_REACH = 100  # how many characters after a label such as "password" are searched for its value

_NAME_PART = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_ASSIGNMENT = r"""
    (?>(?:\\?["'`]\]? | \*\*?|__ | \ ?\([^()"'\n]{1,30}\))?)
    (?:
        # - name: DB_PASSWORD / value: X, and <add key="Password" value="X">
        ,?\s{1,40}+["']?(?i:(?:parameter)?value|default)["']?\ ?[:=]\ ?(?P<paired>)
      | \ --value[\ =]
      | </key>\s{0,40}+<string>
      | \ \{\s{1,40}+default\ *+=\ ?
      | (?::\ ?&?(?i:str|string|SecretStr)|\ string|\[\])?(?P<before>[\ \t]{0,40}+)
        (?P<sign>=>|:=|\?=|->|→|[=:：＝](?![=:]))(?:\*\*(?=\s))?(?P<after>[\ \t\u3000\xa0]{0,40}+)
        (?:[|>]-?\r?\n[\ \t]*+ | \[(?=["']))?
      | >(?=[^<>\n]{1,500}+</)(?:\s*+)(?P<element>)
      | (?<=["']),\ ?(?=["'][^"'\n]{1,500}+["']\ ?[)\]])(?P<argument>)
      | \((?=["'])(?P<call>)
    )
"""
_VALUE = r"""
    (?:[bfruN@](?=["']))?(?:\*\*)?
    (?: (?P<quote>\\?["'`])(?P<quoted>(?>(?:(?!(?P=quote))(?:\\.|[^\n])){1,4096}))(?P=quote)
      | [“‘«„「『]\ ?(?P<curly>[^\n”’»“」』]{1,200}?)\ ?[”’»“」』]
      | ["'`]?(?P<bare>[^\s"'`\u2014-\u2026\u3000-\ud7ff\uff00-\uffef]{1,200}+
                (?a:[\w+/.-]*+=*+)) )
"""
# The things that end an unquoted value: an escaped line end, a tag, or the next parameter.
_END_OF_BARE = r"\\[nr] | </ | <br | [&;,](?=[A-Za-z_][\w.\ -]{0,30}=(?!=|$)) | &amp; | &&"
_CHANGE = r"(?i)\b(?:chang|updat|reset|rotat|switch|went)"
_FROM = r"""(?i)(?:\ (?:for|of|on)(?:\ \S{1,40}){1,3}?)?
    (?:\ (?:was|has|been|went|reset|\w+ed)){0,3}\ from\ """
_LEADS_TO_SUCCESSOR = rf"""(?i)["'`”’»」]?[,;]?
    (?: \ (?:{"|".join(words.BEFORE_A_SUCCESSOR)})\ +
      | \ ?(?:->|=>|→|から|에서|[改换換][成为為到])\ ?
      | (?:\ [a-z']{{1,12}}){{0,4}}?
        \ (?:now(?:\ it(?:\ is|'s))?|new\ one(?:\ is|:)|(?:changed|reset|set)(?:\ it)?\ to)\ )
"""
_LONG_WORD = r"""(?a)(?<![^\s"'`(\x80-\U0010ffff])(?=[\w-]{0,40}[a-z])(?=[\w-]{0,40}[A-Z])
    (?![a-z]{2,8}_)[\w-]{24}"""
_WORD_IN_PROSE = r"""[!-~\xc0-\u024f]++ | [“‘«„「『] | [^\W!-~\xc0-\u024f]++ | [。？！：]"""


class Label(NamedTuple):
    start: int  # where the whole name begins, such as DB_PASSWORD
    end: int
    kind: Kind
    word: str


class Value(NamedTuple):
    start: int
    text: str
    is_quoted: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def strength(self) -> Strength:
        return strength(self.text, is_quoted=self.is_quoted)


def read_value(text: str, at: int) -> Value | None:
    """Read the possible secret that starts at offset `at`, without its quotes or the punctuation
    after it. Return None if there is no value there.
    """
    match = regex(_VALUE).match(text, at)
    if not match:
        return None
    if not match["bare"]:
        group = "quoted" if match["quoted"] else "curly"
        is_between_strings = match[group].startswith(" ")
        return None if is_between_strings else Value(match.start(group), match[group], True)
    bare = regex(_END_OF_BARE).split(match["bare"], 1)[0].rstrip(".,;:?\\").removesuffix("**")
    unopened = "".join(pair[1] for pair in ("()", "{}", "[]", "<>") if pair[0] not in bare)
    bare = bare.rstrip(unopened + ".,;")
    # the value is the start of a placeholder, a tag or code, so it is not a secret
    if regex(r"[\[<{(][A-Za-z_.]+\(?$").match(bare):
        return None
    return Value(match.start("bare"), bare, False)


def find_labelled(text: str, lowered: str, *, is_command: bool) -> Iterator[Secret]:
    """Find the secrets that stand beside a label such as "password" or "API key". `lowered` is the
    text in lower case, and of the same length.
    """
    covered = 0
    for label in find_labels(text, lowered):
        if label.start < covered:
            continue
        values = _changed(text, label) or _values_of(text, label, is_command)
        while values and (successor := _successor(text, label, values[-1])):
            values.append(successor)
        for value in values:
            covered = max(covered, value.end)
            yield Secret(value.start, value.end)


def find_labels(text: str, lowered: str) -> list[Label]:
    """Return the words and identifiers in a text that may label a secret, such as "password" or
    `API_KEY`, in order of position.
    """
    found = []
    for word in filter(lowered.__contains__, _ASCII_WORDS if text.isascii() else _KINDS):
        at = lowered.find(word)
        while at >= 0:
            if label := (_english_label if word in _ENGLISH else _other_label)(text, at, word):
                found.append(label)
            at = lowered.find(word, at + len(word))
    return sorted(found)


def _english_label(text: str, at: int, word: str) -> Label | None:
    """Return the label that contains an English word, or None for a word such as "keyboard"."""
    end = at + len(word)
    is_plural = word in _COUNTABLE and text[end : end + 1] in ("s", "S")
    end += is_plural
    if regex(r"[a-z]|(?<=[A-Z])[A-Z]").match(text, end):
        return None
    head = regex(r"(?a)[\w.-]*").findall(text[max(0, at - 60) : at][::-1])[0][::-1]
    tail = regex(r"(?a)(?:[.-]?\w)*").findall(text[end : end + 60])[0]
    before = regex(_NAME_PART).findall(head)
    if not head and text[at - 1 : at] == " ":
        before = text[max(0, at - 20) : at].split()
    qualifier = before[-1].lower() if before else ""
    is_joined = regex(r"(?<=[A-Za-z])[a-z]|(?<=[A-Z])[A-Z]{2}").match(text, at)
    if is_joined and word in _ONLY_ALONE and qualifier not in words.JOINED:
        return None
    if word == "pass" and not head and _is_verb(text, at, qualifier):
        return None
    kind = _kind_of(text[at:end], word, qualifier)
    after = [part.lower() for part in regex(_NAME_PART).findall(tail)]
    if kind is None or (after and after[-1] in words.ABOUT_A_SECRET):
        return None
    is_other_thing = not all(part.isdigit() or part in words.SUFFIXES for part in after)
    if is_other_thing or (is_plural and word in ("key", "token", "secret")):
        kind = "hint"
    return Label(at - len(head), end + len(tail), kind, word)


def _kind_of(spelled: str, word: str, qualifier: str) -> Kind | None:
    """Return the kind of secret that an English word labels, given the word before it, or None."""
    if word == "code":
        return "code" if qualifier in words.LOCKS else None
    if _ENGLISH[word] != "key":
        return _ENGLISH[word]
    if qualifier in words.HARMLESS:
        return None
    is_qualified = word in ("key", "token") and qualifier in words.SECRET_KEYS
    return "secret" if is_qualified or spelled == "TOKEN" or word in ("secret", "apikey") else "key"


def _is_verb(text: str, at: int, previous: str) -> bool:
    """Return whether "pass" is used as in "tests pass: 12", "PASS: TestLogin" or "pass it on"."""
    if text.startswith("PASS:", at) or regex(
        r"tests?|checks|boarding|all|should|must|first|second"
    ).fullmatch(previous):
        return True
    return not regex(r"""["']?\ *[=:]""").match(text, at + 4)


def _other_label(text: str, at: int, word: str) -> Label | None:
    end = at + len(word)
    if word[-1] < "\u0900":  # in scripts that use spaces, the letters that follow are an inflection
        end += len(regex(r"[^\W\d]{0,6}").findall(text[end : end + 6])[0])
        if text[end : end + 1].isalpha():
            return None
    return Label(at, end, _KINDS[word], word)


def _values_of(text: str, label: Label, is_command: bool) -> list[Value]:
    if assignment := regex(_ASSIGNMENT).match(text, label.end):
        value = read_value(text, assignment.end())
        if value and (found := _assigned(text, label, assignment.groupdict(), value)):
            return [found]
        if assignment["sign"] not in (":", "："):
            return []
    if text[label.start] == "-" and label.kind != "hint":
        value = read_value(text, label.end + 1) if text[label.end : label.end + 1] == " " else None
        least = _least_assigned(label, is_literal=is_command or bool(value and value.is_quoted))
        if is_command and label.word == "token":
            least = Strength.WORDS
        return [value] if value and _is_enough(value, label, least) else []
    if label.kind == "hint":
        return [*_keys_nearby(text, label)] if label.word in ("jwt", "key", "token") else []
    said = [*_said_before(text, label), *_said_after(text, label)]
    return said or [*_keys_nearby(text, label)]


def _changed(text: str, label: Label) -> list[Value]:
    """Return OLD and NEW in a sentence such as "I changed the password from OLD to NEW". In this
    wording, even a plain word can count as a secret.
    """
    lead = regex(_FROM).match(text, label.end)
    if not lead or label.kind == "hint":
        return []
    if not regex(_CHANGE).search(text, max(0, label.start - 40), lead.end()):
        return []
    old = read_value(text, lead.end())
    link = regex(r"""["'`”’]?\ to\ """).match(text, old.end) if old else None
    new = read_value(text, link.end()) if link else None
    if not (old and new and _is_said(text, label, new, "is")):
        return []
    return [old, new] if _is_enough(old, label, Strength.WORDS) else [new]


def _successor(text: str, label: Label, value: Value) -> Value | None:
    """Find the value that replaces a secret or is offered beside it, as in "X, now it is Y"."""
    link = regex(_LEADS_TO_SUCCESSOR).match(text, value.end)
    new = read_value(text, link.end()) if link else None
    return new if new and (_stands_out(new, label) or _is_said(text, label, new, "")) else None


def _least_assigned(label: Label, *, is_literal: bool) -> Strength:
    if label.kind in ("key", "hint"):
        return Strength.RANDOM
    return Strength.WORDS if is_literal and label.kind != "code" else Strength.MIXED


def _is_enough(value: Value, label: Label, least: Strength) -> bool:
    if label.kind == "code":
        return (
            regex(r"\d{3,4}" if "cv" in label.word else r"\d{4,8}\#?").fullmatch(value.text)
            is not None
        )
    if " " in value.text and (label.kind != "password" or regex(r"[.:!?]$").search(value.text)):
        return False  # the value is a message such as "Enter it again.", not a secret
    if value.text.isdecimal() and len(value.text) < 8 and label.kind != "password":
        return False  # the value is a limit or a size, not a secret
    if label.kind == "key" and label.word not in ("key", "auth") and _has_letters_and_digits(value):
        least = Strength.MIXED
    return value.strength >= least


def _has_letters_and_digits(value: Value) -> bool:
    return regex(r"(?=.*\d)(?=.*[A-Za-z])[^(\[{]{8,}$").match(value.text) is not None


def _assigned(text: str, label: Label, how: dict[str, str | None], value: Value) -> Value | None:
    """Return the secret in an assignment such as `label = value`, or None if the value is not a
    secret."""
    name, rest = text[label.start : label.end], text[value.end : value.end + 40]
    if scheme := regex(r"(?i)(?:bearer|basic|token|bot|api-?key|splunk|ssws)\ +").match(
        text, value.start
    ):
        token = read_value(text, scheme.end())
        return token if token and len(token.text) >= 8 and token.strength > Strength.WORDS else None
    if label.kind == "password" and (spaced := _in_groups(text, value.start)):
        return spaced
    if name == "PWD" and value.text.startswith("/"):
        return None
    if how["sign"] == "=" and not how["before"] and not how["after"]:
        # in `f(password=given)` the value is a variable
        is_literal = name.isupper() or not rest.startswith((",", ")"))
    elif how["sign"] in (":", "："):
        line = text[max(0, label.start - 40) : label.start].rpartition("\n")[2]
        is_alone = regex(r"[ \t]*(?:\r?\n|\#|$)").match(rest) and len(line.split()) <= 2
        is_literal = bool(is_alone) and label.kind == "password" and value.text.isascii()
    else:
        is_literal = how["element"] is not None or how["paired"] is not None
    is_passed = how["argument"] is not None or how["call"] is not None
    is_literal = (is_literal or value.is_quoted) and not is_passed
    least = _least_assigned(label, is_literal=is_literal)
    if name.isupper() and label.kind == "key" and _has_letters_and_digits(value):
        least = Strength.MIXED
    return value if _is_enough(value, label, least) else None


def _in_groups(text: str, at: int) -> Value | None:
    """Read an app password, which is shown as four groups of four letters."""
    match = regex(r"[a-z]{4}(?:\ [a-z]{4}){3}\b").match(text, at)
    return Value(at, match[0], True) if match and is_random(match[0].replace(" ", "")) else None


def _said_before(text: str, label: Label) -> Iterator[Value]:
    """Find X in "use X as the password" and "X is my API key"."""
    start = max(0, label.start - 200)
    lead = regex(r"\ (?:as|is|for)\ (?:the|my|our|your|a)\ (?:\w+\ ){0,2}$")
    if match := lead.search(text, max(0, label.start - 40), label.start):
        at = max(text.rfind(" ", start, match.start()), text.rfind("\n", start, match.start())) + 1
        value = read_value(text, at) if at >= start else None
        if value and (_stands_out(value, label) or _is_said(text, label, value, "")):
            yield value


def _keys_nearby(text: str, label: Label) -> Iterator[Value]:
    """Yield the likely API keys near a label such as "key", on the same line: random-looking words
    of at least 24 characters that mix upper and lower case.
    """
    start = max(text.rfind("\n", max(0, label.start - _REACH), label.start), label.start - _REACH)
    line_end = text.find("\n", label.end, label.end + 2 * _REACH)
    end = line_end if line_end >= 0 else label.end + 2 * _REACH
    for match in regex(_LONG_WORD).finditer(text, max(0, start), end):
        value, lead = (
            read_value(text, match.start()),
            text[max(0, match.start() - 20) : match.start()],
        )
        is_named_otherwise = regex(r"(?i)(?:id|sha\d*|hash|public\W.*|ssh-\S+)\W*$").search(lead)
        if value and not is_named_otherwise and _stands_out(value, label):
            yield value


def _said_after(text: str, label: Label) -> Iterator[Value]:
    """Yield the secret that prose gives after a label, as in "the password for the router is X". It
    is looked for in the rest of the sentence, or at the start of the next line.
    """
    previous, position, is_aside = "", label.end, False
    window = text[label.end : label.end + _REACH]
    if label.kind != "password" and not regex(r"\d|[A-Za-z]{12}").search(window):
        return
    for count, word in enumerate(regex(_WORD_IN_PROSE).finditer(window)):
        at, said = label.end + word.start(), word[0].lower()
        if "\n" in text[position:at]:
            if not count or previous.endswith((":", "：")):
                yield from _on_next_line(text, at, label, is_announced=count == 1)
            return
        position = label.end + word.end()
        if at == label.end and said.isascii() and not said[0].isalnum():
            if said[0] in ".?!;([/":
                return
            previous = "is" if said == "'s" else said
            continue
        is_given = previous.endswith((":", "：", "=")) or _is_copula(previous, label)
        is_next = not count or is_given or previous in tuple('|-/"') or not previous.isascii()
        if not count and said in words.HARMLESS:
            return
        is_next &= not (is_aside and previous == "to")
        value = read_value(text, at + (said[0] in "(:="))
        if label.kind == "password" and (spaced := _in_groups(text, at)):
            yield spaced
            return
        if value and (
            _stands_out(value, label, previous)
            or (is_next and _is_said(text, label, value, "" if is_aside else previous))
        ):
            yield value
            return
        if said[-1] in ".?!;。？！":
            return
        if not (is_given and said in words.ADVERBS):
            # After "the password is stored in" or "the password field", the sentence is about the
            # password, so a plain word that follows is not its value.
            is_first = not count and said not in words.COPULAS
            is_aside |= said not in words.LINKS and (is_given or is_first)
            previous = said


def _is_copula(word: str, label: Label) -> bool:
    # "on" means "is" only in Finnish
    return word in words.COPULAS and not (word == "on" and label.word in _ENGLISH)


def _on_next_line(text: str, at: int, label: Label, *, is_announced: bool) -> Iterator[Value]:
    """Yield a secret that stands alone on the line below its label, as under "Password:"."""
    fence = regex(r"```\w*\s+").match(text, at)
    value = read_value(text, fence.end() if fence else at)
    if (
        not value
        or "," in value.text
        or not regex(r"""["'`]*\ *(?:\r?\n|$)""").match(text, value.end)
    ):
        return
    if _stands_out(value, label, ":") or (is_announced and _is_said(text, label, value, "")):
        yield value


def _stands_out(value: Value, label: Label, previous: str = "") -> bool:
    """Return whether a value looks enough like a secret to count anywhere near its label."""
    text = value.text
    if len(text) < 8 or label.kind == "code" or " " in text:
        return False
    if regex(r"(?:commit|sha|hash|id|uuid|session|fingerprint|request|file|branch)\W*$").match(
        previous
    ):
        return False
    if regex(r"[(\[<{\"]|=[^=]|^[\w.-]+/[a-z]{3,}\b").search(text):
        return False
    if label.word in _ENGLISH and previous in ("on", "for", "in", "at", "of"):
        # a weaker value after a preposition is the name of something
        return len(text) >= 20 and value.strength is Strength.RANDOM
    if label.kind != "password":
        shortest = 12 if previous in words.COPULAS or previous.endswith(":") else 16
        return len(text) >= shortest and value.strength is Strength.RANDOM
    is_varied = regex(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z!@\#$%^&*])").match(text)
    return value.strength >= (Strength.MIXED if is_varied else Strength.RANDOM)


def _is_said(text: str, label: Label, value: Value, verb: str) -> bool:
    """Return whether a value that comes straight after its label, or after "is", is a secret."""
    rest = text[value.end : value.end + 20]
    if label.kind == "code":
        return _is_enough(value, label, Strength.MIXED)
    if label.kind == "key" or not regex(r"[!-~]").search(value.text):
        return False
    if regex(r"(?i)\ ?(?:char|digit|byte|bit|time|day|hour|second|iteration|位|文字|자)").match(
        rest
    ):
        return False
    if value.strength > Strength.WORDS:
        if label.kind == "secret" or not (value.is_quoted or verb in words.COPULAS):
            shape = (
                r"(?=.*\d)(?=.*[A-Za-z])[^\s()\[\]<>=]{6,}$"
                + (label.kind == "password") * r"|\d{6,}$"
            )
            return regex(shape).match(value.text) is not None
        return value.is_quoted or not regex(r"^[(\[<]").search(value.text)
    if label.kind != "password" or value.strength is Strength.NONE:
        return False
    if value.is_quoted:
        return verb in words.COPULAS
    ends_clause = regex(r"[.,;!)]|[ \t]*(?:\r?\n|$)|\ (?:and|but|so|if)\b").match(rest)
    return verb in ("is", "was", "be") and label.word in _ENGLISH and ends_clause is not None
