"""How alike memories are, from what the indexes already hold of their first passage."""

from collections import Counter
from collections.abc import Sequence, Set

import numpy as np

from memsys.embedding.embedder import Vectors
from memsys.indexing.pgvector import decode_all
from memsys.storage.database import Database, Row

WORDS_AS_COSINE = 1.4
"""Texts on one subject share less of their words than of their meaning."""


async def fullest_space(database: Database) -> int | None:
    """Needs no embedder, so a run works while that is down."""
    rows = await database.fetch(
        """SELECT id FROM vector_spaces WHERE state <> 'retired'
        ORDER BY state = 'complete' DESC, seen_at DESC LIMIT 1"""
    )
    return rows[0]["id"] if rows else None


def first_chunk(column: str) -> str:
    """SQL on `m`."""
    return f"""(SELECT {column} FROM chunks c
        WHERE c.memory_key = m.key AND c.revision = m.revision AND c.ordinal = 0)"""


def embedding(space_id: int | None) -> str:
    """SQL on `m`."""
    vector = f"(SELECT embedding FROM vectors WHERE chunk_id = c.id AND space_id = {space_id or 0})"
    return first_chunk(vector)


def vectors_of(rows: Sequence[Row]) -> Vectors:
    """Zero for a row that has none."""
    places = [place for place, row in enumerate(rows) if row["embedding"]]
    if not places:
        return np.zeros((len(rows), 1), np.float32)
    known = decode_all([rows[place]["embedding"] for place in places])
    table = np.zeros((len(rows), known.shape[1]), np.float32)
    table[places] = known
    return table


def by_words(one: Set[object], other: Set[object]) -> float:
    """Stands in for the cosine of two texts, if one has no vector."""
    size = max(len(one) * len(other), 1)
    return min(WORDS_AS_COSINE * len(one & other) / float(np.sqrt(size)), 1.0)


def all_by_words(texts: Sequence[Set[str]]) -> Vectors:
    """`by_words` for each pair of a batch."""
    counts = Counter(term for terms in texts for term in terms)
    columns = {term: n for n, term in enumerate(t for t, count in counts.items() if count > 1)}
    table = np.zeros((len(texts), len(columns)), np.float32)
    for row, terms in zip(table, texts, strict=True):
        row[[columns[term] for term in terms if term in columns]] = max(len(terms), 1) ** -0.5
    return np.minimum(WORDS_AS_COSINE * (table @ table.T), 1).astype(np.float32)
