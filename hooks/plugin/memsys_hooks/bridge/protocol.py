"""What the bridge must know of MCP: the HTTP headers, and the answers that it gives by itself."""

import base64
from typing import Any

Message = dict[str, Any]

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_REVISIONS = ("2026-07-28",)
"""These have no handshake: each request names its revision."""
GREETINGS = ("initialize", "server/discover")
CAPABILITIES = {"tools": {"listChanged": True}}
PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603

_META = "io.modelcontextprotocol/"


def params_of(message: Message) -> Message:
    params = message.get("params")
    return params if isinstance(params, dict) else {}


def revision_of(request: Message) -> str | None:
    meta = params_of(request).get("_meta")
    revision = meta.get(f"{_META}protocolVersion") if isinstance(meta, dict) else None
    return revision if isinstance(revision, str) else None


def headers_for(request: Message, agreed_revision: str | None) -> dict[str, str]:
    revision = revision_of(request)
    if revision is None:
        return {"MCP-Protocol-Version": _header(agreed_revision)} if agreed_revision else {}
    headers = {"MCP-Protocol-Version": _header(revision), "Mcp-Method": _header(request["method"])}
    name = params_of(request).get("uri" if request["method"] == "resources/read" else "name")
    if isinstance(name, str):
        headers["Mcp-Name"] = _header(name)
    return headers


def result(request: Message, fields: Message) -> Message:
    if revision_of(request):
        fields = {"resultType": "complete", **fields}
        if request["method"] in ("server/discover", "tools/list"):
            fields.update(cacheScope="private", ttlMs=0)
    return {"jsonrpc": "2.0", "id": request["id"], "result": fields}


def error(id: object, code: int, message: str) -> Message:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


def failure(request: Message, reason: str) -> Message:
    """For a tool it is a result, which is what a client shows to the model."""
    if request["method"] != "tools/call":
        return error(request["id"], INTERNAL_ERROR, reason)
    return result(request, {"content": [{"type": "text", "text": reason}], "isError": True})


def greeting(request: Message, instructions: str | None) -> Message:
    fields: Message = {"capabilities": CAPABILITIES}
    server = {"name": "memsys", "version": "unknown"}
    if instructions:
        fields["instructions"] = instructions
    if request["method"] == "initialize":
        asked = params_of(request).get("protocolVersion")
        agreed = asked if asked in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[-1]
        fields.update(protocolVersion=agreed, serverInfo=server)
    else:
        fields.update(supportedVersions=STATELESS_REVISIONS, _meta={f"{_META}serverInfo": server})
    return result(request, fields)


def notification(name: str, subscription: object = None, **params: Any) -> Message:
    if subscription is not None:
        params["_meta"] = {f"{_META}subscriptionId": subscription}
    return {"jsonrpc": "2.0", "method": f"notifications/{name}", "params": params}


def _header(value: str) -> str:
    is_plain = value.isascii() and value.isprintable() and value == value.strip()
    if is_plain and not value.startswith("=?base64?"):
        return value
    return f"=?base64?{base64.b64encode(value.encode(errors='replace')).decode()}?="
