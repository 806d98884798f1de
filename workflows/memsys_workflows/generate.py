"""Writes the list that other parts read in place of the declarations, and the reference."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from memsys import workflow_list
from memsys.workflow_list import Listed
from memsys_workflows.declaring import declared

REFERENCE = Path(__file__).parents[2] / "docs" / "workflow-reference.md"

_WORKFLOWS = """\
# Workflow reference

<!-- Written by `make generate` from the workflows' declarations. -->

[Workflows](workflows.md) explains how to run, schedule and undo them. A schedule is in the
configured time zone unless it names one.

| Workflow | Schedule | Does | Counts |
|---|---|---|---|
"""
_INPUT = """
## Input

All of it is optional. The other workflows take none.

| Workflow | Field | Type | Notes |
|---|---|---|---|
"""


def listing() -> str:
    return "".join(f"{json.dumps(asdict(each.listed))}\n" for each in declared().values())


def reference() -> str:
    listed = [each.listed for each in declared().values()]
    fields = [
        _row(f"`{each.name}`", f"`{name}`", _type(schema), _notes(schema))
        for each in listed
        for name, schema in each.input.get("properties", {}).items()
    ]
    return "".join([_WORKFLOWS, *map(_workflow, listed), _INPUT * bool(fields), *fields])


def _workflow(listed: Listed) -> str:
    when = f"`{listed.schedule}` {listed.time_zone or ''}" if listed.schedule else "on demand"
    counts = ", ".join(f"`{name}`" for name in listed.counts)
    return _row(f"`{listed.name}`", when.strip(), listed.description, counts)


def _type(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_type(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "$ref" in schema:
        return "object"
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    has_bounds = {"minimum", "maximum"} <= schema.keys()
    bounds = f", {schema['minimum']} to {schema['maximum']}" if has_bounds else ""
    return f"{schema.get('type', 'JSON')}{bounds}"


def _notes(schema: dict[str, Any]) -> str:
    given = schema.get("default")
    default = "" if given is None else f"Default `{json.dumps(given)}`."
    return " ".join(f"{schema.get('description', '')} {default}".split())


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


if __name__ == "__main__":
    workflow_list.FILE.write_text(listing(), "utf-8")
    REFERENCE.write_text(reference(), "utf-8")
