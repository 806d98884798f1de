"""Writes the list that other parts read in place of the declarations."""

import json
from dataclasses import asdict

from memsys import workflow_list
from memsys_workflows.declaring import declared


def listing() -> str:
    return "".join(f"{json.dumps(asdict(each.listed))}\n" for each in declared().values())


if __name__ == "__main__":
    workflow_list.FILE.write_text(listing(), "utf-8")
