"""The token that hooks and the bridge use. It is never an admin's."""

import getpass
import re
import secrets
import socket
from http import HTTPStatus
from typing import Any, Literal

from memsys.errors import Forbidden, InvalidArgument, SetupError, Unauthenticated
from memsys_cli.client import REPLY_SECONDS, path_segment, reply_of, send
from memsys_cli.connecting.connection import Connection

SCOPES = ["read", "write", "review"]

Rank = Literal["refused", "member", "admin"]


def rank(url: str, token: str) -> Rank:
    if not token:
        return "refused"
    if not (token.isascii() and token.isprintable()):
        raise InvalidArgument("token: is not one line of ASCII text. Check where it came from.")
    response = send(url, "GET", "/v1/tokens", None, _bearer(token), REPLY_SECONDS)
    if response.status_code == HTTPStatus.UNAUTHORIZED:
        return "refused"
    if response.status_code != HTTPStatus.FORBIDDEN:
        reply_of(url, response)
        return "admin"
    if "limited to some projects" in response.text:
        raise Forbidden(
            "token: has the admin scope, which Claude Code must not get, and is limited to some "
            "projects, so it cannot make another. Use one with the scopes read, write and review."
        )
    return "member"


def require_accepted(url: str, token: str) -> Rank:
    if (found := rank(url, token)) == "refused":
        raise Unauthenticated("token: the server does not accept it. Pass another with --token.")
    return found


def require_hooks(url: str, token: str) -> None:
    """That the server takes hook events, and from this token."""
    ping = {"id": "ping", "at": 0, "layer": "settings", "hook": {"hook_event_name": "Ping"}}
    response = send(url, "POST", "/v1/hooks", {"events": [ping]}, _bearer(token), REPLY_SECONDS)
    if response.status_code == HTTPStatus.NOT_FOUND:
        raise SetupError("the server is of a release that takes no hook events. Upgrade it.")
    reply_of(url, response)


def issue(url: str, admin: str, connection: Connection) -> None:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = "user"
    owner = re.sub(r"[^\w.@-]", "-", f"{user}@{socket.gethostname()}", flags=re.ASCII)
    name = f"claude-code-{owner[:44]}-{secrets.token_hex(3)}"
    wanted = {"name": name, "scopes": SCOPES, "projects": connection.projects}
    connection.token = _call(url, "POST", "/v1/tokens", wanted, admin)["token"]
    connection.token_name = name


def revoke(url: str, admin: str, name: str) -> None:
    _call(url, "DELETE", f"/v1/tokens/{path_segment(name)}", None, admin)


def _call(url: str, method: str, path: str, body: Any, token: str) -> Any:
    return reply_of(url, send(url, method, path, body, _bearer(token), REPLY_SECONDS))


def _bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}
