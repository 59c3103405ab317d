"""Lists the English vocabulary that the rules use."""


def _either(words: str) -> str:
    return "(?:{})".format("|".join(word.replace("_", " ") for word in words.split()))


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


TITLE = r"(?:Dr|Mr|Mrs|Ms)\.? "
NAME = rf"(?-i:(?:{TITLE})?[A-ZÀ-ÖØ-Þ][^\W\d_]+(?:[ -][A-ZÀ-ÖØ-Þ][^\W\d_]+){{0,2}})"
RELATIVE = _either(
    "mother father mom mum dad sister brother son daughter wife husband partner girlfriend "
    "boyfriend fianc[eé]e? grandmother grandfather grandma grandpa grandson granddaughter aunt "
    "uncle cousin niece nephew best_friend friend buddy colleague coworker boss manager mentor "
    "neighbou?r roommate flatmate landlord doctor dentist teacher therapist kids children parents"
)
PET = _either("dog puppy pup cat kitten kitty rabbit hamster guinea_pig parrot horse turtle snake")
ADVERBS = "(?:{} )*".format(
    _either(
        "really just also still absolutely totally actually finally recently definitely always "
        "usually generally strongly much both all even currently now truly already"
    )
)
WEEKDAY = _either("monday tuesday wednesday thursday friday saturday sunday")
MONTH = _either(
    "january february march april may june july august september october november december"
)
WHEN = (
    rf"(?:yesterday|today|tonight|tomorrow|recently|lately|(?:right )?now|these days|the other day"
    rf"|(?:last|this|next|this past) (?:night|morning|evening|week(?:end)?|month|year|summer"
    rf"|winter|spring|autumn|fall|{WEEKDAY}|{MONTH}|mon|tues?|wed|thurs?|fri|sat|sun)"
    rf"|(?:about |around |over )?(?:a few|a couple(?: of)?|\w+) "
    rf"(?:day|week|weekend|month|year)s? (?:ago|back)|on {WEEKDAY})"
)
UNSURE = _either(
    "if unless whether suppose supposing imagine pretend(?:ed)? assuming hypothetically maybe "
    "perhaps probably might wish said says say claims? thinks thought example e\\.g "
    "dream(?:t|ed) wrote told asked heard according apparently supposedly allegedly almost nearly"
)
_IRREGULAR_PAST = _either(
    "went got took made ran saw met had found bought read won lost began gave sold built wrote "
    "drove flew rode swam taught broke left quit sent spent paid caught drew sang threw held "
    "became brought fell grew hurt put set did"
)
PAST = rf"(?:[a-z]{{2,}}[^e\W]ed|{_IRREGULAR_PAST})"

FUNCTION_WORDS = _set(
    "a about after again all also always am an and any anything are around as at back be because "
    "been before being both but by can could did do does doing don done down each even ever "
    "every everything few for from get gets getting go goes going gonna got gotta had has have "
    "having he her here hers him his how i if in into is isn it its just kind kinda let like ll "
    "lot lots made make makes making many me more most much must my myself need never no not "
    "nothing now of off on one ones only or other others our ours ourselves out over own re "
    "really see she should since so some something still such than that the their them then "
    "there these they thing things this those though through to too up us ve very wanna want was "
    "way we well were what when where which while who why will with would you your yours "
    "yourself stuff bit take look know think feel feels felt keep time last someone "
    "actually lately recently finally especially together quite come came give gives giving "
    "looking working trying spending"
)
SMALL_TALK = _set(
    "agree amazing appreciate awesome beautiful best better bye cheers congrats congratulations "
    "cool definitely excellent excited exciting fantastic fun glad good gorgeous grateful great "
    "happy hear hello hey hi hope important incredible inspiring inspired love lovely luck lucky "
    "nice ok okay perfect please pretty proud sorry sounds special super sure sweet thank "
    "thankfully woah whoa aww lol haha nah nope "
    "thankful thanks totally truly welcome wonderful wow yeah yep yes absolutely certainly"
)
# Words that carry no information: praise, encouragement, and nouns that could mean anything.
VAGUE = _set(
    "adventure blast bring brings busy chance challenge challenges chat chatted connection crazy "
    "day days difference dream dreams easy energy enjoy enjoyed event experience experiences "
    "feeling feelings fulfilling goal goals happen happened happening happiness hard heart help "
    "helped helpful helping helps huge idea ideas impact inspiration interesting journey joy key "
    "life little loved matter matters mean meaningful means memories moment moments motivated "
    "motivation new opportunity passion peace people photo pic picture positive power powerful "
    "precious progress real realize realized remind reminded reminder reminds rewarding sense "
    "share shared similar spoke step stoked strength strong support supportive talk talked "
    "hour hours month months weeks year years "
    "thrilled times tough vital ways week wild world worth big"
)
# Nouns that are clear after "the" even if nothing has introduced them.
COMMON_GROUND = _set(
    "airport bank beach cinema coast country countryside dentist doctor family first forest future "
    "government gym hospital internet kids last library mountains museum next night office "
    "outdoors park past police sea shops summer sun sunrise sunset weekend winter woods world"
)
EMPTY = FUNCTION_WORDS | SMALL_TALK | VAGUE
NOT_NAMES = (
    FUNCTION_WORDS
    | SMALL_TALK
    | _set(
        "everyone everybody nobody someone somebody anyone anybody people life nature god neither "
        "none whoever today yesterday tomorrow sometimes often todo note"
    )
)
