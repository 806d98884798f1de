import json
import os

import pytest
from click.testing import CliRunner

from memsys.home import Home
from memsys_cli.main import main


class User:
    """With a home that is not the default, and no program on PATH but those that a test adds."""

    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        self.home = Home(folder / "it's $my 100% höme")
        self.settings = folder / "claude" / "settings.json"
        self.programs = folder / "bin"
        for each in (self.settings.parent, self.programs):
            each.mkdir()

    def run(self, *arguments, fails=False, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == int(fails), result.output
        return result.stdout if "--json" in arguments else result.output

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options))

    def serve(self):
        """As if the shared server ran in this home."""
        self.home.write(self.home.url_file, self.server.url)
        self.home.write(self.home.token_file, self.server.token)

    @property
    def connection(self):
        return json.loads((self.home.folder / "connection.json").read_text())

    def token(self, name=None):
        """What the server knows of it."""
        name = name or self.connection["token_name"]
        return next(each for each in self.tokens() if each["name"] == name)

    def tokens(self):
        return self.server.http.get("/v1/tokens").json()["tokens"]

    def files(self):
        paths = (path for path in self.folder.rglob("*") if "__pycache__" not in path.parts)
        return {path: path.read_bytes() for path in paths if path.is_file()}

    def refused(self, *arguments):
        """The message of a command that fails, and changes nothing."""
        before = self.files(), self.tokens()
        message = self.run(*arguments, fails=True)
        assert (self.files(), self.tokens()) == before
        return message

    def add_program(self, name, text):
        (self.programs / name).write_text(text)
        (self.programs / name).chmod(0o755)


@pytest.fixture
def user(server, tmp_path, monkeypatch):
    made = User(tmp_path, server)
    for name in list(os.environ):
        if name.startswith(("MEMSYS_", "CLAUDE_", "XDG_", "KUBE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(made.programs))
    monkeypatch.setenv("MEMSYS_HOME", str(made.home.folder))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(made.settings.parent))
    monkeypatch.chdir(tmp_path)
    return made


@pytest.fixture
def laptop(user):
    user.serve()
    return user


@pytest.fixture
def issue(server, project):
    def create(scopes="read,write", **more):
        wanted = {"name": f"{project}-{scopes.replace(',', '-')}", "scopes": scopes} | more
        return server.http.post("/v1/tokens", json=wanted).json()["token"]

    return create
