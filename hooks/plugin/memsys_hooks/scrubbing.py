"""Makes text fit to leave: redacted, cut to length, and rid of what nobody said."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CUT = "\n[...]\n"
LONGEST_SECRET = 21_000  # a private key
MOST_ITEMS = 100
DEEPEST = 8

# Whatever `secrets.py` redacts holds one of these. A property test keeps the two in step.
_SHAPES = (
    "PRIVATE KEY", "AKIA", "ASIA", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-",
    "xox", "xapp-", "hooks.slack", "k_live_", "k_test_", "whsec_", "AIza", "sk-", "hf_", "npm_",
    "pypi-", "SG.", "memsys_", "eyJ", "--password ", "IDENTIFIED BY", "value: ",
    'value":',
)  # fmt: skip
_NAMES = (
    "password", "passwd", "passphrase", "pwd", "_pass", "secret", "key_base", "token", "credential",
    "credentials", "key",
)  # fmt: skip


def scrub(value: object, limit: int, name: str = "", depth: int = 0) -> "Any":
    """A JSON value with no secret, and no string above `limit`. `name` is the value's key."""
    if isinstance(value, str):
        return _scrub_text(value, limit, name)
    if depth == DEEPEST or (isinstance(value, float) and value - value != 0):
        return None
    if isinstance(value, list):
        return [scrub(item, limit, name, depth + 1) for item in value[:MOST_ITEMS]]
    if isinstance(value, dict):
        names = {"value": str(value["name"])} if isinstance(value.get("name"), str) else {}
        return {
            _scrub_text(key, limit, ""): scrub(item, limit, names.get(key) or key, depth + 1)
            for key, item in list(value.items())[:MOST_ITEMS]
        }
    return value


def may_hold_secret(text: str, name: str = "") -> bool:
    """False only if the redactor would change nothing. Loading it doubles a hook's time."""
    folded = _fold(text)
    return (
        any(shape in text for shape in _SHAPES)
        or ("://" in text and "@" in text)
        or ("curl " in text and "-u" in text)
        or ("mysql" in text and " -p" in text)
        or "authorization" in folded
        or "bearer " in folded
        or any(_is_assigned(folded, secret) for secret in _NAMES if secret in folded)
        or _fold(name).rstrip("\n").endswith((*_NAMES, "authorization"))
    )


def without_blocks(text: str, tags: tuple[str, ...]) -> str:
    """Drops each `<tag ...>...</tag>`. A tag that is only mentioned, and never closed, stays."""
    for tag in tags:
        *closed, rest = text.split(closing := f"</{tag}>")
        kept = [(piece + closing).partition(f"<{tag}")[0] for piece in closed]
        text = "".join(kept) + rest
    return text.strip()


def _scrub_text(text: str, limit: int, name: str) -> str:
    """Redacts before it cuts, since half a secret is no longer recognised."""
    head = (limit - len(CUT)) // 2
    window = head + 2 * LONGEST_SECRET
    if len(text) <= 2 * window:
        text = _redact(text, name)
        return text if len(text) <= limit else text[:head] + CUT + text[-head:]
    # Too long to redact whole. What lies near a window's edge may be part of a secret.
    start, end = _redact(text[:window], name), _redact(text[-window:], name)
    first_word = len(end.split(None, 1)[0]) if end.strip() else 0
    return start[:-LONGEST_SECRET][:head] + CUT + end[max(LONGEST_SECRET, first_word) :][-head:]


def _redact(text: str, name: str) -> str:
    text = text.replace("\0", "").encode("utf-8", "replace").decode()  # Postgres takes neither
    if "\x1b" in text:  # a colour code sticks to the word after it, and would hide a secret
        import re

        text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text)
    if not may_hold_secret(text, name):
        return text
    from memsys_hooks.secrets import Redactor

    return str(Redactor().json(text, name))


def _fold(text: str) -> str:
    """Lower case, as `re.IGNORECASE` sees it."""
    return text.replace("İ", "i").lower().replace("ı", "i").replace("ſ", "s")


def _is_assigned(folded: str, name: str) -> bool:
    """Whether a sign, a quote, "is" or a long word follows the name."""
    start = -1
    while (start := folded.find(name, start + 1)) >= 0:
        after = folded[start + len(name) : start + len(name) + 21]
        if any(mark in after[:13] for mark in ":=\"'`") or after.startswith(" is"):
            return True
        if len(after) == 21 and after[0] == " " and " " not in after[1:]:
            return True
    return False
