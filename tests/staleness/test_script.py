"""What the script will and will not look at, whatever a server names."""

import os
import subprocess

from memsys_hooks import worktrees
from memsys_hooks.exclusions import Exclusions
from memsys_hooks.project import head_commit
from memsys_hooks.worktrees import Worktree
from tests.hooks import conftest as hooks
from tests.support.server import wait_until

machine, recorder = hooks.machine, hooks.recorder


def test_only_allowed_regular_files_inside_the_worktree_are_reported(machine, recorder):
    top, outside = machine.cwd, machine.folder / "outside.txt"
    (top / "private").mkdir()
    for file in (outside, *(top / n for n in ("a.py", "key.pem", "private/.memsys-ignore"))):
        file.write_text("words")
    links = {"out": outside, "up": machine.folder, "to-key": "key.pem", "alias.py": "a.py"}
    for name, target in links.items():
        (top / name).symlink_to(target)
    os.mkfifo(top / "pipe")
    machine.settings(exclude_paths=["*.pem"])
    barred = [str(outside), "../outside.txt", "../shop/a.py", "out", "up/outside.txt", "up/none"]
    barred += [
        "key.pem",
        "to-key",
        "private/.memsys-ignore",
        "pipe",
        ".git/HEAD",
        "a\0",
        "x" * 5000,
    ]
    watch = [{"path": path} for path in [*barred, "a.py", "alias.py"]]
    recorder.results = {"Stop": {"survey": True}, "Survey": {"watch": watch}}
    machine.fire("Stop")
    wait_until(lambda: "Files" in recorder.names())
    files = recorder.events[-1]["files"]
    assert [file["path"] for file in files] == ["a.py", "alias.py"]
    assert "words" not in str(recorder.events) and files[0]["hash"] == files[1]["hash"]


def test_with_the_switch_off_nothing_is_hashed(machine, recorder):
    (machine.cwd / "a.py").write_text("words")
    for is_on in (False, True):
        machine.settings(switches={"staleness": is_on})
        machine.tool("Write", {"file_path": "a.py"})
    machine.drain()
    assert ["files" in event for event in recorder.events] == [False, True]


def test_a_hash_that_waits_in_the_spool_is_dropped_by_a_new_exclusion(machine, recorder):
    for name in ("a.py", "b.py"):
        (machine.cwd / name).write_text("words")
    recorder.mode = 503
    machine.tool("mcp__memsys__memory_store", {"files": '["a.py", "b.py"]'})
    machine.settings(exclude_paths=["b.py"])
    recorder.unanswered.clear()
    wait_until(lambda: any(len(event["files"]) == 1 for event in recorder.unanswered))
    assert recorder.unanswered[-1]["files"][0]["path"] == "a.py"


def test_of_a_large_file_only_the_size_counts(tmp_path):
    worktree, hashes = Worktree(str(tmp_path), Exclusions({})), []
    for start, extra in ((b"a", 1), (b"b", 1), (b"b", 2)):
        (tmp_path / "data").write_bytes(start)
        os.truncate(tmp_path / "data", worktrees.MOST_BYTES + extra)
        hashes.append(worktree.look("data")["hash"])
    assert hashes[0] == hashes[1] != hashes[2]


def test_the_commit_is_read_as_git_would(tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    git("init", "-q")
    assert head_commit(str(tmp_path)) is None
    for step in ("commit -qm a --allow-empty", "pack-refs --all", "checkout -q --detach"):
        git(*step.split())
        assert head_commit(str(tmp_path)) == git("rev-parse", "HEAD")
