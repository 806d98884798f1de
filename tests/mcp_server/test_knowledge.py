from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Api, ids

LESSONS = {
    "pool": ("Close each database connection, or the pool runs dry", "database", "PoolTimeout"),
    "index": ("Build an index on a large table concurrently, or writes block", "database", None),
    "css": ("Give a flex child min-width 0 when long text overflows it", "frontend", "layout"),
    "retry": ("Retry the payment webhook with backoff", "payments", "ECONNRESET"),
}
STEPS = ["Build {{service}}", "Run:\n  kubectl -n {{ env }} apply\n1. not a step", "echo ${HOME}"]


@pytest.fixture(scope="module")
def learnt(server):
    api, stored = Api(server.http, "lessons"), {}
    for name, (content, domain, error_type) in LESSONS.items():
        labels = {"domain": domain, "error_type": error_type, "agent": f"{domain}-agent"}
        stored[api.call("learning", operation="store", content=content, **labels)["id"]] = name
    api.store("The database connection pool has 20 connections")

    def find(operation, **arguments):
        reply = api.call("learning", operation=operation, **arguments)
        assert bool(reply["results"]) != ("no evidence" in (reply["note"] or ""))
        return [stored[id] for id in ids(reply["results"])]

    return find


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({"query": "we ran out of database connections"}, ["pool"]),
        ({"query": "I am about to add an index to the orders table"}, ["index"]),
        ({"query": "the sidebar's text is overflowing"}, ["css"]),
        ({"query": "Error: read ECONNRESET at TLSWrap.onStreamRead"}, ["retry"]),
        ({"error_type": "PoolTimeout"}, ["pool"]),
        ({"domain": "payments"}, ["retry"]),
        ({"query": "adding an index to a table", "error_type": "LockWait"}, ["index"]),
        ({"query": "what should we have for lunch?"}, []),
        ({"query": "write the release notes for a large customer"}, []),
        ({"query": "we ran out of database connections", "domain": "frontend"}, []),
    ],
)
def test_apply_returns_only_the_matching_lesson(learnt, asked, expected):
    assert learnt("apply", **asked) == expected


def test_lessons_are_searched_by_domain_agent_and_error(learnt):
    assert learnt("search", domain="database") == ["index", "pool"]
    assert learnt("search", agent="frontend-agent") == ["css"]
    assert learnt("search", error_type="ECONNRESET", query="anything") == ["retry"]
    assert learnt("search", query="slow writes while indexing")[0] == "index"
    assert learnt("search", domain="cooking") == []


def test_a_repeated_lesson_adds_nothing_unless_it_is_filed_elsewhere(api):
    one, same, other = (
        api.call("learning", operation="store", content="Pin the version", domain=domain)
        for domain in ("node", "node", "python")
    )
    assert (same, other["status"]) == ({"id": one["id"], "status": "duplicate"}, "created")


def test_a_lesson_is_not_crowded_out_by_those_of_other_domains(api):
    query = "we ran out of database connections"
    crowd = [f"When we ran out of database connections, restart node {n}" for n in range(40)]
    items = [{"content": each, "kind": "learning", "domain": "ops"} for each in crowd]
    api.call("memory_create", items=items)
    own = api.call("learning", operation="store", content=LESSONS["pool"][0], domain="database")
    found = api.call("learning", operation="apply", query=query, domain="database")
    assert ids(found["results"]) == [own["id"]]


def procedure(api, operation, **arguments):
    return api.call("procedure", operation=operation, **arguments)


def test_three_of_four_reads_75_percent(api):
    captured = procedure(api, "capture", name="Deploy", description="Ship a service", steps=STEPS)
    assert (captured["steps"], captured["variables"]) == (STEPS, ["service", "env"])
    assert (captured["success_rate"], captured["description"]) == (None, "Ship a service")
    procedure(api, "capture", name="Rotate keys", steps=["Make a key", "Revoke the old key"])
    for success in (True, False, True, True):
        procedure(api, "feedback", name="deploy", success=success)
    found = procedure(api, "search", query="how do I ship a service?")["results"][0]
    assert (found["record"], found["success_rate"]) == ("75% (3 of 4)", 0.75)
    assert (found["id"], found["successes"], found["failures"]) == (captured["id"], 3, 1)
    assert found in procedure(api, "list")["results"]


def test_variables_are_filled_and_missing_ones_named(api):
    id = procedure(api, "capture", name="deploy", steps=STEPS)["id"]
    applied = procedure(api, "apply", id=id, variables={"service": r"{{env}}\1", "evn": "x"})
    assert applied["steps"] == [r"Build {{env}}\1", *STEPS[1:]]
    assert (applied["missing"], applied["unused"]) == (["env"], ["evn"])
    applied = procedure(api, "apply", name="deploy", variables={"service": "api", "env": 7})
    assert "kubectl -n 7 apply" in applied["steps"][1] and applied["missing"] == []


def test_new_steps_start_a_new_record_and_a_repeat_keeps_it(api):
    id = procedure(api, "capture", name="deploy", steps=STEPS)["id"]
    procedure(api, "feedback", id=id, success=True)
    same = procedure(api, "capture", name="DEPLOY", steps=STEPS)
    assert (same["id"], same["status"], same["successes"]) == (id, "duplicate", 1)
    new = procedure(api, "capture", name="deploy", steps=["Push to main"])
    assert (new["id"], new["status"], new["successes"]) == (id, "updated", 0)
    assert api.get(id, history=True)["versions"][-2]["metadata"]["successes"] == 1


def test_concurrent_feedback_is_not_lost(api):
    def give(number):
        if number % 2:
            procedure(api, "capture", name="deploy", steps=STEPS)
        return procedure(api, "feedback", name="deploy", success=number % 4 > 0)

    procedure(api, "capture", name="deploy", steps=STEPS)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(give, range(16)))
    assert [each["record"] for each in procedure(api, "list")["results"]] == ["75% (12 of 16)"]


def test_a_procedure_stored_as_plain_text_can_be_applied(api):
    id = api.store("How to release:\n1. Tag {{version}}\n2. Push the tag", kind="procedure")
    applied = procedure(api, "apply", id=id, variables={"version": "v2"})
    assert (applied["name"], applied["steps"]) == ("How to release:", ["Tag v2", "Push the tag"])


def test_faults_are_named(api, holder):
    fact = api.store("The sky is blue")
    procedure(api, "capture", name="secret", steps=["Open the safe"], sensitivity="restricted")
    reader, junior = holder(scopes=["read"]), holder(scopes=["write"], sensitivity="internal")
    for caller, status, start, tool, operation, arguments in [
        (api, 400, "content: is missing", "learning", "store", {}),
        (api, 400, "query: is missing", "learning", "apply", {}),
        (api, 400, "steps: is missing", "procedure", "capture", {"name": "x"}),
        (api, 400, "success: is missing", "procedure", "feedback", {"name": "secret"}),
        (api, 400, "id: memory", "procedure", "apply", {"id": fact}),
        (junior, 404, "name: there is no", "procedure", "apply", {"name": "secret"}),
        (junior, 403, "sensitivity:", "procedure", "capture", {"name": "secret", "steps": "x"}),
        (reader, 403, "token:", "procedure", "feedback", {"name": "secret", "success": True}),
        (reader, 403, "token:", "learning", "store", {"content": "x"}),
    ]:
        assert caller.refusal(status, tool, operation=operation, **arguments).startswith(start)
