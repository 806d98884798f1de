import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsys.errors import InvalidArgument
from memsys_cli.ingesting.markdown import PART_CHARACTERS, sections_of
from memsys_cli.ingesting.pages import read_page

NOTE = """---
title: Café guide
tags: [ops, "#food"]
owner: Zoë
---
Intro – see [[Menu#Drinks|the drinks]] and ![[plan.png|300]], not `[[this]]`.

Opening **hours**
=================

```sh
# not a heading
[[ -f x ]] && echo [[y]]
```

Week days
---------
Nine to five, 3 € a cup.
- Fixed the till <!-- memsys:abc -->

# Empty
"""


@pytest.fixture
def read(tmp_path):
    def read_it(data):
        (tmp_path / "note.md").write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_page(tmp_path / "note.md", "note.md")

    return read_it


def test_a_note_is_cut_at_its_real_headings(read):
    page, notes = read(NOTE)
    assert (page.title, page.tags, notes) == ("Café guide", ["ops", "food"], [])
    assert [(section.headings, section.text) for section in page.sections] == [
        ([], "Intro – see the drinks (Menu > Drinks) and plan.png, not `[[this]]`.\n\nowner: Zoë"),
        (["Opening hours"], "```sh\n# not a heading\n[[ -f x ]] && echo [[y]]\n```"),
        (["Opening hours", "Week days"], "Nine to five, 3 € a cup."),
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(read, encoding, ending):
    page, notes = read(NOTE.replace("\n", ending).encode(encoding))
    assert page == read(NOTE).page == read(unicodedata.normalize("NFD", NOTE)).page
    assert bool(notes) == (encoding == "cp1252")


def test_broken_front_matter_is_read_as_text_and_keeps_its_sensitivity(read):
    page, notes = read("---\ntitle: a: b\nsensitivity: Restricted\n---\nBody")
    assert (page.sensitivity, page.sections[0].headings) == ("restricted", [])
    assert "title: a: b" in page.sections[0].text and "not YAML" in notes[0]
    with pytest.raises(InvalidArgument, match="sensitivity: is not a known value"):
        read("---\nsensitivity: top\n---\nBody")


def test_a_secret_is_removed_before_a_long_section_is_cut(read):
    key = "\n".join(
        ["-----BEGIN PRIVATE KEY-----", *["Qk9HVVM" * 9] * 50, "-----END PRIVATE KEY-----"]
    )
    assert "Qk9HVVM" not in read(f"Ours:\n{key}\n").page.model_dump_json()


def test_a_long_section_is_cut_into_parts_that_lose_nothing():
    text = "\n\n".join(f"Paragraph {number} says a thing." for number in range(300))
    parts = sections_of(f"# Log\n{text}")
    assert "\n\n".join(part.text for part in parts) == text
    assert all(len(part.text) <= PART_CHARACTERS and part.headings == ["Log"] for part in parts)


MARKS = ["# ", "## ", "\n", "\n\n", "```", "---", "===", "> ", "- ", "    ", "`", "*", "|", "<b>"]


@given(st.lists(st.sampled_from(MARKS), max_size=30))
def test_no_sentence_is_lost_whatever_surrounds_it(marks):
    text = "".join(mark + f"we say w{n}w " * (n % 3 == 0) for n, mark in enumerate(marks))
    kept = str(sections_of(text))
    assert all(f"w{n}w" in kept for n in range(0, len(marks), 3))


def test_unseen_characters_change_nothing(read):
    assert read(NOTE.replace(" ", "\xa0").replace("Nine", "Ni\0ne")).page == read(NOTE).page
