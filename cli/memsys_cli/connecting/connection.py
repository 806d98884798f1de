"""`connection.json`: what `memsys connect` set up. Hooks and the bridge read the first four."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from memsys.errors import SetupError
from memsys.home import Home
from memsys_cli.connecting.json_file import JsonFile


class Forward(BaseModel):
    """A MemorySystem, and all that it takes to reach it from outside the user's shell."""

    context: str
    namespace: str
    system: str
    service: str
    secret: str
    port: int
    environment: dict[str, str]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def name(self) -> str:
        return f"{self.context}/{self.namespace}/{self.system}"


class Connection(BaseModel):
    model_config = ConfigDict(extra="allow")

    url: str | None = None
    """None for the server of this home, whose port may change."""
    token: str = ""
    server: str | None = None
    """Names the server, whatever its port."""
    revive: list[str] | None = None
    token_name: str | None = None
    """Only of a token that connect made, and so may revoke."""
    projects: list[str] = []
    forward: Forward | None = None
    settings: dict[str, list[str]] = {}
    """Claude Code's settings files, each with the plugins that were switched off in it."""

    @classmethod
    def of(cls, home: Home) -> Self | None:
        file = JsonFile(file_of(home))
        try:
            return None if file.data is None else cls.model_validate(file.value)
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"]))
            raise SetupError(
                f"{file.path}: {field} is not valid. Delete the file, and run memsys connect."
            ) from None

    def save(self, home: Home) -> None:
        home.write(file_of(home), self.model_dump_json(indent=2, exclude_none=True))


def file_of(home: Home) -> Path:
    return home.folder / "connection.json"
