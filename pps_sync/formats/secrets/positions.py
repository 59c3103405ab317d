"""Finds secrets by their position in URLs, cookies, commands, SQL and tables."""

from collections.abc import Iterator

from pps_sync.formats.secrets.labels import find_labels, read_value
from pps_sync.formats.secrets.values import Secret, Strength, regex, strength

_ARGUMENTS = r"\b(?:[^\n|;&]|(?<=\\)\n){0,300}?\s"  # between a command and one of its options
_USER = r"""["']?[^\s:%"']{0,80}+"""
# A command that puts a value in a store of secrets, such as `gh secret set`.
_STORING = r"""(?:\bsecrets?\ (?:set|put|create|add|update|versions\ add)|\bvault\ kv\ (?:put|patch)
    |\bcreate\ secret\ generic|\bput-parameter(?=[^\n|;&]{0,300}SecureString))"""

# Each rule maps trigger words to the pattern that comes before a secret. The pattern is tried only
# if the text contains one of the words. After the patterns in this first table, any word counts as
# a password.
_BEFORE_A_PASSWORD = {
    "-password": rf"\bsecurity\ add-\w+-password{_ARGUMENTS}-w\ ",
    "mysql mariadb": rf"\b(?:mysql\w*|mariadb[\w-]*){_ARGUMENTS}(?-i:-p)(?=\S)",
    "sshpass": r"\bsshpass\ -p\ ?",
    "login": rf"\b(?:docker|podman|registry|az|oc|cf|oras)\ login{_ARGUMENTS}-p\ ?",
    "mongo": rf"\bmongo(?:sh|dump|restore|export|import)?{_ARGUMENTS}-u{_ARGUMENTS}-p\ ",
    "redis-cli": rf"\bredis-cli{_ARGUMENTS}(?:-a|auth)\ ",
    "sqlcmd bcp mosquitto_ ipmitool zip": (
        rf"\b(?:sqlcmd|bcp|mosquitto_.ub|ipmitool|(?:un)?zip){_ARGUMENTS}(?-i:-P)\ ?"
    ),
    "ldap": rf"\bldap[a-z]+{_ARGUMENTS}(?-i:-w)\ ?",
    "ssh-keygen": rf"\bssh-keygen{_ARGUMENTS}(?-i:-N)\ ",
    "curl --auth": rf"(?:\bcurl{_ARGUMENTS}(?:-u|--(?:proxy-)?user)|--auth)[\ =]?{_USER}:",
    "smbclient lftp": rf"\b(?:smbclient|lftp){_ARGUMENTS}-u\ ?[\w\\/.-]{{1,80}}[%,]",
    "sqlplus": r"\bsqlplus\ (?:-\w+\ )?\w{1,40}/",
    "htpasswd": r"\bhtpasswd\ -\w{0,5}b\w{0,5}\ (?:\S{0,80}[./]\S{0,80}\ )?\w+\ ",
    "rabbitmqctl": r"\brabbitmqctl\ (?:add_user|change_password)\ \S+\ ",
    "openssl": rf"\bopenssl{_ARGUMENTS}(?:-k\ |pass:)",
    "securestring": r"\bConvertTo-SecureString\ (?:-String\ )?(?=['\"])",
    "-stdin -with-token sudo": (
        r"\b(?:echo|printf)\ (?:-n\ )?"
        r"(?=[^\n|]{1,500}+\|[^\n|]{0,200}(?:(?:password|token)-stdin|-with-token|sudo\ (?-i:-S)))"
    ),
    "secret securestring vault": (
        rf"{_STORING}{_ARGUMENTS}(?:--(?:body|value)[\ =]|(?-i:-b)\ ?|<<<\ ?)"
        rf"|\b(?:echo|printf)\ (?>(?:-n\ |['\"]?%s['\"]?\ )?)"
        rf"(?=[^\n|]{{1,500}}+\|[^\n|]{{0,40}}{_STORING})"
    ),
    "chpasswd": rf"\becho\ {_USER}:(?=[^\n|]{{1,200}}+\|\ ?(?:sudo\ )?chpasswd)",
    "identified": r"\bidentified\ (?:with\ \w+\ )?by\ (?:password\ )?(?='|(?-i:(?<=BY\ )))",
    "password": r"\b(?:user|role|login|with|encrypted)\ (?:\S{1,60}\ )?password\ (?=')",
    "machine": r"\bmachine\ \S+\s+login\ \S+\s+password\ ",
    "requirepass masterauth": r"(?:(?m:^)|--)(?:requirepass|masterauth)\ ",
    ":5432:": r"(?m:^)[\w.*-]{1,200}:5432:[\w*-]+:[\w.-]+:",
}
# After these patterns, the value must also have a digit or a symbol.
_BEFORE_A_MIXED_PASSWORD = {
    "-u": r"\s(?:-u|--user(?:name)?)[\ =][\w.@-]{1,60}\ -p\ (?![\d:./]+(?:\s|$))",
    "7z rar": rf"\b(?:7za?|(?:un)?rar){_ARGUMENTS}-p(?=\S)",
    "/user: net": r"(?:\bnet\ user\ |\s/user:)\S{1,80}\ ",
    "auth credential login connect": (
        r"""(?:auth|credentials?|login|connect(?:ion)?)\ ?=?\ ?[(\[](?:[^,()\n]{1,200},){0,2}?"""
        r"""\ ?["'][\w.@-]{1,80}["'],\ ?(?=["'][^"'\n]{1,200}["'][,)\]])"""
    ),
    "crypt hash": r"""\b(?:crypt|hashpw|\w*password_hash|bcrypt\.hash\w*)\(b?(?=["'])""",
    "wifi wpa_ ssid": (
        r"""(?:\bwifi\.begin\("[^"\n]{1,40}",\ ?|\bwpa_passphrase\ \S{1,40}\ """
        r"|\bwifi:[^\n]{0,80}?;P:|\bssid\b[^\n]{1,60}?\bkey\ ?[:=]\ ?)"
    ),
    "doppler user-secrets --secret --masked": (
        r"(?:\b(?:doppler\ |user-)secrets\ set|\b(?:config|variable)\ set"
        r"(?=[^\n|;&]{0,300}\ --(?:secret|masked)\b))"
        r"(?:\ --(?:secret|masked))?\ [^\s=-][^\s=]{0,80}+\ "
    ),
    "/p:": r"\s/u:\S{1,80}\ /p:",
    "snmp": rf"\bsnmp(?:-server\ community|[a-z]+{_ARGUMENTS}-c)\ ",
    "auth": r"(?m:^|>\ )(?-i:AUTH)\ (?=\S{0,60}\d)",
    "log sign cred user zugang": (
        r"\b(?:(?:log|sign)\ ?in|credentials|creds|zugangsdaten|user\w*[/:]pass\w*)"
        r"(?:\ (?:is|are|with|as)|:)\ [\w.@+-]{2,60}(?:\ /\ |[/:])(?=\S{0,60}[a-z]\S{0,60}\d)"
    ),
    "pass": r"\b(?:user(?:name)?|login):?\ \S{1,60}\ (?:and\ |/\ )?pass\ ",
}
# After these patterns, the value must look random.
_BEFORE_A_KEY = {
    "curl": rf"""\bcurl{_ARGUMENTS}(?:-u|--user)\ ?["']?(?=[\w-]{{16,200}}:)""",
    "login unseal": r"\b(?:login|operator\ unseal)\ (?=[\w.+/=-]{20})",
    "basic": r"\bbasic\ (?=[a-z\d+/]{16,200}={0,2}(?![\w-]))",
    "sess sid=": r"(?-i:sessionid|SESSID|SESSIONID|_session|\bsid)=",
    # Matches `NAME=` before 24 or more letters and digits in mixed case, unless the name suggests
    # something public, such as an ID or a hash.
    "=": (
        r"(?-i:(?<![\w-])(?![A-Z_]{0,60}(?:ID|SHA|HASH|SUM|PUB|SITE|REV))[A-Z][A-Z_]{2,60}+="
        r"(?=[\"']?(?=\w{0,30}[a-z])(?=\w{0,30}[A-Z])[^\W_]{24}))"
    ),
    "appid= code= ticket= hmac=": r"[?&](?:appid|code|ticket|hmac)=",
}
_RULES = [
    (sign, f"(?i){pattern}", least)
    for least, rules in (
        (Strength.WORDS, _BEFORE_A_PASSWORD),
        (Strength.MIXED, _BEFORE_A_MIXED_PASSWORD),
        (Strength.RANDOM, _BEFORE_A_KEY),
    )
    for signs, pattern in rules.items()
    for sign in signs.split()
]
_IN_GO_DSN = r"""(?<![\w:])\w{1,60}+:(?P<password>[^\s"'`]{1,200}?)@tcp\("""
_INSERT = r"""(?i)\(([\w\s,`"]{1,500}+)\)\s*+values
    ((?>(?:\s*+,?\s*+\((?>(?:'[^'\n]*+'|[^'()]|\(\))*)\))+))"""
