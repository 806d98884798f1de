"""Finds the memories that are worth showing unasked: often none."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from memsys.clock import Clock
from memsys.embedding.embedder import Vectors
from memsys.indexing import lexical
from memsys.indexing.hnsw import Space
from memsys.indexing.lexical import ChunkRef, terms_of
from memsys.indexing.models import Model, Models
from memsys.indexing.pgvector import decode
from memsys.indexing.vector_search import VectorSearch
from memsys.model.access import Context
from memsys.model.fields import Kind
from memsys.model.memory import Hit
from memsys.model.requests import Filters
from memsys.recall import gate
from memsys.recall.gist import gist
from memsys.recall.hits import read_hits
from memsys.recall.ranking import Scored
from memsys.recall.rivals import newer_rivals
from memsys.recall.subject import Subject, telling_terms
from memsys.recall.yardstick import Yardstick, Yardsticks
from memsys.storage.database import Connection, Database, Parameters, Row
from memsys.storage.selection import Selection
from memsys.text.cleaning import storable, without_colours

END_CHARACTERS = 2000
CANDIDATES_PER_INDEX = 16
MAX_WHOLE_BYTES = 1000
"""A longer memory is shown by its matching passage."""
QUOTED_SHARE = 0.6

Meaning = tuple[Vectors, Yardstick]


class Relevance:
    def __init__(
        self, database: Database, models: Models, vectors: VectorSearch, clock: Clock
    ) -> None:
        self._database = database
        self._models = models
        self._vectors = vectors
        self._clock = clock
        self._yardsticks = Yardsticks()

    async def find(
        self,
        context: Context,
        text: str,
        *,
        limit: int = 3,
        kinds: Sequence[Kind] = (),
        skip: Callable[[Hit], bool] | None = None,
        as_search: bool = False,
    ) -> list[Hit]:
        """Best first; a score is the margin over the bar. It counts no use.

        `as_search`: the text is a search's words, a command or a path, so only words count.
        """
        text = _readable(text)
        if not (terms := telling_terms(text)):
            return []
        model = self._models.serving
        space = None if as_search else model.space
        # The text is embedded on one core while Postgres looks its words up on another.
        embedding = asyncio.ensure_future(self._meaning(model, space, text))
        try:
            async with self._database.connection() as connection:
                visible = await Selection.of(connection, context, self._clock(), Filters(), True)
                if not (chunks := sum(project.chunk_count for project in visible.projects)):
                    return []
                selection = _showable(visible, kinds)
                counts = await lexical.frequencies(connection, selection, list(terms))
                subject, found = Subject.of(terms, counts, chunks), []
                if keywords := subject.keywords():
                    found = await lexical.search(
                        connection, selection, keywords, CANDIDATES_PER_INDEX
                    )
            meaning = await embedding
        finally:
            embedding.cancel()
        async with self._database.connection() as connection:
            if space and meaning:
                nearest = await self._vectors.search(
                    connection, selection, space, meaning[0], CANDIDATES_PER_INDEX
                )
                found += nearest.chunks
            rows = await _read(connection, selection, space if meaning else None, found)
            judged = _judge(rows, subject, meaning, as_search)
            if not any(each.score >= 0 for each in judged):
                return []
            passed = await _current(connection, visible, judged)
            hits = await read_hits(connection, selection, passed, MAX_WHOLE_BYTES)
        wanted = {key for key, hit in hits.items() if not (skip and skip(hit))}
        chosen = _choose([each for each in passed if each.row["key"] in wanted])
        return [hits[each.row["key"]] for each in chosen[:limit]]

    async def _meaning(self, model: Model, space: Space | None, text: str) -> Meaning | None:
        if space is None or (vector := await model.embed_query(gist(text), space)) is None:
            return None
        yardstick = await self._yardsticks.of(model, space)
        return (vector, yardstick) if yardstick else None


def _readable(text: str) -> str:
    if len(text) > 2 * END_CHARACTERS:
        text = f"{text[:END_CHARACTERS]}\n{text[-END_CHARACTERS:]}"
    return storable(without_colours(text)).strip()


def _showable(visible: Selection, kinds: Sequence[Kind]) -> Selection:
    ceiling = "sensitive" if visible.ceiling == "restricted" else visible.ceiling
    return replace(visible, ceiling=ceiling, filters=Filters(kinds=list(kinds)))


async def _read(
    connection: Connection, selection: Selection, space: Space | None, found: list[ChunkRef]
) -> list[Row]:
    """Applies the selection again, as an outside index may be out of date."""
    if not found:
        return []
    bind = Parameters()
    keys, ordinals = zip(*set(found), strict=True)
    return await connection.fetch(
        f"""SELECT m.key, m.kind, m.source, c.id AS chunk_id, c.text, c.term_keys,
            (SELECT embedding FROM vectors WHERE chunk_id = c.id
                AND space_id = {bind(space and space.id, "int")})
        FROM unnest({bind(keys, "bigint[]")}, {bind(ordinals, "int[]")}) found (key, ordinal),
            {selection.lookup("found.key")}, LATERAL (
                SELECT * FROM chunks WHERE memory_key = m.key AND revision = m.revision
                AND ordinal = found.ordinal OFFSET 0
            ) c
        WHERE {selection.condition(bind)}""",
        *bind.values,
    )


def _judge(
    rows: list[Row], subject: Subject, meaning: Meaning | None, as_search: bool
) -> list[Scored]:
    """The best chunk of each memory that has something to tell."""
    judged = []
    for row in rows:
        is_turn = row["kind"] == "conversation"
        if is_turn and (_is_a_request(row) or subject.is_all_of(row)):
            continue
        overlap = subject.overlap(row)
        if as_search:
            margin = gate.as_a_search(overlap)
        elif meaning and row["embedding"]:
            vector, yardstick = meaning
            closeness = yardstick.closeness(float(decode(row["embedding"]) @ vector))
            margin = gate.by_meaning(closeness, overlap, subject, is_turn)
        else:
            margin = gate.by_words(overlap, subject)
        judged.append(Scored(row, {}, margin))
    judged.sort(key=Scored.order)
    return list({each.row["key"]: each for each in reversed(judged)}.values())


def _is_a_request(turn: Row) -> bool:
    """The assistant's "Run make seed first" is an answer."""
    return turn["source"] != "conversation:assistant" and gate.only_asks(turn["text"])


