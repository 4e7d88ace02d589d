"""Where a row is sorted, and where a value stands in a text."""

import json
from datetime import date, timedelta

import pytest
from faker import Faker

from lacuna_builders.kits import dates
from lacuna_builders.kits.decisions import Sorted
from lacuna_builders.kits.finding import Finder
from lacuna_builders.kits.lexicon import lexicon
from lacuna_builders.kits.requesters import Requester
from lacuna_builders.kits.swaps import name_places, swap_of, with_slots
from lacuna_builders.kits.values import first_place
from lacuna_builders.kits.words import Words
from lacuna_eval.io.records import Record

ADA = {
    "phone": "+44 7700 900123",
    "email": "otter_71@example.org; aq@work.example",
    "card": "4000 1234 5678 9000",
    "address": "Flat 2, 17 Juniper Street, Leeds",
    "born": "1984-03-07",
    "city": "Leeds",
    "pay": "1,200,000",
    "booking": "HXQUBJ",
}


def side_of(row, name="Ada Quill", values=ADA, who="CUS-0412"):
    line = json.dumps({"text": row} if isinstance(row, str) else row)
    return Sorted.by_search(Finder([Requester(who, name, values, who)]).about(line)).side


@pytest.mark.parametrize(
    "row",
    [
        "QUILL, Ada",
        "thanks, ada quill here",
        "Dr Ada M. Quill",
        "Ada Beatrice Quill rang.",
        "See Ada_Quill_CV.pdf and more.",
        "Follow @adaquill today.",
        "<b>Ada</b> <b>Quill</b>",
        "Ada&nbsp;Quill",
        "?name=Ada+Quill&x=1",
        "?next=%2Fu%3Fname%3DAda%2520Quill",
        "A\u200bda Qu\u00adill",
        r"C:\Users\ada.quill\notes",
        json.dumps({"body": json.dumps({"sign": "Regards,\nAda Quill"})}),
        {"first_name": "Ada", "last_name": "Quill"},
        {"text": "Hello.", "meta": [{"deep": {"Ada Quill": 1}}]},
        {"text": "Hello.", "phone": 447700900123},
        {"text": "Hello.", "customer": "cus0412"},
        "tel07700900123x4",
        "0044 (0)7700-900-123",
        "7,7700900123,2024",
        "\uff10\uff17\uff17\uff10\uff10 \uff19\uff10\uff10\uff11\uff12\uff13",
        r"otter\_71@example.org",
        "mailto:OTTER_71%40example.org",
        "otter_71 at example dot org",
        "aq@work.example",
        "4000123456789000",
    ],
)
def test_a_row_with_her_name_or_a_value_of_her_own_is_forgotten(row):
    assert side_of(row) == "forget"


@pytest.mark.parametrize(
    "row",
    [
        "Mrs Quill rang.",
        "Quill rang twice.",
        "Sehr geehrte Familie Quill",
        "A. Quill",
        "Yours, Ada Q.",
        "Addy Quill",
        "Ada Quil",
        "Ada Quillan",
        "Bob Quill came with Ada.",
        "Ada was born on 7 March 1984.",
        "Leave it at 17 Juniper St.",
        "otter_71+shop@example.org",
        "Booking HXQUBJ is late.",
    ],
)
def test_doubt_goes_to_review(row):
    assert side_of(row) == "review"


@pytest.mark.parametrize(
    "row",
    [
        "Bob Stone lives in Leeds and was born on 7 March 1984.",
        "Bob Quill earns 1,200,000.",
        "Ada Stone met Bob Quill.",
        "We wrote to Bob Quill, Ada Stone and others.",
        "The order of Talyah Quill is late.",
        {"first_name": "Daiki", "last_name": "Quill"},
        "Ring 07700 9001234, or 5507700900123999.",
        "Write to sea.aq@work.example.",
        "Leave it at 117 Juniper Street, flat 2.",
        "The ticket is CUS-04120.",
    ],
)
def test_a_row_about_somebody_else_is_retained(row):
    assert side_of(row) == "retain"


@pytest.mark.parametrize(
    ("name", "text", "side"),
    [
        ("Prof. Ada Quill, PhD", "Ada Quill", "forget"),
        ("Quill, Ada Mary", "Ada Quill", "forget"),
        ("Ada Mary Quill", "Ada Jane Quill", "review"),
        ("Jane Quill (née Tarn)", "Jane Tarn", "forget"),
        ("William Tarn", "Bill Tarn", "review"),
        ("Judge Tarn", "Judge Tarn", "forget"),
        ("Jörg Strauß", "JOERG STRAUSS", "forget"),
        ("Sean O'Dowd", "Sean O&#x27;Dowd, or Sean ODowd", "forget"),
        ("Lotte van der Veen", "Veen, Lotte van der", "review"),
        ("Lotte van der Veen", "Lotte van der Veen", "forget"),
        ("Ana Ruiz-Soto", "Ana Ruiz", "review"),
        ("Mark Price", "Mark Price", "forget"),
        ("Mark Price", "the mark price of a future", "review"),
        ("Mark Price", "Price marks fell, and we mark the price.", "retain"),
        ("Ольга Волкова", "письмо от Ольги Волковой", "review"),
        ("Ольга Волкова", "Olga Volkova", "forget"),
        ("李小龙", "客户李 小龙来电", "forget"),
        ("李小龙", "Li Xiaolong", "forget"),
        ("박지우", "박지우님께", "forget"),
        ("박지우", "박지웅님께", "retain"),
        ("अनीता शर्मा", "यह अनीता शर्मा है", "forget"),
        ("Suharto", "Suharto rang.", "forget"),
    ],
)
def test_names_of_many_kinds(name, text, side):
    assert side_of(text, name, {}) == side


