"""Removes what the client wrote into a message, which neither speaker said."""

import re

from memsys.text.cleaning import storable, without_colours

_OPENING_TAG = re.compile(
    r"<(system-reminder|task-notification|teammate-message|tool_use_error|persisted-output"
    r"|(?:local-)?command-[a-z]+|bash-(?:input|stdout|stderr)|ide_[a-z_]+|[a-z-]{1,30}-hook"
    r"|memsys[a-z_-]{0,20})(?: [^<>\n]{0,200})?>"
)
_WHOLE_MESSAGE = re.compile(
    r"/[a-z][\w:-]*(?:\s(?!(?:is|was|has|returns)\b)|$)"  # a slash command, but not a path
    r"|This session is being continued from a previous conversation"
    r"|Caveat: The messages below were generated|Base directory for this skill:"
    r"|\w+ hook (?:feedback|additional context|blocking error)|API Error(?::| \(|$)"
    r"|No response requested|Prompt is too long|Unknown (?:slash command|skill):|\(no content\)"
)
_PLACEHOLDER = re.compile(
    r"\[(?:Request interrupted by user|Image(?: #\d|: source)|Pasted text #\d)[^\]\n]{0,300}\]"
)


def spoken(text: str) -> str:
    text = storable(without_colours(text)).replace("\ufeff", "")
    text = _PLACEHOLDER.sub("", _without_tagged(re.sub(r"\r\n?", "\n", text)))
    return "" if _WHOLE_MESSAGE.match(text.lstrip()) else text.rstrip().lstrip("\n")


def _without_tagged(text: str) -> str:
    kept, position, unclosed = [], 0, set()
    for tag in _OPENING_TAG.finditer(text):
        if tag.start() < position:
            continue
        closing = f"</{tag[1]}>"
        end = -1 if closing in unclosed else text.find(closing, tag.end())
        if end >= 0:
            kept.append(text[position : tag.start()])
            position = end + len(closing)
        elif text[tag.start() - 1 : tag.start()] in ("", "\n"):  # its end was cut off
            return "".join([*kept, text[position : tag.start()]])
        else:  # only mentioned
            unclosed.add(closing)
    return "".join([*kept, text[position:]])