async def _current(
    connection: Connection, visible: Selection, judged: list[Scored]
) -> list[Scored]:
    """Those above the bar. An outdated one leaves its place to the newer, if that came near."""
    near = {each.row["key"]: each for each in judged if each.score >= -gate.NEAR_THE_BEST}
    rivalries = await newer_rivals(connection, visible, list(near))
    for rivalry in sorted(rivalries, key=lambda each: (each.newer_affirmed_at, each.newer)):
        near[rivalry.older].outdated_by = rivalry.newer_id
        if newer := near.get(rivalry.newer):
            newer.score = max(newer.score, near[rivalry.older].score)
    passed = [each for each in near.values() if each.score >= 0 and not each.outdated_by]
    return sorted(passed, key=Scored.order)


def _choose(passed: list[Scored]) -> list[Scored]:
    """Those near the best. A turn leaves its place to a memory that was distilled from it."""
    notes = [each for each in passed if each.row["kind"] != "conversation"]
    chosen: dict[int, Scored] = {}
    for each in passed:
        if each.score >= passed[0].score - gate.NEAR_THE_BEST:
            is_turn = each.row["kind"] == "conversation"
            distilled = [note for note in notes if is_turn and _is_quoted(note.row, each.row)]
            shown = distilled[0] if distilled else each
            chosen.setdefault(shown.row["key"], shown)
    return list(chosen.values())


def _is_quoted(note: Row, turn: Row) -> bool:
    terms = set(terms_of(note))
    return len(terms.intersection(terms_of(turn))) >= QUOTED_SHARE * len(terms)