_IN_URL = r"""://(?:
    [^\s:/@"'\[]{0,200}+:(?!\d{1,5}(?:[/?\#,]|$))(?P<password>(?:(?!://)[^\s"'`]){1,200})@(?=[\w\[${<])
  | (?P<token>[\w.~%-]{16,300}+)@
)"""
_COOKIES = (
    r"""(?i)(?:cookies?["']?\ ?[:=]|\s-b|\s--cookie)\ ?["']?(?=[\w.-]{1,80}=)(?P<all>[^\n"']++)"""
)
_SEED_PHRASE = r"""(?i)(?:(?:seed|recovery|backup)[\ _](?:phrase|words)|mnemonic)
    (?:\ is)?[\s:="']{1,6}(?P<words>(?-i:[a-z]{3,8}(?:\ [a-z]{3,8}){11,23}))(?![\w\ ])"""
_RECOVERY_CODES = r"""(?i)(?:recovery|backup)\ codes?(?:\ are|\ is)?:?
    (?P<codes>(?:[\s,]{1,4}(?=[a-z-]{0,12}\d)[a-z\d][a-z\d-]{7,40}+){1,20})"""


def find_positioned(text: str, lowered: str) -> Iterator[Secret]:
    """Find secrets by their position. `lowered` is the text in lower case."""
    for pattern, least in {(pattern, least) for sign, pattern, least in _RULES if sign in lowered}:
        for match in regex(pattern).finditer(text):
            value = read_value(text, match.end())
            if value and value.strength >= least:
                yield Secret(value.start, value.end)
    if "://" in text and "@" in text:
        yield from _in_urls(text)
    if "@tcp(" in text:
        found = regex(_IN_GO_DSN).finditer(text)
        yield from (Secret(*m.span(1)) for m in found if strength(m[1], is_quoted=True))
    if "secret" in lowered or "vault kv" in lowered:
        yield from _in_stored_pairs(text)
    if "insert into" in lowered:
        yield from _in_inserts(text)
    if "cookie" in lowered or " -b " in text:
        yield from _in_cookies(text)
    if "kind: Secret" in text:
        yield from _in_kubernetes_secrets(text)
    if "phrase" in lowered or "mnemonic" in lowered or " words" in lowered:
        yield from (Secret(*m.span("words")) for m in regex(_SEED_PHRASE).finditer(text))
    if "recovery code" in lowered or "backup code" in lowered:
        for match in regex(_RECOVERY_CODES).finditer(text):
            codes = regex(r"[\w-]+").finditer(text, *match.span("codes"))
            yield from (Secret(*code.span()) for code in codes)
    if "\n" in text and any(word in lowered for word in ("passw", "secret", "token", "key")):
        yield from _in_tables(text)


