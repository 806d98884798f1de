"""Shares a brief's tokens among its sections, so that none starves another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from uuid import UUID

from memsys.text.chunks import estimate_tokens

BYTES_PER_TOKEN = 4
SHORT_TOKENS = 25
LONG_TOKENS = 600


def cost(text: str) -> int:
    """Tokens of one line and its break. Never below a quarter of its length in any encoding."""
    emoji_and_rare = len(text.encode("utf-16-le")) // 2 - len(text)
    return 1 + max(estimate_tokens(text) + emoji_and_rare, len(text.encode()) // BYTES_PER_TOKEN)


@dataclass(frozen=True)
class Entry:
    line: Callable[[int], str]
    """With its text cut to so many tokens."""
    memory_id: UUID | None = None


@dataclass
class Section:
    name: str
    heading: str
    entries: list[Entry]
    total: int
    """How many there are, also beyond `entries`."""
    weight: int = 1
    usual_tokens: int = 80
    lines: list[str] = field(default_factory=list)
    """Of the first entries, as far as there is room."""

    def spent(self) -> int:
        return sum(map(cost, [self.heading, *self.lines])) if self.lines else 0

    def wanted(self) -> int:
        """What it would take with no other section beside it."""
        return sum(map(cost, [self.heading, *(e.line(self.usual_tokens) for e in self.entries)]))


def share(sections: list[Section], tokens: int) -> None:
    """Fills in each section's lines. Earlier sections win when even one line each is too much."""

    def show(section: Section, place: int, length: int) -> bool:
        nonlocal tokens
        line = section.entries[place].line(length)
        freed = sum(map(cost, section.lines[place : place + 1]))
        extra = cost(line) - freed + (0 if section.lines else cost(section.heading))
        if extra > tokens:
            return False
        section.lines[place : place + 1] = [line]
        tokens -= extra
        return True

    started = [section for section in sections if show(section, 0, SHORT_TOKENS)]
    # Then whichever has had least for its weight takes the next entry.
    places = dict.fromkeys(range(len(started)), 0)
    spent = {number: started[number].spent() for number in places}
    while places:
        number = min(places, key=lambda n: spent[n] / started[n].weight)
        section, place = started[number], places.pop(number)
        lengths = (section.usual_tokens, section.usual_tokens // 2, SHORT_TOKENS)
        if any(show(section, place, n) for n in lengths) and place + 1 < len(section.entries):
            places[number], spent[number] = place + 1, section.spent()
    for section in started:
        for place in range(len(section.lines)):
            show(section, place, LONG_TOKENS)
