"""`memsys workflow`: maintenance by hand."""

import math

import click

from memsys_cli.client import print_json


@click.group()
def workflow() -> None:
    """Run, list and undo maintenance."""


@workflow.command()
@click.argument("name")
@click.option("--scheduled", is_flag=True, required=True)
def run(name: str, scheduled: bool) -> None:
    """Run a workflow, and wait for its end."""
    from memsys_cli.working import run_scheduled

    print_json(record := run_scheduled(name))
    if record["status"] == "failed":
        raise SystemExit(1)


@workflow.command()
@click.option("--idle-seconds", type=click.IntRange(1), help="End after so long with no run.")
def worker(idle_seconds: int | None) -> None:
    """Do the queued runs of MEMSYS_DATABASE_URL. On a laptop, serve starts this itself."""
    from memsys_cli.working import run_worker

    run_worker(idle_seconds or math.inf)


COMMANDS: tuple[click.Command, ...] = (workflow,)
