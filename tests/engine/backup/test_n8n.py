"""n8n's data travels with the memories, and its key does not."""

import shutil
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest

from memsys.backup.n8n_postgres import MEMBER, N8nPostgres
from memsys.backup.site import Site
from tests.engine.backup.support import (
    back_up,
    connected,
    drilled,
    execute,
    failed,
    restored,
    rewritten,
    rows,
    succeeded,
    value,
    workflows,
)

KEY = "the-master-key-of-the-source"


@pytest.fixture
async def with_n8n(original, n8n, tmp_path):
    name, _ = await n8n("a", "nightly")
    site = Site(original, n8n_database=name, master_key=KEY)
    assert "n8n's data" in succeeded(await back_up(site, tmp_path / "file")).message
    return tmp_path / "file"


async def test_its_database_comes_back_and_the_old_one_is_set_aside(with_n8n, n8n, target):
    name, url = await n8n("b", "made meanwhile")
    outcome = succeeded(await restored(Site(target, n8n_database=name, master_key=KEY), with_n8n))
    add = f"SET ROLE {name}; INSERT INTO workflow (name) VALUES ('next')"
    await execute(url, add)
    listed = "SELECT string_agg(id || ' ' || name, ', ' ORDER BY id) FROM workflow"
    assert await value(url, listed) == "1 nightly, 2 next"
    aside = outcome.message.split()[-1].rstrip(".")
    assert await value(url.replace(name, aside), listed) == "1 made meanwhile"
    assert "master key" not in outcome.message


async def test_the_key_stays_out_and_its_lack_is_told(with_n8n, n8n, target):
    with ZipFile(with_n8n) as members:
        assert not any(KEY.encode() in members.read(name) for name in members.namelist())
    name, url = await n8n("b", "its own")
    outcome = succeeded(await restored(Site(target, n8n_database=name, master_key="b"), with_n8n))
    assert "would not start on it without the master key" in outcome.message
    assert await value(url, "SELECT name::text FROM workflow") == "its own"


async def test_a_failure_of_either_part_changes_neither(with_n8n, n8n, target, laptop, tmp_path):
    name, url = await n8n("b", "made meanwhile")
    site = Site(target, n8n_database=name, master_key=KEY)
    databases = f"SELECT count(*) FROM pg_database WHERE starts_with(datname, '{name}')"
    before = await rows(target), await rows(url)
    cut = rewritten(with_n8n, tmp_path / "cut", lambda _, m: m.update({MEMBER: m[MEMBER][:-30]}))
    miscounted = rewritten(with_n8n, tmp_path / "miscounted", lambda m, _: m.update(memories=1))
    failed(await drilled(laptop, cut), "Failed", "n8n's database")
    failed(await restored(site, cut), "Failed", "n8n's database")
    failed(await restored(site, miscounted), "Mismatch")
    assert (await rows(target), await rows(url)) == before and await value(url, databases) == 1


async def test_a_swap_that_fails_is_told_and_the_next_run_ends_it(
    with_n8n, n8n, target, monkeypatch
):
    name, url = await n8n("b", "made meanwhile")
    site, swap = Site(target, n8n_database=name, master_key=KEY), N8nPostgres.swap

    async def swap_while_n8n_is_back(*arguments):
        async with connected(url):
            with monkeypatch.context() as patch:
                patch.setattr("memsys.backup.target.DISCONNECT_SECONDS", 0)
                return await swap(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(N8nPostgres, "swap", swap_while_n8n_is_back)
        failed(await restored(site, with_n8n), "Failed", "the memories are restored")
    succeeded(await restored(target, with_n8n, check=True))  # as the operator's first Job
    succeeded(await restored(site, with_n8n))
    assert await value(url, "SELECT name::text FROM workflow") == "nightly"
    failed(await restored(site, with_n8n), "TargetNotEmpty")


async def test_a_system_without_n8n_takes_the_memories(with_n8n, n8n, target, tmp_path):
    for absent in ({"n8n_database": (await n8n("c"))[0]}, {"n8n_sqlite": tmp_path / "absent"}):
        outcome = succeeded(await back_up(Site(target, **absent), tmp_path))
        assert "no data of n8n" in outcome.message
    assert "stays in the backup" in succeeded(await restored(target, with_n8n)).message


def open_n8n(file, workflow):
    """Its writes are still in the log beside the file."""
    file.parent.mkdir()
    database = sqlite3.connect(file)
    database.executescript(f"PRAGMA journal_mode = WAL; CREATE TABLE w AS SELECT '{workflow}'")
    return closing(database)


async def test_its_sqlite_file_is_copied_while_in_use(original, target, laptop, tmp_path):
    one, two, three = (tmp_path / folder / "database.sqlite" for folder in "abc")
    file = tmp_path / "file"
    with open_n8n(one, "nightly"):
        succeeded(await back_up(Site(original, n8n_sqlite=one), file))
    with open_n8n(three, "made meanwhile"):
        shutil.copytree(three.parent, two.parent)  # as a killed n8n leaves it
    outcome = succeeded(await restored(Site(target, n8n_sqlite=two), file))
    assert workflows(two) == [("nightly",)]
    assert workflows(outcome.message.rpartition("kept as ")[2][:-1]) == [("made meanwhile",)]

    def corrupt(_, members):
        members["n8n/database.sqlite"] = members["n8n/database.sqlite"][:4096] + bytes(4096)

    failed(await drilled(laptop, rewritten(file, tmp_path / "bad", corrupt)), "Damaged", "SQLite")
