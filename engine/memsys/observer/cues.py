"""The English wordings that mark a decision, a preference, a fact, an open issue or a procedure.

Each is matched at the start of a sentence. Its group `what` must name something.
"""

import re


def _cue(pattern: str) -> re.Pattern[str]:
    """A space in the pattern is a space, unless it indents a line or surrounds a leading |."""
    return re.compile(re.sub(r"\n *(\| )?", lambda m: "|" if m[1] else "", pattern), re.IGNORECASE)


_WE = r"(?:we|i|(?:the|our) team)(?:'ve| have| has| had)?(?: (?:all|now|just|finally|also|already))?"
_WE_ARE = r"(?:we're|we are|i'm|i am)(?: (?:now|also|officially|definitely))?"
_WE_WILL = r"(?:(?:we|i)(?:'ll| will)|(?:we're|we are|i'm|i am) (?:going to|gonna))(?: just| now)?"
_LET_US = r"(?:let's|lets|let us)(?: just)?"
_ALWAYS_OR_NEVER = r"(?:always|never)"
_AN_ORDER = r"(?!(?:the|an?|mind|been|had|did|was|seen|heard|thought|knew|again|good|nice|happy)\b)"
_A_VERB = rf"{_AN_ORDER}(?![a-z]+(?:[^su]s|[^e]ed|[a-z]{{2}}ing)\b)"
_COLON = r" ?(?::|—| -) *"
_LASTING = r"""(?:from now on|from here on(?: out)?|going forward|in (?:the )?future|next time
    | as a (?:general )?rule|by default|every time|at all times)"""
_CRAFT = r"""(?:`|\b(?:code|commit|pr|pull request|test|mock|comment|function|class|method|variable
    | name|import|type|doc|docstring|log|error|exception|file|module|api|quer|branch|diff|answer
    | repl|tab|space|quote|semicolon|loop|config|script|dependenc|framework|librar)(?:e?s|y|ies)?\b
    | \b(?:instead of|better than|more than|rather than)\b)"""

ACTIVITY = r"""(?:check|look|read|re-?read|search|grep|find|locate|see|view|inspect|examine|explore
    | investigate|verify|confirm|list|open|try|test|re-?run|run|start|begin|take|have a|wait|ask
    | think|review|dig|debug|compare|fetch|call it|give|get|proceed|continue|go (?:ahead|home|to))"""
"""What one does on the way to a result, and never decides for long."""

LEAD_IN = _cue(
    r"""(?:(?:ok(?:ay)?|alright|all right|right|so|well|and|but|also|then|yes|yeah|yep|sure|great
    | good|fine|cool|thanks|actually|anyway|oh|hey|now|finally|however|lastly|agreed|got it
    | understood|sounds good|one more thing|in the end|in that case|please)\b[ ,:;!—–-]+)*"""
)
SETTING = _cue(
    r"""(?:(?:after|for|in|on|given|since|because|as|from|starting|to|today|yesterday|last|this)\b
    [^,?]{0,90}?,? (?=(?:we|i|let's|lets|the team|always|never)\b))"""
)
"""An opening phrase that a cue may follow: "For the cache, let's go with..."."""
JOINT = _cue(r"(?:[,;] (?:so|and|but)|;| [—–-](?! always| never)) (?=(?:we|i|let's|lets|always|never)\b)")

