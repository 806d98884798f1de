import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsys.lifecycle.pairs.blocking import Blocks
from memsys.text.rivalry import rivalry

PORT = "The port of the ledger service is 8080."
TIMEOUT = "The request timeout of the ledger service is 30 seconds."
DATABASE = "The database of the ledger service is MySQL."
FLAGS = "The ledger service uses feature flags."
WORDS = (
    "we changed ledger port to from 80 81 now is instead of no longer Redis , : new with".split()
)

CHANGES = [
    (PORT, "We changed ledger's port to 9090."),
    (PORT, "Ledger now listens on port 9090."),
    (PORT, "Ana moved the ledger service to port 9090 yesterday, as 8080 was taken."),
    (PORT, "Update: ledger's port is now 9090 instead of 8080."),
    (PORT, "The ledger port was changed from 8080 to 9090."),
    (PORT, "We switched the port to 9090 for ledger."),
    (PORT, "From now on, ledger's port is 9090."),
    (PORT, "The new port of ledger is 9090."),
    (PORT, "Ledger changed its port to 9090 last week."),
    (TIMEOUT, "After the outage we raised ledger's request timeout from 30 to 60 seconds."),
    (TIMEOUT, "Bumped the ledger request timeout to 2 minutes because exports are slow."),
    (TIMEOUT, "Ledger's request timeout has been lowered to 10s."),
    (TIMEOUT, "The request timeout for ledger went up to 45."),
    ("Ledger's rate limit is 100 requests a minute.", "We cut the rate limit of ledger to 50."),
    ("Ledger runs 3 replicas.", "Ledger now has 5 replicas."),
    (DATABASE, "We migrated ledger from MySQL to Postgres."),
    (DATABASE, "We switched ledger's database to Postgres."),
    (DATABASE, "Ledger now uses Postgres as its database."),
    (DATABASE, "Ledger uses Postgres instead of MySQL."),
    (DATABASE, "We replaced MySQL with Postgres in ledger."),
    ("Ledger's region is eu-west-1.", "The region of ledger moved to us-east-2."),
    ("The log level of ledger is debug.", "We turned ledger's log level down to warning."),
    ("The default branch is master.", "We renamed the default branch to main."),
    ("We changed ledger's port to 9090.", "The port of the ledger service is now 7070."),
    ("We changed ledger's port to 9090.", PORT),
]
REVERSALS = [
    (FLAGS, "Ledger no longer uses feature flags."),
    (FLAGS, "We stopped using feature flags in ledger."),
    (FLAGS, "We turned off feature flags for ledger."),
    (FLAGS, "Ledger doesn't use feature flags anymore."),
    ("The ledger service does not sign its webhooks.", "Ledger now signs webhooks."),
    ("The ledger service does not need the VPN.", "Ledger now needs the VPN."),
]


@pytest.mark.parametrize(("old", "new"), CHANGES + REVERSALS)
def test_an_announced_change_meets_the_statement_that_it_changes(old, new):
    assert rivalry(old, new) == ("change" if (old, new) in CHANGES else "polarity")
    blocks = Blocks()
    for key, text in enumerate((old, new)):
        blocks.add(key, text, key, is_wanted=True)
    assert blocks.pairs() == [(1, 0)]


@pytest.mark.parametrize(("old", "new"), CHANGES + REVERSALS)
def test_it_does_not_reach_another_service(old, new):
    other = old.replace("ledger", "courier").replace("Ledger", "Courier")
    assert other == old or rivalry(other, new) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PORT, "We changed ledger's port to 8080."),
        (PORT, "We changed ledger's admin port to 9090."),
        (PORT, "We changed ledger's retry limit to 9."),
        (PORT, "We changed the port to 9090."),
        (PORT, "We will be asked if ledger's port changed to 9090."),
        (PORT, "We have not changed ledger's port to 9090."),
        (TIMEOUT, "We raised ledger's idle timeout from 30 to 60 seconds."),
        (TIMEOUT, "We set ledger's request timeout to 30s."),
        (DATABASE, "We moved ledger to Kafka."),
        (DATABASE, "We migrated ledger from Redis to Kafka."),
        ("The ledger database is slow.", "We switched ledger's database to Postgres."),
        ("Ledger runs 3 replicas.", "Ledger now has 5 owners."),
        ("Ledger supports MySQL.", "The ledger service now supports Postgres."),
        ("Ledger caches responses.", "The ledger service now compresses responses."),
        ("The timeout of worker 4 is 3.", "We raised worker 3's timeout to 9."),
        ("Billing calls web.", "Web no longer calls billing."),
        (FLAGS, "Ledger no longer uses spot instances."),
    ],
)
def test_another_subject_or_the_same_value_is_no_change(old, new):
    assert rivalry(old, new) is None


@given(*[st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join) | st.text()] * 2)
def test_nothing_changes_itself_and_nothing_crashes(one, other):
    assert rivalry(one, one) is None
    assert rivalry(one, other) in (None, "polarity", "number", "name", "change")
