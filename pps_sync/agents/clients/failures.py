"""Picks the error out of a failed command's output.

Clients mix standard output with errors, and a command may print a whole file before it fails. So a
line is kept only if it reads as an error. The test is stricter for a command that is known to print
files.
"""

import re

from pps_sync.formats.lazy_pattern import LazyPattern

_MOST_LINES, _LINE_CHARACTERS = 8, 1_000

# These patterns analyse a command line.
_QUOTED = LazyPattern(
    r"""((?<!\S)\S*sh -l?c |\bssh \S+ )?('[^']*+'|"(?>(?:[^"\\]|\\.)*)")""", re.DOTALL
)
_SEPARATOR = LazyPattern(r"(&&|\|\|?|[;\n])")
_PRINTS_FILES = LazyPattern(
    r"""(?<![^\s/('"`])(?:
        (?:z|bz|xz)?cat(?!\ *[<>]) | tac | bat | head | tail | less | more | nl | [efz]?grep | rg
      | ag | sed | g?awk | cut | sort | uniq | paste | column | comm | (?:color|s)?diff3? | [jy]q
      | xxd | od | hexdump | strings | base64 | printenv | env$ | pdftotext | ^type
      | (?i:get-content|select-string)
      | git(?:\ -[Cc]\ \S+|\ --no-pager)*\ (?:show|blame|cat-file|log)
    )(?![^\s'"])""",
    re.VERBOSE,
)
_SCRIPT_READS = LazyPattern(r"\bopen\(|\bread_?(?:text|file)|\bFile\.read", re.IGNORECASE)
_QUIET = LazyPattern(
    r"(?:cd|echo|printf|ls|wc|test|\[|true|false|exit|for|done|fi|find|pwd|)(?!\S)"
)

# These patterns classify a line of output.
_COLOUR = LazyPattern(r"\x1b\[[\d;]*m")
_TASK_LABEL = LazyPattern(r"^\[[\w:.-]+\] ")
_SIGNED = LazyPattern(r"(?:\S*/)?(\(eval\)|[\w.+-]+?)(?:\.exe)?(?::cd)?(?::\d+)? ?: \S")
_SHELLS = frozenset({"(eval)", "sh", "bash", "-bash", "zsh", "dash", "fish"})
_BAD_USAGE = LazyPattern(r"unknown (?:flag|option|command)\b|usage: ")
_DIAGNOSTIC = LazyPattern(
    r"""(?:\w+\ )?(?i:error|fatal|panic)(?:\[\w+\]|\ [A-Z]+\d+)?:\ | (?:npm\ )?(?:ERR!|ERROR\b)
      | npm\ error\  | [\w.]*(?:Error|Exception)(?:\ \[\w+\])?(?::|$) | E\ {3}\s*+(?![-+?]\ )\S
      | (?:---\ )?FAIL(?:ED)?:?\s+\S | \(fail\)\  | CONFLICT\ \( | [✗✕✖×●]\ | !\ \[
      | \S+\.\w+(?::\d+:\d+|\(\d+,\d+\))(?::|\ -)\ \S | \d+:\d+\s+error\s""",
    re.VERBOSE,
)
# `file:line: text`, which may be an error or just a grep match
_AT_A_LINE = LazyPattern(r"\S+\.\w+:\d+: \S")
_TROUBLE = LazyPattern(
    r"""\b(?:errors?|fail(?:s|ed|ure|ures|ing)?|fatal|panic\w*|exception|denied|conflicts?|refused
      | rejected|abort\w*|cannot|can't|could\ ?n[o']t|unable|invalid|illegal|unknown|unrecogni[sz]ed
      | unexpected|unsupported|undefined|missing|expected|forbidden|unauthori[sz]ed|timed\ out
      | timeout|killed|segmentation|already\ (?:exists|in\ use)|no\ (?:such|space|module)
      | must|required|mismatch|bad|please|no\ (?:\w+\ ){1,3}found|(?-i:EOF|ECONN\w+|ENO\w+)
      | ignored\ by|not\ (?:found|defined|allowed|permitted|installed|recogni[sz]ed|exist|logged)
    )\b""",
    re.VERBOSE | re.IGNORECASE,
)
_QUOTED_SOURCE = LazyPattern(r"\s.*[(){};=]|\s+(?:raise|return|throw|#|//)")
_NO_ERROR = LazyPattern(
    r"""\s*+(?:>?\s*\d+\s*[|│→\t]                          # a numbered line of source
      | (?:===\ |---\ (?:PASS|SKIP)|\(pass\)|[✓✔]|ok\s|\$\ |[\d/-]+\ [\d:]+\ (?:INFO|DEBUG|WARN)\b)
      | FAIL$ | [A-Z][A-Z\d_]*+=)
      | [-+<>](?!--\ FAIL) | @@                            # a diff, or pytest's quotation""",
    re.VERBOSE,
)


