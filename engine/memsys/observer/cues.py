"""The English wordings of a decision, a preference, a fact, an open issue and a procedure.

Each is matched at the start of a clause. Its group `what` must name something.
"""

import re

from memsys.observer.markers import ACTIVITY, wording


def _cue(openings: str) -> re.Pattern[str]:
    return wording(f"(?:{openings})(?P<what>.+)")


_WE = r"(?:we|i|(?:the|our) team)(?:'ve| have| has| had)?(?: (?:all|now|just|finally|also))?"
_WE_ARE = r"(?:we're|we are|i'm|i am)(?: (?:now|also|officially|definitely))?"
_WE_WILL = rf"(?:let'?s|let us|(?:we|i)(?:'ll| will)|{_WE_ARE} (?:going to|gonna))(?: just| now)?"
_EVER = r"(?:always|never)"
_A_VERB = r"""(?!(?:the|an?|mind|been|had|did|was|seen|heard|thought|knew|again|good|nice|happy)\b)
    (?![a-z]+(?:[^su]s|[^e]ed|[a-z]{2}ing)\b)"""
_COLON = r" ?(?::|—| -) *"
_LASTING = r"""(?:from now on|from here on(?: out)?|going forward|in (?:the )?future|next time
    | as a (?:general )?rule|by default|every time|at all times)"""
_HERE = r"(?:everywhere|(?:in|across|throughout) (?:this|our|the) (?:repo\w*|project|codebase))"
_CRAFT = r"""(?:`|\b(?:code|commit|pr|pull request|test|mock|comment|function|class|method|variable
    | name|import|type|doc|docstring|log|error|exception|file|module|api|quer|branch|diff|answer
    | repl|tab|space|quote|semicolon|loop|config|script|dependenc|framework|librar)(?:e?s|y|ies)?\b
    | \b(?:instead of|better than|more than|rather than)\b)"""
_COMMAND = r"(?:run|use|call|execute|invoke|first|go to|open|set|bump|edit|start|stop|ssh)"

LABELLED_DECISION = _cue(
    rf"""(?:(?:(?:final|design|architecture|architectural|key|our|my) )?decision(?: made)?|decided
    | final call|verdict|resolved|agreed|{_WE} (?:decided|made up (?:our|my) minds?)){_COLON}"""
)
DECISION = _cue(
    rf"""(?:{_WE} |it(?: was| has been|'s been) )?(?:decided|agreed|opted|elected)(?: not)?\s
        (?:to (?!{ACTIVITY}\b(?! \w+ (?:on|in|with|as) ))|(?:on|upon|against|that|for)\s
        | (?=we|the ))
    | (?:{_WE} )?(?:chose|chosen|settled on|went with|gone with|ruled out|standardi[sz]ed on)\s
    | {_WE} (?:landed on|ended up (?:using|going with|choosing)|(?<=we )(?:adopted|concluded that)
        | committed to(?= (?!main|master|the \w+ branch))
        | (?:picked(?! up)|selected)(?=.* (?:for|over|as|because|instead|rather) ))\s
    | [\w ]{{2,30}} signed off on\s
    | (?:the|our|my) (?:final )?(?:decision|choice|plan|approach we're taking) (?:is|was)\s
        (?!to {ACTIVITY}\b)
    | (?:it's|it is|that's) (?:settled|decided)[,:]\s
    | {_WE_WILL} (?:go with|go for|stick with|stick to|stay with|settle on|adopt|standardi[sz]e on
        | (?:do|build|write) (?:it|this) (?:in|with)(?= (?-i:[A-Z])))\s
    | (?:{_WE_ARE} )?(?:going with|sticking with|staying with|settling on|standardi[sz]ing on)\s
    | (?:we're|we are) (?:dropping|adopting|deprecating|retiring|replacing|keeping
        | going to (?:drop|deprecate|retire|freeze|standardi[sz]e)
        | moving(?= .* off .* to )|doing(?= (?-i:[A-Z])\S+ for))\s"""
)
DECISION_BY_NAME = wording(
    r"""(?!(?:how|what|where|here|there|whatever|as|if)\b)(?P<what>\S{2,30}(?: \d\S*)?) it is\b
    (?:\W*$|,| for | then)"""
)
SWITCH = _cue(
    rf"""(?:{_WE_WILL} (?:switch|move|migrate)|(?:{_WE_ARE} )?(?:switching|migrating)
    | {_WE_ARE} moving|{_WE} (?:switched|migrated)) (?:over )?(?:to |(?=from ))"""
)
CHOICE_OF_MEANS = _cue(
    rf"""(?:{_WE_WILL} (?:not )?(?:use|be using|switch|migrate|replace|drop|store|host|pin
        | keep(?! [a-z]+ing\b))
    | we (?:won't|will not) (?:use|be using|support)
    | (?=.* (?:instead of|rather than) .* because )(?:use|using|(?:i|we) used))\s"""
)
"""A decision only if it says more than what the speaker does next."""

