"""Masks evident credentials. Every pattern takes linear time, and masking twice changes nothing.

The ids of captured messages hash the masked text: a change here changes the id of any message
that it masks differently, which an import would then add again.
"""

import re

MASK = "[masked]"

_TOKEN = re.compile(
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
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----).)*+-----END [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)++)",
    re.DOTALL,
)
_IN_URL = re.compile(r"(://[^\s:/@]*+:)[^\s/@]++(?=@)")
_HEADER = re.compile(r"(?i)(authorization[\"']?: ?[\"']?(?:bearer|basic) )[\w.~+/=-]{12,}+")
_ASSIGNED = re.compile(
    r"(?i)((?:password|passwd|passphrase|secret|(?:api|access|secret)[_-]?key"
    r"|(?:access|auth|api|refresh)[_-]?token)[\"']?( ?[=:] ?))"
    r"(\"[^\"\n]{1,200}+\"|'[^'\n]{1,200}+'|[^\s\"'&=]++=*+)"
)
_ASSIGNED_SIGNS = ("pass", "secret", "key", "token")
_NOT_A_VALUE = re.compile(r"[$<{*%]|\[masked\]|(?:none|null|true|false)\b", re.IGNORECASE)
_CODE = re.compile(r"[A-Za-z_][\w.]*+[(\[]|[A-Za-z_.]++[,)]")


def mask_credentials(text: str) -> str:
    # Looking for a pattern's fixed part first is many times quicker, which a large import feels.
    lowered = text.lower()
    text = _IN_URL.sub(rf"\1{MASK}", _PRIVATE_KEY.sub(MASK, text))
    if any(sign in text for sign in _TOKEN_SIGNS):
        text = _TOKEN.sub(MASK, text)
    if "authorization" in lowered:
        text = _HEADER.sub(rf"\1{MASK}", text)
    if any(sign in lowered for sign in _ASSIGNED_SIGNS):
        text = _ASSIGNED.sub(_mask_value, text)
    return text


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
