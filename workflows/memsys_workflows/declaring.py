"""A workflow is declared once, in a module of `jobs`. Everything else is generated from that."""

import importlib
import inspect
import pkgutil
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from memsys.workflow_list import Listed
from memsys_workflows import jobs

Work = Callable[..., Awaitable[None]]
"""Takes the engine and the run, and then the input if it declares one."""
W = TypeVar("W", bound=Work)


class Input(BaseModel):
    """Give every field a default: a schedule passes none."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


@dataclass(frozen=True)
class Workflow:
    listed: Listed
    work: Work
    takes: type[Input] | None


_DECLARED: dict[str, Workflow] = {}


def workflow(
    name: str,
    *,
    counts: Sequence[str],
    schedule: str | None = None,
    time_zone: str | None = None,
    takes: type[Input] | None = None,
) -> Callable[[W], W]:
    """The function's docstring is its description."""

    def declare(work: W) -> W:
        description = " ".join((inspect.getdoc(work) or "").split())
        schema: dict[str, Any] = (takes or Input).model_json_schema()
        schema = {key: v for key, v in schema.items() if key not in ("title", "description")}
        listed = Listed(name, schedule, time_zone, description, list(counts), schema)
        _DECLARED[name] = Workflow(listed, work, takes)
        return work

    return declare


@cache
def declared() -> dict[str, Workflow]:
    for module in pkgutil.iter_modules(jobs.__path__):
        importlib.import_module(f"{jobs.__name__}.{module.name}")
    return dict(sorted(_DECLARED.items()))