HEDGE = _cue(
    r"""\b(?:maybe|perhaps|probably|possibly|might|could|would(?! rather| prefer| like)|whether
    | suppose|supposing|imagine|assuming|hypothetically|either|not sure|i (?:think|guess|wonder)
    | used to|for example|for instance|tentatively|just kidding|lol|pretend)\b"""
)
CONDITION = _cue(r"\b(?:if|unless|in case|depending)\b")
QUESTION = _cue(
    r"""(?:(?:should|shall|can|could|would|will|did|does|is|are|have|has|do) (?:we|i|you|it|they)
    | why|what|which|who|how (?:do|does|can|about|should))\b"""
)
REASON = _cue(r"\b(?:because|since|so that|as it|as they|given that|due to|otherwise)\b")
NEXT_IS_REASON = _cue(
    r"""(?:because|since|(?:the |main )*(?:reason|rationale)|why:|that way|this way|otherwise|mainly
    | (?:it|they|this|that)(?:'s|'re|'ll| is| are| has| have| was| will| can| [a-z]+s)|they
    | its|their|we (?:need|already|don't|can't|want))\b"""
)
PASSING = _cue(
    r"""\b(?:for (?:now|today|the moment)|right now|this time|just this once|today|tonight|tomorrow
    | (?:for|in|on) this (?:one|task|change|pr|commit|run|session|conversation|step|answer))\b"""
)
WORKSPACE = _cue(
    rf"""\b(?:branch|directory|folder|tab|window|terminal|plan mode|(?:next|other|another) \w+
    | (?:the )?\w+ tool|sub-?agent|grep|glob|ripgrep|sed|cat|my|one sec)\b(?![-./]\w)
    | \bto {ACTIVITY}\b"""
)
"""Where or with what someone works just now."""
POINTS_ELSEWHERE = _cue(
    r"""(?:(?:to|on|that|use|do|keep|with|for) )*(?:it|its|them|they|he|she|there(?! (?:is|are))
    | (?:this|that|these|those)(?=\W*$|[,;]| (?:is|was|are|will|one|way|approach|for|then|instead))
    | (?:the )?(?:first|second|third|last|former|latter|other|same)(?: one| option| approach|\W*$)
    | (?:option|approach|plan|number) #?\w\b|[a-d1-9]\W*$|yours?|what you|how you)\b"""
)

LABELLED_DECISION = _cue(
    rf"""(?:(?:(?:final|design|architecture|architectural|key|our|my) )?decision(?: made)?|decided
    | final call|verdict|resolved|agreed){_COLON}(?P<what>.+)"""
)
DECISION = _cue(
    rf"""(?:(?:{_WE} |it(?: was| has been|'s been) )?(?:decided|agreed|opted|elected)
        (?: not)? (?:to (?!{ACTIVITY}\b(?! \w+ (?:on|in|with|as) ))|on |upon |against |that |for
         |(?=we\b|the\b))
    | {_WE} (?:chose|chosen|picked(?! up)|selected|settled on|went with|gone with|ruled out
        | standardi[sz]ed on|landed on|(?<=we )adopted|committed to(?= (?!main|master|the \w+ branch)))[ ]
    | (?:the|our|my) (?:final )?(?:decision|choice|plan) (?:is|was) (?!to {ACTIVITY}\b)
    | (?:it's|it is|that's) (?:settled|decided)[,:][ ]
    | (?:{_LET_US}|{_WE_WILL}) (?:go with|go for|stick with|stick to|stay with|settle on|adopt
        | standardi[sz]e on)[ ]
    | (?:{_WE_ARE} )?(?:going with|sticking with|staying with|settling on|standardi[sz]ing on)[ ]
    | (?:we're|we are) (?:dropping|adopting|deprecating|retiring|replacing|keeping)[ ]
    )(?P<what>.+)"""
)
DECISION_BY_NAME = _cue(r"(?!(?:how|what|where|here|there|whatever|as|if)\b)(?P<what>\S{2,30}(?: \d\S*)?) it is\b(?:\W*$|,| for | then)")
CHANGE_OF_MEANS = _cue(
    rf"""(?:(?:{_LET_US}|{_WE_WILL}) (?:not )?(?:use|be using|switch|move|migrate|replace|drop|keep(?! [a-z]+ing\b)
        | store|host|pin)
    | (?:{_WE_ARE} )?(?:switching|migrating)|{_WE_ARE} moving|{_WE} (?:switched|migrated)
    | we (?:won't|will not) (?:use|be using|support)|(?=.* (?:instead of|rather than) .* because )use
    ) (?!on\b)(?:(?:over )?to )?(?P<what>.+)"""
)
"""A decision only if it says more than what the speaker does next."""
CONTRAST = _cue(
    r"\b(?:instead|rather than|over|not|from \S+ to|for|as|in place of|from now on|going forward)\b"
)

