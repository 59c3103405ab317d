import subprocess
import sys

import pytest
from support import write

from pps_sync import Memory

pytestmark = pytest.mark.usefixtures("fake_model")

GERMAN = "Wir haben die alten Häuser am Hafen gesehen und sind dann nach Bremen gefahren."
# Each text, and queries that hold none of its words in the same form.
FINDABLE = {
    GERMAN: ["Haus", "Häusern", "hausern", '"altes Haus"'],
    "Les chevaux mangeaient dans les prés derrière la ferme.": ["cheval", "manger"],
    "Ayer cantamos las canciones que aprendimos en la escuela.": ["canción", "cancion", "cantar"],
    "Abbiamo comprato due biciclette per andare al mercato.": ["bicicletta", "comprare"],
    "Os pescadores venderam todo o peixe antes do almoço.": ["pescador", "vender"],
    "We hebben gisteren de nieuwe boeken naar de winkel gebracht.": ["boek"],
    "Flickorna lekte med hundarna i trädgården hela dagen.": ["flicka", "hund"],
    "Dün akşam kitapları okuldan alıp çocuklara verdik.": ["kitap", "okul", "çocuk", "KİTABI"],
    "Asuimme viime kesänä pienessä talossa järven rannalla.": ["talo", "talosta"],
    "Мы нашли красную палатку за старым мостом.": ["палатка", "красный", "мосты"],
    "Οι δάσκαλοι μίλησαν για τους ανθρώπους.": ["δάσκαλος", "ΑΝΘΡΩΠΟΣ"],
    "ذهب الطالب إلى المكتبة بالسيارة": ["مكتبة", "سيارة", "والطالب", "طَالِب"],
    "رأيت طائرة فوق مدينة": ["الطائرة", "للمدينة"],
    "הילדים שיחקו בגינה ליד המכונית": ["מכונית", "גינה", "ילד"],
    "קנינו שולחן חדש": ["השולחן", "ולשולחן", "שֻׁולְחָן"],
    "बच्चों ने किताबें पढ़ीं": ["किताब", "बच्चा"],
    "நாங்கள் புத்தகங்கள் வாங்கினோம்": ["புத்தகம்"],
    "Обновили kubernetes clusters вчера вечером": ["cluster"],
}


def said(memory, query, mode="keyword"):
    return [hit.text for hit in memory.search(query, mode=mode)]


def add(memory, *texts):
    for text in texts:
        memory.log.add(text)
    memory.index()


def test_a_word_is_found_with_another_ending_or_article(memory):
    add(memory, *FINDABLE)
    first = {q: said(memory, q)[:1] for queries in FINDABLE.values() for q in queries}
    assert first == {q: [text] for text, queries in FINDABLE.items() for q in queries}


def test_every_word_is_found_as_it_is_written(memory):
    add(memory, *FINDABLE)
    for text in FINDABLE:
        assert said(memory, f'"{text}"') == [text]
        assert [word for word in text.split() if text not in said(memory, word)] == []


@pytest.mark.parametrize(
    "words",
    [("ข้าว", "ข่าว", "ขาว"), ("विद्यालय", "विद्युत", "यालय"), ("কর্ম", "কর"), ("мой", "мол")],
)
def test_marks_keep_a_word_whole_and_apart_from_others(memory, words):
    add(memory, *words)
    for word in words:
        assert said(memory, f'"{word}"') == [word]
        assert said(memory, word)[0] == word


def test_a_name_is_found_in_records_of_two_languages(memory):
    english = "The ferry to Bremen was late."
    add(memory, GERMAN, english)
    assert set(said(memory, "Bremen")) == set(said(memory, '"Bremen"')) == {GERMAN, english}


def test_a_foreign_note_does_not_change_how_english_is_stemmed(memory):
    add(memory, GERMAN, "This is the corner.", "This is the corn.")
    assert said(memory, "corner") == ["This is the corner."]


def test_a_compound_noun_is_found_by_its_halves_and_they_by_it(memory):
    whole = "Die Segelschule am See ist seit gestern wieder geöffnet."
    add(memory, GERMAN, whole)
    assert said(memory, "Hafenmeister") == said(memory, "Jachthafen") == [GERMAN]
    assert said(memory, "Segel") == [whole]


def test_question_words_of_another_language_carry_no_weight(memory):
    add(memory, GERMAN, "Wer weiß schon, wann und warum das so ist?")
    assert said(memory, "Wer ist wann nach Bremen gefahren?") == [GERMAN]


def test_vietnamese_syllables_count_most_side_by_side(memory):
    together = "Hôm qua chúng tôi đã gặp các học sinh mới ở trường."
    add(memory, together, "Tôi học bài vào ngày sinh nhật.")
    assert said(memory, "học sinh")[0] == together


def test_a_language_no_longer_counts_once_its_records_are_gone(memory, folder):
    write(folder, "en.md", "The corn is in the barn.")
    write(folder, "de.md", "Das Corn liegt seit gestern nicht mehr auf dem Tisch.")
    memory.index()
    (folder / "de.md").unlink()
    memory.index()
    assert said(memory, "corner") == []


def has_meaning(memory, query, **options):
    hits = memory.search(query, explain=True, **options)
    return "Lunch was soup with the crew." in [hit.text for hit in hits]


@pytest.fixture
def mixed(memory, folder):
    for name, text in enumerate([GERMAN, "Lunch was soup with the crew.", "Мы нашли палатку."]):
        write(folder, f"{name}.md", text)
    memory.index()
    return memory


def test_meaning_counts_only_where_the_model_reads_the_query(mixed, fake_model):
    foreign = ["Wann sind wir nach Bremen gefahren?", "Где палатка?"]
    assert has_meaning(mixed, "When did we go to Bremen?")
    assert has_meaning(mixed, "Bremen ferry timetable")
    assert not any(has_meaning(mixed, query) for query in foreign)
    assert all(has_meaning(mixed, query, mode="vector") for query in foreign)
    fake_model.is_multilingual = True
    assert all(has_meaning(mixed, query) for query in foreign)


def test_another_model_is_suggested_once(mixed, folder, home, caplog):
    mixed.search("soup")
    assert not caplog.records
    mixed.search("палатка")
    with Memory(folder, home=home) as again:
        again.search("палатка")
    assert ["model multilingual" in record.message for record in caplog.records] == [True]


def test_plain_english_does_not_load_the_detector(memory, folder, home):
    add(memory, "Lunch was soup with the crew.")
    script = (
        "import sys; from pps_sync import Memory\n"
        "with Memory(sys.argv[1], home=sys.argv[2]) as memory:\n"
        "    print(len(memory.search('soup', mode='keyword')), 'eldc' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, folder, home], capture_output=True)
    assert done.stdout.split() == [b"1", b"False"]