def _in_urls(text: str) -> Iterator[Secret]:
    for match in regex(_IN_URL).finditer(text):
        group = "password" if match["password"] else "token"
        # A password may contain an @. But an @ that comes after a host name and a slash is part of
        # the path, so cut the value where the host begins.
        value = regex(r"@(?=[\w.-]+\.\w+(?::\d+)?[/,]|\w+:\d+[/,])").split(match[group], 1)[0]
        least = Strength.WORDS if match["password"] else Strength.RANDOM
        if strength(value, is_quoted=True) >= least:
            yield Secret(match.start(group), match.start(group) + len(value))


def _in_stored_pairs(text: str) -> Iterator[Secret]:
    """Find each VALUE in a command such as `fly secrets set NAME=VALUE OTHER=VALUE`."""
    for command in regex(rf"(?i){_STORING}((?>(?:[^\n|;&]|(?<=\\)\n)*))").finditer(text):
        for name in regex(r"(?:\s|--from-literal=)\w[\w.-]*+=").finditer(text, *command.span(1)):
            value = read_value(text, name.end())
            if value and value.strength >= Strength.MIXED:
                yield Secret(value.start, value.end)


def _in_cookies(text: str) -> Iterator[Secret]:
    for header in regex(_COOKIES).finditer(text):
        cookies = regex(r"(?<![\w.-])([\w.-]++)=([^\s;]++)").finditer(text, *header.span("all"))
        for cookie in cookies:
            is_login = regex(r"(?i)sess|sid|auth|token|jwt").search(cookie[1])
            least = Strength.MIXED if is_login else Strength.RANDOM
            if strength(cookie[2], is_quoted=True) >= least:
                yield Secret(*cookie.span(2))


