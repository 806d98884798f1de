"""Names that other memory servers use. Each only passes its arguments on."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema

from memsys.errors import InvalidArgument
from memsys.model import fields as f
from memsys.model.arguments import Arguments
from memsys.model.graph import Edges, Neighbourhood, NewEdge, Relation, Walk
from memsys.model.memory import Page, Recalled
from memsys.model.requests import Listing, Recall
from memsys_mcp_server.compact import MAX_CONTENT_BYTES_IN_A_LIST
from memsys_mcp_server.registry import Call, alias, tool
from memsys_mcp_server.tools import core, graph

MAX_QUERIES = 50


def _as_query(value: Any) -> Any:
    return {"query": value} if isinstance(value, str) else value


Queries = Annotated[
    list[Annotated[dict[str, Any], BeforeValidator(_as_query)]],
    Field(min_length=1, max_length=MAX_QUERIES),
    f.AsList,
    WithJsonSchema({"type": "array", "items": {"type": "object"}}),
]


class ReadBatch(BaseModel):
    results: list[Recalled | Page]


class GraphCall(Arguments):
    operation: Literal["link", "neighbors", "unlink"]
    id: f.Id | None = None
    """For neighbors a memory, for unlink an edge."""
    from_id: f.Id | None = None
    to_id: f.Id | None = None
    relation: Relation | None = None
    weight: Annotated[float, f.Number] | None = None
    reason: f.Source | None = None
    direction: f.Direction | None = None
    depth: f.Depth | None = None


alias("memory_search", "compat", core.memory_recall)
alias("memory_delete", "compat", core.memory_forget)


@tool("compat")
async def memory_read(call: Call, queries: Queries | None = None) -> ReadBatch:
    """Several searches at once, with one result for each, in order. Each item has the arguments
    of memory_recall, or with no query those of memory_list."""
    requests = [_request(number, each) for number, each in enumerate(queries or [{}])]
    shared = max(call.max_bytes // len(requests), MAX_CONTENT_BYTES_IN_A_LIST)
    call = replace(call, max_bytes=shared)  # so that the reply is no larger than one search's
    return ReadBatch(
        results=[
            await core.memory_recall(call, request)
            if isinstance(request, Recall)
            else await core.memory_list(call, request)
            for request in requests
        ]
    )


@tool("compat", also_writes=True)
async def memory_graph(call: Call, request: GraphCall) -> Edges | Neighbourhood:
    """Link from_id to to_id or unlink an edge, as graph_store does, or show a memory's neighbors,
    as graph_neighbors does."""
    given = request.model_dump(exclude={"operation", "project"}, exclude_none=True)
    if request.operation == "neighbors":
        return await graph.graph_neighbors(call, Walk.parse(given))
    if request.operation == "link":
        return await graph.graph_store(call, edges=[NewEdge.parse(given)])
    if request.id is None or len(given) > 1:
        raise InvalidArgument("id: unlink takes an edge's id and nothing else. neighbors shows it.")
    return await graph.graph_store(call, remove=[request.id])


def _request(number: int, values: dict[str, Any]) -> Recall | Listing:
    given = {name: value for name, value in values.items() if value is not None}
    try:
        return Recall.parse(given) if "query" in given else Listing.parse(given)
    except InvalidArgument as error:
        raise InvalidArgument(f"queries[{number}].{error}") from None
