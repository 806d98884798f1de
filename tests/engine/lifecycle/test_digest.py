"""The digest's word on backups."""

from datetime import timedelta

import pytest

from memsys.lifecycle.digest import backup_warnings


@pytest.mark.parametrize(
    ("runs", "warning"),
    [
        ([], "There is no backup yet"),
        ([(1, True)], None),
        ([(3, True)], "The last backup is 3 days old"),
        ([(1, True), (0, False)], "The last backup failed"),
    ],
)
async def test_it_warns_unless_a_recent_backup_succeeded(engine, clock, runs, warning):
    now = clock()
    async with engine.database.transaction() as connection:
        await connection.execute(
            """CREATE TEMPORARY TABLE backup_runs (
                kind text, finished_at timestamptz, ok boolean, report jsonb) ON COMMIT DROP"""
        )
        await connection.executemany(
            "INSERT INTO backup_runs VALUES ('backup', $1, $2, '{}')",
            [(now - timedelta(days=days), ok) for days, ok in runs],
        )
        _, warnings = await backup_warnings(connection, now)
    assert [each.partition(".")[0] for each in warnings] == [warning] * bool(warning)