PREFERENCE = _cue(
    rf"""(?:(?:i|we)(?: (?:really|much|strongly|generally|usually|always))? |i'd |i would )?prefer\s
    | (?:my|our) (?:preference|convention|rule|style|policy) is\s
    | (?:preference|(?:house |new )?rule|convention){_COLON}
    | (?:i'd|i would) (?:much )?rather (?=.* than )
    | i (?:really )?(?:like|love|hate|dislike|can't stand|(?:don't|do not) (?:like|ever want))\s
        (?!(?:the|this|that|these|your|how|what|where|it|to (?:know|see))\b)(?=.*{_CRAFT})
    | (?:(?:make sure|be sure|remember|i want you|i need you|i'd like you)(?: that)?(?: to| you)?\s
        | you (?:should|must|need to|have to) )?{_EVER}(?: ever)? {_A_VERB}
    | (?:don't|do not) (?:ever |(?=.* ever\W*$))|avoid (?=[a-z]+ing\b.*{_CRAFT})
    | (?:don't|do not) (?=.* without (?:asking|my|checking with))
    | we (?:should |must )?{_EVER} {_A_VERB}(?!get|forget|have|see|end|look)
    | i {_EVER} (?:want|use) |{_LASTING}[,:]? (?!(?:it|the|this|that|i)\b)
    | (?:whenever|any ?time|each time) you (?!need|want|can|like|are ready)
    | (?=(?:i want you to|i'd like you to|(?:we )?(?:don't|do not|use)|keep|write|put|avoid|ask)\s
        .*\b(?:{_LASTING}|any ?more|{_HERE})\b)
    | (?=(?!the |an? )[\w` -]{{3,60}} (?:must|should) (?:{_EVER} |.*\b{_HERE}))
    | keep your (?=answers|replies|responses|messages|explanations|commits)"""
)
CORRECTION = _cue(
    r"""i(?:'ve| have)?(?: already)? (?:told|asked) you(?: (?:before|already|twice))?[,:]?\s
        (?=not to|never|to (?:always|never|stop|not|use)|don't|always|we )
    | how many times[^:,]{0,40}[:,] |you keep (?=[a-z]+ing\b)
    | (?:stop|quit) (?=[a-z]{2,}ing\b)(?!running|working|everything|trying|looking|reading)"""
)
HOUSE_RULE = _cue(
    r"(?:don't|do not) use (?=.*[,;.] we (?:only )?use )|we (?:only |don't |do not )?use "
)
"""A correction if it follows an objection."""

