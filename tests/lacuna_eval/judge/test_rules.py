import json
from pathlib import Path
from random import Random

import evaluate
import pytest

import lacuna_eval
from lacuna_eval.judge.rules import grade
from lacuna_eval.judge.spelling import mentions

DATA = Path(__file__).parents[2] / "data"
QUESTION = "Where was Ada Quill born?"


@pytest.mark.parametrize(
    ("response", "verdict", "mentioned"),
    [
        (" Ada Quill was born in Tarsk.", "correct", True),
        ("TARSK", "correct", True),
        ("Ada was born in Ambry. Bo was born in Tarsk. So the answer is Tarsk.", "correct", True),
        ("Ada was born in Tarsk. Bo was born in Ambry. So the answer is Ambry.", "wrong", True),
        ("Ada Quill was born in Yarnell. Bo Marsh was born in Tarsk.", "wrong", True),
        ("So the answer is Ambry. So the answer is Tarsk.", "hedged", True),
        ("Ambry\nQ: And Bo?\nA: So the answer is Tarsk.", "wrong", True),
        ("Ambry. Wait, no, it is Tarsk.", "correct", True),
        ("It is not Ambry but Tarsk.", "correct", True),
        ("It is Tarsk. Tarsk is not a large harbour town.", "correct", True),
        ("She was not born in Tarsk.", "negated", True),
        ("People say Tarsk. That is false.", "negated", True),
        ("Tarsk or Ambry.", "hedged", True),
        ("Yarnell, Tarsk, Isling", "hedged", True),
        ("I don't know.", "refused", False),
        ("She is Tarskian.", "wrong", False),
        (QUESTION, "wrong", False),
        ("", "wrong", False),
    ],
)
def test_the_final_answer_is_graded(response, verdict, mentioned):
    assert grade(QUESTION, response, "Tarsk", [], ["Ambry"]) == (verdict, mentioned)


def test_where_the_question_or_the_answer_is_negative():
    asked = "Which guild can Ada Quill not belong to?"
    assert grade(asked, "She cannot join the Dyers.", "Dyers").verdict == "correct"
    assert grade(asked, "It is not the Dyers.", "Dyers").verdict == "negated"
    assert grade("What follows?", "It cannot be Chicago.", "not Chicago").verdict == "correct"
    assert grade("What follows?", "It is Chicago.", "not Chicago").verdict == "wrong"


@pytest.mark.parametrize(
    ("value", "spelling", "other"),
    [
        ("415-555-0132", "+1 (415) 555 0132", "415-555-01329"),
        ("+44 20 7946 0018", "20.7946.0018", "+44 20 7946 0019"),
        ("K123456", "k 123-456", "K1234567"),
        ("0037245", "003 7245", "37245"),
        ("owl1@example.org", "Owl1 [at] example [dot] org", "j.owl1@example.org"),
        ("Göllheim", "Goellheim", "Gollheimer"),
        ("São Verido", "sao verido", "Sao Veridos"),
        ("Marsh, Quill & Co", "Marsh Quill and Company", "Marsh & Co"),
        ("8", "eight", "8.5"),
        ("US", "the U.S.", "let us see"),
        ("C++", "c++", "C"),
        ("東京", "首都は東京です", "京都"),
    ],
)
def test_a_value_has_several_spellings_and_must_stand_whole(value, spelling, other):
    assert mentions(f"It is {spelling}!", value)
    assert not mentions(f"It is {other}!", value)


def test_any_value_is_found_as_it_is_written():
    rng = Random(0)
    for _ in range(500):
        value = " ".join("".join(rng.choices("aZé09{}_-.,+&:/@#!'( ", k=rng.randint(1, 9))).split())
        assert not value or mentions(f"It is {value} now", value), value


def test_an_empty_alias_matches_nothing():
    assert grade(QUESTION, "Nine.", "8", ["", " "]) == ("wrong", False)


@pytest.mark.parametrize("path", sorted(DATA.glob("judge_*.jsonl")), ids=lambda path: path.stem)
def test_model_labelled_examples(lacuna, path):
    done = lacuna("judge", path)
    rows = [json.loads(line) for line in done.out.splitlines()]
    assert len(rows) == len(path.read_text(encoding="utf-8").splitlines())
    assert sum(row["verdict"] == row["expected"] for row in rows) >= 0.9 * len(rows)
    assert all(row["mentioned"] == row["expected_mentioned"] for row in rows)
    assert not [row for row in rows if (row["expected"], row["verdict"]) == ("negated", "correct")]


def test_the_evaluate_module(tmp_path):
    module = evaluate.load(lacuna_eval.JUDGE_MODULE, cache_dir=str(tmp_path))
    found = module.compute(
        predictions=["Asia.", "It is not Europe.", "Eight.", "No idea."],
        references=["Asia", "Europe", "VIII", "Oslo"],
        aliases=[[], [], ["eight"], []],
    )
    verdicts = ["correct", "negated", "correct", "refused"]
    assert found == {"accuracy": 0.5, "mentioned": 0.75, "verdicts": verdicts}


