"""Rates how much a value looks like a secret, without regard to its context."""

import re
from enum import IntEnum
from functools import cache
from typing import NamedTuple

MASK = "[masked]"


class Secret(NamedTuple):
    """Holds the start and end offsets of a secret in a text."""

    start: int
    end: int


class Strength(IntEnum):
    """Rates how secret a value looks. Each rule sets the lowest strength that it masks."""

    NONE = 0  # not a secret: a placeholder, a path, code, or a word such as "incorrect"
    WORDS = 1  # plain words, such as tulip or my_dog
    MIXED = 2  # has digits or symbols, such as tulip42, x7!kq or 447190
    RANDOM = 3  # twelve characters or more that spell nothing


@cache
def regex(pattern: str) -> re.Pattern[str]:
    """Compile a pattern at its first use, so that a hook pays only for the rules that it needs."""
    return re.compile(pattern, re.VERBOSE)


def word_set(words: str) -> frozenset[str]:
    """Split a list of words at its spaces."""
    return frozenset(words.split())


_PLACEHOLDER = r"""(?i)
    \[masked\] | \$[{(] | \{\{ | \#\{ | <% | %\(                    # a template
  | \.\.\.$ | … | x{5} | [-_]x{3,4}$ | \*{3} | •{3} | ^[a-z]+[-_=]$  # left out
  | ^sha(?:256|384|512)[-:] | example(?:key)?$ | ^\^[\[\\(].*\$$ | \{[a-z_.]+\}
  | ^(?:<.*> | \{.*\} | \[.*\] | %\w+% | __\w+__ | %[sdvq] | \$\d | (.)\1* | \W+)$
  | ^(?:your|my|some|the|insert|enter|replace|change|fake|dummy|sample|placeholder|redacted)
     [-_\ ](?:[a-z]+[-_\ ]){0,4}(?:key|token|secret|password|here|me|this|value)$
"""
_PLACE = r"""
    (?:~|\.\.?|[A-Z]:)[/\\] | /[a-z.][\w.-]*/[a-z.]{3} | /(?:home|Users|tmp|app|root)\b
  | \w+:// | arn: | \.[a-z]+(?:\.[a-z]+)?$ | --?[a-z][a-z-]*$
  | [\w.+-]+@[a-z-]+(?:\.[a-z]+)*\.(?:com|org|net|io|example)$
  | [\w./-]+\.(?:md|txt|json|ya?ml|toml|env|pem|key|pub|crt|p12|[jt]sx?|py|go|rs|rb|sh|html|png)
    (?::[\d:-]+)?$
"""
_CODE = r"""
    [$@&*:!]?(?P<name>[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)*)(?P<call>!?[(\[<].*)?
"""
# Names of algorithms, versions, amounts and dates: they mix letters and digits, yet are no secret.
_TERM = r"""(?i)
    (?:^|[-_./])
    (?: base-?(?:32|58|64) | sha-?(?:1|2|3|224|256|384|512)\b | md5 | aes-?\d | rsa-?\d
      | [hre]s(?:256|384|512) | utf-?\d
      | argon2 | pbkdf2 | pkcs | x\.?509 | ed(?:25519|448) | oauth2 | [12m]fa\b | fido2 | i18n
      | ipv[46] | u?int\d | float\d | k8s | auth0 | 1password | latin-?1 | iso-?\d
      | (?:python|sqlite|http|tls|ec|s|win|log)v?\d[\d.j]*$ )
  | ^(?: v?\d+(?:\.\d+)+ | \d{4}-\d\d-\d\dT.* | \#\d+ | \d{1,3}-\d{1,3}
       | \d{1,4}(?:[a-z]{1,2}|[-+]?(?:bit|byte|char|digit|letter|word|day|hour|min|factor)\w*)
       | [$€£][\d,.]+(?:/\w+)? )$
"""
_DESCRIPTION = r"""(?i)
    [\w-]+(?:[^e]ed|ing|ble|ly|ive|less|al|ent|ous|ory|ary|ic|ful|tion|n['’]t)
  | (?:in|un|non-?)?(?:correct|valid|secure|safe|set|known|empty|null|clear|sure) | case-\w+
"""
_ORDINARY = word_set(
    """wrong right blank weak strong short long fine ok okay good bad hidden gone none nil true
    false yes no on off there here what this that not same old new stale private public plain text
    plaintext cleartext random shown sent lost reset broken forgotten below above it me you them
    now too also out up in mine yours ours theirs easy hard simple complex unique important enough
    something nothing anything everything whatever key done ready next first last one both again
    kept read written given taken chosen stolen built left put held dead live due over down back
    string str int bool boolean bytes number any object varchar char value input field data hash
    undefined default auto prompt ask env file stdin keychain vault n/a na todo tbd foo bar baz
    test demo dev local example sample dummy fake mock changeme changeit admin root user username
    guest postgres mysql redis mongo minio minioadmin write include omit await self bcrypt scrypt
    hex lowercase uppercase unicode ascii json xml yaml garbage gibberish overkill enforced"""
)
_NAMES_A_SECRET = r"""
    (?:(?<![A-Za-z])|(?=[A-Z]))(?i:pass(?:w|ph|e?\b|_)|pwd|pw\b|secret|token|(?:api)?key|credential)
"""
# Pairs of consonants that are common in words and abbreviations. Any other pair counts as a sign
# that a value is random.
_CLUSTERS = word_set(
    """bb bj bl br bs cc ch ck cl cr cs ct db dd dg dl dm dr ds ff fl fr fs ft gg gh gl gn gr gs gt
    hr ht kn ks lc ld lf lk ll lm lp ls lt lv mb ml mm mp ms nc nd nf ng nk nl nm nn np ns nt nv ph
    pl pp pr ps pt rb rc rd rf rg rk rl rm rn rp rr rs rt rv sc sh sk sl sm sn sp sq ss st sw tc
    th tl tm tp tr ts tt tw wd wh wl wn wr ws xc xp xt"""
)
# A value looks random if at least this share of its adjacent character pairs would be unusual in a
# name. The share is about 0.1 in identifiers, and 0.5 in hexadecimal.
_RANDOM_SHARE = 0.3


