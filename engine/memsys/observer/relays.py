"""Tells an assistant's own statements from those that pass on what it read."""

import re
from functools import cached_property
from itertools import pairwise

from memsys.activity.events import Event
from memsys.observer.categories import claim_of
from memsys.observer.echoes import terms, values
from memsys.observer.extraction import Finding
from memsys.observer.layout import blocks
from memsys.observer.wrappers import spoken

SHARE_RELAYED = 0.7
LONGEST_SOURCE = 20_000

_OWN_WRITING = re.compile(
    r"(?:Multi|Notebook)?Edit|Write|TodoWrite|.*memory_(?:store|create|update)"
)
_FROM_OUTSIDE = re.compile(r"Web(?:Fetch|Search)|Agent|Task|mcp__(?!.*__(?:memory|graph)_).*")
_DOWNLOAD = re.compile(r"\b(?:curl|wget)\b.*https?://(?!localhost|127\.)|\bgh (?:issue|pr) view")
_DOCUMENT = re.compile(r"\.(?:md|mdx|txt|rst|adoc|html?|pdf|eml)$", re.IGNORECASE)
_OWN_ACT = re.compile(r"\bI(?:['’](?:ve|ll|m))? ")
_OPEN_WORK = re.compile(r"todo|fixme|issue|still|remain", re.IGNORECASE)
_BREAK = re.compile(r"\n|\\n|[.!?] ")


class Sources:
    """What the assistant had read when it replied."""

    def __init__(self, prompt: Event | None, calls: list[Event]) -> None:
        self._prompt = prompt.text[:LONGEST_SOURCE] if prompt else ""
        self._calls = [call for call in calls if not _OWN_WRITING.fullmatch(call.name or "")]
        self._since = prompt.at if prompt else None

    def explain(self, finding: Finding) -> bool:
        claim = claim_of(finding.statement)
        said = terms(claim)
        for passage, read in self._passages:
            # A failing test is the assistant's own finding, though a tool named it.
            is_alike = finding.category != "issue" or _OPEN_WORK.search(passage)
            if is_alike and len(said & read) >= max(SHARE_RELAYED * len(said), 1):
                return True
        # The log has at most an excerpt of a page or a report, so words alone cannot rule it out.
        if not any(_is_a_text(c) for c in self._calls if not self._since or c.at >= self._since):
            return False
        is_the_users = values(claim) and values(claim) <= terms(self._typed_and_pasted[0])
        return not (is_the_users or _OWN_ACT.match(finding.statement))

    @cached_property
    def _typed_and_pasted(self) -> tuple[str, str]:
        found = blocks(spoken(self._prompt), "user")
        typed = "\n".join(block.text for block in found if block.form == "prose")
        return typed, "\n".join(block.text for block in found if block.form != "prose")

    @cached_property
    def _passages(self) -> list[tuple[str, frozenset[str]]]:
        outputs = (call.output for call in self._calls if "git commit" not in call.text)
        passages = [
            " ".join(pair)
            for text in filter(None, [self._typed_and_pasted[1], *outputs])
            for pair in pairwise([*filter(str.strip, _BREAK.split(text[:LONGEST_SOURCE])), ""])
        ]
        return [(passage, terms(passage)) for passage in dict.fromkeys(passages)]


def _is_a_text(call: Event) -> bool:
    if call.name == "Read":
        return any(map(_DOCUMENT.search, call.files))
    return bool(_FROM_OUTSIDE.fullmatch(call.name or "") or _DOWNLOAD.search(call.text[:1000]))
