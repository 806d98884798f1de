"""Decides which projects and paths are never captured."""

import os

from memsys_hooks import Json
from memsys_hooks.project import locate

IGNORE_FILE = ".memsys-ignore"


class Exclusions:
    def __init__(self, settings: Json) -> None:
        self._projects = [name.lower() for name in settings.get("exclude_projects", []) if name]
        self._paths = [
            spelling
            for pattern in settings.get("exclude_paths", [])
            if pattern
            for spelling in _spellings(pattern)
        ]
        self._known: dict[str, bool] = {}

    def covers(self, path: str) -> bool:
        """Whether an absolute path lies in an excluded folder or project. It need not exist."""
        if path not in self._known:
            self._known[path] = any(
                self._covers_folder(folder)
                for spelling in {os.path.normpath(path), os.path.realpath(path)}
                for folder in _upwards(spelling)
            ) or bool(self._projects and self._covers_project(locate(path)[0]))
        return self._known[path]

    def _covers_folder(self, folder: str) -> bool:
        return os.access(f"{folder}/{IGNORE_FILE}", os.F_OK) or any(
            _matches(folder, pattern) for pattern in self._paths
        )

    def _covers_project(self, project: str | None) -> bool:
        """`shop` and `acme/shop` also name `github.com/acme/shop`."""
        return project is not None and any(
            _matches(f"/{project.lower()}", f"*/{pattern}") for pattern in self._projects
        )


def _spellings(pattern: str) -> set[str]:
    pattern = os.path.normpath(os.path.expanduser(pattern))
    pattern = pattern.removesuffix("/**").removesuffix("/*").replace("**/", "*") or "/"
    return {pattern, os.path.realpath(pattern)} if pattern[0] == "/" else {f"*/{pattern}"}


def _upwards(path: str) -> list[str]:
    folders = [path]
    while path != (path := os.path.dirname(path)):
        folders.append(path)
    return folders


def _matches(text: str, pattern: str) -> bool:
    """As fnmatch, which is slow to load. A folder named `[id]` also matches itself."""
    if "?" in pattern or "[" in pattern:
        from fnmatch import fnmatchcase

        if fnmatchcase(text, pattern):
            return True
    if "*" not in pattern:
        return text == pattern
    first, *middle, last = pattern.split("*")
    position = len(first)
    for piece in middle:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text.startswith(first) and text[position:].endswith(last)
