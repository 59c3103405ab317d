import pytest

from pps_sync.formats.times import local_day
from pps_sync.reflect.writers.base import Said
from pps_sync.reflect.writers.extractive.writer import ExtractiveWriter

NOON = 1_773_144_000_000
DAY = local_day(NOON)


def distil(*texts, author=None, role=None):
    events = [Said(f"e{n}", NOON, author, role, text) for n, text in enumerate(texts)]
    return ExtractiveWriter(None).distil(events)


def stated(findings):
    return [f"{fact.type}: {fact.subject} {fact.value}" for fact in findings.facts]


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("Ana avoids peanuts", ["preference: Ana avoids peanuts"]),
        ("We decided to use Postgres", ["decision: User decided to use Postgres"]),
        ("We’ve decided not to use Redis.", ["decision: User decided not to use Redis"]),
        (
            "My sister Ines lives in Porto",
            ["person: Ines is User's sister", "person: Ines lives in Porto"],
        ),
        ("I have a cat named Pixel.", ["entity: Pixel is User's cat"]),
        ("i don't like olives", ["preference: User does not like olives"]),
        ("I like tea, not coffee.", ["preference: User likes tea, not coffee"]),
        ("I love kelp, rope and bees!", ["preference: User loves kelp, rope and bees"]),
        ("Yeah, I prefer tabs - they're tidy.", ["preference: User prefers tabs"]),
        ("I'm allergic to shellfish.", ["person: User is allergic to shellfish"]),
        ("My favourite editor is Vim.", ["preference: User has a favourite editor: Vim"]),
        ("I love running, except in winter.", ["preference: User loves running, except in winter"]),
        ("I love a dry, sunny porch.", ["preference: User loves a dry, sunny porch"]),
        ("My dentist is Dr. Okafor.", ["person: Dr. Okafor is User's dentist"]),
        ("I'd rather keep short flags.", ["preference: User would rather keep short flags"]),
        (
            "Yesterday, my niece and I repainted our dinghy.",
            [f"person: User repainted their dinghy with their niece yesterday (said on {DAY})"],
        ),
        ("Cleo and I decided to row together.", ["decision: User decided to row with Cleo"]),
        ("Cleo and I love kelp.", ["preference: User loves kelp"]),
        ("Never push to main.", ["preference: User asks: never push to main"]),
        ("Always use uv for installs.", ["preference: User asks: always use uv for installs"]),
        (
            "Last week I joined a choir.",
            [f"person: User joined a choir last week (said on {DAY})"],
        ),
    ],
)
def test_plain_statements_become_facts(text, facts):
    assert stated(distil(text)) == facts


@pytest.mark.parametrize(
    "text",
    [
        "Ana avoids peanuts?",
        "If we decided to use Postgres, I prefer version 16.",
        "I would love a boat.",
        "I don't think Ana likes kelp.",
        "We haven't decided to use Postgres.",
        "Bram said I hate jazz.",
        "I love it!",
        "I love that you paint.",
        "I love your garden.",
        "I love the colours!",
        "I like nothing about Java.",
        "Nobody likes meetings.",
        "Tools like Make are old.",
        "We decided to do that.",
        "Thanks for the help, my friend, Bram.",
        "```\nI love semicolons\n```",
        "> I love kelp",
        "do I like blue tiles",
        "I like boats that leak.",
        "We all need a harbour chart.",
        "I finished the report yesterday.",
        "We're working on a chart together.",
        "Kelp is one of my favourites too.",
        "I never went to Rome.",
        "I didn't buy a boat last week.",
        "I almost bought a boat yesterday.",
        "Imagine another life. I live in Paris.",
        "When I win the lottery, I'm planning a trip to Peru.",
        "In the game, I live in Gullhaven.",
        "I live in Atlantis. Just kidding!",
        "I won a Nobel prize yesterday lol",
        "I love waiting in queues /s",
        "I love merge conflicts 🙄",
        "Here's the email from Bram:\n\nI live in Oslo.",
        "Ich habe gestern in Berlin einen Hund gekauft.",
    ],
)
def test_what_is_unsure_or_needs_its_context_is_no_fact(text):
    assert stated(distil(text)) == []


def test_of_an_assistant_only_joint_decisions_count():
    found = distil("I love clean code. We agreed on SQLite.", role="assistant")
    assert stated(found) == ["decision: Assistant agreed on SQLite"]


def test_of_a_huge_paste_only_the_opening_line_is_the_users_own():
    text = "I prefer short answers.\n\n" + "I live in Oslo. " * 20_000
    assert stated(distil(text, role="user")) == ["preference: User prefers short answers"]


@pytest.mark.usefixtures("fake_model")
def test_an_unnamed_voice_in_a_meeting_is_not_taken_for_the_user(memory):
    # As Unseen writes them: a meeting has no session, and a note has one.
    memory.log.add("I live in Oslo. We agreed on SQLite.", kind="meeting")
    memory.log.add("I live in Wick.", kind="note", session_id="note-7")
    memory.reflect()
    facts = {(fact["subject"], fact["value"]) for fact in memory.facts.list()}
    assert facts == {("Meeting", "agreed on SQLite"), ("User", "lives in Wick")}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("I joined a small, friendly choir.", []),
        ("I visited a boatyard and met some riggers.", ["boatyard"]),
        ("I like to walk the pier.", []),
        ('We read "The Salt Road" at the Isle of Skye.', []),
        ("The tide service runs on Postgres.", ["Postgres"]),
        ("It depends on Bram.", []),
        ("The test uses a fixture.", []),
        ("Ich habe einen Hund gekauft.", []),
    ],
)
def test_only_things_and_names_become_nodes(text, names):
    assert [relation.object for relation in distil(text).relations] == names


def test_relations_join_up_and_name_their_events():
    events = [
        Said("a", NOON, "Ana", None, "Hi Bram! My sister Ines lives in Porto. I love sailing."),
        Said("b", NOON, "Bram", None, "I enjoy sailing with friends. The ferry left Vigo late."),
        Said("c", NOON, "Ana", None, "I love sailing! Cleo avoids peanuts."),
    ]
    edges = {r[:3]: r.events for r in ExtractiveWriter(None).distil(events).relations}
    assert edges == {
        ("Ana", "HAS_SISTER", "Ines"): ("a",),
        ("Ines", "LIVES_IN", "Porto"): ("a",),
        ("Ana", "LIKES", "sailing"): ("a", "c"),
        ("Bram", "LIKES", "sailing"): ("b",),
        ("Cleo", "AVOIDS", "peanuts"): ("c",),
        ("Ana", "TALKS_WITH", "Bram"): ("a", "b"),
    }


def test_talking_with_an_assistant_is_no_relation():
    said = [
        Said("a", NOON, "User", "user", "Good morning."),
        Said("b", NOON, "Claude", "assistant", "Good morning."),
    ]
    assert ExtractiveWriter(None).distil(said).relations == []
