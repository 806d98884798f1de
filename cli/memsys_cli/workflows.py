"""`memsys workflow`: maintenance by hand."""

import json
import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

import click

from memsys.errors import InvalidArgument, MemsysError
from memsys_cli.calls import text_of
from memsys_cli.client import json_option, path_segment, print_json, request

WAIT_SECONDS = 20
"""Of one request, so that no proxy or timeout cuts the wait for a long run short."""

_ENDED = ("succeeded", "failed")
_no_wait_option = click.option("--no-wait", is_flag=True, help="Only queue it.")


@click.group()
def workflow() -> None:
    """Run, list and undo maintenance."""


@workflow.command("list")
@json_option
def list_workflows(as_json: bool) -> None:
    """List the workflows, with their schedules and last runs."""
    reply = request("GET", "/v1/workflows")
    if as_json:
        return print_json(reply)
    rows = [("WORKFLOW", "SCHEDULE", "NEXT", "LAST RUN")]
    for each in reply["workflows"]:
        schedule = f"{each['schedule']} {each['time_zone']}" if each["schedule"] else "by hand"
        run = each["last_run"]
        last = f"{_time(run['finished_at'])} {_state(run)} {run['run_id']}" if run else "never"
        coming = "OVERDUE" if each["overdue"] else _time(each["next_run"])
        rows.append((each["name"], schedule, coming, last))
    _print_table(rows)


@workflow.command()
@click.argument("name")
@click.option("--dry-run", is_flag=True, help="Count what it would change, and change nothing.")
@click.option("--project", help="Only in this project. Default: in all.")
@click.option("--input", "given", metavar="JSON", help="The workflow's input; - reads it.")
@_no_wait_option
@click.option("--scheduled", is_flag=True, help="For CronJobs: run it here, and print JSON.")
@json_option
def run(
    name: str,
    dry_run: bool,
    project: str | None,
    given: str | None,
    no_wait: bool,
    scheduled: bool,
    as_json: bool,
) -> None:
    """Run a workflow, and wait for its end. Exits 1 if it fails."""
    if scheduled:
        if dry_run or no_wait or project is not None or given is not None:
            raise click.UsageError(
                "--scheduled takes no --dry-run, --project, --input or --no-wait."
            )
        from memsys_cli.working import run_scheduled

        record = run_scheduled(name)
    else:
        body = {"dry_run": dry_run, "project": project, "input": _parsed(given)}
        record = request("POST", f"/v1/workflows/{path_segment(name)}/run", body)
        record = record if no_wait else _ended(record)
    _report(record, as_json or scheduled)


@workflow.command()
@click.argument("name", required=False)
@click.option("--project", help="Only the runs in this one project.")
@click.option("--status", help="queued, running, succeeded or failed.")
@click.option("--limit", type=int, default=20, show_default=True)
@json_option
def runs(name: str | None, as_json: bool, **filters: Any) -> None:
    """List runs, newest first."""
    wanted = {key: v for key, v in (filters | {"workflow": name}).items() if v is not None}
    reply = request("GET", f"/v1/workflows/runs?{urlencode(wanted, errors='replace')}")
    if as_json:
        return print_json(reply)
    rows = [("RUN", "WORKFLOW", "PROJECT", "QUEUED", "STATUS", "RESULT")]
    for run in reply["runs"]:
        about = (run["run_id"], run["workflow"], run["project"] or "*", _time(run["queued_at"]))
        rows.append((*about, _state(run), run["error"] or _counts(run)))
    _print_table(rows)


@workflow.command()
@click.argument("run_id")
@_no_wait_option
@json_option
def undo(run_id: str, no_wait: bool, as_json: bool) -> None:
    """Take a run's changes back. What was changed since is left alone, and named."""
    record = request("POST", f"/v1/workflows/runs/{path_segment(run_id)}/undo", {})
    record = record if no_wait else _ended(record)
    if as_json or record["status"] != "succeeded":
        return _report(record, as_json)
    left, left_count = record["output"]["left"], record["output"]["left_count"]
    click.echo(f"Undid run {run_id}: {_counts(record) or 'no change was left to take back'}.")
    if left:
        click.echo(f"Left alone ({left_count}):")
        _print_table([("", each["id"], each["action"], each["reason"]) for each in left])
    if left_count > len(left):
        click.echo(f"  and {left_count - len(left)} more")


@workflow.command()
@click.option("--idle-seconds", type=click.IntRange(1), help="End after so long with no run.")
def worker(idle_seconds: int | None) -> None:
    """Do the queued runs of MEMSYS_DATABASE_URL. On a laptop, serve starts this itself."""
    from memsys_cli.working import run_worker

    run_worker(idle_seconds or math.inf)


def _parsed(given: str | None) -> Any:
    try:
        return None if given is None else json.loads(text_of(given))
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"--input: is not JSON ({error}). Give a JSON object.") from None


def _ended(record: Any) -> Any:
    id = record["run_id"]
    goes_on = f"Run {id} is not cancelled. See memsys workflow runs."
    while record["status"] not in _ENDED:
        try:
            record = request("GET", f"/v1/workflows/runs/{id}?wait={WAIT_SECONDS}")
        except MemsysError as error:
            raise MemsysError(f"{error} {goes_on}") from None
        except KeyboardInterrupt:
            raise MemsysError(f"stopped waiting. {goes_on}") from None
        if record["status"] not in _ENDED:
            click.echo(f"Run {id} is {record['status']}. {_counts(record)}".strip(), err=True)
    return record


def _report(record: Any, as_json: bool) -> None:
    if as_json:
        print_json(record)
    else:
        counts = f": {_counts(record)}" if record["counts"] else ""
        click.echo(f"Run {record['run_id']} of {record['workflow']} {_state(record)}{counts}.")
        if record["output"]:
            print_json(record["output"])
        if record["error"]:
            click.echo(f"Error: {record['error']}", err=True)
    if record["status"] == "failed":
        raise SystemExit(1)


def _state(run: Any) -> str:
    return f"{run['status']}{' (dry run)' * run['dry_run']}{' (undone)' * bool(run['undone_at'])}"


def _counts(run: Any) -> str:
    return ", ".join(f"{name} {count}" for name, count in run["counts"].items())


def _time(text: str | None) -> str:
    """On this machine's clock."""
    return f"{datetime.fromisoformat(text).astimezone():%Y-%m-%d %H:%M}" if text else "-"


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


COMMANDS: tuple[click.Command, ...] = (workflow,)
