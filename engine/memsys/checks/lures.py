"""The canary's look-alikes, asked from inside a process, and then a check of every part."""

import time
from dataclasses import dataclass, field
from uuid import UUID

from memsys.canary.corpus import ENTRIES
from memsys.canary.report import Report, Targets
from memsys.canary.run import p95_of
from memsys.canary.verdict import Verdict
from memsys.checks.inspector import Inspector
from memsys.guidance.keeping import Keeper
from memsys.indexing.indexes import Indexes
from memsys.memories.drafts import prepare
from memsys.memories.forgetting import erase
from memsys.model.access import ADMIN, SCRATCH_PREFIX, Context
from memsys.model.requests import NewMemory, Recall
from memsys.recall.search import Searcher

PROJECT = f"{SCRATCH_PREFIX}drm-canary"
"""Not one of the canary's own, so that neither clears or recalls what the other wrote."""


@dataclass
class Answers:
    asked: int = 0
    lured: int = 0
    """A look-alike came first."""
    missed: int = 0
    """Nothing came at all."""
    milliseconds: list[float] = field(default_factory=list)
    degraded: set[str] = field(default_factory=set)

    @property
    def right(self) -> int:
        return self.asked - self.lured - self.missed


@dataclass(frozen=True)
class LureCheck:
    """Run one at a time."""

    keeper: Keeper
    searcher: Searcher
    inspector: Inspector
    indexes: Indexes

    async def run(self) -> tuple[Report, Answers]:
        context = Context(ADMIN, PROJECT)
        ((began,),) = await self.keeper.database.fetch("SELECT now()")  # the clock of drifts
        await self._clear(context)  # what a killed run left
        try:
            ids = await self._plant(context)
            await self._reach_outside_indexes()
            answers = await self._ask(context, ids)
            if answers.right < Targets.min_recall * answers.asked or answers.degraded:
                answers = await self._ask(context, ids)  # a model that was loading is no fault
            inspection = await self.inspector.inspect(ADMIN)
        finally:
            await self._clear(context)
        verdict = self._judge(answers)
        verdict.add_inspection(inspection.model_dump())
        # Only read: the operator's canary reports each loss once, and must still find it.
        unfinished = {part.name for part in inspection.parts if part.state != "ok"}
        for drift in inspection.drifts:
            if drift.index in unfinished or drift.found_at >= began:
                detail = f"{drift.detail}. The server rebuilds it"
                verdict.add(f"{drift.index}-drift", detail, "IndexDrifted")
        return verdict.report(), answers

    async def _plant(self, context: Context) -> list[UUID]:
        # Conversations are not linked to each other.
        memories = [
            NewMemory(content=entry.content, kind="conversation", sensitivity="public")
            for entry in ENTRIES
        ]
        drafts = await prepare(memories, is_batch=True)
        for draft, entry in zip(drafts, ENTRIES, strict=True):
            draft.given["tier"] = entry.tier
        async with self.keeper.turn(context) as turn:
            return [outcome.id for outcome in (await turn.store_drafts(drafts)).outcomes]

    async def _reach_outside_indexes(self) -> None:
        """A process that only does runs has not met them, and would let Postgres answer."""
        await self.indexes.vectors.follow(self.indexes.models.spaces)
        for mirror in self.indexes.serving_mirrors:
            await mirror.step()

    async def _ask(self, context: Context, ids: list[UUID]) -> Answers:
        answers, by_meaning = Answers(), bool(self.indexes.models.serving.embedder.model)
        for id, entry in zip(ids, ENTRIES, strict=True):
            if entry.paraphrase:
                question = entry.paraphrase if by_meaning else entry.keywords
                request, started = (
                    Recall(query=question, limit=1, track_use=False),
                    time.monotonic(),
                )
                recalled = await self.searcher.recall(context, request)
                answers.milliseconds.append(1000 * (time.monotonic() - started))
                answers.asked += 1
                answers.missed += not recalled.results
                answers.lured += any(hit.id != id for hit in recalled.results)
                answers.degraded.update(recalled.degraded if by_meaning else ())
        return answers

    def _judge(self, answers: Answers) -> Verdict:
        verdict, target = Verdict("doctor"), Targets.min_recall
        verdict.recall = round(answers.right / answers.asked, 3)
        verdict.p95_ms = round(p95_of(answers.milliseconds), 1)
        verdict.add(
            "questions",
            f"{answers.right} of {answers.asked} questions found their answer ahead of its "
            f"look-alikes, and the target is {target:g}",
            "LowRecall" if verdict.recall < target else None,
        )
        if "embedder" in answers.degraded:
            verdict.add("embedder", "recalls had to do without it", "EmbedderFailing")
        return verdict

    async def _clear(self, context: Context) -> None:
        async with self.keeper.turn(context) as turn:
            rows = await turn.change.connection.fetch(
                "SELECT key, id, project_id, revision FROM memories WHERE project_id = $1",
                turn.project_id,
            )
            if rows:
                await erase(turn.change, rows)