def error_lines(command: str, output: str) -> list[str]:
    """Return the lines of a failed command's output that state its error, in their order."""
    lines, status = _rated_lines(command, output)
    ranked = sorted((-rank, n) for n, (_, rank) in enumerate(lines) if rank)
    return [lines[n][0].strip() for n in sorted(n for _, n in ranked[:_MOST_LINES])] or status


def looks_failed(command: str, output: str) -> bool:
    """Tell, where the exit code is unknown, whether some output has the form of an error."""
    return any(rank == 2 for _, rank in _rated_lines(command, output)[0])


def _rated_lines(command: str, output: str) -> tuple[list[tuple[str, int]], list[str]]:
    """Return each line with a rating from 0 to 2 as an error, and separately any exit code line."""
    every = (line[:_LINE_CHARACTERS].rstrip() for line in _COLOUR.sub("", output).splitlines())
    lines = [line for line in dict.fromkeys(every) if line]
    status = [lines.pop(0)] if lines and re.fullmatch(r"Exit code -?\d+", lines[0]) else []
    prints_files, runs_others = _parts(command)
    signers = _SHELLS | _programs(command)

    def certainty(line: str) -> int:
        """Return 2 for a line in the form of an error message, 1 if the line only mentions an
        error, or else 0."""
        if _NO_ERROR.match(line := _TASK_LABEL.sub("", line)):
            return 0
        if _BAD_USAGE.match(line) or ((signed := _SIGNED.match(line)) and signed[1] in signers):
            return 2
        if runs_others and _DIAGNOSTIC.match(line.lstrip()):
            return 2
        if prints_files:
            return 0
        if _AT_A_LINE.match(line.lstrip()):
            return 1
        is_source = _QUOTED_SOURCE.match(line)
        return int(len(lines) == 1 or (not is_source and bool(_TROUBLE.search(line))))

    return [(line, certainty(line)) for line in lines], status


def _steps(command: str) -> list[tuple[str, str]]:
    """Split a command line into its commands, each after the operator that precedes it."""
    bare = _QUOTED.sub(lambda m: f"; {m[2][1:-1]}" if m[1] else "''", command.replace("\\\n", " "))
    parts = [";", *_SEPARATOR.split(bare)]
    return [(before, step.strip()) for before, step in zip(parts[::2], parts[1::2], strict=True)]


def _programs(command: str) -> set[str]:
    """Return the names that the command's programs would put before an error, as in `ls: ...`."""
    steps = [step for _, step in _steps(command) if step]
    printers = {found[0] for step in steps for found in _PRINTS_FILES.finditer(step)}
    names = printers | {step.split()[0].rpartition("/")[2] for step in steps}
    return names | {"fatal", "error"} if "git" in names else names


def _parts(command: str) -> tuple[bool, bool]:
    """Return whether a command line prints files, and whether it runs any other program.

    Trivial commands such as `cd` and `echo` do not count. The output of a command that prints files
    may contain lines that only look like errors.
    """
    prints_files, runs_others = bool(_SCRIPT_READS.search(command)), False
    for before, step in _steps(command):
        if _PRINTS_FILES.search(step):
            # after a pipe, it only filters another command's output
            prints_files |= before != "|" or step.startswith("xargs")
        elif not _QUIET.match(step):
            runs_others = True
    return prints_files, runs_others
