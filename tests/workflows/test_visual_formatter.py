from tests.support.runs import run, run_checked

NAME = "agent-output-visual-formatter"
REPORT = """# Tests & results

| Suite | Passed |
|---|---|
| api | **12** |

<script>alert(1)</script> [click](javascript:alert(1)) [docs](https://example.com/a)
![chart](https://example.com/chart.png)
"""


async def test_markdown_becomes_a_page_with_its_scripts_escaped(engine, context):
    record = await run_checked(engine, context, NAME, markdown=REPORT)
    html = record.output["html"]
    assert record.counts == {"formatted": 1} and html.startswith("<!doctype html>")
    assert "<title>Tests &amp; results</title>" in html and "<td><strong>12</strong></td>" in html
    assert "&lt;script&gt;alert(1)" in html and "<script" not in html
    assert '<a href="https://example.com/a">docs</a>' in html and 'href="javascript' not in html
    assert '<a href="https://example.com/chart.png">chart</a>' in html and "src=" not in html


async def test_with_no_input_it_does_nothing(engine, context):
    record = await run(engine, context, NAME)
    assert (record.counts, record.output) == ({"formatted": 0}, None)


async def test_the_page_is_dropped_after_an_hour(engine, context, clock):
    id = (await run(engine, context, NAME, markdown=REPORT)).run_id
    await run(engine, context, "ttl-sweep")
    assert (await engine.runs.get(id)).output
    clock.advance(hours=2)
    await run(engine, context, "ttl-sweep")
    assert (await engine.runs.get(id)).output is None
