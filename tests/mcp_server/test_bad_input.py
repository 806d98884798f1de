import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.api import Api
from tests.support.calls import one_call_of_each_tool

ID = "0" * 32


def nested(levels):
    return {"k": nested(levels - 1)} if levels > 1 else {}


@pytest.mark.parametrize(
    ("bad", "says"),
    [
        ({"content": None}, "content: is missing"),
        ({"content": " \n\0"}, "content: is blank"),
        ({"content": "é" * 524_289}, "content: is 1,048,578 bytes"),
        ({"content": ["a"]}, "content: "),
        ({"kind": "gossip"}, "kind: is not a known value. Use 'conversation'"),
        ({"importance": 6}, "importance: 6 is above the maximum of 5"),
        ({"importance": True}, "importance: "),
        ({"tags": [str(n) for n in range(65)]}, "maximum of 64"),
        ({"tags": ["x" * 257]}, "tags[0]: "),
        ({"tag": ["a"]}, "tag: is not an argument. Did you mean tags?"),
        ({"metadata": [1]}, "metadata: is not an object"),
        ({"metadata": "{oops"}, "metadata: is text that is not JSON"),
        ({"metadata": nested(17)}, "metadata: is nested more than 16"),
        ({"metadata": {"k": "x" * 65_536}}, "metadata: is 65,544 bytes"),
        ({"metadata": {"k": float("nan")}}, "metadata: holds"),
        ({"occurred_at": "03/04/2024"}, "occurred_at: is not an ISO 8601 time"),
        ({"occurred_at": "0001-01-01T00:00+05:00"}, "occurred_at: "),
        ({"ttl_seconds": 0}, "ttl_seconds: "),
        ({"ttl_seconds": 10**30}, "ttl_seconds: "),
        ({"half_life_days": float("inf")}, "half_life_days: "),
        ({"supersedes": "the old one"}, "supersedes[0]: is not an id"),
        ({"files": ["src/../../etc/passwd"]}, "files[0]: leads out of the project"),
        ({"project": "_memsys/x"}, "project: starts with"),
        ({"project": "*"}, "project: "),
        ({"project": "a\nb"}, "project: "),
        ({"project": "https://me:hunter2@example.com/x"}, "project: holds a credential"),
    ],
    ids=lambda value: str(value)[:40].encode("ascii", "replace").decode().replace("\0", ""),
)
def test_a_bad_store_names_its_fault_and_stores_nothing(api, bad, says):
    assert says in api.refusal(400, "memory_store", **{"content": "fine"} | bad)
    assert api.listed() == []


@pytest.mark.parametrize(
    ("tool", "bad", "field"),
    [
        ("memory_recall", {"query": "x" * 32_769}, "query"),
        ("memory_recall", {"query": "x", "limit": 201}, "limit"),
        ("memory_recall", {"query": "x", "limit": 0}, "limit"),
        ("memory_recall", {"query": "x", "since": "2025-01-01", "until": "2024-01-01"}, "since"),
        ("memory_list", {"cursor": "nonsense"}, "cursor"),
        ("memory_create", {"items": []}, "items"),
        ("memory_create", {"items": [{"content": "x"}] * 1001}, "items"),
        ("memory_create", {"items": [7]}, "items[0]"),
        ("memory_update", {"content": "x"}, "id"),
        ("memory_update", {"id": ID}, "arguments"),
        ("memory_update", {"items": [{"id": ID}, {"id": ID}]}, "items"),
        ("memory_promote", {"id": ID, "tier": "lukewarm"}, "tier"),
        ("graph_traverse", {"id": ID, "depth": 7}, "depth"),
        ("graph_store", {}, "edges"),
    ],
)
def test_other_tools_name_the_field(api, tool, bad, field):
    assert api.refusal(400, tool, **bad).startswith(f"{field}: ")