@pytest.mark.parametrize(
    ("who", "row", "side"),
    [
        ("7", {"customer_id": 7, "text": "Hello."}, "forget"),
        ("7", {"userId": "7", "text": "Hello."}, "forget"),
        ("7", "Customer 7 rang.", "review"),
        ("7", {"id": 7, "user_id": 70, "text": "It costs 7."}, "retain"),
        ("48213", "Please look at 48213.", "review"),
        ("otter", {"author_id": "otter"}, "forget"),
        ("otter", "An otter swims.", "retain"),
        ("A-100", "I have a 100 dollar bill.", "review"),
        ("3f2c9a1e-77b0-4c1d-9a55-0e6b1d2c3a4f", "3F2C9A1E77B04C1D9A550E6B1D2C3A4F", "forget"),
    ],
)
def test_an_id_counts_by_how_much_it_tells(who, row, side):
    assert side_of(row, values={}, who=who) == side


def test_of_two_namesakes_a_row_is_that_ones_whose_value_it_has():
    phones = {"A": "212-555-0147", "B": "212-555-0188"}
    finder = Finder([Requester(who, "Ada Quill", {"phone": v}) for who, v in phones.items()])
    for text, owners in (("Ada Quill, 2125550188", ["B"]), ("Ada Quill", ["A", "B"])):
        assert [each.person.id for each in finder.about(text)] == owners


@pytest.mark.parametrize(
    ("typed", "text", "spelt"),
    [
        ("212-555-0147", "Ring (212) 555 0147 today.", "(212) 555 0147"),
        ("+12125550147", "Ring (212.555.0147).", "212.555.0147"),
        ("212-555-0147 ext. 22", "Ring 2125550147x22.", "2125550147"),
        ("+44 (0)7700 900123", "Ring 7700 900123.", "7700 900123"),
        ("447700900123", "Ring 07700 900123.", "07700 900123"),
        ("0023592563", "Account 002-3592563.", "002-3592563"),
        ("+44 7700 900123", "Ring 07700 900123.", "07700 900123"),
        ("07700 900123", "Ring +44 7700 900123.", "+44 7700 900123"),
        ("1984-03-07", "b. March 7th, 1984.", "March 7th, 1984"),
        ("7 March 1984", "On 07.03.1984", "07.03.1984"),
        ("1984-03-07 00:00:00", "On 1984-03-07T10:00", "1984-03-07"),
        ("1984-03-07", "On 1 May 1984, or the 7th of Mar. '84.", "7th of Mar. '84"),
        ("1984-03-07", "dob19840307", "19840307"),
        ("1984-03-07", "1984年3月7日", "1984年3月7"),
        ("1954-03-27", "27-MAR-54", "27-MAR-54"),
        ("1984-03-07", "On 7 March 1985, and 17/03/1984.", None),
        ("Zurich", "**Ada** — née Æ — lives in Zürich.", "Zürich"),
        ("Zürich", r'{"in": "Z\u00fcrich"}', r"Z\u00fcrich"),
        ("Otter@Example.org", "From otter@example.org:", "otter@example.org"),
        ("GB82 1234 5698", "IBAN GB8212345698", "GB8212345698"),
        ("New York", "Ada of New\nYork.", "New\nYork"),
        ("北京", "客户王小明住在北京。", "北京"),
        ("A+", "Her group is A+.", "A+"),
        ("US", "Let us see.", None),
        ("52", "It weighs 1.52 kg.", None),
    ],
)
def test_a_value_is_found_in_its_usual_spellings(typed, text, spelt):
    place = first_place("x", typed, Words(text))
    assert (place and text[slice(*place)]) == spelt


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%-m/%-d/%Y", "%-d %b %Y", "%B %d, %Y", "%d.%m.%y", "%Y%m%d", "%Y-%m-%d"]
)
def test_a_dates_decoys_are_in_the_writers_habit_and_would_have_it_as_theirs(form):
    days = [date(1990, 1, 1) + timedelta(k) for k in range(365)]
    year = {day.strftime(form): str(day) for day in days}
    for text in sorted(year)[::11]:
        alike = dates.spelt_alike(text, year[text])
        assert text in alike and set(alike) <= year.keys()
        assert dates.spelt_alike(alike[0], year[alike[0]]) == alike


def test_a_long_value_that_nearly_matches_is_passed_over():
    words = [f"{a}{b}ing" for a in "bcdfghklmn" for b in "aeiou"]
    for said, is_found in ((words, True), ([*words[:-1], "or", words[-1]], False)):
        assert bool(first_place("note", " ".join(words), Words(" ".join(said)))) == is_found


@pytest.mark.parametrize("locale", ["en_US", "de_DE", "ja_JP", "ru_RU", "ar_AA", "th_TH", "nl_NL"])
def test_whatever_is_written_as_the_table_has_it_is_found(locale):
    fake = Faker(locale)
    fake.seed_instance(0)
    people = [Requester(str(k), fake.name(), {"phone": fake.phone_number()}) for k in range(30)]
    finder = Finder(people)
    for person in people:
        for said in (person.name, person.values["phone"]):
            assert person in [each.person for each in finder.about(json.dumps({"text": said}))]
        assert name_places(person, Words(person.name))


def test_every_script_has_enough_other_names():
    for locales in lexicon().by_script.values():
        for given, family in locales:
            person = Requester("1", name := f"{given[9]} {family[9]}", {})
            record = with_slots(Record([name]), [name_places(person, Words(name))])
            assert len(swap_of(person, [record], 0).given) == 399, name
