"""The hashes that go along with an event: of the files that it names, or that were written."""

import os
import time

from memsys_hooks import Json, home
from memsys_hooks.exclusions import Exclusions
from memsys_hooks.files import fingerprint, parse_json, read_text
from memsys_hooks.worktrees import Worktree, signature, top_of

GLANCE_SHARE = 0.025  # of the time that a hook has, since the user waits
MOST_NAMED = 256


def of_event(hook: Json, event: Json, exclusions: Exclusions, deadline: float) -> Json:
    """The fields that it gains. No trouble with a file may cost the event."""
    try:
        worktree = Worktree(top_of(event), exclusions)
        given = hook.get("tool_input")
        if hook["hook_event_name"] != "PostToolUse":
            files = _glance(
                worktree, event["project"], (deadline - time.monotonic()) * GLANCE_SHARE
            )
        elif str(hook.get("tool_name")).startswith("mcp__"):
            files = of_arguments(worktree, given)
        else:
            files = _edited(worktree, given, str(hook.get("cwd") or worktree.top), top_of(event))
        return worktree.report(files) if files else {}
    except (OSError, ValueError):
        return {}


def lists_of_files(arguments: object) -> list[Json]:
    """The arguments of a tool, and the items of a batch, that have `files`."""
    if not isinstance(arguments, dict):
        return []
    items = arguments["items"] if isinstance(arguments.get("items"), list) else []
    return [each for each in [arguments, *items] if isinstance(each, dict) and each.get("files")]


def names_in(files: object) -> list[str]:
    """Models also send a list as JSON text, or its one item alone."""
    if isinstance(files, str):
        try:
            files = parse_json(files) if files.lstrip().startswith("[") else [files]
        except ValueError:
            files = [files]
    return [name for name in files if isinstance(name, str)] if isinstance(files, list) else []


def of_arguments(worktree: Worktree, arguments: object) -> list[Json]:
    names = [name for each in lists_of_files(arguments) for name in names_in(each["files"])]
    paths = dict.fromkeys(os.path.normpath(name.strip().replace("\\", "/")) for name in names)
    files = filter(None, map(worktree.look, list(paths)[:MOST_NAMED]))
    return [file for file in files if file["hash"] or worktree.is_repository]


def notes_file(worktree: Worktree, project: str | None) -> str:
    return home.path("hooks", "surveys", fingerprint(f"{worktree.id} {project or 'default'}"))


def read_notes(worktree: Worktree, project: str | None) -> dict[str, Json]:
    """What the last survey found, by path."""
    try:
        notes = parse_json(read_text(notes_file(worktree, project)))
        return {path: note for path, note in notes.items() if isinstance(note, dict)}
    except (OSError, ValueError, AttributeError):
        return {}


def _edited(worktree: Worktree, given: object, cwd: str, top: str) -> list[Json]:
    """Under each name by which a memory may know it."""
    name = (given.get("file_path") or given.get("notebook_path")) if isinstance(given, dict) else ""
    if not isinstance(name, str) or not name:
        return []
    path = os.path.normpath(os.path.join(cwd, name))
    if not (inside := worktree.relative(path)) or not (file := worktree.look(path)):
        return []
    spellings = {inside, path, path.removeprefix(f"{top}/"), f"{worktree.top}/{inside}"}
    paths = [each for each in sorted(spellings) if worktree.relative(each)]
    return [file | {"path": each, "is_touched": True} for each in paths if file["hash"]]


def _glance(worktree: Worktree, project: str | None, seconds: float) -> list[Json]:
    """So that the brief already knows of a change. A missing file is left to the survey."""
    deadline, files = time.monotonic() + seconds, []
    for path, note in read_notes(worktree, project).items():
        if time.monotonic() > deadline:
            break
        try:
            is_written = signature(os.stat(os.path.join(worktree.top, path))) != note.get(
                "signature"
            )
        except OSError:
            continue
        if is_written and (file := worktree.look(path)) and file["hash"]:
            files.append(file)
    return files
