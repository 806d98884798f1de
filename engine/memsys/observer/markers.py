"""The English words that tell how a sentence is meant: in earnest, in passing or as a guess."""

import re


def wording(pattern: str) -> re.Pattern[str]:
    """Spaces count, but for those that indent a line or follow its leading |."""
    return re.compile(re.sub(r"\n *(\| )?", lambda m: "|" if m[1] else "", pattern), re.IGNORECASE)


ACTIVITY = r"""(?:check|look|read|re-?read|search|grep|find|locate|see|view|inspect|examine|explore
    | investigate|verify|confirm|list|open|try|test|re-?run|run|start|begin|take|have a|wait|ask
    | think|review|dig|debug|compare|fetch|call it|give|get(?! rid)|proceed|continue|understand
    | know|learn
    | go (?:ahead|home|to|over|through))"""
"""What one does on the way to a result, and never decides for long."""

LEAD_IN = wording(
    r"""(?:(?:ok(?:ay)?|alright|all right|right|so|well|and|but|also|then|yes|yeah|yep|sure|great
    | good|fine|cool|thanks|actually|anyway|oh|hey|hmm+|now|finally|however|lastly|got it|please
    | understood|sounds good|one more thing|in the end|in that case)\b[ ,:;!—–-]+)*"""
)
OBJECTION = wording(
    r"(?:no+|nope|wrong|(?:that's|that is|this is) (?:wrong|not right)) ?[,.!:;—-]+ ?"
)
SETTING = wording(
    r"""(?:after|before|when|for|in|on|given|since|because|as|from|starting|to|yesterday|last|this
    | going forward|[a-z]+ed (?:to|with))\b[^,?]{0,90}?(?:, (?=always|never)|,? (?=(?:we|i
    | let'?s|the team)\b))"""
)
"""An opening phrase that a cue may follow: "For the cache, let's go with..."."""
JOINT = wording(r"""(?:[,;] (?:so|and|but)|;| but(?= we)| [—–-](?= [wil])) (?=(?:we|i|let'?s
    | always|never)\b)
    | (?<=\w) and (?=(?:we )?(?:decided|agreed|settled on)\b)""")

HEDGE = wording(
    r"""\b(?:maybe|perhaps|probably|possibly|might|could(?!n't| not)|would(?! rather| prefer| like)
    | whether|suppose|supposing|imagine|assuming|hypothetically|either|not sure|may have|used to
    | i (?:think|guess|wonder)|for example|for instance|tentatively|just kidding|lol|huh
    | pretend)\b"""
)
CONDITION = wording(r"\b(?:if|unless|in case|depending)\b")
QUESTION = wording(
    r"""(?:(?:should|shall|can|could|would|will|did|does|is|are|have|has|do) (?:we|i|you|it|they)
    | why|what|which|who|how (?:do|does|can|about|should))\b"""
)
OPTIONS = wording(
    r"""\b(?:options?|alternatives|approaches|choices|possibilities|examples?|pros and cons)\b.*:$
    | \b(?:two|three|four|few|couple of|several|\d) (?:\w+ )?(?:ways|options|approaches|choices)\b
    | ^(?:option|alternative|approach) [a-d1-9]\b"""
)
"""What follows is on offer, and not yet chosen."""
PASSING = wording(
    r"""\b(?:for (?:now|today|the moment)|right now|this time|just this once|today|tonight|tomorrow
    | (?:for|in|on) this (?:one|task|change|pr|commit|run|session|conversation|step|answer)
    | this (?:morning|afternoon)|and just|above|below)\b(?! \d)"""
)
WORKSPACE = wording(
    rf"""\b(?:branch|directory|folder|tab|window|terminal|plan mode|(?:next|other|another) \w+
    | \w+ tool|sub-?agent|grep|glob|ripgrep|sed|cat|my|one sec)\b(?![-./]\w)|\bto {ACTIVITY}\b"""
)
"""Where or with what someone works just now."""
TRIAL = wording(rf"\bfirst(?: to {ACTIVITY}|\W*$)|\bto see (?:if|whether|what|how)\b")
TAKEN_UP = wording(r"""\b(?:let me(?! know)|let's (?:look|see|check|try|fix)|i'll|i will
    | can you|please|fixing|fix (?:it|that))\b""")
"""The trouble is being dealt with right now."""
POINTS_ELSEWHERE = wording(
    r"""(?:(?:to|on|that|use|do|keep|with|for) )*(?:it|its|them|they|he|she|there(?! (?:is|are))
    | (?:this|that|these|those)(?=\W*$|[,;]| (?:is|was|are|will|one|way|approach|for|then|instead))
    | (?:the )?(?:first|second|third|last|former|latter|other|same)
        (?: one| option| approach| version| idea|\W*$)|the (?:wrong|flow)|nothing
    | (?:option|approach|plan|number) #?\w\b|[a-d1-9]\W*$|yours?|what you|how you|you(?! (?:to
    | always|never)))\b"""
)
ABOUT_THE_TALK = wording(
    rf"""(?:i|you|to|when|how|time|do|don|be|make|the (?:output|result|diff|list|answer) (?:is|was)
    | {ACTIVITY}(?= (?:the|a|it) ))\b"""
)

REASON = wording(r"\b(?:because|since|so that|as it|as they|given that|due to|otherwise)\b")
NEXT_IS_REASON = wording(
    r"""why:|(?:because|since|(?:the |main )*(?:reason|rationale)|that way|this way|otherwise|mainly
    | (?:it|this|that)(?:'s|'ll| is| has| was| will| can| [a-z]+s)|they|its|their
    | we (?:need|already|don't|can't|want))\b"""
)
MERIT = wording(
    r"""\b(?:too|(?:fast|slow|simpl|cheap|easi|small|saf|light)e?r?|better|worse|less|fewer|more
    | already|no longer|can't|cannot|doesn't|don't|isn't|lacks?|needs?|supports?|avoids?|costs?
    | keeps|kept|breaks|broke|changed|requires?|deprecated|unmaintained|expensive|only|were)\b"""
)
"""After a decision, a sentence with such a word gives its reason."""
CONTRAST = wording(
    r"""\b(?:instead|rather than|(?<!go )over|not|from \S+ to|in place of
    | from now on|going forward)\b"""
)
NAMES_A_ROLE = wording(r"(?!(?:the|an?|this|that|some)\b)(?:\S+ ){1,3}(?:for|as) ")
"""As in "Redis for the cache"."""
COMMON_OPENER = wording(r"(?:the|our|we|i|let|always|never|don|do|after|for|in|there|use)(?:'\w+)?")
"""Safe to capitalise, which a name such as npm is not."""
