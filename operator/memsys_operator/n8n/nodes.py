"""The pieces of an n8n workflow. None runs code, so n8n needs no task runner for them."""

from dataclasses import dataclass, field
from typing import Any
from uuid import NAMESPACE_URL, uuid5

Json = dict[str, Any]

_COLUMN_PIXELS, _ROW_PIXELS = 260, 180


@dataclass
class Canvas:
    """The nodes of one workflow, and what joins them."""

    workflow_id: str
    nodes: list[Json] = field(default_factory=list)
    connections: Json = field(default_factory=dict)

    def add(self, name: str, node: Json, column: int, row: int) -> str:
        id = str(uuid5(NAMESPACE_URL, f"{self.workflow_id}/{name}"))
        position = [column * _COLUMN_PIXELS, row * _ROW_PIXELS]
        # Without one, n8n puts the workflow's id and the node's name before a webhook's path.
        hook = {"webhookId": id} if node["type"].endswith(".webhook") else {}
        self.nodes.append({"id": id, "name": name, "position": position, **node, **hook})
        return name

    def join(self, source: str, target: str, output: int = 0) -> None:
        outputs = self.connections.setdefault(source, {"main": []})["main"]
        outputs += [[] for _ in range(output + 1 - len(outputs))]
        outputs[output].append({"node": target, "type": "main", "index": 0})


def node(kind: str, version: float, **parameters: Any) -> Json:
    return {"type": f"n8n-nodes-base.{kind}", "typeVersion": version, "parameters": parameters}


def expression(code: str) -> str:
    return f"={{{{ {code} }}}}"


def branch(outputs: int, chosen: str) -> Json:
    """`chosen` is JavaScript that gives the number of an output."""
    return node("switch", 3.2, mode="expression", numberOutputs=outputs, output=expression(chosen))


def request(url: str, body: str | None, options: Json, **parameters: Any) -> Json:
    """A POST if it has a body. A redirect would take the token elsewhere, so none is followed."""
    sent = {"method": "POST", "sendBody": True, "specifyBody": "json", "jsonBody": body}
    options = options | {"redirect": {"redirect": {"followRedirects": False}}}
    return node(
        "httpRequest", 4.2, url=url, **(sent if body else {}), **parameters, options=options
    )
