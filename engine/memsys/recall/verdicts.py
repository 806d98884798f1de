"""Which of the chunks that the indexes proposed are shown unasked."""

from memsys.embedding.embedder import Vectors
from memsys.indexing.lexical import terms_of
from memsys.indexing.pgvector import decode
from memsys.recall import gate
from memsys.recall.ranking import Scored
from memsys.recall.rivals import newer_rivals
from memsys.recall.subject import Subject
from memsys.recall.yardstick import Yardstick
from memsys.storage.database import Connection, Row
from memsys.storage.selection import Selection

QUOTED_SHARE = 0.6

Meaning = tuple[Vectors, Yardstick]


def is_an_echo(row: Row, text: str, subject: Subject) -> bool:
    """The assistant's "Run make seed first" is an answer, not an order."""
    is_users = row["kind"] == "conversation" and row["source"] != "conversation:assistant"
    return is_users and gate.tells_nothing(row["text"], text, subject)


def judge(
    rows: list[Row], subject: Subject, meaning: Meaning | None, as_search: bool
) -> list[Scored]:
    """The best chunk of each memory."""
    judged = []
    for row in rows:
        is_turn = row["kind"] == "conversation"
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


async def current(connection: Connection, visible: Selection, judged: list[Scored]) -> list[Scored]:
    """Those near the bar or over it. An outdated one leaves its place to the newer."""
    near = {each.row["key"]: each for each in judged if each.score >= -gate.NEAR_THE_BEST}
    rivalries = await newer_rivals(connection, visible, list(near))
    for rivalry in sorted(rivalries, key=lambda each: (each.newer_affirmed_at, each.newer)):
        older, newer = near[rivalry.older], near.get(rivalry.newer)
        # A changed name may be another subject, so the one that fits better stays too.
        if not (rivalry.reason == "name" and newer and older.score > newer.score):
            older.outdated_by = rivalry.newer_id
        if newer:
            newer.score = max(newer.score, older.score)
    passed = [each for each in near.values() if each.score >= -gate.LEEWAY and not each.outdated_by]
    return sorted(passed, key=Scored.order)


def choose(passed: list[Scored]) -> list[Scored]:
    """Those near the best. A turn leaves its place to a memory that was distilled from it."""
    notes = [each for each in passed if each.row["kind"] != "conversation"]
    chosen: dict[int, Scored] = {}
    for each in passed:
        if passed[0].score >= 0 and each.score >= passed[0].score - gate.NEAR_THE_BEST:
            is_turn = each.row["kind"] == "conversation"
            distilled = [note for note in notes if is_turn and _is_quoted(note.row, each.row)]
            shown = distilled[0] if distilled else each
            chosen.setdefault(shown.row["key"], shown)
    return list(chosen.values())


def _is_quoted(note: Row, turn: Row) -> bool:
    terms = set(terms_of(note))
    return len(terms.intersection(terms_of(turn))) >= QUOTED_SHARE * len(terms)
