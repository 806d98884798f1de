"""What is worth showing unasked."""

from tests.support.engines import store_all


async def test_only_a_related_prompt_finds_a_memory(engine, context):
    (id,) = await store_all(engine, context, ["Invoices are rounded half up to whole cents"])
    assert [h.id for h in await engine.relevance.find(context, "fix invoice rounding")] == [id]
    assert await engine.relevance.find(context, "add a dark mode") == []