PREFERENCE = _cue(
    rf"""(?:(?:(?:i|we)(?: (?:really|much|strongly|generally|usually|always))?|i'd|i would) prefer[ ]
    | prefer |(?:my|our) (?:preference|convention|rule|style|policy) is |(?:preference|rule|convention){_COLON}
    | (?:i'd|i would) (?:much )?rather (?=.* than )
    | i (?:really )?(?:like|love|hate|dislike|can't stand|(?:don't|do not) (?:like|ever want))[ ]
        (?!(?:the|this|that|these|your|how|what|where|it|to (?:know|see))\b)(?=.*{_CRAFT})
    | (?:(?:make sure|be sure|remember|i want you|i need you|i'd like you)(?: that)?(?: to| you)?[ ]
        | you (?:should|must|need to|have to) )?{_ALWAYS_OR_NEVER}(?: ever)? {_A_VERB}
    | (?:don't|do not) ever |we (?:should |must )?{_ALWAYS_OR_NEVER} {_A_VERB}(?!get|forget|have|see)
    | i {_ALWAYS_OR_NEVER} (?:want|use) |{_LASTING}[,:]? (?!(?:it|the|this|that|i)\b)
    | (?:whenever|any ?time|each time) you (?!need|want|can|like|are ready)
    | (?=when (?:you|\w+ing) [^,]+, {_ALWAYS_OR_NEVER} )
    | (?=(?:i want you to|i'd like you to|don't|do not|use|keep|write|put|avoid|ask)[ ]
        .*\b(?:{_LASTING}|any ?more|in this (?:repo|repository|project|codebase))\b)
    | (?=[\w` -]{{3,60}} (?:must|should) {_ALWAYS_OR_NEVER} )
    | keep your (?=answers|replies|responses|messages|explanations|commits)
    )(?P<what>.+)"""
)
CORRECTION = _cue(
    r"""(?:i(?:'ve| have)?(?: already)? (?:told|asked) you(?: (?:before|already|twice))?[,:]?[ ]
        (?=not to|never|to (?:always|never|stop|not|use)|don't|always|we )
    | how many times[^:,]{0,40}[:,] |(?:stop|quit) (?=[a-z]{2,}ing\b)(?!running|working|everything)
    | you keep (?=[a-z]+ing\b)
    )(?P<what>.+)"""
)
OBJECTION = _cue(r"(?:no+|nope|wrong|(?:that's|that is|this is) (?:wrong|not right))[,.!:; —-]+")
HOUSE_RULE = _cue(
    r"""(?:(?:don't|do not) use (?=.*[,;.] we (?:only )?use )|we (?:only |don't |do not )?use )
    (?P<what>.+)"""
)
"""A correction if it follows an objection."""

FACT = _cue(
    rf"""(?:(?:remember|note|keep in mind|bear in mind|be aware|(?:don't|do not) forget)
        (?: that |(?: this)?{_COLON}|, (?=the|our|we|`))|(?:keep|bear) in mind |remember (?=(?:the|our|we|my) .* (?:is|are) )
    | (?:for the record|for (?:future )?reference|fyi|just so you know|so you know|heads[ -]up|nb
        | for your information|for context)(?:{_COLON}|,? )(?:that )?
    | (?:important|fact|gotcha|reminder|worth (?:noting|remembering|knowing))(?:{_COLON}| that )
    )(?P<what>.+)"""
)
ASIDE = _cue(r"(?:btw|by the way),? (?P<what>(?:the|our) .* (?:is|are|runs|lives|uses) .+)")
ABOUT_THE_TALK = _cue(r"(?:i|i'm|i've|i'll|i'd|you|you'll|you're|to|when|how|time)\b")