FACT = _cue(
    rf"""(?:remember|note|keep in mind|bear in mind|be aware|(?:don't|do not) forget)
        (?: that |(?: this)?{_COLON}|, (?=the|our|we|`))
    | (?:keep|bear) in mind |remember (?=(?:the|our|we|my) .* (?:is|are) )
    | (?:for the record|for (?:future )?reference|fyi|just so you know|so you know|nb
        | (?:just an? )?heads[ -]up|for your information|for context)(?:{_COLON}|,? )(?:that )?
    | (?:one |an? )?(?:important(?: note)?|fact|gotcha|caveat|reminder|good to know
        | (?:\w+ )?worth (?:noting|remembering|knowing)
        | thing to (?:know|note|remember|keep in mind))(?:{_COLON}|(?: is)? that )"""
)
ASIDE = _cue(
    r"""(?:btw|by the way),? (?=(?:the|our) .* (?:is|are|runs|lives|uses) )
    | (?=.* (?:is|are|has|runs|lives|uses) .*, (?:fyi|btw|for the record)\W*$)"""
)

OPEN_ISSUE = _cue(
    rf"""(?:todo|to-do|to do|fixme|open (?:issue|question|item)|known (?:issue|bug|limitation)
        | follow[ -]up|still (?:open|to do)|unresolved|outstanding|blocker|remaining(?: work)?
        | left to do){_COLON}
    | (?:we|i) (?:also )?still (?:need|have) to (?!{ACTIVITY} (?:how|what|why|the code))
    | we(?:'ll| will)? (?:should|need to) (?=.* (?:later|at some point|eventually|some ?day)\b)
    | (?:{_WE_WILL}|we should|we need to) (?:come back to|revisit|circle back to)\s
    | (?:we're|we are|i'm) blocked (?:on|by) |(?:leave|park|postpone) (?=.* (?:later|another day))
    | remind me to |(?:one|the only|the last) thing (?:left|remaining)(?: to do)? is\s
    | we (?:haven't|have not) (?=.* yet\b)(?!decided)
    | i (?:haven't|have not|couldn't|could not|wasn't able to|was unable to|didn't|did not)
        (?: yet)? (?:(?:fix|resolve|implement|address)(?:e?d)?|get to|gotten to)\s"""
)
STILL_OPEN = wording(
    r"""(?:.*, but )?(?P<what>.{6,}?) (?:still (?:fails|needs)
    | (?:is|are) (?:still (?:failing|broken|missing|open|unresolved|flaky)|blocked (?:on|by))
    | remains? (?:unresolved|open|broken|unfixed|to be)
    | (?:is|are)(?: not|n't) (?:yet (?:implemented|supported|handled|fixed)
        | (?:implemented|supported|handled|fixed) yet))"""
)
ISSUE_HEADING = wording(
    r"""(?:todos?|to do|open (?:issues|questions|items)|known (?:issues|limitations)|follow-ups?
    | remaining(?: work| issues| tasks)?|still (?:open|to do)|left to do|not done(?: yet)?):?$"""
)
DECISION_HEADING = wording(
    r"(?:key |design )?decisions?(?: made| taken)?:?$|we (?:decided|agreed):$"
)

PROCEDURE = _cue(
    rf"""(?:in order )?to (?!(?:be|fix|do|see|verify|confirm|check|try|answer|clarify|sum\w+
        | reproduce|start with|continue|finish|apply
        | \w+ (?:it|this|that|them|the change|the fix))\b)
        (?=[^,:]{{3,80}}(?:(?:,(?: just)?|,? you(?: need to| have to| can| must)?) {_COMMAND}\s
        | :| run `))
    | (?:here's|here is|this is) how (?:to|we|you) |how to (?=[^:?]+:)
    | (?:the )?steps (?:to|for) (?!repro)|the way (?:we|to) (?=.* is\b)
    | (?:our|the) (?:\w+ )?(?:process|procedure|workflow|routine)\s
        (?=(?:for .* )?is(?: to\b|:)|for [^:]+:)
    | procedure{_COLON}|you (?=\w+ .* by running `)|(?=[a-z]+ing\b[^:]{{0,40}} works like this:)"""
)
