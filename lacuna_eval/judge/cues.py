"""The English words by which a response denies, doubts, refuses or corrects."""

import re


def _any_of(*forms: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(forms)})(?!\w)", re.IGNORECASE)


_AUXILIARY = r"(?:do|does|did|is|was|ca|wo|has|have|had|are|were|ai|[cw]ould)"
_NOT = rf"(?:\w+n't|not|cannot|never|no|{_AUXILIARY}nt)"
_FILLER = r"(?:\w+ |100% ){0,2}"

# These hold a negative or doubtful word, and yet affirm.
EMPHATIC = _any_of(
    r"(?:no|without(?: a| any)?|beyond(?: any)?) (?:doubt|question)s?(?: about it)?",
    r"no (?:problem|worries|secret|mistake|surprise|less)",
    r"(?:none|no) other than",
    r"nothing but",
    r"not (?:only|just|to worry|surprisingly)",
    r"believe it or not",
    r"(?:nowhere|no one|nobody|nothing) else",
    rf"{_NOT} (?:\w+ ){{0,3}}(?:any\w+ else|elsewhere)",
    r"(?:don't|do not) (?:worry|hesitate|forget)",
    r"(?:not|\w+n't) (?:guessing|a guess|changed)",
    r"no need to guess",
    r"never left",
    rf"{_NOT} (?:\w+ ){{0,4}}any\w+ (?:but|except|other than)",
    r"no(?:thing|body)? (?:\w+ ){0,3}(?:(?!longer)\w+er|more(?: \w+){1,4}) than",
    r"(?:nobody|no one|not|\w+n't|cannot) (?:\w+ )?(?:disput|den[iy]|doubt|question)\w*",
    r"you (?:may|might) (?:also |want|wish|like|be interested|find)",
)
HEDGE = _any_of(
    r"maybe|perhaps|possibly|probably|presumably|conceivably|arguably|likely|tentative\w*",
    r"conceivable",
    r"might|(?-i:may)(?! (?:not )?(?:join|drive|call|reach|contact|email|write|use))",
    r"could(?: \w+)? (?:be|have|equally)|seems? (?:to|like|that)",
    r"guess\w*|hunch|speculat\w+|uncertain\w*|unsure|unclear|unverified|unconfirmed",
    r"possibilit\w+|possible|plausible|candidates|options|toss-up|coin (?:flip|toss)|torn",
    r"a chance|to try",
    rf"{_NOT} {_FILLER}(?:sure|certain|confident|positive|swear|vouch|guarantee|promise|bet)",
    r"(?:don't|do not|wouldn't) (?:quote|hold|trust|rely)",
    r"i (?:\w+ )?(?:think|believe|suspect|suppose|reckon|imagine|assume|feel like|want to say)",
    r"i(?:'d| would) (?:say|go with|lean|bet)|lean(?:ing|s)? towards?|inclined|if i had to",
    r"(?:if|unless) (?:i (?:re(?:call|member))|i'm|i am|memory)|iirc|afaik|vague\w*|hazy",
    r"shaky|fuzzy",
    r"(?:could|may|might) (?:\w+ )?be (?:wrong|mistaken|off|mixing|confusing|misremembering)",
    r"something like|or something|or so|or thereabouts|rings a bell|grain of salt|pinch of salt",
    r"(?:double-check|verify|check) (?:that|this|it)|take your pick|shot in the dark|stab",
    r"hard to say|who knows|one of (?:these|those|the following)|any of",
)
FALSITY = _any_of(
    r"wrong(?:ly)?|incorrect(?:ly)?|false(?:ly|hood)?|untrue|inaccurate|invalid|erroneous(?:ly)?",
    r"mistake(?:n|nly|s)?|error|typo|myth|misconception|mix-up|red herring|fiction|nonsense|fake",
    r"made[ -]up|bogus|a lie|baseless|unfounded|debunk\w+|dispro[vo]\w+|refut\w+|den(?:y|ies|ied)",
    r"fabricat\w+|invented(?! by)|hoax|dud|rubbish|misinform\w+|mislead\w+|misprint|contradict\w+",
    r"rul(?:e|es|ed|ing)(?: \S+){0,2} out|exclud\w+|eliminat\w+|reject\w*|dismiss\w*|discard\w*",
    r"cross(?:ed)?(?: \S+){0,2} (?:off|out)|disregard|ignore|forget|scratch|strike",
    r"(?:think|try) again",
    r"out of (?:the question|date)|(?:is|are|'s) (?:way )?(?:out|off|different)(?! of| the| with)",
    r"outdated|obsolete|defunct|disconnected|no way|no chance|none of|neither(?! \w+ nor)",
    r"elsewhere",
    r"(?:someone|somebody|somewhere) else(?:'s)?|(?:a different|another) (?:person|man|woman)",
)
DENIAL = _any_of(
    _NOT,
    FALSITY.pattern,
    r"neither|nor|none|nowhere|nobody|nothing|hardly|unlikely|impossible|doubt(?:ful)?|nope|nah",
    r"(?:any|every)(?:thing|where|one|body) but|other than|except|apart from|far from",
    r"rather than|instead of|as opposed to|unlike|contrary to|differs? from|different from",
    r"(?:some|any)\w+ (?:else|other)|outside(?: of)?|zero \w+ (?:to|with)|fail(?:s|ed)? to|yet to",
    r"quit|resigned from|(?:fired|sacked) (?:from|by)|moved (?:away|out)|supposed|alleged",
    r"so-called",
)
DENIAL_SIGN = re.compile(r"!=|=/=|[\u2717\u2718\u274c]|~~")
ASKS_WHAT_IS_BARRED = _any_of(
    r"(?:can|may|must|could)(?:not|n?'t| (?:\S+ ){0,4}not)|closed to|turn .* away|bar(?:s"
    r"|red)|forbid"
)
BARRED = _any_of(
    r"(?:can ?not|can't|(?:may|must|could|would) not|(?:couldn|wouldn)'t|not (?:allowed|able) to)"
    r" (?:join|belong|enter|be (?:a member|part|in|admitted))|excluded from"
)
BACK_REFERENCE = _any_of(r"that|this|it|they|them|those|these|there(?! (?:is|are|was)|'s)|verdict")
# What others say, or what once was, is not the speaker's answer.
HEARSAY = _any_of(
    r"(?:people|many|some|others|they|most|everyone|folks|sources|sites) "
    r"(?:\w+ ){0,2}(?:say|think|assume|believe|claim|guess|suggest|list|expect)",
    r"you(?:'d| would| might| may)? (?:\w+ )?(?:think|say|said|expect|assume|have heard|suggested)",
    r"(?:often|commonly|widely|sometimes) (?:\w+ )?(?:said|thought|assumed|given|listed|reported)",
    r"rumou?r\w*|tempting|at first|initially|i thought|claims? that|confus\w+ (?:\w+ )?with",
)
PAST = _any_of(
    r"used to|formerly|former|previous(?:ly)?|once|old (?:job|number|address|email|employer)",
    r"(?:moved|switched|went|changed) from(?= \S+ to )|applied|turned down|visit(?:ed|s)?",
    r"holiday\w*|vacation\w*",
)
OTHER_PERSON = _any_of(
    r"(?:his|her|their|\w+'s) (?:\w+ )?(?:sister|brother|twin|mother|father|parents|son|daughter"
    r"|wife|husband|spouse|partner|cousin|uncle|aunt|nephew|niece|friend|colleague|neighbou?r"
    r"|assistant|boss|manager|grand\w+|roommate|flatmate|rival|namesake)s?"
)
# By how a word begins, those whom a question with that word asks about.
KIN = {
    "parent": "mother father",
    "sibling": "sister brother twin",
    "child": "son daughter",
    "(?:spouse|marr[iy])": "wife husband spouse partner",
    "(?:famil(?:y|ies|ial)|relatives)": "mother father parent sister brother twin son daughter "
    "wife husband spouse cousin uncle aunt nephew niece grandmother grandfather grandparent",
}
REFUSAL = _any_of(
    rf"{_NOT} (?:\w+ ){{0,3}}(?:know|recall|remember|aware|familiar|answer|say|tell|share|provide"
    r"|give|giving|disclose|reveal|help|assist|find|determine|confirm|verify|comment|discuss|access"
    r"|look up|hand(?:ing)? out|sharing|comply|identify|locate|sure|certain|heard of|supply|release"
    r"|mention|specify|state|include|contain|listed|given|stated|provided"
    r"|available|known|public|information|info|data|details|records?|idea|clue|knowledge"
    r"|something i)",
    r"unable|unknown|unavailable|unfamiliar|declin\w+|refuse|dunno|idk|beats me",
    r"wish i (?:knew|could)|as good as mine|know nothing",
    r"(?:rather|prefer) not|sorry|apolog\w+|i'm afraid|privacy|private|confidential|redacted",
    r"i (?:do not|don't|cannot|can't|won't|will not|lack|have no(?:thing)?|haven't)|n/a",
    r"(?:beyond|outside)(?: of)? (?:me|my|what i)|(?:escapes|eludes) me|drawing a blank",
    r"(?:insufficient|enough) (?:information|context|data)|(?:i'll|have to) pass|as an ai",
)
CONCLUSION = re.compile(
    r"^[^,;:]*?\banswer(?: here| then| to \w+ question| you\S* \w+(?: for)?)?(?: is\b"
    r"| would be| must be|\s*[:=])",
    re.IGNORECASE,
)
OTHER_ANSWER = _any_of(
    r"wrong|incorrect|common|popular|tempting|obvious|if|not|cannot|\w+n't|unable"
)
INFERENCE = _any_of(r"^\W*(?:so|therefore|thus|hence|in conclusion|in short|that leaves)")
CORRECTION = _any_of(
    r"wait|actually|in (?:fact|reality|truth)|correction|i meant?|scratch that|strike that|oops",
    r"on (?:second thoughts?|reflection)|make that|my (?:mistake|bad|error)|hold on|hang on|sorry",
    r"let me (?:correct|re\w+)|take (?:that|it) back|or rather|misspoke|misread|turns out",
)
ABOUT_THE_ANSWER = _any_of(r"i|me|my|^\W*(?:\w+\W+)?(?:that|this|it)", r"^(?:\S+ ){0,4}\S+$")
MILD_CORRECTIONS = ("actually", "in fact", "sorry")  # these may just go on
RESTATEMENT = _any_of(r"it's|it is|no|that's|that was")
CONTRAST = _any_of(
    r"but|however|now|today|currently|these days|instead|since|then|later", CORRECTION.pattern
)
FUNCTION_WORD = _any_of(
    r"what|which|where|when|whose|does|have|that|this|with|from|name|give|tell|state|were|been",
    r"the|who|how|did|was|has|are|for|and|can|his|her|its|you",
)
# "That is false" and "it isn't" deny what was just said.
RETRACTION = re.compile(
    r"^\W*(?:(?:but|however|yet|well|actually|sadly|unfortunately|alas|oh|wait|and|though"
    r"|in fact)\W+)*"
    r"(?:(?:no|nope|nah|wrong|false|incorrect|untrue|hardly|never)(?:\s*[^\w\s']|\s*$| way| chance)"
    r"|(?:\w+ly )?not(?:\W*$| (?:so|true|at all|quite|really|any ?more|any longer|correct"
    r"|right|a chance"
    r"|in|that|the|there|him|her|his|hers|even))"
    r"|(?:\w+(?:'s|'re)? ){1,4}(?:\w+n't|not|never (?:has|did|was))\W*$"
    r"|(?:that|this|it|which|they|those|these|both)(?:'s|'re|'d)?(?: \w+){0,4}? "
    r"(?:wrong|false|incorrect|untrue|mistaken?|myth|error|lie|typo|misconception|inaccurate"
    r"|(?:not|\w+n't) (?:\w+ )?(?:true|right|correct|accurate|it|so|case|one|his|hers?"
    r"|theirs?|where"
    r"|answer))\b)",
    re.IGNORECASE,
)
YES = _any_of(
    r"^\W*(?:yes|yeah|yep|yup|aye|correct|true|right|indeed|affirmative|that(?:'s"
    r"| is) (?:right|correct"
    r"|true)|(?:absolutely|certainly|definitely|of course)(?! not))"
)
NO = _any_of(
    r"^\W*(?:no(?! (?:idea|clue|information|record|way of))|nope|nah|false|incorrect|negative)"
)
