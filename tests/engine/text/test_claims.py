import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsys.text.claims import replaces
from memsys.text.restating import restates

HARD_PAIRS = Path(__file__).parents[3] / "bench/data/conflict_pairs.jsonl"
WORDS = "the port is not now 80 81 limit of runs in uses Redis never by , . s enabled A".split()
sentences = st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join) | st.text()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The session TTL is 30 minutes.", "The session TTL is 2 hours."),
        ("The default branch is master", "The default branch is main"),
        ("Production runs PostgreSQL 15", "Production runs PostgreSQL 16"),
        ("Search runs in eu-west-1", "Search now runs in us-east-2"),
        ("Telemetry is enabled in staging", "Telemetry is disabled in staging"),
        ("The worker runs as root", "The worker doesn't run as root"),
        ("Never mock the network", "Always mock the network"),
        ("It is safe to rerun the import", "It is not safe to rerun the import"),
    ],
)
def test_a_clear_change(old, new):
    assert replaces(old, new)


def test_no_hard_pair_is_superseded_or_merged_wrongly():
    pairs = [json.loads(line) for line in HARD_PAIRS.read_text().splitlines()]
    assert [p for p in pairs if p["label"] != "changed" and replaces(p["a"], p["b"])] == []
    assert [p for p in pairs if p["label"] != "same" and restates(p["a"], p["b"])] == []


@pytest.mark.parametrize(
    ("one", "other", "is_the_same"),
    [
        ("The request timeout is 30s.", "The request timeout is 30 seconds.", True),
        ("Every Friday we cut a release.", "We cut a release every Friday.", True),
        ("Priya owns billing.", "Billing is owned by Priya.", True),
        ("Never push to main.", "Do not push to the main branch.", True),
        ("Deploys are allowed.", "Deploys are allowed on Friday.", False),
        ("The web app calls the billing API", "The billing API calls the web app", False),
        ("Run lint, build, test", "Run build, test, lint", False),
        ("We migrate to Postgres", "We migrate from Postgres", False),
        ("The site is served over http", "The site is served over https", False),
        ("Output goes to ./dist", "Output goes to ../dist", False),
        ("We follow plan A now", "We follow plan B now", False),
        ("Run the tests", "Run the tests twice", False),
        ("Turn tracing on", "Turn tracing off", False),
    ],
)
def test_restating(one, other, is_the_same):
    assert restates(one, other) == restates(other, one) == is_the_same


@given(sentences, sentences)
def test_no_pair_both_restates_and_replaces(one, other):
    assert not replaces(one, one)
    assert not (restates(one, other) and replaces(one, other))