def test_the_limits_themselves_are_allowed(api):
    id = api.store("x", tags=[str(n) for n in range(64)], metadata=nested(16))
    assert api.recall("y" * 32_768, limit=200) == [id]


def test_a_file_named_by_a_memory_is_never_read(api, tmp_path):
    (tmp_path / "private").write_text("narwhal")
    id = api.store(
        "see the file", files=[str(tmp_path / "private")], source=str(tmp_path / "private")
    )
    assert "narwhal" not in json.dumps(api.get(id, history=True))


@pytest.mark.parametrize("body", [b"{", b"[]", b"null", b"\xff\xfe\xfd", b"[" * 100_000], ids=len)
def test_a_body_that_is_no_object(server, body):
    response = server.http.post("/v1/tools/memory_store", content=body)
    assert (response.status_code, response.json()["error"]["code"]) == (400, "invalid_argument")


@pytest.mark.parametrize("path", ["/v1/tools/memory_store", "/mcp"])
def test_a_body_over_the_limit_with_or_without_a_length(server, path):
    megabytes = [b" " * 2**20] * 17
    for content in (b"".join(megabytes), iter(megabytes)):
        response = server.http.post(path, content=content)
        assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")


def test_unknown_tools_paths_and_methods_have_the_error_shape(server, api):
    assert "Did you mean memory_store?" in api.refusal(404, "memory_stor")
    for path, status in (
        ("/nowhere", 404),
        ("/v1/tools/memory_list", 405),
        ("/mcp?toolsets=x", 400),
    ):
        response = server.http.get(path)
        assert (response.status_code, set(response.json()["error"])) == (
            status,
            {"code", "message"},
        )


TEXT = st.text(st.characters(), max_size=20) | st.sampled_from(
    ["\0", "\ud800", '["\\ud800"]', '{"\\u0000": 1}', "2024-01-01", "9999-12-31", ID, "[", "1e999"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | st.just(10**30),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def fuzzed(server):
    api, paths = Api(server.http, "fuzzed"), server.http.get("/openapi.json").json()["paths"]
    calls = one_call_of_each_tool(api)
    bodies = {t: paths[f"/v1/tools/{t}"]["post"]["requestBody"]["content"] for t in calls}
    names = {t: body["application/json"]["schema"]["properties"] for t, body in bodies.items()}
    return api, calls, [(tool, name) for tool in calls for name in names[tool]]


@settings(max_examples=1500, suppress_health_check=list(HealthCheck))
@given(data=st.data(), value=JSON)
def test_no_value_in_any_argument_is_a_server_error(fuzzed, data, value):
    api, calls, arguments = fuzzed
    tool, name = data.draw(st.sampled_from(arguments))
    body = json.dumps({"project": api.project} | calls[tool] | {name: value})
    response = api.http.post(f"/v1/tools/{tool}", content=body)
    assert response.status_code in (200, 400, 404, 409), response.text


WRITING_OPERATIONS = {
    "memory_context": {"operation": "patch", "context": "active", "patch": {"a": 1}},
    "memory_feedback": {"operation": "add", "fix": "this", "incident": "that"},
    "memory_triggers": {"operation": "add", "phrases": ["go"], "action": "ask", "text": "Now?"},
}


@settings(max_examples=300, suppress_health_check=list(HealthCheck))
@given(data=st.data(), value=JSON)
def test_nothing_that_is_written_for_the_brief_breaks_it(fuzzed, data, value):
    api, _, arguments = fuzzed
    tool, name = data.draw(st.sampled_from([a for a in arguments if a[0] in WRITING_OPERATIONS]))
    response = api.post(tool, **WRITING_OPERATIONS[tool] | {name: value, "project": api.project})
    assert response.status_code in (200, 400, 404, 409), response.text
    if response.status_code == 200:
        assert api.call("memory_brief")["tokens"] <= 2000
        api.call("memory_triggers", operation="match", text=str(value).join(["go ", "."]))
