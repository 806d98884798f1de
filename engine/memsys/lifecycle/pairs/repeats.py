"""Merges memories with the same words. An edit, a restore or a bulk load can leave such twins."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from memsys.lifecycle.pairs import inbox, statements
from memsys.lifecycle.pairs.merging import fold_into
from memsys.memories import records
from memsys.runs.run import Run, Step
from memsys.storage.database import Row

_HAS_A_TWIN = f"""EXISTS (
        SELECT FROM memories WHERE fingerprint = m.fingerprint AND project_id = m.project_id
            AND key <> m.key OFFSET 0)
    AND {statements.STANDS_ALONE}"""
_COLUMNS = f"m.id, m.fingerprint, m.sensitivity, {statements.RESTORED_AT} AS restored_at"


async def merge_repeats(run: Run) -> None:
    async def plan(step: Step) -> list[list[UUID]]:
        # Across sensitivities, a merge would hide the words from some who can read them now.
        twins: dict[tuple[bytes, str], list[UUID]] = defaultdict(list)
        async for rows in statements.scan(run, step.project.id, _COLUMNS, _HAS_A_TWIN):
            for row in rows:
                if not row["restored_at"]:
                    twins[row["fingerprint"], row["sensitivity"]].append(row["id"])
        return [ids for ids in twins.values() if len(ids) > 1]

    async def fold(step: Step, groups: Sequence[list[UUID]]) -> None:
        async with step.turn() as turn:
            connection, now = turn.change.connection, turn.change.now
            states = await inbox.states(connection, [id for ids in groups for id in ids])
            current = [id for id, state in states.items() if statements.is_current(state, now)]
            found = await records.find(connection, turn.context, current, "id")
            for ids in groups:
                rows = sorted((found[id] for id in ids if id in found), key=_claim_to_stay)
                if repeats := [row for row in rows[1:] if _repeats(row, rows[0])]:
                    await fold_into(turn, rows[0], repeats)
                    step.count("merged", len(repeats))

    await statements.each_batch(run, "repeats", plan, fold)


def _claim_to_stay(row: Row) -> tuple[bool, bool, bool, int]:
    return (
        row["origin"] != "user-confirmed",
        not row["pinned"],
        row["origin"] == "inferred",
        row["key"],
    )


def _repeats(row: Row, kept: Row) -> bool:
    return not row["pinned"] and all(row[n] == kept[n] for n in ("fingerprint", "sensitivity"))
