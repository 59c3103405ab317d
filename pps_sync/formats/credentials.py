"""Masks evident credentials. Every pattern takes linear time, and masking twice changes nothing.

The ids of captured messages hash what `mask_credentials` gives: a change there changes the id of
any message that it masks differently, which an import would then add again. Add rules elsewhere.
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
_IN_COMMAND = re.compile(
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
_KEY_LIKE = re.compile(r"(?![~./])(?=.*\d)(?=.*[A-Za-z]).{8}")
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


def assigned_passwords(text: str) -> list[str]:
    """The values that `mask_credentials` hides after "password=" and the like."""
    found = (match for match in _ASSIGNED.finditer(text) if match[1].lower().startswith("pass"))
    return [
        match[3].strip("\"'`").rstrip(".,") for match in found if _mask_value(match) != match[0]
    ]


def mask_command(command: str) -> str:
    """Mask what only a command line gives away: secrets in options, variables and headers."""
    return _IN_COMMAND.sub(
        lambda m: m[0] if _NOT_A_VALUE.match(m[2].lstrip("\"'")) else m[1] + MASK, command
    )


def secrets_in_commands(text: str) -> list[str]:
    """What `mask_command` would hide in prose, if it has letters and digits as a key does."""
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
