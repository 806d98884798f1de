"""Reads one file, however it was saved, into the page that is sent."""

import codecs
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from memsys.errors import InvalidArgument
from memsys.model.documents import MAX_SECTIONS, Page
from memsys.model.fields import MAX_TAGS
from memsys.text.cleaning import unicode_form, without_colours
from memsys.text.secrets import redact
from memsys_cli.ingesting.markdown import MAX_HEADING_CHARACTERS, sections_of

MAX_BYTES = 4 * 1024 * 1024
STRAY_SHARE = 0.01
"""Of NULs, which pasted terminal output has. With more, a file is not text."""

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.{0,65536}?)^(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_PROPERTY = re.compile(r"[\w -]+:(?: |$)")
_SENSITIVITY = re.compile(r"^sensitivity *:[ \"']*([^\s\"']+)", re.M | re.I)
_UNSEEN = str.maketrans("\xa0", " ", "\0\ufeff")  # after #, a no-break space makes no heading
_NOT_TEXT = ("title", "tags", "tag", "sensitivity")


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    """Only the bytes that are not UTF-8, so that one of them does not garble the rest."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("as-cp1252", _as_cp1252)


class _Loader(yaml.BaseLoader):
    """Builds only strings, lists and dictionaries. Aliases could grow without bound."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            return yaml.ScalarNode("", self.get_event().anchor)  # type: ignore[no-untyped-call]
        return super().compose_node(parent, index)


class Read(NamedTuple):
    page: Page
    notes: list[str]
    """What had to be guessed."""


def read_page(path: Path, name: str) -> Read:
    """Raises `InvalidArgument` or `OSError`."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InvalidArgument("is above the maximum of 4 MiB. Split it.")
    notes: list[str] = []
    # Before it is cut, which could part a secret from what marks it as one.
    properties, body = _front_matter(redact(_text(data, notes)), notes)
    sections = sections_of(body)
    if len(sections) > MAX_SECTIONS:
        raise InvalidArgument(f"has more than {MAX_SECTIONS:,} sections. Split it.")
    lines = (f"{k}: {v}" for k, v in properties.items() if v and k not in _NOT_TEXT)
    if described := sections_of("\n".join(lines)):
        if sections:
            sections[0].text += f"\n\n{described.pop(0).text}"
        sections += described
    tags = re.findall(r"[^\s,#]+", f"{properties.get('tags', '')} {properties.get('tag', '')}")
    fields = {
        "file": name,
        "title": properties.get("title", "")[:MAX_HEADING_CHARACTERS] or None,
        "tags": list(dict.fromkeys(tags))[: MAX_TAGS - 1],
        "sensitivity": properties.get("sensitivity", "").lower() or None,
        "sections": sections,
    }
    return Read(Page.parse(fields), notes)


def _text(data: bytes, notes: list[str]) -> str:
    encoding = json.detect_encoding(data)  # which UTF it is, with a BOM or without
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if not encoding.startswith("utf-8"):
            raise InvalidArgument(f"byte {error.start} is not text. Save it as UTF-8.") from None
        text = data.decode(encoding, "as-cp1252")
        notes.append("is not UTF-8, and was read as Windows-1252. If it is not, save it as UTF-8.")
    text = text.rstrip("\0\x1a")
    if text.count("\0") > (0 if notes else len(text) * STRAY_SHARE):
        raise InvalidArgument("holds binary data. Save it as UTF-8 text.")
    text = text.translate(_UNSEEN).replace("\r\r\n", "\n").replace("\r\n", "\n")
    return unicode_form("NFC", without_colours(text.replace("\r", "\n")))


def _front_matter(text: str, notes: list[str]) -> tuple[dict[str, str], str]:
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    block, body = found[1], text[found.end() :]
    try:
        given = yaml.load(block, _Loader)
    except (yaml.YAMLError, RecursionError):
        given = None
    if isinstance(given, dict):
        return {name.lower(): _words(value) for name, value in given.items()}, body
    if _PROPERTY.match(block.lstrip()):
        notes.append("its front matter is not YAML, and was read as text. Quote its values.")
    stated = _SENSITIVITY.search(block)
    return {"sensitivity": stated[1]} if stated else {}, f"{block}\n{body}"


def _words(value: Any) -> str:
    if isinstance(value, str):
        return " ".join(value.split())
    if isinstance(value, dict):
        return ", ".join(f"{name} {_words(each)}" for name, each in value.items())
    return ", ".join(_words(each) for each in value)
