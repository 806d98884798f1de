"""Recognises talk that says nothing worth keeping."""

import re

from memsys.text.terms import document_terms, stems

_PLEASANTRIES = frozenset(
    """absolutely afternoon ah alright amazing anything anytime apologies apologize appreciate
    appreciated assist awesome brilliant bye cheers claude coffee cool day else evening exactly
    excellent fantastic feel fine free fun glad good goodbye got great ha haha happy hear hello
    help helped helpful helps hey hi hm hmm holiday hope indeed k kk later lgtm lol lot love
    lovely luck lunch mind morning much never nice night nope noted np oh ok okay oops perfect
    perfectly pleasure problem questions rain ready right sorry sounds sunny super sure talk
    thank thanks thx today tomorrow ty understood weather week weekend welcome well wonderful
    worries worry wow yay yeah yep yes yup""".split()
)
_EMPTY = frozenset(
    stems(
        """ahead back carry come continue done get go going keep know let like look make need next
        one please proceed really see seem sense still stuff take thing think try wait want way work
        time everything something nothing bit little pretty quite glad job start""".split()
    )
)
_NARRATION = re.compile(
    r"(?:(?:now|next|first|then|ok(?:ay)?|good|great|perfect|so|alright|sure|finally)\b[ ,!—-]*)*"
    r"(?:let me\b|(?:now|next|first),? (?:i'll|i will|i need to|let's)"
    r"|(?:i'll|i will|let's|i'm going to|i am going to|i need to|i should|i want to)"
    r"(?: (?:now|first|also|just|quickly))* (?:check|look|read|search|grep|find|see|inspect|examine"
    r"|explore|investigate|verify|confirm|list|open|try|(?:re-?)?run|start|begin|take a|help|review"
    r"|fix (?:it|that|this)|do (?:it|that|this)|get|use (?:the )?\w+ tool)\b"
    r"|(?:i'll|i will) .*:$"
    r"|(?:checking|looking (?:at|into|for)|reading|searching|running|trying|verifying|working on)"
    r"(?: (?!is\b|are\b|[a-z]+(?:ed|[^s]s) (?:an?|the|that)\b)[^\s,]+){1,5}$"
    r"|(?:is there anything else|anything else|would you like me to|do you want me to|want me to"
    r"|shall i|feel free to|hope (?:this|that) helps|how can i help|what would you like)\b)",
    re.IGNORECASE,
)
_GOES_ON_TO_SAY = re.compile(
    r"(?::| [—–-]|\bbecause|\bsince|\b(?:note|mention|point out) that) \S+ \S+ \S"
)
_REQUEST = re.compile(
    r"(?:(?:now|then|also|and|so|next)\b,? )?(?:please|can you|could you|let's|go ahead|add|fix|run"
    r"|write|update|create|make|set|implement|remove|delete|show|check|start|change|rename|do)\b",
    re.IGNORECASE,
)


def topics(text: str) -> set[str]:
    """The terms that idle talk lacks."""
    return {t.text for t in document_terms(text) if t.spelling not in _PLEASANTRIES} - _EMPTY


def is_small_talk(text: str) -> bool:
    """One word such as "Postgres" is an answer. Among pleasantries it is one more of them."""
    found = list(document_terms(text))
    named = topics(text)
    if any(term.is_identifier for term in found):
        return False
    pleasantries = sum(term.spelling in _PLEASANTRIES for term in found)
    return len(named) <= min(pleasantries // 2, 2) or all(len(term) < 2 for term in named)


def is_narration(sentence: str) -> bool:
    """What an assistant says of its next step, or offers at the end."""
    sentence = sentence.strip()
    return bool(_NARRATION.match(sentence)) and not _GOES_ON_TO_SAY.search(sentence)


def is_request(sentence: str) -> bool:
    return bool(_REQUEST.match(sentence))
