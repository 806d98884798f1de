"""The walks by several relations, whether Postgres or Memgraph finds the steps."""

from tests.support.api import ids


async def test_causes_dependants_and_sources(graph):
    cause, own, fix, lesson, gone = await graph.store(5)
    await graph.link((own, cause), relation="caused_by")
    await graph.link((own, fix), relation="resolved_by")
    await graph.link((lesson, own), (gone, lesson), relation="derived_from")
    await graph.forget(gone)
    assert (await graph.read("memory_trace", id=own))["chain"] == [cause, own, fix]
    assert ids((await graph.read("memory_impact", id=cause))["nodes"]) == [own, lesson]
    assert ids((await graph.read("memory_provenance", id=lesson))["sources"]) == [own]
