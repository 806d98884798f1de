"""The real Claude Code: a pinned copy, in a home of its own, that talks to a scripted model."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tests.support import conda
from tests.support.scripted_model import ScriptedModel

VERSION = "2.1.358"
RUN_SECONDS = 400
ROOT = Path(__file__).parents[2]
PLUGIN = ROOT / "hooks/plugin"
TOOL_PREFIX = "mcp__plugin_memsys_memory__"
USUAL_TOOLS = ("Bash", "Write", TOOL_PREFIX.removesuffix("__"))


@cache
def program():
    """Never the one on PATH, which is the developer's own and may be of any version."""
    prefix = conda.CACHE / f"claude-code-{VERSION}"
    npm = Path(conda.program("npm", "nodejs"))
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            package = f"@anthropic-ai/claude-code@{VERSION}"
            subprocess.run(
                [npm, "install", "--prefix", prefix, "--no-audit", "--no-fund", package],
                env=os.environ | {"PATH": f"{npm.parent}{os.pathsep}{os.environ['PATH']}"},
                check=True,
            )
            (prefix / "installed").touch()
    return prefix / "node_modules/.bin/claude"


@contextmanager
def new_user(folder, project):
    with ScriptedModel() as model:
        claude = ClaudeCode(Path(folder, "a user"), model, project)  # many folders have a space
        try:
            yield claude
        finally:
            shutil.rmtree(claude.memsys_home / "spool", ignore_errors=True)  # ends the sender


class ClaudeCode:
    """A user's machine: a home, and a git repository to work in."""

    def __init__(self, folder, model, project="shop"):
        self.model = model
        self.home = Path(folder, "home")
        self.config = self.home / ".claude"
        self.memsys_home = self.home / ".memsys"
        self.repository = Path(folder, project)
        self.programs = Path(folder, "bin")
        for each in (self.config, self.repository, self.programs):
            each.mkdir(parents=True)
        (self.programs / "claude").symlink_to(program())
        (self.programs / "python3").symlink_to(Path(sys.executable).resolve())
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        self.environment = {
            "PATH": f"{self.programs}{os.pathsep}{os.defpath}",
            "HOME": str(self.home),
            "CLAUDE_CONFIG_DIR": str(self.config),
            "MEMSYS_HOME": str(self.memsys_home),
            "MEMSYS_HOOK_SECONDS": "30",
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # The usual limits are too short for a loaded machine.
            "CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS": "60000",
            "MCP_TIMEOUT": "120000",
        }
        self.run("git", "init", "-q")

    def run(self, *command):
        """Runs a command as this user, and returns what it printed."""
        done = subprocess.run(
            command,
            cwd=self.repository,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=RUN_SECONDS,
        )
        assert done.returncode == 0, f"{command}: {done.stdout}\n{done.stderr}"
        return done.stdout

    def converse(self, prompt, *steps, cue=None, allowed=USUAL_TOOLS, flags=()):
        """One `claude -p`, whose model takes the steps. Returns the model's request for each."""
        requests = self.model.script(cue or prompt, *steps)
        output = ["--output-format", "stream-json", "--verbose", "--include-hook-events"]
        rules = json.dumps({"permissions": {"allow": allowed, "defaultMode": "default"}})
        lines = self.run("claude", "-p", prompt, *output, "--settings", rules, *flags).splitlines()
        self.output = [json.loads(line) for line in lines]
        if self.model.failures:
            raise self.model.failures.pop()
        assert len(requests) == len(steps), self.output[-1]
        # Any other exit status is shown to the user as an error.
        assert all(run["outcome"] != "error" for run in self.hook_runs()), self.hook_runs()
        return requests

    def hook_runs(self, event=None):
        """Those of the last conversation."""
        runs = (line for line in self.output if line.get("subtype") == "hook_response")
        return [run for run in runs if event in (None, run["hook_event"])]
