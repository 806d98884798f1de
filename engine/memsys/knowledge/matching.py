"""Decides which stored memory each section of a page continues, so that ids last."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from memsys.model.documents import Page, Section, digest


@dataclass(frozen=True)
class Wanted:
    page: Page
    section: Section
    file: str
    digest: str
    text_digest: str
    trail_digest: str


@dataclass(frozen=True)
class Kept:
    id: UUID
    file: str
    digest: str
    text_digest: str
    trail_digest: str
    is_removed: bool
    """It left its file, and is kept in case it comes back."""
    is_withheld: bool
    """A person forgot it, which holds for as long as its text is the same."""


class Plan(NamedTuple):
    changed: list[tuple[Wanted, Kept]]
    added: list[Wanted]
    removed: list[Kept]


def wanted_of(pages: Sequence[Page]) -> list[Wanted]:
    return [
        Wanted(page, s, page.file, page.digest_of(s), digest(s.text), digest(s.headings))
        for page in pages
        for s in page.sections
    ]


def _by_heading(each: Wanted | Kept) -> Hashable:
    is_retired = isinstance(each, Kept) and (each.is_removed or each.is_withheld)
    return None if is_retired else (each.file, each.trail_digest)


_SUREST_FIRST: tuple[Callable[[Wanted | Kept], Hashable], ...] = (
    lambda each: (each.file, each.digest),
    lambda each: (each.file, each.text_digest),  # under a new heading
    _by_heading,  # edited
    lambda each: each.digest,  # in a renamed file
    lambda each: each.text_digest,  # moved
)


def plan(wanted: list[Wanted], kept: list[Kept]) -> Plan:
    free = {each.id: each for each in sorted(kept, key=lambda each: each.is_removed)}
    changed = []
    for mark in _SUREST_FIRST:
        by_mark: dict[Hashable, deque[Kept]] = defaultdict(deque)
        for old in free.values():
            by_mark[mark(old)].append(old)
        unmatched = []
        for new in wanted:
            if not (alike := by_mark[mark(new)]):
                unmatched.append(new)
                continue
            old = free.pop(alike.popleft().id)
            if old.is_removed or (old.file, old.digest) != (new.file, new.digest):
                changed.append((new, old))
        wanted = unmatched
    return Plan(changed, wanted, [old for old in free.values() if not old.is_removed])
