"""Checks a request for a run or an undo, and queues it."""

import json
from typing import Any
from uuid import UUID

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from memsys import workflow_list
from memsys.errors import Conflict, Forbidden, InvalidArgument, TooLarge
from memsys.model.access import ALL_PROJECTS, Caller, Context, ProjectName
from memsys.model.arguments import Arguments
from memsys.runs.queue import UNDO, Runs
from memsys.runs.record import Cause, RunRecord
from memsys.text.cleaning import map_strings, storable

MAX_INPUT_BYTES = 1024 * 1024


class UndoRequest(Arguments):
    wait: bool = False
    """Reply when it has ended."""


class RunRequest(UndoRequest):
    dry_run: bool = False
    input: dict[str, Any] = {}
    project: ProjectName = ALL_PROJECTS
    scheduled: bool = False
    """For a scheduler. It gets its unfinished run back, not a second."""


async def ask_for_run(runs: Runs, caller: Caller, name: str, asked: RunRequest) -> RunRecord:
    caller.require("write")
    given = _checked(workflow_list.find(name), asked.input)
    if asked.scheduled and (asked.dry_run or given or asked.project != ALL_PROJECTS):
        raise InvalidArgument("scheduled: takes no dry_run, input or project. Leave one side out.")
    if asked.project == ALL_PROJECTS and not (caller.has("admin") and caller.projects is None):
        raise Forbidden(
            f"project: token {caller.name} cannot run a workflow in every project. Name one, or "
            "use the admin token."
        )
    cause: Cause = "schedule" if asked.scheduled else "request"
    context = Context(caller, asked.project)
    return await runs.add(context, name, cause=cause, dry_run=asked.dry_run, given=given)


async def ask_for_undo(runs: Runs, caller: Caller, run_id: UUID) -> RunRecord:
    """It is a run too, so that a worker does it and resumes it."""
    caller.require_full_admin("undo a run")
    if (record := await runs.get(run_id)).workflow == UNDO:
        raise Conflict("run_id: that is an undo. To reverse it, run the workflow again.")
    if not record.is_over:
        raise Conflict(f"run_id: the run is {record.status}. Undo it once it has ended.")
    given = {"run_id": str(run_id), "by": caller.name}
    return await runs.add(Context(caller, ALL_PROJECTS), UNDO, given=given)


def _checked(listed: workflow_list.Listed, given: dict[str, Any]) -> dict[str, Any]:
    known = listed.input.get("properties", {})
    is_closed = listed.input.get("additionalProperties") is False
    for name in sorted(given.keys() - known.keys()) if is_closed else ():
        way_out = f"Use {', '.join(known)}" if known else "It takes none"
        raise InvalidArgument(f"input.{name[:60]}: is no input of {listed.name}. {way_out}.")
    try:
        if len(json.dumps(given, allow_nan=False)) > MAX_INPUT_BYTES:
            raise TooLarge("input: is above the maximum of 1 MiB. Send less.")
        cleaned: dict[str, Any] = map_strings(given, storable)
    except ValueError:
        raise InvalidArgument("input: holds NaN or infinity. Give a finite number.") from None
    except RecursionError:
        raise InvalidArgument("input: is nested too deeply. Flatten it.") from None
    formats = Draft202012Validator.FORMAT_CHECKER
    if fault := best_match(
        Draft202012Validator(listed.input, format_checker=formats).iter_errors(cleaned)
    ):
        place = ".".join(map(str, ["input", *fault.absolute_path]))
        raise InvalidArgument(
            f"{place[:100]}: {fault.message[-200:]}. See docs/workflow-reference.md."
        )
    return cleaned
