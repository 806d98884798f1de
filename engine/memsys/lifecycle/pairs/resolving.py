"""Supersedes the older memory of each clear conflict, and proposes the rest."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from memsys.guidance.keeping import Turn
from memsys.guidance.proposals import NewProposal
from memsys.lifecycle.pairs import inbox, judging, statements
from memsys.lifecycle.pairs.statements import age_order, is_current
from memsys.lifecycle.pairs.superseding import supersede
from memsys.memories import records
from memsys.model.access import GLOBAL_PROJECT
from memsys.runs.run import Run, Step
from memsys.storage.database import Row
from memsys.storage.projects import find_projects
from memsys.text.restating import restates

_IS_OPEN = "relation = 'contradicts' AND removed_at IS NULL"
_IS_CHANGED = "greatest(m.updated_at, m.affirmed_at) > $5"
# A stated edge has the other key negated.
_RIVALS = f"""ARRAY(
    SELECT CASE WHEN suggested THEN to_key ELSE -to_key END FROM edges
    WHERE from_key = m.key AND {_IS_OPEN}
        AND ($5::timestamptz IS NULL OR created_at > $5 OR {_IS_CHANGED})
    UNION ALL SELECT CASE WHEN suggested THEN from_key ELSE -from_key END FROM edges
    WHERE {_IS_CHANGED} AND to_key = m.key AND {_IS_OPEN}) AS rivals"""


class _Conflicts:
    """The open conflicts of one project."""

    def __init__(self, project_id: int, links: list[Row], rows: dict[int, Row]) -> None:
        self._links = links
        self._rows = rows
        self._project_id = project_id
        self.successors = judging.successors(
            row for row in rows.values() if row["project_id"] == project_id
        )

    def clear(self) -> list[tuple[Row, Row]]:
        """Oldest first, so that a successor is still current at its turn."""
        pairs = [(self._rows[key], newer) for key, newer in self.successors.items()]
        return sorted(pairs, key=lambda pair: age_order(pair[0]))

    def unclear(self, standing: inbox.Standing) -> Iterator[NewProposal]:
        """One for each older memory, the latest conflicts first."""
        taken = set(standing.waiting)
        for older, newer in self._remaining():
            # A project may differ from global, and cannot retire what others read there.
            if older["id"] in taken or older["project_id"] != self._project_id:
                continue
            was_overruled = older["restored_at"] and older["restored_at"] >= newer["affirmed_at"]
            if was_overruled or newer["key"] in older["dismissed"]:
                continue
            reason = judging.objection(older, newer) or judging.UNCLEAR_WORDING
            new = inbox.proposal("conflict", [older, newer], reason)
            if new.digest not in standing.decided:
                taken.add(older["id"])
                yield new

    def _remaining(self) -> Iterator[tuple[Row, Row]]:
        """Each memory that stays, with its rivals that stay, the next in time first."""
        final: dict[int, Row] = {}
        for older, newer in reversed(self.clear()):
            final[older["key"]] = final.get(newer["key"], newer)
        later: dict[int, list[tuple[Row, bool]]] = {}
        for key, rivals in self._links:
            for rival in rivals:
                if key in self._rows and abs(rival) in self._rows:
                    older, newer = sorted((self._rows[key], self._rows[abs(rival)]), key=age_order)
                    newer = final.get(newer["key"], newer)
                    later.setdefault(older["key"], []).append((newer, rival < 0))
        for key in sorted(later.keys() - final.keys(), reverse=True):
            older = self._rows[key]
            for newer, is_stated in sorted(later[key], key=lambda each: age_order(each[0])):
                is_guess = older["stands_alone"] and newer["stands_alone"]
                if is_stated or (is_guess and not restates(older["content"], newer["content"])):
                    yield older, newer


async def resolve_conflicts(run: Run) -> None:
    async def plan(step: Step) -> list[tuple[Row, Row] | NewProposal]:
        standing = await inbox.standing(step, "conflict")
        # With the inbox full, an old conflict has nowhere to go.
        since = None if standing.room else await statements.last_covered(step)
        conflicts = await _read(step, since)
        clear = conflicts.clear()
        freed = sum(older["id"] in standing.waiting for older, _ in clear)
        return [*clear, *islice(conflicts.unclear(standing), standing.room + freed)]

    async def carry_out(step: Step, batch: Sequence[tuple[Row, Row] | NewProposal]) -> None:
        pairs = [each for each in batch if isinstance(each, tuple)]
        async with step.turn() as turn:
            found = await _unchanged(turn, [row for pair in pairs for row in pair])
            sure = [
                (found[a["key"]], found[b["key"]])
                for a, b in pairs
                if a["key"] in found and b["key"] in found
            ]
            await supersede(turn, sure)
            step.count("superseded", len(sure))
            await inbox.propose_all(step, turn, [e for e in batch if isinstance(e, NewProposal)])

    await statements.each_batch(run, "resolve", plan, carry_out)
    await inbox.withdraw_outdated(run, "conflict")


async def _read(step: Step, since: datetime | None) -> _Conflicts:
    links: list[Row] = []
    async for rows in statements.scan(step.run, step.project.id, _RIVALS, "true", since):
        links += [row for row in rows if row["rivals"]]
    keys = {abs(key) for row in links for key in (row["key"], *row["rivals"])}
    rows_by_key = await statements.load(step.run, keys, judging.COLUMNS)
    async with step.run.database.connection() as connection:
        reached = await find_projects(connection, [step.project.name, GLOBAL_PROJECT])
    ids = {project.id for project in reached}
    return _Conflicts(
        step.project.id,
        links,
        {k: row for k, row in rows_by_key.items() if row["project_id"] in ids},
    )


async def _unchanged(turn: Turn, judged: list[Row]) -> dict[int, Row]:
    """The full rows of those that are still as they were judged."""
    connection, now = turn.change.connection, turn.change.now
    states = await inbox.states(connection, [row["id"] for row in judged])
    ids = [
        row["id"]
        for row in judged
        if (state := states.get(row["id"]))
        and is_current(state, now)
        and all(state[name] == row[name] for name in ("version", "affirmed_at", "pinned"))
    ]
    return {r["key"]: r for r in (await records.find(connection, turn.context, ids, "id")).values()}
