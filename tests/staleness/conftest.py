"""A real repository, on a machine whose hooks, command and bridge talk to the shared server."""

import json
import os
import shutil
import subprocess
import uuid

import pytest

from tests.hooks.support import Machine
from tests.support.server import MEMSYS, wait_until

AUTH = "".join(f"def check_{n}(token):\n    return token.level > {n}\n" for n in range(8))
FILES = {"src/auth.py": AUTH, "src/cart.py": "TOTAL = 0\n", "docs/guide.md": "# Guide\n"}


class Checkout(Machine):
    def __init__(self, folder, server, api):
        super().__init__(folder, server.url, server.token)
        self.api = api
        self.environment |= {"PATH": os.environ["PATH"], "MEMSYS_PROJECT": api.project}
        shutil.rmtree(self.cwd / ".git")
        self.git("init", "-q", "-b", "main")
        for path, text in FILES.items():
            self.put(path, text)
        self.commit()

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *arguments]
        return self._output(command, self.cwd)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Work")

    def memsys(self, *arguments, below=""):
        return self._output([*MEMSYS, *arguments], self.cwd / below)

    def _output(self, command, cwd):
        done = subprocess.run(
            command, cwd=cwd, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def put(self, path, text):
        (self.cwd / path).parent.mkdir(parents=True, exist_ok=True)
        (self.cwd / path).write_bytes(text.encode())

    def edit(self, path, text):
        """As Claude Code does."""
        self.put(path, text)
        self.tool("Edit", {"file_path": str(self.cwd / path)})
        self.drain()

    def remember(self, *files):
        """As Claude Code does without the bridge: the hook follows the call."""
        given = {"content": f"Note {uuid.uuid4().hex} on tokens", "files": list(files)}
        id = self.api.call("memory_store", **given)["id"]
        self.tool("mcp__memsys__memory_store", given, json.dumps({"id": id}))
        self.drain()
        return id

    def stop(self):
        self.fire("Stop", prompt_id=uuid.uuid4().hex)

    def stale(self, id):
        return self.api.get(id)["stale"]

    def expect(self, id, **fields):
        """A survey runs behind the hook."""
        wait_until(lambda: fields.items() <= self.api.get(id).items(), what=str(fields))


@pytest.fixture
def checkout(tmp_path, server, api):
    with Checkout(tmp_path, server, api) as made:
        yield made
