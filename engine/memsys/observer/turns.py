"""What is kept of one message."""

import re
from collections.abc import Callable

from memsys.observer.chatter import is_narration, is_small_talk
from memsys.observer.layout import BULLET, Block, Sentence, Speaker, blocks, sentences
from memsys.observer.wrappers import spoken

LONGEST_READ = 60_000
LONGEST_TURN = 6000
LONGEST_CODE_LINE = 300
EDGE_LINES = 8
ERROR_LINES = 6

_ERROR = re.compile(r"error|exception|fatal|panic|fail|denied|refused", re.IGNORECASE)


def parse(text: str, speaker: Speaker, is_stale: Callable[[str], bool]) -> list[Block]:
    """The message without the client's additions, and without the sentences that are stale."""
    message = []
    for block in blocks(shorten(spoken(text), LONGEST_READ), speaker):
        if block.form != "code":
            block = _without(block, lambda sentence: is_stale(_unlisted(sentence.text)))
        if block.text:
            message.append(block)
    return message


def turn_text(message: list[Block], speaker: Speaker) -> str:
    """Empty if nothing in it is worth recalling."""
    parts = []
    for block in message:
        if block.form == "code":
            parts.append(_excerpt(block.text))
        elif speaker == "assistant":
            parts.append(_without(block, lambda sentence: is_narration(sentence.masked)).text)
        else:
            parts.append(block.text)
    parts = [part for part in parts if part.strip()]
    while parts and speaker == "assistant" and parts[-1].rstrip("*").endswith(":"):
        last = parts.pop()  # what it announced is gone
        parts += filter(None, ["".join(each.text for each in sentences(last)[:-1]).rstrip()])
    text = shorten("\n\n".join(parts), LONGEST_TURN)
    return "" if is_small_talk(text) else text


def shorten(text: str, limit: int) -> str:
    """Keeps both ends, since the point of a long message is usually at one of them."""
    if len(text) <= limit:
        return text
    half = limit // 2 - 3
    head, tail = text[:half], text[-half:]
    return f"{(head.rsplit(None, 1) or [''])[0]} […] {(tail.split(None, 1) or [''])[-1]}"


def _without(block: Block, is_dropped: Callable[[Sentence], bool]) -> Block:
    kept: list[str] = []
    for sentence in sentences(block.text):
        if not is_dropped(sentence):
            kept.append(sentence.text)
        elif sentence.text.rstrip(" ").endswith("\n") and kept and not kept[-1].endswith("\n"):
            kept[-1] = kept[-1].rstrip(" ") + "\n"
    return Block(block.form, "".join(kept).rstrip())


def _unlisted(sentence: str) -> str:
    return sentence[bullet.end() :] if (bullet := BULLET.match(sentence)) else sentence


def _excerpt(code: str) -> str:
    """Its first and last lines, and the first errors between them."""
    lines = code.split("\n")
    if len(lines) > 2 * EDGE_LINES + ERROR_LINES:
        middle = lines[EDGE_LINES:-EDGE_LINES]
        errors = list(dict.fromkeys(filter(_ERROR.search, middle)))[:ERROR_LINES]
        gap = f"[… {len(middle) - len(errors)} lines left out]"
        lines = [*lines[:EDGE_LINES], *errors, gap, *lines[-EDGE_LINES:]]
    return "\n".join(shorten(line.rstrip(), LONGEST_CODE_LINE) for line in lines)
