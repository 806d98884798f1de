"""Finds the error in a command's output, and names it so that it is known again elsewhere."""

import hashlib
import re
from dataclasses import dataclass

MAX_LINE = 300
MAX_OUTPUT = 20_000
MIN_WORDS = 2

_EXCEPTION = re.compile(r"\b[A-Z]\w{0,60}(?:Error|Exception)(?: ?\[\w+\])?: +\S.*")
_DIAGNOSTIC = re.compile(
    r"(?i:\b(?:error|fatal|panic)(?: ?\[\w+\]| [A-Z]+\d+)?:)\s*\S.*|\bnpm (?:ERR!|error) +\S.*"
)
_COMPLAINT = re.compile(
    r"error|exception|fail|fatal|cannot|can't|could not|unable|not found|no such|denied|refused"
    r"|missing|invalid|undefined|unknown|timed out|already in use",
    re.IGNORECASE,
)
_NO_CAUSE = re.compile(
    r"(?:error: )?exit(?:ed with)? (?:code|status):? \d+$|traceback \(most"
    r"|make(?:\[\d+\])?: \*\*\* \["
    r"|[=\s]*\d+ (?:failed|passed|errors?)\b|[=_-]{3}|error: command failed|for more information",
    re.IGNORECASE,
)
# A pipe hides the exit code, as in `pytest | tail`.
_PLAINLY_FAILED = re.compile(
    r"^Traceback \(most recent call last\)|^(?:FAILED|FAIL|ERROR|--- FAIL:)[ \t]"
    r"|^npm (?:ERR!|error) "
    r"|^(?:error(?:\[\w+\])?|fatal|panic): |^\w{1,60}(?:Error|Exception): |^make.{0,6}: \*\*\* "
    r"|(?<![\d.])[1-9]\d{0,6} (?:failed|failing)\b|: command not found$|: error(?: TS\d+)?: ",
    re.MULTILINE,
)
_PATH = re.compile(r"(?<![\w.~@/\\-])(?:[A-Za-z]:)?[\w.~@-]*(?:[/\\][\w.~@-]*)+")
_FILE = re.compile(r"(?<![\w.-])[\w-]+\.(?:py|[jt]sx?|go|rs|rb|java|c|cc|cpp|h|sh|php|cs)\b")
# In these, which file it is makes the error.
_ABOUT_A_FILE = re.compile(r"no such file|enoent|not found|cannot find|denied|resolve", re.I)
_VARYING = re.compile(
    r"\b0x[0-9a-f]+|\b[0-9a-f]{8}-[0-9a-f-]{27}|\b(?=[a-f]*\d)[0-9a-f]{7,64}\b"
    r"|\d{4}-\d\d-\d\d(?:[t ][\d:.,]+z?)?|\d\d:\d\d:\d\d[\d.,]*|\b(?:line|column|col|pid)[ =]\d+"
    r"|(?<=§)[:(][\d:,]+\)?|\b\d+(?:\.\d+)? ?(?:ms|s|seconds)\b"
)


@dataclass(frozen=True)
class Failure:
    line: str
    """The error as it was printed."""
    signature: str
    """The same for the same error in another folder, on another line or at another time."""


def shows_failure(output: str) -> bool:
    return bool(_PLAINLY_FAILED.search(output[-MAX_OUTPUT:]))


def read_failure(output: str) -> Failure | None:
    """None if the output names no cause."""
    lines = [line.strip()[:MAX_LINE] for line in output[-MAX_OUTPUT:].splitlines()]
    lines = [line for line in lines if line and not _NO_CAUSE.match(line)]
    exceptions = [match[0] for line in lines if (match := _EXCEPTION.search(line))]
    if any(line.startswith('File "') for line in lines):  # Python's last one ended the program
        exceptions.reverse()
    candidates = (
        *exceptions,
        *(match[0] for line in lines if (match := _DIAGNOSTIC.search(line))),
        *(line for line in lines if _COMPLAINT.search(line)),
        *lines[-1:],
    )
    for line in candidates:
        if len(words := _lasting_words(line)) >= MIN_WORDS:
            return Failure(line, hashlib.sha256(" ".join(words).encode()).hexdigest()[:16])
    return None


def _lasting_words(line: str) -> list[str]:
    located = re.sub(r"^(?:\S*sh|bash): (?:line )?(?:\d+: )?", "", line)
    if _ABOUT_A_FILE.search(line):
        placeless = _PATH.sub(lambda path: re.split(r"[/\\]", path[0])[-1], located)
        placeless = re.sub(rf"{_FILE.pattern}(?=[:(]\d)", "§", placeless)
    else:
        placeless = _FILE.sub("§", _PATH.sub("§", located))
    return re.findall(r"\w+", _VARYING.sub(" ", placeless.lower()))
