"""Words that say little of a subject. A small project's own counts could not tell."""

from memsys.text.terms import stems

_OF_CONVERSATION = """
actually add ahead already alright anything anyway apply approach ask awesome back bad best better
big bit break broke broken btw bye carry change check clean come continue cool correct different
else enough even ever everything exactly excellent explain find fine finish first fix get give go
going gone good got great happen hello help hey hi hm hmm idea implement instead keep kind know last
later leave left let lgtm like little look lot made make many may maybe mean meant morning much need
never new next nice nope nothing oh ok okay old one perfect please pls possible previous problem
proceed put quick ready really redo remain remove rest right say second see seem show simple skip
small something sorry sound still stuff summarise summarize summary sure take tell thank thing think
thought three thx today try two undo use wait want way well whatever whats work wrong yeah yep yes
yet yup
"""
_OF_PROGRAMMING = """
__init__.py able access allow always answer api app application argument around array assertionerror
attributeerror available avoid base become begin behind bin block body branch bug build button call
case cat cause cd class clear client close code column com command comment commit compare component
config configuration console.log const contain content convert copy count create current data day
def default define delete detail diff difference directory document e.g echo edit empty enable end
error etc every example exception exist expect extra fail failure false fast faster feature field
file folder follow form format found full function generate git github handle handler hard high hour
http https i.e id import importerror include index.js index.ts indexerror input inside install int
issue item javascript js key keyerror large less level lib library line list load local log logic
long loop low ls main main.py manage match md message method minute missing mode model module month
move name non none note null number object often open option order output package page parameter
part pass path people per person place plan point print project push py python read readme readme.md
reason recent refactor rename replace repo repository request require response result retry return
revert review rule run runtimeerror save script self send server service set setting setup several
sh short side since single size slow someone sort source split src start state status step stop str
string support switch syntaxerror system table task team test text time tmp top traceback true ts
turn txt type typeerror typescript unit update user usual value valueerror var variable version view
week whether without word wrap write www year
"""

FILLER = frozenset(stems(_OF_CONVERSATION.split()))
COMMON = frozenset(stems(_OF_PROGRAMMING.split()) + _OF_PROGRAMMING.split()) - FILLER
