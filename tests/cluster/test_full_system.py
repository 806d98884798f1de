"""The whole stack with two servers: what it does, and what it survives."""

import base64
import json
import os
import time

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from memsys_operator.loops import Pace
from tests.cluster.conftest import restricted_namespace
from tests.cluster.enforced import ANY_SPEED, next_canaries, request, scheduled
from tests.cluster.facts import FACT, OTHERS, QUESTION
from tests.cluster.kubectl import ClusterError, eventually
from tests.cluster.system import BESIDE_PODS, COMPONENTS, FIRST_START_SECONDS, System
from tests.cluster.traffic import assert_always_served, traffic

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(3600)]

L6, L12 = "all-minilm:l6-v2", "all-minilm:l12-v2"
# A canary that ran when it liked would change the status, and leave points, under a test's eyes.
SPEC = {
    "profile": "full",
    "mcp": {"replicas": 2},
    "embedding": {"model": L6},
    "canary": ANY_SPEED | {"enabled": False},
}
MEMORIES = int(os.environ.get("MEMSYS_TEST_MEMORIES", "200"))
RECOVERY_SECONDS = 60


@pytest.fixture(scope="module")
def started(operator):
    """n8n is switched on late, so that its database is made on a volume that already exists."""
    with restricted_namespace(operator) as kubectl:
        system = System(kubectl)
        system.apply(**SPEC, n8n={"enabled": False})
        eventually(lambda: system.ready_pods("postgres"), "Postgres", FIRST_START_SECONDS)
        system.apply(**SPEC)
        system.wait_until_healthy(FIRST_START_SECONDS)
        yield system


@pytest.fixture(scope="module")
async def ids(started) -> list[str]:
    """Of the fact and the others, linked in a chain."""
    ids = await started.store_all([FACT, *OTHERS])
    edges = [{"from_id": a, "to_id": b} for a, b in zip(ids, ids[1:], strict=False)]
    await started.call("graph_store", edges=edges)
    return ids


@pytest.fixture
def full(started, ids) -> System:
    started.wait_until_healthy()
    return started


async def answers(system: System, ids: list[str]) -> dict:
    """What recall and the graph say, once every index is in use and up to date."""
    eventually(lambda: system.server_status()["pending"] == 0, "the indexes to catch up")
    async with system.tools() as call:
        replies = {
            "recall": await call("memory_recall", query=QUESTION, track_use=False),
            "walk": await call("graph_traverse", id=ids[0], depth=3),
            "path": await call("graph_path", from_id=ids[0], to_id=ids[-1]),
            # Only Memgraph can answer this one.
            "cypher": await call("graph_query", cypher="MATCH ()-[e]->() RETURN count(e) AS edges"),
        }
    assert not any(reply.get("degraded") for reply in replies.values()), replies
    return replies | {"recall": [memory["id"] for memory in replies["recall"]["results"]]}


async def test_it_recalls_by_meaning_with_every_part_in_use(full, ids):
    found = await answers(full, ids)
    assert found["recall"][0] == ids[0] and found["path"]["path"] == ids
    parts = full.server_status()["components"]
    assert all(parts[name]["ok"] for name in ("postgres", "embedder", "qdrant", "memgraph"))
    row = full.kubectl("get", "memorysystems", "-o", "wide", "--no-headers").split()
    assert row[:6] == ["team", "full", "True", "False", "8/8", "Serving"] and f"ollama:{L6}" in row


@pytest.mark.parametrize(("component", "data"), [("postgres", "$PGDATA"), ("ollama", "~/.ollama")])
def test_a_store_runs_as_the_owner_of_its_data_though_its_image_names_root(full, component, data):
    shown = full.kubectl(
        "exec", f"team-{component}-0", "--", "sh", "-c", f"id -u; stat -c%u {data}"
    )
    user, owner = shown.split()
    assert user == owner != "0"


def test_n8n_owns_a_database_and_cannot_open_that_of_the_memories(full):
    owner = "SELECT datdba::regrole FROM pg_database WHERE datname = current_database()"
    assert full.sql_as("n8n", "n8n", owner) == "n8n"
    with pytest.raises(ClusterError, match="permission denied for database"):
        full.sql_as("n8n", "memsys", "SELECT 1")


