"""The levels of abstraction: episodes give facts, statements give principles, those heuristics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from memsys.lifecycle.consolidation.deriving import READ_CHARACTERS
from memsys.lifecycle.consolidation.wording import Wording
from memsys.memories.derivatives import DERIVED, IS_DERIVED
from memsys.model.fields import Kind
from memsys.model.requests import NewMemory
from memsys.storage.database import Row

LevelName = Literal["fact", "principle", "heuristic"]


@dataclass(frozen=True)
class Level:
    name: LevelName
    kind: Kind
    heading: str
    made_of: str
    """SQL on `m`."""
    fewest: int
    cosine: float
    """How close each source is to the one in the middle."""

    @property
    def count(self) -> str:
        return f"{self.name}s"

    def memory(self, wording: Wording, sources: Sequence[Row]) -> NewMemory:
        outcomes = {str(row["metadata"].get("outcome")) for row in sources}
        ending = _ENDINGS.get(frozenset(outcomes), "") if self is FACT else ""
        return NewMemory(
            content=f"{self.heading}{ending}:\n{wording.text}",
            kind=self.kind,
            metadata={"extractor": wording.extractor},
        )


_ENDINGS = {
    frozenset({"success"}): ", always with success",
    frozenset({"failure"}): ", always with failure",
    frozenset({"success", "failure"}): ", with mixed outcomes",
}

FACT = Level(
    "fact",
    "fact",
    "Recurs across episodes",
    f"m.kind = 'episode' AND NOT {IS_DERIVED} AND m.metadata ->> 'status' IS DISTINCT FROM 'open'",
    fewest=2,
    cosine=0.6,
)
# Fixes and open issues are found by their own means, and a context is one changing document.
PRINCIPLE = Level(
    "principle",
    "reflection",
    "Common thread of related notes",
    """m.kind IN ('fact', 'decision', 'preference', 'learning')
        AND NOT m.tags && '{error-fix,open-issue,product-context,active-context}'""",
    fewest=3,
    cosine=0.5,
)
HEURISTIC = Level(
    "heuristic",
    "reflection",
    "Rule of thumb from related principles",
    f"m.source = '{DERIVED}:principle'",
    fewest=2,
    cosine=0.5,
)
LEVELS = (FACT, PRINCIPLE, HEURISTIC)


def above(sources: Sequence[Row]) -> Level:
    """One higher than the highest of them."""
    if any(row["source"] in (f"{DERIVED}:principle", f"{DERIVED}:heuristic") for row in sources):
        return HEURISTIC
    return FACT if all(row["kind"] in ("episode", "conversation") for row in sources) else PRINCIPLE


def text_of(row: Row) -> str:
    """Without the lines that memsys added, which all of its sort share."""
    content: str = row["content"]
    if len(content) == READ_CHARACTERS:  # its last word, perhaps a number, may be cut
        content = content.rsplit(None, 1)[0] if content.strip() else ""
    lines = content.split("\n")
    if row["source"] in [f"{DERIVED}:{level.name}" for level in LEVELS]:
        return "\n".join(lines[1:] or lines)
    if row["kind"] == "episode" and "started_at" in row["metadata"]:
        lines = [line for line in lines if not line.startswith(("Started ", "Outcome: "))]
    return "\n".join(lines)
