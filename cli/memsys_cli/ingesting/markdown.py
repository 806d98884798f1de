"""Cuts a Markdown text into sections at its headings."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from memsys.model.documents import Section

PART_CHARACTERS = 1800
"""A longer section is cut into parts, so that a result is a passage and not a chapter."""
MAX_PARTS = 1000
MAX_HEADING_CHARACTERS = 200
WORDS_OF_A_STATEMENT = 3

# Without HTML blocks, a heading right under <div> or <br> counts, as it does for a reader.
_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline").enable("table")
_INLINE = MarkdownIt("commonmark", {"html": False})
_CODE_OR_WIKI_LINK = re.compile(r"`[^`\n]*`|!?\[\[(?! )([^\[\]\n]{1,500})\]\]")
_DATA_URL = re.compile(r"(data:[\w/+.-]{1,100};base64,)[A-Za-z0-9+/=]{100,}")
# The hooks keep a line for each conversation in daily notes. memsys has those already.
_OWN_LINE = re.compile(r"<!-- memsys:[^\s>]{1,100} -->")
_BREAKS = ("\n\n", "\n", ". ", " ")


def sections_of(text: str) -> list[Section]:
    lines = [line for line in _DATA_URL.sub(r"\1", text).split("\n") if not _OWN_LINE.search(line)]
    tokens = _BLOCKS.parse("\n".join(lines))
    code = {n for t in tokens if t.type in ("fence", "code_block") for n in range(*_lines(t))}
    lines = [line if n in code else _without_wiki_links(line) for n, line in enumerate(lines)]
    size = max(PART_CHARACTERS, len(text) // MAX_PARTS)
    sections = []
    for headings, start, end in _stretches(tokens, len(lines)):
        parts = list(_parts("\n".join(lines[start:end]), size))
        if not parts and headings and len(headings[-1].split()) >= WORDS_OF_A_STATEMENT:
            parts = headings[-1:]  # in an outline, a heading is all that is said
        sections += [Section.parse({"headings": headings, "text": part}) for part in parts]
    return sections


def _stretches(tokens: list[Token], line_count: int) -> Iterator[tuple[list[str], int, int]]:
    """The lines under each heading. One that only opens a deeper heading has none of its own."""
    trail: dict[str, str] = {}
    start = 0
    for position, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0:
            follows_heading = position and tokens[position - 1].type == "heading_close"
            if not (follows_heading and token.tag > tokens[position - 1].tag):
                yield list(trail.values()), start, _lines(token)[0]
            trail = {tag: words for tag, words in trail.items() if tag < token.tag}
            start = _lines(token)[1]
            if words := _plain(tokens[position + 1].content):
                trail[token.tag] = words[:MAX_HEADING_CHARACTERS]
            if len(words) > MAX_HEADING_CHARACTERS:  # a paragraph with a rule right under it
                start = _lines(token)[0]
    yield list(trail.values()), start, line_count


def _lines(token: Token) -> list[int]:
    assert token.map
    return token.map


def _plain(heading: str) -> str:
    (line,) = _INLINE.parseInline(_without_wiki_links(heading[: 10 * MAX_HEADING_CHARACTERS]))
    words = (" " if t.type.endswith("break") else t.content for t in line.children or ())
    return " ".join("".join(words).split())


def _without_wiki_links(line: str) -> str:
    def words(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        target, _, label = found[1].replace("\\|", "|").partition("|")
        target = " > ".join(filter(None, target.split("#")))
        return f"{label} ({target})" if label and not found[0].startswith("!") else target

    return _CODE_OR_WIKI_LINK.sub(words, line) if "[[" in line else line


def _parts(text: str, size: int) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            found = ((text.rfind(mark, start + size // 2, end), mark) for mark in _BREAKS)
            end = next((at + len(mark) for at, mark in found if at >= 0), end)
        part, start = text[start:end].strip("\n").rstrip(), end
        if any(map(str.isalnum, part)):
            yield part
