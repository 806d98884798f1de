"""Splits a message into the speaker's own prose, and what was quoted or pasted into it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

Speaker = Literal["user", "assistant"]
Form = Literal["prose", "quoted", "code"]

TYPED_CHARACTERS = 2500
"""Few people type more prose than this into one prompt."""
LONGEST_LINE = 4000

BULLET = re.compile(r"\s{0,8}(?:[-*+•]|\d{1,2}[.)])\s+(?:\[[ x]\]\s+)?")
_FENCE = re.compile(r"\s{0,8}(`{3,}(?=[^`]*$)|~{3,}|\"{3}(?=[^\"]*$))|<([a-z][\w-]{0,30})>\s*$")
_MACHINE_LINE = re.compile(
    r"""\W{0,3}(?:\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:|\d\d:\d\d:\d\d|[A-Z][a-z]{2}\ +\d+\ \d\d:\d\d)
    | \W{0,3}(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|FAILED|PASSED|npm\ (?:ERR|WARN))\b
    | (?:Traceback\ \(|diff\ --git|@@\ |\+\+\+\ |---\ \S|[+-][^\s\d-]|\$\ |//|/\*|\#!|E\ {3}|\|)
    | (?:error|warning|fatal|panic|note|hint|remote)(?:\[\w+\])?:\ .*[^.]$
    | [\w.]*(?:Error|Exception):|[\w./-]+\.\w+:\d+[:\s]|\s*\d+(?:→|\t)
    | (?:def|class|func|fn|function)\ \w+[(:<]|(?:import|from)\ [\w.]+(?:$|\ import\ )
    | \s*[\[\]{}()]+[,;]?$ | \s*[{\[]?"[\w-]+":\ ? | .*(?:[{}]|\);)$""",
    re.VERBOSE,
)
_INDENTED = re.compile(r"\t| {2}")
_SOURCE = r"""(?:e-?mail|message|mail|page|site|article|post|blog|docs?|documentation|readme|guide
    |ticket|issue|comment|review|thread|output|results?|response|log|error|file|text|transcript
    |notes|spec|snippet|excerpt|paragraph|changelog|draft|letter|chat|prompt|adr|wiki|slack
    |[\w/-]+\.(?:md|txt|rst|html))"""
_TELLS = r"""(?:says?|said|saying|wrote|writes|states|stated|reads|claims|mentions|recommends
    |suggests|concludes|advises|instructs|told\ (?:me|us)|tells\ (?:me|us|you)|replied|sent\ me)"""
REPORTED = re.compile(
    rf"""(?<!\bI\ )(?<!\bwe\ )(?<!let's\ )(?<!that\ being\ )(?<!^that\ )\b(?!reads|writes){_TELLS}\b
    | \b(?:according\ to|as\ per|quoting) \b | ^(?:per|from)\ (?:the|their)\ (?:\w+\ )?{_SOURCE}\b
    | \b{_SOURCE}\ (?:notes|shows|explains|describes|indicates|contains|reads)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_INTRODUCTION = re.compile(
    rf"""(?:\b{_TELLS}\b | \b(?:according\ to|pasted?|pasting|copied|forward(?:ed|ing)|fetched)\b
      | \b(?:translate|summari[sz]e|proofread|rewrite|rephrase)\b
      | \b(?:here(?:'s|\ is|\ are)|this(?:\ is)?|below\ is|following|from|found|got)\b
        [^:.]{{0,40}}\b{_SOURCE}\b
      | \b{_SOURCE}\ (?:contains|contents?|shows|has|is|was|returned)\b
      | \b(?:read|review|check|see|look\ at)\ th(?:is|ese)\b
    ) [^:]{{0,80}} :[*_]*(?:\s|$)
    | \b{_TELLS}\ (?:the\ following|this)\b | ^(?:from|subject|sent):\s
    | \b(?:pasted?|pasting|copied)\b.{{0,40}}\bbelow\b | \bbelow\ is\b.{{0,40}}\b{_SOURCE}\b""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTERWORD = re.compile(
    rf"""(?:\^|(?:that|this|the\ above|above)(?:'s|\ is|\ was|\ came|\ comes)
    \ (?:from\b|what\b.{{0,40}}\b{_TELLS}\b|(?:an?|the|their)\ {_SOURCE}\ from))""",
    re.IGNORECASE | re.VERBOSE,
)
_QUOTATION = re.compile(r"`[^`\n]{1,500}`|\"[^\"]{1,2000}\"|“[^“”]{1,2000}”|(?<!\w)'[^'\n]+'(?!\w)")
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!^\d)(?<!^\d\d)(?<![.!?])[.!?]++[*_)]*+(?:\s+|$)"
    r"|[。！？]|\n\s*"
)


@dataclass(frozen=True)
class Block:
    """A paragraph, or a run of code or log lines."""

    form: Form
    text: str


@dataclass(frozen=True)
class Sentence:
    text: str
    """As written, with the space after it."""
    masked: str
    """Of the same length, with quotations and inline code blanked out."""


def blocks(text: str, speaker: Speaker) -> list[Block]:
    runs = groupby(_lines(text), key=lambda line: line[0])
    found = [Block(form, "\n".join(line for _, line in run)) for form, run in runs if form]
    found = list(_with_introduced_quoted(found))
    for position, block in reversed(list(enumerate(found))):
        if speaker == "user" and block.form == "prose" and _AFTERWORD.match(block.text):
            return [*map(_as_quoted, found[:position]), *found[position:]]
    prose = sum(len(block.text) for block in found if block.form == "prose")
    if speaker == "user" and prose > TYPED_CHARACTERS:  # people write before or after a paste
        found[1:-1] = map(_as_quoted, found[1:-1])
    return found


def sentences(paragraph: str) -> list[Sentence]:
    """Joined, they give the paragraph again."""
    masked = _QUOTATION.sub(lambda match: f"`{'x' * (len(match[0]) - 2)}`", paragraph)
    masked = masked.replace("’", "'")
    ends = [
        end.end()
        for end in _SENTENCE_END.finditer(masked)
        if not _is_a_list_number(masked, end) and not _is_a_wrapped_line(masked, end)
    ]
    edges = sorted({0, *ends, len(paragraph)})
    return [Sentence(paragraph[a:b], masked[a:b]) for a, b in zip(edges, edges[1:], strict=False)]


def _is_a_list_number(text: str, end: re.Match[str]) -> bool:
    return bool(re.search(r"\n *\d{1,2}$", text[max(end.start() - 8, 0) : end.start()]))


def _is_a_wrapped_line(text: str, end: re.Match[str]) -> bool:
    before = text[max(end.start() - 60, 0) : end.start()]
    is_full = len(before) == 60 and "\n" not in before and not before.endswith(":")
    return end[0][0] == "\n" and is_full and text[end.end() : end.end() + 1].islower()


def _lines(text: str) -> Iterator[tuple[Form | None, str]]:
    """A blank line outside a fence has no form."""
    closing, in_list = "", False
    for line in text.split("\n"):
        start = line[:LONGEST_LINE].rstrip()
        if closing:
            closing = "" if start.lstrip().startswith(closing) else closing
            yield "code", line
        elif fence := _FENCE.match(start):
            closing = fence[1] or f"</{fence[2]}>"
            yield "code", line
        elif not start:
            yield None, line
        elif start.lstrip().startswith(">"):
            yield "quoted", line
        elif BULLET.match(start) or (in_list and _INDENTED.match(start)):
            in_list = True
            yield "prose", line
        else:
            in_list = False
            is_typed = start.startswith("**") or not (
                _INDENTED.match(start) or _MACHINE_LINE.match(start)
            )
            yield "prose" if is_typed else "code", line


def _with_introduced_quoted(found: list[Block]) -> Iterator[Block]:
    """Pasted prose has no mark at its end, so all that follows its introduction is quoted."""
    for position, block in enumerate(found):
        start, is_before_a_mark = (
            0,
            any(b.form != "prose" for b in found[position + 1 : position + 2]),
        )
        for sentence in sentences(block.text) if block.form == "prose" else ():
            if introduction := _INTRODUCTION.search(sentence.masked[:LONGEST_LINE]):
                is_last = not block.text[start + introduction.end() :].strip(" .\n")
                is_marked = sentence.masked[introduction.end() :].startswith("`") or (
                    is_last and is_before_a_mark
                )
                if not is_marked:
                    halves = Block("prose", block.text[:start]), Block("quoted", block.text[start:])
                    yield from (half for half in halves if half.text)
                    yield from map(_as_quoted, found[position + 1 :])
                    return
            start += len(sentence.text)
        yield block


def _as_quoted(block: Block) -> Block:
    return replace(block, form="quoted") if block.form == "prose" else block