OPEN_ISSUE = _cue(
    rf"""(?:(?:todo|to-do|to do|fixme|open (?:issue|question|item)|known (?:issue|bug|limitation)
        | follow[ -]up|still (?:open|to do)|unresolved|outstanding|blocker|remaining(?: work)?
        | left to do){_COLON}
    | (?:we|i) (?:still|also still) (?:need|have) to |we(?:'ll| will) (?:still )?need to (?=.* later)
    | (?:{_LET_US}|{_WE_WILL}|we should|we need to) (?:come back to|revisit|circle back to)[ ]
    | remind me to |(?:one|the only|the last) thing (?:left|remaining)(?: to do)? is[ ]
    | we (?:haven't|have not) (?=.* yet\b)(?!decided)
    | i (?:haven't|have not|couldn't|could not|wasn't able to|was unable to|didn't|did not)
        (?: yet)? (?:fix|resolve|implement|address)(?:e?d)?[ ]
    | (?=.{{6,}} (?:(?:is|are) (?:still (?:failing|broken|missing|open|unresolved|flaky)|blocked (?:on|by))
        | still (?:fails|needs)|remains? (?:unresolved|open|broken|unfixed|to be)
        | (?:(?:is|are) not|isn't|aren't) (?:yet )?(?:implemented|supported|handled|fixed)(?: yet)))
    )(?P<what>.+)"""
)
TAKEN_UP = _cue(r"\b(?:let me|let's (?:look|see|check|try|fix)|i'll|i will|can you|please)\b")
"""The trouble is being dealt with right now."""
LISTS = {
    "issue": _cue(
        r"""(?:todos?|to do|open (?:issues|questions|items)|known (?:issues|limitations)|follow-ups?
        | remaining(?: work| issues| tasks)?|still (?:open|to do)|left to do|not done(?: yet)?):?$"""
    ),
    "decision": _cue(r"(?:(?:key|design) )?decisions?(?: made| taken)?:?$|we (?:decided|agreed):$"),
}
OPTIONS = _cue(
    r"\b(?:options?|alternatives|approaches|choices|possibilities|examples?|pros and cons)\b.*:$"
)

_COMMAND = r"(?:run|use|call|execute|invoke|first|go to|open|set|bump|edit|start|stop|ssh)"
PROCEDURE = _cue(
    rf"""(?:(?:in order )?to (?!(?:be|fix|do|see|verify|confirm|check|try|test|answer|clarify|sum\w+
        | reproduce|start with|continue|finish|apply)\b)
        (?=[^,:]{{3,80}}(?:, (?:you (?:need to |have to |can |must )?|just )?{_COMMAND} |:| run `))
    | (?:here's|here is|this is) how (?:to|we|you) |how to (?=[^:?]+:)|(?:the )?steps (?:to|for) (?!repro)
    | the way (?:we|to) (?=.* is\b)|(?:our|the) (?:\w+ )?(?:process|procedure|workflow|routine)[ ]
        (?=(?:for .* )?is(?: to\b|:)|for [^:]+:)|procedure{_COLON}|you (?=\w+ .* by running `)
    )(?P<what>.+)"""
)
MERIT = _cue(
    r"""\b(?:too|(?:fast|slow|simpl|cheap|easi|small|saf|light)e?r?|better|worse|less|fewer|more
    | already|no longer|can't|cannot|doesn't|don't|isn't|lacks?|needs?|supports?|avoids?|costs?
    | keeps|kept|breaks|broke|changed|requires?|deprecated|unmaintained|expensive|only)\b"""
)
"""After a decision, a sentence with such a word gives its reason."""
COMMON_OPENER = _cue(r"(?:the|our|we|i|let|always|never|don|do|after|for|in|there|use)(?:'\w+)?")
"""Safe to capitalise, which a name such as npm is not."""
