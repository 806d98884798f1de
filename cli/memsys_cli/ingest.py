"""`memsys ingest`, which feeds rag_search."""

import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memsys.errors import MemsysError
from memsys_cli.client import json_option, print_json
from memsys_cli.project import current_project

if TYPE_CHECKING:
    from memsys_cli.ingesting.syncing import Ingester, Outcome


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--watch", is_flag=True, help="Keep running, and follow changes.")
@click.option("--project", help="Default: MEMSYS_PROJECT, else from the git repository.")
@click.option("--name", help="What the folder is known by. Default: its path or repository.")
@click.option("--forget", is_flag=True, help="Forget all that was ingested from DIR.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and send nothing.")
@json_option
def ingest(
    folder: Path,
    watch: bool,
    project: str | None,
    name: str | None,
    forget: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Make a Markdown folder or an Obsidian vault searchable with rag_search."""
    from memsys.model import documents
    from memsys.model.access import DEFAULT_PROJECT
    from memsys_cli.ingesting.folder import Folder, folder_name
    from memsys_cli.ingesting.syncing import Ingester

    root = Path(os.path.realpath(os.path.expanduser(folder)))
    if watch and (forget or dry_run):
        raise click.UsageError("--watch goes with neither --forget nor --dry-run.")
    if not (forget or os.path.isdir(root)):
        raise click.UsageError(f"DIR: there is no folder {root}. Check its path, or mount it.")
    project = project or current_project(Path.cwd()) or current_project(root) or DEFAULT_PROJECT
    place = documents.Folder.parse({"project": project, "folder": name or folder_name(root)})
    ingester = Ingester(Folder(root), place.project, place.folder, dry_run)
    if watch:
        return _watch(ingester, as_json)
    outcome = ingester.forget() if forget else ingester.sync()
    _warn(outcome.skipped | outcome.notes)
    return print_json(asdict(outcome)) if as_json else _show(outcome)


def _watch(ingester: "Ingester", as_json: bool) -> None:
    from memsys_cli.ingesting.watching import keep_in_step

    last: Outcome | str | None = None

    def sync() -> bool:
        """Says each thing once."""
        nonlocal last
        before = last
        try:
            last = outcome = ingester.sync()
        except MemsysError as error:
            if (last := str(error)) != before:
                click.echo(f"Will try again: {last}", err=True)
            return False
        known = {} if before is None or isinstance(before, str) else before.skipped
        _warn({k: v for k, v in outcome.skipped.items() if known.get(k) != v} | outcome.notes)
        if outcome.has_changes or before is None or isinstance(before, str):
            click.echo(json.dumps(asdict(outcome))) if as_json else _show(outcome)
        return True

    with suppress(KeyboardInterrupt):
        keep_in_step(ingester.folder.root, sync)


def _show(outcome: "Outcome") -> None:
    files = {
        "added": outcome.added,
        "changed": outcome.changed,
        "renamed": [f"{old} -> {new}" for old, new in outcome.renamed.items()],
        "removed": outcome.removed,
    }
    for what, names in files.items():
        for name in names:
            click.echo(f"{what:<8} {_printable(name)}")
    counts = ", ".join(f"{len(names)} {what}" for what, names in files.items())
    click.echo(
        f"{_printable(outcome.folder)} in project {outcome.project}: {counts}, "
        f"{outcome.unchanged} unchanged, {len(outcome.skipped)} skipped."
        + " This was a dry run."
        * outcome.dry_run
    )


def _warn(messages: dict[str, str]) -> None:
    for name, message in messages.items():
        click.echo(f"{_printable(name)}: {message}", err=True)


def _printable(name: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in name)


COMMANDS = (ingest,)