def test_a_restarted_operator_repairs_drift_and_writes_nothing_else(full, operator_stopped):
    def versions() -> dict[str, str]:
        return {
            f"{item['kind']} {item['metadata']['name']}": item["metadata"]["resourceVersion"]
            for item in full.kubectl.get(f"memorysystems,{BESIDE_PODS}")["items"]
            # Kubernetes gives an unused claim a new version at its second apply, with no change.
            if item.get("status", {}).get("phase") != "Pending"
        }

    with operator_stopped():
        before = versions()
        open_to_all = json.dumps({"spec": {"ingress": [{}]}})
        full.kubectl("patch", "networkpolicy/team-n8n", "--type=merge", "-p", open_to_all)
    eventually(
        lambda: full.kubectl.get("networkpolicy/team-n8n")["spec"]["ingress"] != [{}],
        "the policy to be closed again",
    )
    time.sleep(Pace().resync + 1)
    after = versions()
    assert [name for name in before if before[name] != after[name]] == ["NetworkPolicy team-n8n"]


def test_no_credential_or_memory_shows_in_specs_status_events_or_logs(full, operator):
    shown = {
        "objects": json.dumps(full.kubectl.get("memorysystems,all,configmaps,events")),
        "operator": operator("logs", "deployment/memsys-operator"),
        "pods": full.kubectl(
            "logs", f"-l{full.selector}", "--all-containers", "--tail=-1", "--max-log-requests=20"
        ),
    }
    credentials = full.credentials()
    assert len(credentials) == 6
    for place, text in shown.items():
        assert text, f"{place} is empty"
        assert FACT not in text and QUESTION not in text, f"a user's text shows in {place}"
        for key, value in credentials.items():
            forms = [value.rstrip("="), base64.b64encode(value.encode()).decode()]
            assert not any(form in text for form in forms), f"{key} shows in {place}"


def test_our_pods_log_json_and_the_operator_exports_the_conditions(full, operator):
    logs = operator("logs", "deployment/memsys-operator") + full.kubectl("logs", "service/team-mcp")
    assert all(json.loads(line)["message"] for line in logs.splitlines())
    with operator.port_forward("deployment/memsys-operator", 9090) as port:
        text = httpx2.get(f"http://127.0.0.1:{port}/metrics", timeout=30, trust_env=False).text
    ready = {"condition": "Ready", "status": "True", "system": f"{full.kubectl.namespace}/team"}
    samples = [one for family in text_string_to_metric_families(text) for one in family.samples]
    assert any(ready.items() <= one.labels.items() for one in samples), text


def test_a_model_that_cannot_be_pulled_is_degraded_but_ready(full):
    # The registry is Ollama's own port, so this fails the same with and without a network.
    full.apply(**SPEC, ollama={"chatModel": "127.0.0.1:11434/none/missing"})
    try:
        degraded = full.wait_for(Ready="True", Degraded="ModelPullFailed")["Degraded"]
    finally:
        full.apply(**SPEC)
    assert "spec.ollama.chatModel" in degraded["message"] and "manifest" in degraded["message"]


async def test_deleted_index_volumes_are_rebuilt_and_give_the_same_answers(full, ids):
    def volumes() -> set[str]:
        claims = full.kubectl.get("pvc", "-lapp.kubernetes.io/component in (qdrant,memgraph)")
        return {claim["metadata"]["uid"] for claim in claims["items"]}

    before, old_volumes = await answers(full, ids), volumes()
    old_pods = full.ready_pods("qdrant") | full.ready_pods("memgraph")
    claims = ["pvc/data-team-qdrant-0", "pvc/team-memgraph"]
    full.kubectl("delete", *claims, "--wait=false")
    for component in ("qdrant", "memgraph"):
        eventually(lambda c=component: full.ready_pods(c) - old_pods, f"a new {component} pod")
    full.wait_until_whole()
    assert len(volumes() - old_volumes) == 2
    assert await answers(full, ids) == before
    assert full.qdrant_points() >= len(ids)


async def test_an_emptied_qdrant_fails_the_canary_within_two_runs_and_is_repaired(full, ids):
    before = await answers(full, ids)
    full.apply(**SPEC | {"canary": ANY_SPEED | {"interval": "6s"}})
    try:
        full.wait_for(CanaryPassing="True")
        assert full.on_each_collection("DELETE")
        runs = next_canaries(full, until_passed=False)
        assert len(runs) <= 2 and "qdrant" in runs[-1]["message"].lower(), runs
        next_canaries(full, until_passed=True)
    finally:
        full.apply(**SPEC)
    assert await answers(full, ids) == before and full.qdrant_points() >= len(ids)


