import json
import queue
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest
from mcp import Client, StdioServerParameters

from tests.support.proxy import proxy_to

# Patient with a loaded machine, but quick to report an outage.
QUICK = """from memsys_hooks.bridge import link, main, session
link.PROBE_SECONDS = session.START_SECONDS = 60
link.RETRY_SECONDS, link.PAUSE_SECONDS, session.WATCH_SECONDS = 0.2, 0.05, 0.05
{}
main()"""


class Machine:
    """A home that is connected through a proxy, and a repository."""

    def __init__(self, folder, project, proxy, token):
        self.home, self.repository, self.proxy = folder / "home", folder / project, proxy
        self.home.mkdir()
        subprocess.run(["git", "init", "-q", self.repository], check=True)
        self.environment = {"HOME": str(folder), "MEMSYS_HOME": str(self.home)}
        self.connection = {"url": f"http://127.0.0.1:{proxy.port}", "token": token}
        self.connect()
        self.stack = ExitStack()

    def connect(self, **changes):
        (self.home / "connection.json").write_text(json.dumps(self.connection | changes))

    def client(self, arguments=None, **options):
        """The official one."""
        arguments = arguments or ["-c", QUICK.format("")]
        command = StdioServerParameters(
            command=sys.executable, args=arguments, env=self.environment, cwd=self.repository
        )
        return Client(command, **options)

    def wire(self, setup=""):
        process = subprocess.Popen(
            [sys.executable, "-c", QUICK.format(setup)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.environment,
            cwd=self.repository,
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return Wire(process)


class Wire:
    """The bridge's two streams, as they are."""

    def __init__(self, process):
        self.process = process
        self._lines = queue.Queue()
        threading.Thread(
            target=lambda: [*map(self._lines.put, process.stdout)], daemon=True
        ).start()

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, method, id=1, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        self.write(json.dumps(message | ({} if id is None else {"id": id})).encode())

    def read(self):
        return json.loads(self._lines.get(timeout=120))

    def ask(self, method, **params):
        self.send(method, **params)
        return self.read()["result"]

    def call(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)


@pytest.fixture
def machine(server, project, tmp_path):
    with proxy_to(server.url) as proxy:
        made = Machine(tmp_path, project, proxy, server.token)
        with made.stack:
            yield made
