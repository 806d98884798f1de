"""Which pairs of statements have a wording that allows a supersession, or a merge proposal.

Each line of a file is {a, b, label}, where the label is same, changed or different. The workflows
ask for more than this (an edge, a close vector, no pin), so these counts are upper bounds.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from memsys.text.claims import replaces
from memsys.text.restating import restates
from memsys.text.rivalry import rivalry

COLUMNS = ("pairs", "conflict", "superseded", "merge")
WRONG = {"same": "superseded", "changed": "merge", "different": "superseded merge"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    lines = parser.parse_args().data.read_text(encoding="utf-8-sig").splitlines()
    counts = Counter()
    for pair in (json.loads(line) for line in lines if line.strip()):
        a, b, label = pair["a"], pair["b"], pair["label"]
        seen = (True, rivalry(a, b), replaces(a, b), restates(a, b))
        for column in (column for column, is_seen in zip(COLUMNS, seen, strict=True) if is_seen):
            counts[label, column] += 1
            if column in WRONG[label]:
                print(f"wrong, {column}: {a} / {b}")
    print(f"{'':<10}" + "".join(f"{column:>12}" for column in COLUMNS))
    for label in WRONG:
        print(f"{label:<10}" + "".join(f"{counts[label, column]:>12}" for column in COLUMNS))


if __name__ == "__main__":
    main()
