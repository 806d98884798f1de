"""The hook loads the redactor only if `may_hold_secret`, so that must miss nothing."""

import random
import re
from re import _parser

import pytest

from memsys_hooks import secrets
from memsys_hooks.scrubbing import may_hold_secret

PATTERNS = secrets._SHAPES | {"assignment": secrets._ASSIGNMENT}
ALPHABET = "aQz17" * 3 + " -"
SAME_BUT_FOR_CASE = {"s": "Sſ", "k": "K\u212a", "i": "Iİı"}


def sample(nodes, chance):
    """Text along any path through a parsed pattern. Hypothesis seldom takes the deep branches."""
    text = ""
    for kind, value in nodes:
        match str(kind):
            case "LITERAL":
                text += chr(value)
            case "RANGE":
                text += chr(chance.randint(*value))
            case "CATEGORY":
                text += {"DIGIT": "7", "SPACE": " ", "WORD": "w"}[str(value).rpartition("_")[2]]
            case "IN" if str(value[0][0]) != "NEGATE":
                text += sample([chance.choice(value)], chance)
            case "IN" | "ANY" | "NOT_LITERAL":
                text += chance.choice(ALPHABET)
            case "BRANCH":
                text += sample(chance.choice(value[1]), chance)
            case "SUBPATTERN":
                text += sample(value[3], chance)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                count = min(value[0] + chance.choice([0, 0, 1, 4, 16, 30]), value[1])
                text += "".join(sample(value[2], chance) for _ in range(count))
            case "GROUPREF":
                text += chance.choice("\"'`")
            case other:
                assert other in ("ASSERT", "ASSERT_NOT", "AT")
    return text


def samples(pattern, count):
    chance, nodes = random.Random(1), _parser.parse(pattern.pattern)
    for _ in range(count):
        yield (text := chance.choice(["", "_"]) + sample(nodes, chance))
        yield re.sub("[ski]", lambda found: chance.choice(SAME_BUT_FOR_CASE[found[0]]), text)


@pytest.mark.parametrize("kind", PATTERNS)
def test_whatever_the_redactor_would_change_is_noticed(kind):
    texts = samples(PATTERNS[kind], 5000 if kind == "assignment" else 300)
    changed = [text for text in texts if secrets.redact(text) != text]
    assert len(changed) >= 20
    assert [text for text in changed if not may_hold_secret(text)] == []


def test_a_value_under_a_secret_name_is_noticed():
    names = [
        name for name in samples(secrets._SECRET_NAME, 500) if secrets._SECRET_NAME.search(name)
    ]
    assert len(names) >= 500 and all(may_hold_secret("plain", name) for name in names)


def test_ordinary_talk_is_not():
    assert not may_hold_secret("Make the tests pass, then cache each token under its key")
