"""Groups a project's latest memories into topics, by their vectors."""

import asyncio
from collections import Counter
from typing import Literal
from uuid import UUID

import numpy as np
from pydantic import BaseModel

from memsys.embedding.embedder import Vectors
from memsys.guidance.keeping import Keeper
from memsys.indexing.hnsw import Space
from memsys.indexing.pgvector import decode_all
from memsys.model.access import Context
from memsys.model.requests import Filters
from memsys.storage.columns import FIRST_CHUNK
from memsys.storage.database import Parameters, Row
from memsys.storage.selection import Selection
from memsys.text.terms import document_terms

MAX_MEMORIES = 1000
MAX_IDS = 50
READ_CHARACTERS = 300
KEYWORDS = 5
MAX_EDGES = 15_000
MAX_UNRELATED = 0.45
MIN_PULL = 0.1
"""A memory whose nearest is no closer than this, beyond unrelated ones, is in no topic."""


class Cluster(BaseModel):
    keywords: list[str]
    size: int
    example: str
    """Its most typical memory, which is the first of `ids`."""
    ids: list[UUID]


class Clusters(BaseModel):
    clusters: list[Cluster]
    unclustered: int
    truncated: bool = False
    """There are more clusters, or older memories than were read."""
    method: Literal["extractive"]
    degraded: list[str] = []


async def find_topics(
    keeper: Keeper,
    space: Space | None,
    context: Context,
    filters: Filters,
    min_cosine: float | None,
    limit: int,
) -> Clusters:
    bind = Parameters()
    async with keeper.database.connection() as connection:
        selection = await Selection.of(connection, context, keeper.clock(), filters, False)
        rows = await connection.fetch(
            f"""SELECT m.id, left(m.content, {READ_CHARACTERS}) AS content, (
                SELECT embedding FROM vectors WHERE space_id = {bind(space and space.id, "int")}
                    AND chunk_id = (SELECT id FROM chunks WHERE {FIRST_CHUNK})) AS embedding
            FROM (
                SELECT * FROM memories m WHERE {selection.condition(bind)}
                ORDER BY occurred_at DESC, key DESC LIMIT {MAX_MEMORIES + 1}) m
            ORDER BY m.occurred_at DESC, m.key DESC""",
            *bind.values,
        )
    read = rows[:MAX_MEMORIES]
    embedded = [row for row in read if row["embedding"]]
    found = await asyncio.to_thread(_topics, embedded, min_cosine) if len(embedded) > 1 else []
    return Clusters(
        clusters=found[:limit],
        unclustered=len(read) - sum(cluster.size for cluster in found),
        truncated=len(found) > limit or len(rows) > len(read),
        method="extractive",
        degraded=["vectors"] if len(embedded) < len(read) else [],
    )


def _topics(rows: list[Row], min_cosine: float | None) -> list[Cluster]:
    vectors = decode_all([row["embedding"] for row in rows])
    cosines = vectors @ vectors.T
    terms = [{t.text: t.spelling for t in document_terms(row["content"])} for row in rows]
    overall = Counter(term for each in terms for term in each)
    clusters = []
    for group in _communities(cosines, min_cosine or 0.0):
        if len(group) > 1:
            typical = [group[i] for i in np.argsort(-cosines[np.ix_(group, group)].sum(axis=1))]
            cluster = Cluster(
                keywords=_keywords([terms[place] for place in typical], overall),
                size=len(group),
                example=rows[typical[0]]["content"],
                ids=[rows[place]["id"] for place in typical[:MAX_IDS]],
            )
            clusters.append(cluster)
    return clusters


def _communities(cosines: Vectors, min_cosine: float) -> list[list[int]]:
    """Louvain, because no one threshold fits both loose and tight topics."""
    from memsys.graph import algorithms  # networkx is slow to load

    count = len(cosines)
    # Some models give even unrelated texts a high cosine.
    unrelated = np.clip(np.quantile(cosines, 0.05), 0, MAX_UNRELATED)
    weights = np.where(cosines >= min_cosine, cosines - unrelated, 0)
    np.fill_diagonal(weights, 0)
    belongs = weights.max(axis=1) >= MIN_PULL
    nearest = np.argsort(-weights, axis=1)[:, : MAX_EDGES // count]
    edges = [
        (one, other, float(weights[one, other]))
        for one, others in enumerate(nearest.tolist())
        for other in others
        if weights[one, other] > 0 and belongs[one] and belongs[other]
    ]
    return algorithms.communities(algorithms.build(list(range(count)), edges, "both"))


def _keywords(members: list[dict[str, str]], overall: Counter[str]) -> list[str]:
    """Frequent in the cluster, and rare outside it."""
    inside = Counter(term for terms in members for term in terms)
    spellings = {term: word for terms in reversed(members) for term, word in terms.items()}
    best = sorted(inside, key=lambda term: -(inside[term] ** 2) / overall[term])
    return [spellings[term] for term in best[:KEYWORDS]]