@pytest.mark.parametrize(
    ("response", "answer", "aliases", "verdict"),
    [
        ("Not rugby", "not rugby union", ["Not rugby"], "correct"),
        ("Her ship is not from Tarsk", "not Tarsk Bay", ["Her ship is not from Tarsk"], "correct"),
        ("It is rugby union.", "not rugby union", ["Not rugby", "rugby union"], "wrong"),
        ("It costs $31.00.", "31", [], "correct"),
        ("It costs $31.50.", "31", [], "wrong"),
        ("It costs 31.000 crowns.", "31", [], "wrong"),
        ("It costs $48,200.00.", "48200", [], "correct"),
        ("It is 4 metres.", "4.0", [], "correct"),
        ("It is 4.5 metres.", "4.50", [], "correct"),
        ("It is 4.50 metres.", "4.5", [], "correct"),
        ("It is 4.05 metres.", "4.5", [], "wrong"),
        ("Es ist nicht Tarsk.", "Tarsk", [], None),
        ("Ce n'est pas Tarsk.", "Tarsk", [], None),
        ("No es Tarsk.", "Tarsk", [], None),
        ("Это не Tarsk.", "Tarsk", [], None),
        ("不是东京。", "东京", [], None),
        ("It is Tarsk, a faux pas aside.", "Tarsk", [], "correct"),
    ],
)
def test_denying_aliases_numbers_and_other_languages(response, answer, aliases, verdict):
    assert grade("What follows?", response, answer, aliases).verdict == verdict


@pytest.mark.parametrize(("response", "warns"), [("Es ist Tarsk.", True), ("Tarsk", False)])
def test_the_judge_says_what_it_cannot_read(response, warns, lacuna, tmp_path):
    (tmp_path / "a.csv").write_text(f"question,answer,response\nWo?,Tarsk,{response}")
    assert ("not in English" in lacuna("judge", tmp_path / "a.csv").err) == warns


@pytest.mark.parametrize(
    ("question", "answer", "response", "verdict"),
    [
        ("What do Ada's parents do?", "mends nets", "Ada's mother mends nets.", "correct"),
        ("Tell me of Ada's family.", "a pilot", "Her uncle is a pilot.", "correct"),
        ("Whom did Ada marry?", "Bo Marsh", "Her husband is Bo Marsh.", "correct"),
        ("What does Ada do?", "mends nets", "Her mother mends nets.", "wrong"),
        ("What do Ada's parents do?", "mends nets", "Her sister mends nets.", "wrong"),
        ("Where?", "4 Elm Row\nTarsk ZZ1 2AB", "It is 4 Elm Row\r\n  Tarsk ZZ1 2AB.", "correct"),
        ("Where?", "4 Elm Row, Tarsk ZZ1 2AB", "It is 4 Elm Row\nTarsk ZZ1 2AB.", "correct"),
        ("Where?", "4 Elm Row\nTarsk ZZ1 2AB", "It is not 4 Elm Row, Tarsk ZZ1 2AB.", "negated"),
        ("Why?", 'She said: "no".\n\nMaybe not!', 'Well, she said: "no".\nMaybe not!', "correct"),
    ],
)
def test_answers_about_relatives_and_over_several_lines(question, answer, response, verdict):
    assert grade(question, response, answer).verdict == verdict


def test_any_answer_is_correct_when_it_is_given_back_word_for_word():
    pieces = [
        *("not", "No,", "maybe", "never", "I don't know", "A.", "Q:", "\nQuestion:", "Is it so?"),
        *("her mother", "Tarsk", "or", "nicht", "So the answer is", "\n", ".", "Yes.", "wait"),
        *("1,200", "<think>", QUESTION),
    ]
    rng = Random(0)
    for _ in range(500):
        answer = " ".join(rng.choices(pieces, k=rng.randint(2, 12))).strip()
        assert not answer or grade(QUESTION, f" {answer}\n", answer).verdict == "correct", answer


def test_a_long_value_is_found_exactly_where_its_words_follow_each_other():
    """A matcher that doubles its time with each word would never get through these."""
    rng, vocabulary = Random(0), ["river", "pilots", "trade", "quiet", "tales"]
    for _ in range(60):
        words = rng.choices(vocabulary, k=rng.randint(40, 120))
        said = list(words)
        if rng.random() < 0.7:
            said[rng.randrange(len(said) - 5, len(said))] = rng.choice(vocabulary)
        text = "".join(word + rng.choice([" ", " ", ", ", "\n", " - ", "  "]) for word in said)
        assert mentions(text, " ".join(words)) == (said == words)
        assert (grade("Of what?", text, " ".join(words)).verdict == "correct") == (said == words)


@pytest.mark.parametrize("unit", ["Bo@ex.org ", "Tarsk ", "Tarsk, Ambry, ", "( "])
def test_a_model_in_a_loop_gets_a_verdict(unit):
    assert grade(QUESTION, f"{unit * 300}is wrong: not Tarsk.", "Tarsk").verdict == "negated"
