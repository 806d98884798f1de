"""Uses memories as a client would, and looks at what became of them."""

from memsys.model.requests import Edit, Recall
from tests.support.engines import store


async def stored(engine, context, content, **fields):
    return (await store(engine, context, content, **fields)).id


async def use(engine, context, query, times=1):
    """Recalls the best match, and returns the last reply with its trace."""
    for _ in range(times):
        found = await engine.searcher.recall(context, Recall(query=query, limit=1))
        traced = engine.traces.note(context, query, found)
    await engine.traces.flush()
    await engine.usage.flush()
    return traced


async def edit(engine, context, id, **fields):
    return await engine.editor.edit(context, Edit(id=id, **fields))


async def column(engine, name, *ids):
    rows = await engine.database.fetch(f"SELECT id, {name} FROM memories WHERE id = ANY($1)", ids)
    found = dict(map(tuple, rows))
    return [found[id] for id in ids]