async def test_one_resource_brings_everything_back_after_the_volume_of_postgres_is_lost(full, ids):
    def contents() -> list[list[str]]:
        """Without the use counts, which are written a little later."""
        own = "SELECT key FROM memories WHERE id IN ('" + "', '".join(ids) + "')"
        queries = [
            "SELECT to_jsonb(m) - 'use_count' - 'last_used_at' FROM memories m WHERE key",
            "SELECT v FROM memory_versions v WHERE memory_key",
            "SELECT e FROM edges e WHERE from_key",
        ]
        return [sorted(full.sql(f"{query} IN ({own})").splitlines()) for query in queries]

    await full.call("memory_update", id=ids[-1], content="Prefer tabs in Makefiles, always.")
    full.sql_as("n8n", "n8n", "CREATE TABLE workflow_entity AS SELECT 'nightly' AS name")
    before, rows = await answers(full, ids), contents()
    assert all(rows) and (run := scheduled(full, "backup"))["ok"], run
    late = await full.call("memory_store", content="Stored after the backup, about tyres.")

    full.kubectl("delete", "pvc/team-postgres", "pod/team-postgres-0", "--now")
    full.wait_for(Ready="VolumeMissing")
    restored = request(full, "MemoryRestore")
    assert (restored["phase"], restored["file"]) == ("Succeeded", run["name"]), restored
    full.wait_until_whole()
    assert contents() == rows and late["id"] not in await full.memories("default")
    assert await answers(full, ids) == before and full.qdrant_points() >= len(ids)
    assert full.sql_as("n8n", "n8n", "TABLE workflow_entity") == "nightly"


async def test_new_passwords_reach_the_stores_and_roll_only_their_users(full, ids):
    before, ollama = await answers(full, ids), full.ready_pods("ollama")
    old_pods = set().union(*map(full.ready_pods, COMPONENTS))
    awkward = """it's "new" $(HOME) \\ :x"""
    for name, key, value in [
        ("postgres", "password", awkward),
        ("n8n", "password", awkward),
        ("memgraph", "password", "another-password"),
        ("qdrant", "apiKey", "another-key"),
    ]:
        full.kubectl("patch", f"secret/team-{name}", "-p", json.dumps({"stringData": {key: value}}))
    eventually(
        lambda: full.pods().keys() & old_pods == ollama, "every pod but Ollama's to go", seconds=180
    )
    full.wait_until_whole()
    assert full.ready_pods("ollama") == ollama
    assert full.sql_as("n8n", "n8n", "SELECT 1") == "1"
    assert await answers(full, ids) == before


@pytest.fixture(scope="class")
async def client(started):
    await started.store_all([FACT], project="kills")
    with traffic(started, "kills", "automobile tyres") as running:
        yield running


class TestKills:
    """One client works through all of them."""

    @pytest.mark.parametrize("victim", [*COMPONENTS, "operator"])
    async def test_no_write_is_lost_and_recall_goes_on(self, full, operator, client, victim):
        home = System(operator, "memsys-operator") if victim == "operator" else full
        with client.watch() as rounds:
            before = home.ready_pods(victim)
            deadline = time.monotonic() + RECOVERY_SECONDS
            home.kubectl("delete", "pod", home.pods()[min(before)], "--now", "--wait=false")
            eventually(lambda: home.ready_pods(victim) - before, "a new pod", RECOVERY_SECONDS)
            full.wait_until_whole(deadline - time.monotonic())

        failed = [one for one in rounds if FACT not in one["found"]]
        if victim == "postgres":
            assert all(one["recall_error"] for one in failed) and rounds[-1] not in failed
        else:
            assert not failed
        assert not await client.lost_writes()


async def test_a_change_of_model_loses_nothing_and_leaves_no_gap_in_recall(full):
    notes = [f"Meeting room {number} seats {number % 17 + 2} people." for number in range(MEMORIES)]
    stored = dict(zip(await full.store_all([FACT, *notes], "change"), [FACT, *notes], strict=True))
    seconds = 180 + MEMORIES / 2
    eventually(lambda: full.server_status()["pending"] == 0, "the first vectors", seconds)

    with traffic(full, "change", QUESTION) as client:
        with client.watch() as rounds:
            full.apply(**SPEC | {"embedding": {"model": L12}})
            eventually(
                lambda: full.read()["status"].get("embedding") == f"ollama:{L12}",
                lambda: f"the switch: {full.read()['status']}",
                seconds,
            )
            full.wait_until_whole()
        assert_always_served(rounds, FACT)
        assert not await client.lost_writes()
    assert stored.items() <= (await full.memories("change")).items()
    assert full.kubectl.names("events", "--field-selector=reason=EmbeddingMemories")
