"""Precision and recall of the observer's rules on labelled turns.

Each line of the file is {split, role, text, expect: [{kind, about}]}. A finding is right if it has
an expected kind and its statement holds that item's `about`.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from memsys.observer.extraction import extract
from memsys.observer.turns import parse

DATA = Path(__file__).parent / "data" / "observer_turns.jsonl"


def judge(turn):
    """The findings that are right, those that are wrong, and the items that were missed."""
    right, wrong, missed = [], [], list(turn["expect"])
    for finding in extract(parse(turn["text"], turn["role"], lambda _: False), turn["role"]):
        kind = "preference" if finding.category == "correction" else finding.category
        text = finding.statement.lower()
        fits = [item for item in missed if item["kind"] == kind and item["about"].lower() in text]
        (right if fits else wrong).append(finding)
        if fits:
            missed.remove(fits[0])
    return right, wrong, missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=DATA)
    parser.add_argument("--mistakes", metavar="SPLIT", help="print the mistakes of this split")
    arguments = parser.parse_args()
    splits = {}
    for line in filter(str.strip, arguments.data.read_text(encoding="utf-8-sig").splitlines()):
        turn = json.loads(line)
        right, wrong, missed = judge(turn)
        counts = splits.setdefault(turn["split"], Counter())
        counts.update(turns=1, right=len(right), wrong=len(wrong), missed=len(missed))
        if turn["split"] == arguments.mistakes and (wrong or missed):
            print(f"{turn['role']}: {turn['text']!r}\n  wrong: {wrong}\n  missed: {missed}")
    for split, counts in splits.items():
        right = counts["right"]
        found, expected = right + counts["wrong"], right + counts["missed"]
        print(
            f"{split:<10}{counts['turns']:>4} turns"
            f"  precision {right}/{found} = {right / max(found, 1):.2f}"
            f"  recall {right}/{expected} = {right / max(expected, 1):.2f}"
        )


if __name__ == "__main__":
    main()
