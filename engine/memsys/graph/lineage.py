"""Walks along the edges that say where a memory came from, and what follows from it."""

from collections.abc import Sequence
from uuid import UUID

from pydantic import BaseModel

from memsys.graph.view import View, in_order
from memsys.graph.views import Views
from memsys.graph.walks import EDGES_PER_NODE, Reach
from memsys.model import fields as f
from memsys.model.access import Context
from memsys.model.arguments import Arguments
from memsys.model.graph import Edge, Neighbourhood, Node, NodeLimit, Route


def _routes(out: str, into: str) -> list[Route]:
    return [
        *(Route(relation=name, direction="out") for name in out.split()),
        *(Route(relation=name, direction="in") for name in into.split()),
    ]


# An edge reads "from RELATION to": an outage is caused_by a deploy, and resolved_by a rollback.
TO_EFFECTS = _routes(out="causes led_to resolved_by informed", into="caused_by")
TO_CAUSES = [route.backwards() for route in TO_EFFECTS]
TO_DEPENDANTS = _routes(
    out="causes led_to informed supports prerequisite",
    into="caused_by derived_from extends depends_on",
)
TO_SOURCES = _routes(out="derived_from", into="")


class Descent(Arguments):
    id: f.Id
    depth: f.Depth = f.MAX_GRAPH_DEPTH
    limit: NodeLimit = 50
    """The most memories to return."""


class Causality(BaseModel):
    chain: list[UUID]
    """The causes, the memory itself, then the effects."""
    causes: list[Node]
    """The farthest first."""
    effects: list[Node]
    """The nearest first."""
    edges: list[Edge]
    truncated: bool = False
    degraded: list[str] = []


async def trace(views: Views, context: Context, walk: Descent) -> Causality:
    async with views.present(context) as view:
        before = await follow(view, walk, TO_CAUSES)
        after = await follow(view, walk, TO_EFFECTS)
    causes = sorted(before.nodes, key=lambda node: -node.depth)
    chain = [*(node.id for node in causes), walk.id, *(node.id for node in after.nodes)]
    return Causality(
        chain=list(dict.fromkeys(chain)),
        causes=causes,
        effects=after.nodes,
        edges=list({edge.id: edge for edge in before.edges + after.edges}.values()),
        truncated=before.truncated or after.truncated,
        degraded=after.degraded,
    )


async def impact(views: Views, context: Context, walk: Descent) -> Neighbourhood:
    async with views.present(context) as view:
        return await follow(view, walk, TO_DEPENDANTS)


async def follow(view: View, walk: Descent, routes: Sequence[Route]) -> Neighbourhood:
    """Breadth first, by any of the routes."""
    reach = Reach(walk.limit, walk.limit * EDGES_PER_NODE, await view.keys([walk.id], "id"))
    frontier = list(reach.ids)
    for depth in range(1, walk.depth + 1):
        most = reach.max_edges - len(reach.edges) + 1
        steps = [step for route in routes for step in await view.steps(frontier, route, most)]
        has_room = all(reach.take(s, {s["far"]: s["far_id"]}, depth) for s in in_order(steps))
        frontier = [key for key, reached_at in reach.depths.items() if reached_at == depth]
        if not (has_room and frontier):
            break
    return await reach.shown(view)