def is_random(value: str, shortest: int = 12) -> bool:
    """Return whether a value looks random: many adjacent characters would be unusual in a name."""
    if len(value) < shortest or not value.isascii():
        return False
    sample = value[:80] if len(value) < 120 else value[-80:]  # a long key may have a fixed start
    if regex(r"(?i)(?=.*\d)(?=.*[a-f])[\da-f]{8}[\da-f-]{8,}").fullmatch(sample):
        return True
    pairs = surprises = 0
    for run in regex(r"[A-Za-z\d]+").findall(sample):
        parts = regex(r"[A-Z]?[a-z]{3,}|[a-z]+|[A-Z]+?(?=[A-Z][a-z]{3})|[A-Z]+|\d+").findall(run)
        pairs += len(run) - 1
        surprises += sum(len(part) < 4 or not part.istitle() for part in parts[1:])
        for part in parts:
            found = regex(r"(?=([^aeiouy\d]{2}))").findall(part.lower())
            surprises += sum(pair not in _CLUSTERS for pair in found)
    return surprises >= max(4, _RANDOM_SHARE * pairs)


def strength(value: str, *, is_quoted: bool = False) -> Strength:
    """Rate how much a value looks like a secret. An unquoted value may be code, which rates
    NONE."""
    if len(value) < 3 or regex(_PLACEHOLDER).search(value[:300]):
        return Strength.NONE
    if " " not in value and regex(_PLACE).match(value):
        return Strength.NONE
    if regex(r"\$(?:[A-Z_][A-Z\d_]*|[a-z_]+|env:\w+) | [A-Z]+(?:_[A-Z\d]+)+").fullmatch(value):
        return Strength.NONE
    code = None if is_quoted else regex(_CODE).fullmatch(value)
    if code and not is_random(code["name"], 8):
        is_path = regex(r"[A-Za-z_]+\d?(?:(?:\??\.|->|::)[A-Za-z_]+\d?)+").fullmatch(code["name"])
        is_call = code["call"] and not regex(r"\d.*\d|[^\W\d]\d+[a-zA-Z]").search(code["name"])
        if is_path or is_call or (value[0] in "$@&*:!" and not regex(r"\d").search(value)):
            return Strength.NONE
    is_term = len(value) < 24 and regex(_TERM).match(value)
    if " " not in value and not is_term and is_random(value):
        return Strength.RANDOM
    if regex(_TERM).search(value):
        return Strength.NONE
    if not regex(r"[^\W\d]+(?:[-'’ ./,:]+[^\W\d]+)*[.!?:]*").fullmatch(value):
        return Strength.MIXED if len(value) >= 4 else Strength.NONE
    if len(value) >= 8 and " " not in value and is_random(value, 8):
        return Strength.MIXED
    word = value.lower().rstrip(".!?:")
    could_be_a_name = value.istitle() and len(word) < 8 and not word.endswith(("ed", "valid"))
    if word in _ORDINARY or (regex(_DESCRIPTION).fullmatch(word) and not could_be_a_name):
        return Strength.NONE
    return Strength.NONE if regex(_NAMES_A_SECRET).search(value) else Strength.WORDS


def is_distinctive(value: str) -> bool:
    """Return whether a secret is unlike any ordinary word or number, so repeats can be masked."""
    if value.isdecimal():
        return len(value) >= 6 and len(set(value)) > 3 and value not in "01234567890"
    found = strength(value, is_quoted=True)
    if found is Strength.WORDS:
        return len(regex(r"[- ]").findall(value)) >= 2 and len(value) >= 20  # a passphrase
    return found > Strength.WORDS and len(value) >= 5
