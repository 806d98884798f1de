"""Planted subjects, and looks at what a run made."""

from memsys.model.graph import Walk
from memsys.model.requests import Listing

CACHING = [
    "The Redis cache holds product pages for the storefront.",
    "Product pages in the Redis cache are evicted when a price changes.",
    "Always warm the Redis cache with product pages after a deploy.",
]
SESSIONS = [
    "Login sessions are kept in the Redis cache beside the carts.",
    "Never flush the Redis cache while login sessions are open.",
    "Login sessions in the Redis cache expire after a day of silence.",
]
UNRELATED = ["The mobile app is built with Flutter", "Invoices are sent on Fridays"]


async def listed(engine, context, **filters):
    return (await engine.reader.page(context, Listing(limit=200, **filters))).results


async def around(engine, context, id, relation, direction="out"):
    walk = Walk(id=id, relation=relation, direction=direction)
    return await engine.walker.around(context, walk)


async def cited_by(engine, context, memory):
    return {node.id for node in (await around(engine, context, memory.id, "derived_from")).nodes}


async def forget(engine, context, id, purge=False):
    preview = await engine.forgetter.preview_ids(context, [id])
    return (await engine.forgetter.confirm(context, preview.confirm_token, purge)).forgotten


async def do_episode(engine, context, task, note, outcome):
    started = await engine.episodes.start(context, task, None, [])
    return (await engine.episodes.change(context, started.id, note, [], True, outcome)).id
