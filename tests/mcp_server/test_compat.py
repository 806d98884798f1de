from tests.support.api import ids


def test_memory_search_gives_the_ids_of_recall(api):
    api.store_all(["the otter swims", "an otter sleeps", "tax is due"])
    found = ids(api.call("memory_search", query="otter", limit=2)["results"])
    assert len(found) == 2 and found == api.recall("otter", limit=2)


def test_memory_read_answers_each_query_in_order(api):
    otter, tax, heron = (
        api.store(text, metadata={"team": team})
        for text, team in (("the otter swims", "a"), ("tax is due", "b"), ("a heron waits", "c"))
    )
    queries = [{"query": "tax", "limit": 1}, {"metadata": {"team": ["a", "c"]}}, "otter"]
    first, second, third = api.call("memory_read", queries=queries)["results"]
    assert (ids(first["results"]), ids(second["results"])) == ([tax], [heron, otter])
    assert third["results"][0]["id"] == otter
    assert ids(api.call("memory_read")["results"][0]["results"]) == api.listed()
    assert api.refusal(400, "memory_read", queries=["x", {"limit": 0}]).startswith("queries[1].lim")


def test_memory_delete_still_confirms(api):
    doomed, kept = api.store_all(["one", "two"]), api.store("three")
    token = api.call("memory_delete", ids=doomed)["confirm_token"]
    assert len(api.listed()) == 3
    assert api.call("memory_delete", confirm_token=token)["forgotten"] == doomed
    assert api.listed() == [kept]


def test_graph_path_sees_the_edge_of_memory_graph(api):
    one, two = api.store_all(["a cause", "its effect"])
    ends = {"from_id": one, "to_id": two}
    (edge,) = api.call("memory_graph", operation="link", relation="supports", **ends)["edges"]
    assert api.call("graph_path", **ends)["path"] == [one, two] and edge["relation"] == "supports"
    around = api.call("memory_graph", operation="neighbors", id=one)
    assert around == api.call("graph_neighbors", id=one) and ids(around["edges"]) == [edge["id"]]
    api.refusal(400, "memory_graph", operation="unlink", **ends)
    api.call("memory_graph", operation="unlink", id=edge["id"])
    assert api.call("graph_path", **ends)["path"] is None
