"""`memsys hooks`: shows and edits `hooks.json`, the local settings of the hooks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from memsys.errors import InvalidArgument, MemsysError, NotFound
from memsys.home import Home
from memsys_cli.client import as_the_hooks_see, json_option, print_json, request
from memsys_cli.connecting.json_file import Json, JsonFile
from memsys_hooks import home as local
from memsys_hooks import spool
from memsys_hooks.project import current_project

_FOLDERS = {"vault": "vault", "export-folder": "export_folder"}

_names = click.argument("names", metavar="NAME...", nargs=-1, required=True)
_projects = click.argument("projects", metavar="[PROJECT]...", nargs=-1)
_paths = click.option("--path", "paths", multiple=True, help="A folder, a file or a glob.")


@click.group()
def hooks() -> None:
    """Switch behaviours, and choose what is captured."""


@hooks.command("list")
@json_option
def list_settings(as_json: bool) -> None:
    """Show the behaviours, the exclusions, the folders and the spool."""
    with as_the_hooks_see(Home.at()):
        settings, unsent = local.settings(), spool.state()
    switches, behaviours, fault = settings.get("switches", {}), [], None
    try:
        behaviours = request("GET", "/v1/hooks")["behaviours"]
    except MemsysError as error:
        fault = error
    for each in behaviours:
        each["enabled"] = switches.get(each["name"], each["default"])
    lists = {name: settings.get(name, []) for name in ("exclude_projects", "exclude_paths")}
    folders = {name: settings.get(name) for name in _FOLDERS.values()}
    if as_json:
        print_json({"behaviours": behaviours} | lists | folders | {"spool": unsent})
    else:
        for each in behaviours:
            state = "on" if each["enabled"] else "off"
            click.echo(f"{state:<5}{each['name']:<17}{each['description']}")
        for name, values in (lists | {n: [v] if v else [] for n, v in folders.items()}).items():
            click.echo(f"{name}: {', '.join(values) or 'none'}")
        click.echo(
            "spool: {waiting} waiting, {dropped} dropped, {refused} refused".format(**unsent)
        )
    if fault:
        raise type(fault)(f"the behaviours are not known: {fault}")


@hooks.command()
@_names
def enable(names: tuple[str, ...]) -> None:
    """Switch behaviours on."""
    _switch(names, True)


@hooks.command()
@_names
def disable(names: tuple[str, ...]) -> None:
    """Switch behaviours off."""
    _switch(names, False)


@hooks.command()
@_projects
@_paths
def exclude(projects: tuple[str, ...], paths: tuple[str, ...]) -> None:
    """Send nothing from these projects or paths. With none, from this one."""
    with _edited() as settings:
        entries = _exclusions(projects, paths)
        for key, entry in entries:
            settings[key] = list(dict.fromkeys([*(settings.get(key) or []), entry]))
    click.echo(f"excluded {', '.join(entry for _, entry in entries)}")


@hooks.command()
@_projects
@_paths
def include(projects: tuple[str, ...], paths: tuple[str, ...]) -> None:
    """Undo exclude, given the same arguments."""
    with _edited() as settings:
        entries = _exclusions(projects, paths)
        for key, entry in entries:
            if entry not in (listed := settings.get(key) or []):
                raise NotFound(f"{entry} is not in {key}, which has: {', '.join(listed) or 'none'}")
            settings[key] = [each for each in listed if each != entry]
    click.echo(f"included {', '.join(entry for _, entry in entries)}")


@hooks.command("set")
@click.argument("name", type=click.Choice(list(_FOLDERS)))
@click.argument("folder")
def set_folder(name: str, folder: str) -> None:
    """Name the folder for daily notes, or for conversations as text."""
    path = Path(os.path.abspath(os.path.expanduser(folder)))
    if not (folder and path.is_dir()):
        raise InvalidArgument(f"FOLDER: {folder!r} is not a folder. Make it first.")
    with _edited() as settings:
        settings[_FOLDERS[name]] = str(path)
    click.echo(f"{name} is {path}")


@hooks.command("unset")
@click.argument("name", type=click.Choice(list(_FOLDERS)))
def unset_folder(name: str) -> None:
    """Stop writing to that folder."""
    with _edited() as settings:
        settings.pop(_FOLDERS[name], None)
    click.echo(f"{name} is not set")


def _switch(names: tuple[str, ...], is_on: bool) -> None:
    known = [each["name"] for each in request("GET", "/v1/hooks")["behaviours"]]
    if unknown := [name for name in names if name not in known]:
        raise InvalidArgument(f"NAME: {unknown[0]!r} is unknown. Use {', '.join(known)}.")
    with _edited() as settings:
        settings["switches"] = (settings.get("switches") or {}) | dict.fromkeys(names, is_on)
    click.echo(f"{'enabled' if is_on else 'disabled'} {', '.join(names)}")


def _exclusions(projects: tuple[str, ...], paths: tuple[str, ...]) -> list[tuple[str, str]]:
    if not all(each.strip() for each in (*projects, *paths)):
        raise InvalidArgument("a project or path is blank. Name it, or give none for this one.")
    if not (projects or paths):
        project = current_project(Path.cwd())
        projects, paths = ((project,), ()) if project else ((), (".",))
    for name in projects:
        if name.startswith(("/", "~", "./", "../")) or name in (".", "..") or name.endswith("/"):
            raise InvalidArgument(f"PROJECT: {name} is a path. Pass it with --path.")
    # Any other relative path matches at every depth, as in .gitignore.
    here = {p: os.path.abspath(p) for p in paths if p.partition("/")[0] in (".", "..")}
    return [
        *(("exclude_projects", name) for name in dict.fromkeys(projects)),
        *(("exclude_paths", here.get(path, path)) for path in dict.fromkeys(paths)),
    ]


@contextmanager
def _edited() -> Iterator[Json]:
    home = Home.at()
    with home.turn():
        with as_the_hooks_see(home):
            local.settings()
        file = JsonFile(home.folder / "hooks.json")
        yield file.value
        file.write(file.value)
