from memsys.knowledge import documents
from memsys.model.documents import Page, Section
from memsys.workflow_list import workflows
from tests.support.engines import store
from tests.support.runs import run, state

TEXTS = [f"The api listens on port {port}" for port in (8080, 8080, 8080, 9090)]


async def test_no_workflow_merges_retires_or_disputes_a_section(engine, context, clock):
    pages = [Page(file=f"{n}/api.md", sections=[Section(text=t)]) for n, t in enumerate(TEXTS)]
    await documents.sync(engine.keeper, context, "wiki", pages)
    await store(engine, context, "api\n\nThe api listens on port 7070", importance=5)
    before = await documents.ingested(engine.keeper, context, "wiki")
    clock.advance(days=200)
    for name in sorted(workflows().keys() - {"drm-canary"}):
        await run(engine, context, name)
    after = await state(engine, context)
    sections = [memory for memory in after["memories"] if "document" in memory["tags"]]
    assert len(sections) == 4 and await documents.ingested(engine.keeper, context, "wiki") == before
    assert not any(m["valid_to"] or m["lifecycle"] == "archived" for m in sections)
    keys = {memory["key"] for memory in sections}
    assert not [p for p in after["proposals"] if keys & {p["memory_key"], *p["other_keys"]}]
    assert not {edge["relation"] for edge in after["edges"]} & {"similar", "contradicts"}