def _in_kubernetes_secrets(text: str) -> Iterator[Secret]:
    for block in regex(r"(?m)^(\ *+)(?:data|stringData):\ *\r?\n(?>(?:\1\ .*\n?)+)").finditer(text):
        above = text[max(0, block.start() - 500) : block.start()].rpartition("\n---")[2]
        below = text[block.end() : block.end() + 200].partition("---")[0]
        if "kind: Secret" in above + below:
            for entry in regex(r"(?m)^\ ++[\w.-]++:\ ++").finditer(text, *block.span()):
                value = read_value(text, entry.end())
                if value and value.strength > Strength.WORDS:
                    yield Secret(value.start, value.end)


def _in_inserts(text: str) -> Iterator[Secret]:
    for insert in regex(_INSERT).finditer(text):
        headings = [heading.strip() for heading in insert[1].split(",")]
        columns = _secret_columns(headings)
        cells = regex(r"'([^'\n]*+)'|[^\s,'()]++").finditer(text, *insert.span(2))
        for number, cell in enumerate(cells if columns else ()):
            least = columns.get(number % len(headings))
            if least and cell[1] and strength(cell[1], is_quoted=True) >= least:
                yield Secret(*cell.span(1))


def _in_tables(text: str) -> Iterator[Secret]:
    """Find the cells under a heading such as "Password", in CSV, Markdown or a query's output."""
    columns: dict[int, Strength] = {}
    separator, width, offset = "", 0, 0
    for line in text.split("\n"):
        if columns and line.count(separator) == width:
            at = offset
            for number, cell in enumerate(line.split(separator)):
                value = cell.strip(" \r\"'`")
                if number in columns and " " not in value and strength(value) >= columns[number]:
                    yield Secret(at + cell.index(value), at + cell.index(value) + len(value))
                at += len(cell) + 1
        elif not regex(r"[-+|=:\s]+").fullmatch(line):
            separator = next((one for one in "|\t,;" if one in line), "")
            columns = _secret_columns(line.split(separator)) if separator else {}
            width = line.count(separator)
        offset += len(line) + 1


def _secret_columns(headings: list[str]) -> dict[int, Strength]:
    if not all(regex(r"""[\w\ "*`().\r-]{0,40}""").fullmatch(heading) for heading in headings):
        return {}
    columns = {}
    for number, heading in enumerate(one.strip(' \r"*`').replace("İ", "I") for one in headings):
        for label in find_labels(heading, heading.lower()):
            if label.end == len(heading) and label.kind != "hint":
                columns[number] = Strength.MIXED if label.kind == "password" else Strength.RANDOM
    return columns
