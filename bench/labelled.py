"""The model-labelled memories and prompts of an invented grocery delivery project."""

import json
import random
from pathlib import Path

DATA = Path(__file__).parent / "data"
SPLIT_SEED = 5
HALVES = ("tuning", "report")
EXTRA = "extra"
"""More prompts to tune on: plain questions, and long pasted texts."""
FRESH = "fresh"
"""Written from the memories alone, with no sight of the gate or the other prompts."""
HELD_OUT = ("report", FRESH)


def _read(name):
    lines = (DATA / f"precision_{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def memories():
    """Each is {id, kind, content}. A turn has a `role`, and a changed fact `replaces` an id."""
    return _read("memories")


def prompts(half):
    """Each is {group, prompt, memories}: any one of those memories is a right answer."""
    if half in (EXTRA, FRESH):
        return _read(half)
    every, chosen = _read("prompts"), []
    for group in sorted({prompt["group"] for prompt in every}):
        members = [prompt for prompt in every if prompt["group"] == group]
        random.Random(SPLIT_SEED).shuffle(members)
        chosen += members[HALVES.index(half) :: 2]
    return chosen


def as_stored(memory):
    """The arguments of a store. A changed fact does not name the old one, which stays in force."""
    fields = {"content": memory["content"], "kind": memory["kind"]}
    if role := memory.get("role"):
        topic = memory["id"].partition("-")[0]
        fields |= {"tags": ["turn"], "source": f"conversation:{role}", "session_id": topic}
    return fields
