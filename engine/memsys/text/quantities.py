"""One spelling for a quantity, so that 30s and thirty seconds are not taken for two values."""

import re

NUMBER_WORDS = {
    word: str(number)
    for number, word in enumerate("zero one two three four five six seven eight nine ten".split())
} | {"twenty": "20", "thirty": "30", "sixty": "60"}

_SPELLINGS = """ms/millisecond/milliseconds s/sec/secs/second/seconds min/mins/minute/minutes
    h/hr/hrs/hour/hours d/day/days week/weeks month/months year/years KB MB GB TB KiB MiB GiB"""
UNITS = {word: group.split("/")[0] for group in _SPELLINGS.split() for word in group.split("/")}

_JOINED = re.compile(r"(\d[\d.]*)([A-Za-z]+)")


def spelled_out(text: str) -> str:
    parts: list[str] = []
    for word in text.split():
        joined = _JOINED.fullmatch(word)
        parts += joined.groups() if joined and joined[2] in UNITS else [word]
    return " ".join(NUMBER_WORDS.get(part) or UNITS.get(part, part) for part in parts)
