from html.parser import HTMLParser
from uuid import uuid4

from hypothesis import given
from hypothesis import strategies as st

from memsys.knowledge import templates
from memsys.knowledge.formatting import standalone_html
from memsys.knowledge.matching import Kept, plan, wanted_of
from memsys.model.documents import Page, Section

STEPS = st.lists(st.text("1.) \nab{}", min_size=1).map(str.strip).filter(bool), min_size=1)
SECTIONS = st.builds(
    Section, headings=st.sampled_from([[], ["A"], ["B"]]), text=st.sampled_from(["x", "y", "z"])
)
FOLDERS = st.dictionaries(st.sampled_from(["a.md", "b.md"]), st.lists(SECTIONS, max_size=4))
PIECES = [
    "<script>x</script>", "<img src=x onerror=x()>", "[a](javascript:x())", "[a](JaVa&#83;cript:x)",
    "<javascript:x()>", "![a](https://example.com/a.png)", '![" onerror="x](//example.com/a)',
    "[a](data:text/html,x)", "[a][r]\n\n[r]: vbscript:x\n", "[a](<java\tscript:x>)", "```\"><b>\n",
    "</title>", "# ", "\n", "\n\n", "`", "|a|\n|-|\n", "[", "](", ")",
]  # fmt: skip


@given(STEPS)
def test_steps_come_back_from_their_text(steps):
    assert templates.read_steps(templates.spell_out("1. a", "b\n2. c", steps))[1] == steps


def test_other_braces_are_filled_only_when_named():
    steps = ["awk '{print}' ${HOME} {{.Name}} ${{ matrix }} {env} ${tag}"]
    assert templates.variables_of(steps) == []
    filled, _ = templates.fill(steps, {"env": "prod", "tag": "v1"})
    assert filled == ["awk '{print}' ${HOME} {{.Name}} ${{ matrix }} prod v1"]


def kept(new, id=None):
    marks = (new.file, new.digest, new.text_digest, new.trail_digest)
    return Kept(id or uuid4(), *marks, is_removed=False, is_withheld=False)


@given(FOLDERS, FOLDERS)
def test_a_plan_leads_to_the_pages_and_then_has_nothing_to_do(before, after):
    old, new = (
        wanted_of([Page(file=f, sections=s) for f, s in d.items()]) for d in (before, after)
    )
    stored = {each.id: each for each in map(kept, old)}
    changed, added, removed = plan(new, list(stored.values()))
    stored |= {was.id: kept(now, was.id) for now, was in changed}
    result = [each for each in stored.values() if each not in removed] + list(map(kept, added))
    assert plan(new, result) == ([], [], []) and len(result) == len(new)


class Harmless(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag not in ("script", "img", "link", "iframe", "b")
        for name, value in attributes:
            assert not name.startswith("on") and name != "src"
            assert name != "href" or not value.lower().startswith(("javascript:", "vbs", "data:"))


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_a_page_runs_nothing_and_loads_nothing(markdown):
    page = standalone_html(markdown)
    Harmless().feed(page)
    assert page.count("</title>") == 1
