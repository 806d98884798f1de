"""A valid call of every tool, for the tests that must try them all."""

from tests.support.tool_calls import consolidation, knowledge, organizing, upkeep

_AREAS = (upkeep, organizing, consolidation, knowledge)

WRITING_TOOLS = {
    *(name for area in _AREAS for name in area.WRITING),
    "memory_store",
    "memory_create",
    "memory_update",
    "memory_forget",
    "memory_restore",
    "memory_promote",
    "memory_delete",
    "graph_store",
    "memory_trace_feedback",
}


def one_call_of_each_tool(api):
    """Stores two linked memories, whose text has the word marmoset, to call the tools on."""
    one, two = api.store_all(["the marmoset climbs", "a marmoset eats fruit"])
    api.link((one, two))
    trace_id = api.call("memory_recall", query="marmoset")["trace_id"]
    return {
        "memory_store": {"content": "something new"},
        "memory_create": {"items": [{"content": "something else"}]},
        "memory_recall": {"query": "climbs"},
        "memory_list": {},
        "memory_get": {"id": one, "history": True},
        "memory_update": {"id": one, "importance": 5},
        "memory_forget": {"ids": [one]},
        "memory_restore": {"id": one},
        "memory_promote": {"id": one, "tier": "cold"},
        "memory_scratch": {"operation": "list", "session_id": "s"},
        "memory_brief": {},
        "memory_context": {"operation": "history", "context": "product"},
        "memory_feedback": {"operation": "list"},
        "memory_triggers": {"operation": "match", "text": "deploy it"},
        "memory_proposals": {"operation": "list"},
        "memory_admin": {"operation": "stats"},
        "memory_search": {"query": "climbs"},
        "memory_read": {"queries": [{"query": "climbs"}, {"limit": 1}]},
        "memory_delete": {"ids": [one]},
        "memory_graph": {"operation": "neighbors", "id": one},
        "graph_store": {"edges": [{"from_id": two, "to_id": one}]},
        "graph_neighbors": {"id": one},
        "graph_traverse": {"id": one},
        "graph_path": {"from_id": one, "to_id": two},
        "graph_query": {"start": {"id": one}, "steps": [{"relation": "related"}]},
        "graph_time_travel": {"as_of": "2100-01-01"},
        "graph_analytics": {"operation": "pagerank"},
        "episode": {"operation": "search", "query": "climbs"},
        "trajectory": {"operation": "recall", "task": "climbs"},
        "session_recalled": {"session_id": "s"},
        "memory_trace_feedback": {"trace_id": trace_id, "used": [one]},
    } | {name: call for area in _AREAS for name, call in area.calls(api, one, two).items()}
