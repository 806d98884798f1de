"""The workflows, as `make generate` lists them. Reading this imports none of them."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from memsys.errors import NotFound

FILE = Path(__file__).with_name("workflows.jsonl")


@dataclass(frozen=True)
class Listed:
    name: str
    schedule: str | None
    """A cron line. None for one that only runs when asked."""
    time_zone: str | None
    """Set if it ignores the configured one."""
    description: str
    counts: list[str]
    input: dict[str, Any]
    """A JSON schema."""


@cache
def workflows() -> dict[str, Listed]:
    listed = [Listed(**json.loads(line)) for line in FILE.read_text("utf-8").splitlines()]
    return {each.name: each for each in listed}


def find(name: str) -> Listed:
    if name not in workflows():
        raise NotFound(f"name: there is no workflow {name[:100]!r}. Use {', '.join(workflows())}.")
    return workflows()[name]
