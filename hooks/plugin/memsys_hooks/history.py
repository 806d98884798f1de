"""What git knows of a worktree's past. It runs only plumbing, which writes nothing."""

import os
import subprocess
import time
from itertools import islice

from memsys_hooks.project import is_commit
from memsys_hooks.worktrees import MOST_BYTES, Worktree

MOST_FOLDERS_WALKED = 2000

Changes = tuple[dict[str, str], dict[str, list[str]]]


class History:
    """Raises TimeoutError after the deadline. Without git it is empty, and every file is new."""

    def __init__(self, worktree: Worktree, deadline: float) -> None:
        self._worktree, self._deadline = worktree, deadline
        self._trees: dict[str, tuple[dict[str, int], set[str]]] = {}
        self._changes: dict[str | None, Changes] = {}
        self.head: str | None = None

    def last_commit_with(self, path: str, hints: list[str]) -> str | None:
        self.head = self.head or self._line("rev-parse", "--verify", "-q", "HEAD")

        def has_it(commit: str | None) -> bool:
            return bool(commit and any(path in each for each in self._tree(commit)))

        if known := next(filter(has_it, [self.head, *filter(is_commit, hints)]), None):
            return known
        removal = self._line("rev-list", "-1", "HEAD", "--", path) if self.head else None
        return f"{removal}^" if removal and has_it(f"{removal}^") else None

    def sizes(self, commit: str) -> dict[str, int]:
        """Of its files, by path."""
        return self._tree(commit)[0]

    def content(self, commit: str | None, path: str) -> bytes | None:
        is_small = commit and self.sizes(commit)[path] <= MOST_BYTES
        return self._git("cat-file", "blob", f"{commit}:{path}") if is_small else None

    def changes(self, commit: str | None) -> Changes:
        """Since then, or since HEAD: the renames that git sees, and other new files by name."""
        if (base := commit or self.head) not in self._changes:
            renamed: dict[str, str] = {}
            added = self._untracked(also_staged=not base)
            compare = ("diff-index", "-z", "-M", "--name-status")
            fields = iter(self._fields(*compare, base, "--") if base else [])
            for status in fields:
                path = next(fields)
                if status.startswith("R"):
                    renamed[path] = next(fields)
                elif status == "A":
                    added.append(path)
            by_name: dict[str, list[str]] = {}
            for path in added:
                by_name.setdefault(os.path.basename(path), []).append(path)
            self._changes[base] = renamed, by_name
        return self._changes[base]

    def seconds_left(self) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds

    def _tree(self, commit: str) -> tuple[dict[str, int], set[str]]:
        """Its files and its folders."""
        if commit not in self._trees:
            sizes, folders = {}, set()
            for entry in self._fields("ls-tree", "-r", "-t", "-l", "-z", commit):
                details, _, path = entry.partition("\t")
                if (size := details.split()[-1]).isdigit():
                    sizes[path] = int(size)
                else:
                    folders.add(path)
            self._trees[commit] = sizes, folders
        return self._trees[commit]

    def _untracked(self, also_staged: bool) -> list[str]:
        if self._git("rev-parse", "--git-dir"):
            staged = ["--cached"] * also_staged
            return self._fields("ls-files", "-z", "--others", "--exclude-standard", *staged)
        found: list[str] = []
        for folder, folders, names in islice(os.walk(self._worktree.top), MOST_FOLDERS_WALKED):
            folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
            found += [os.path.relpath(f"{folder}/{name}", self._worktree.top) for name in names]
        return found

    def _fields(self, *arguments: str) -> list[str]:
        return os.fsdecode(self._git(*arguments) or b"").split("\0")[:-1]

    def _line(self, *arguments: str) -> str | None:
        return os.fsdecode(self._git(*arguments) or b"").strip() or None

    def _git(self, *arguments: str) -> bytes | None:
        """None if it fails."""
        if not self._worktree.is_repository:
            return None
        environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        try:
            done = subprocess.run(
                ["git", "--literal-pathspecs", "-c", "core.fsmonitor=false", *arguments],
                cwd=self._worktree.top,
                env=environment | {"GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self.seconds_left(),
            )
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        except (FileNotFoundError, PermissionError):
            return None
        return None if done.returncode else done.stdout
