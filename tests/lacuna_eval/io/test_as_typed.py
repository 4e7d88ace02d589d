"""Nothing in a user's file is changed, dropped or added in silence."""

import datetime
import json
import os
import re
import threading

import openpyxl
import pytest

from lacuna_eval import LacunaError
from lacuna_eval.io.mapping import parse_yaml
from lacuna_eval.io.tables import read_table

DAY = datetime.datetime(1979, 4, 9)


@pytest.fixture
def check(lacuna, tmp_path):
    def check(kind, text, name="file.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        done = lacuna("check", kind, tmp_path / name)
        done.rows = json.loads(done.out) if done.status == 0 else None
        return done

    return check


@pytest.mark.parametrize(
    "values", [["B", "B*", "B"], ["x7Qa", "x7QA"], ["Mál", "Mal", "Mal"], ["Inc.", "Inc", "Inc"]]
)
def test_values_and_names_that_are_alike_stay_apart(values, check):
    names = ["Lê Thị Hoa", "Lê Thị Hòa", "Lê Thị Họa"]
    rows = [{"name": name, "mark": value} for name, value in zip(names, values, strict=False)]
    assert (
        check("people", "\n".join(["name,mark", *(",".join(r.values()) for r in rows)])).rows
        == rows
    )


def test_entities_and_relations_that_are_alike_stay_apart(check):
    facts = [
        ("China", "capital", "Beijing"),
        ("Shop", "sells", "china"),
        ("सीता", "चाचा", "मोहन"),
        ("सीता", "चाची", "रमा"),
        ("Ada", "writes_c#", "yes"),
        ("Ada", "writes_c", "no"),
    ]
    rows = check("facts", "\n".join(["subject,relation,object", *map(",".join, facts)])).rows
    assert [(row["subject"], row["relation"], row["object"]) for row in rows] == facts
    assert list(check("people", "name,चाचा,चाची\nसीता,मोहन,रमा").rows[0]) == [
        "name",
        "चाचा",
        "चाची",
    ]
    line = '{"subject": "Earth", "relation": "mass", "object": "5.97E+24"}'
    assert check("facts", line, "file.jsonl").rows[0]["object"] == "5.97E+24"


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("people", 'name,town\nAda,Tarsk\nBo,"Ambry\nCy,Isling\n', "row 3: a quotation mark"),
        ("people", "Name:,Members\nOn:,Monday\nname,town\nAda,Tarsk\n", "row 1 is a title"),
        ("people", "name,fee\nAda,3\nBo,4\nTOTAL,7\n", "row 4: this is a row of totals"),
        (
            "people",
            "name,town,fee\nA,x,3\nB,y,4\nC,z,5\nSumme,,12\n",
            "row 5: this is a row of totals",
        ),
        ("facts", "subject,relation,object,Splits\na,b,c,forget\n", "'splits'.*'split'"),
    ],
)
def test_what_is_ambiguous_is_named(kind, text, cause, check):
    done = check(kind, text)
    assert done.status == 2 and re.search(cause, done.err)


def test_what_is_left_out_is_named(check):
    done = check("facts", "My facts\n\nsubject,relation,object,source\na,b,c,d\n")
    assert len(done.rows) == 1
    assert "not used: source" in done.err and "1 row(s) above the header" in done.err


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_quoted_cell_of_several_paragraphs(delimiter, tmp_path):
    text = 'Well, yes, I think.\n\nShe said "Tarsk", twice.'
    cells = ['"name"', '"note"'], ['"Ada"', '"' + text.replace('"', '""') + '"']
    (tmp_path / "a.csv").write_text("\n".join(map(delimiter.join, cells)))
    assert read_table(tmp_path / "a.csv", ["name"])[0].cells["note"] == text


@pytest.mark.parametrize("text", ["name,town\nAda,Tarsk\n", '{"name": "Ada", "town": "Tarsk"}'])
def test_a_pipe(text, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(text,), daemon=True).start()
    assert read_table(pipe, ["name"])[0].cells == {"name": "Ada", "town": "Tarsk"}


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (712345678, '0#" "##" "##" "##" "##', "07 12 34 56 78"),
        (2025550101, r"\(000\)\ 000\-0000", "(202) 555-0101"),
        (501, "00000", "00501"),
        (123456, "0000", "123456"),
        (0.125, "0.0%", "12.5%"),
        (0.285, "0%", "29%"),
        (51234.5, "#,##0.00", "51,234.50"),
        (29, '"$"#,##0.00', "$29.00"),
        (-3.5, "0.00", "-3.50"),
        (0.1 + 0.2, "General", "0.3"),
        (0, "General", "0"),
        (123456789012345, "General", "123456789012345"),
        (DAY, "mmmm d, yyyy", "April 9, 1979"),
        (DAY, "dd/mm/yyyy", "09/04/1979"),
        (DAY, "d-mmm-yy", "9-Apr-79"),
        (DAY, "yyyy-mm-dd", "1979-04-09"),
        (8.9445001021983e19, "General", None),
        (DAY, "mm-dd-yy", None),
        (DAY, "dddd", None),
        (-3.5, "0.00;(0.00)", None),
        (0.5, "# ?/?", None),
    ],
)
def test_a_cell_is_what_the_sheet_shows_or_an_error(value, form, shown, tmp_path):
    book = openpyxl.Workbook()
    for row in (["name", "value"], ["Ada", value]):
        book.active.append(row)
    book.active["B2"].number_format = form
    book.save(tmp_path / "a.xlsx")
    (row,) = read_table(tmp_path / "a.xlsx", ["name"])
    if shown:
        assert row.text("value") == shown
    else:
        with pytest.raises(LacunaError, match=r"B2 .* as text"):
            row.text("value")


def test_a_number_in_yaml_is_decimal():
    assert parse_yaml("[042, 08, 1:30, -7, 1.50, 0x1F]", "") == [42, "08", "1:30", -7, 1.5, "0x1F"]


@pytest.mark.parametrize(
    "cell",
    [
        "['a', \"b's\", 'c, d', 4]",
        "['a' \"b's\"\n 'c, d' '4']",
        '["a","b\'s","c, d",4]',
        "a|b's|c, d|4",
    ],
)
def test_a_list_as_pandas_or_numpy_writes_it(cell, check):
    quoted = cell.replace('"', '""')
    (row,) = check("choices", f'question,choices,answer\nWhich?,"{quoted}",0').rows
    assert row["choices"] == ["a", "b's", "c, d", "4"]


def test_odd_rows_of_published_choices_are_left_out_in_one_notice(check):
    rows = [
        ("a", [1, 2, 3, 4], 0),
        ("b", [1, 2, 1, 4], 0),
        ("a", [5, 1, 6, 7], 1),
        ("a", [1, 2, 3, 4], 2),
    ]
    lines = [json.dumps(dict(zip(("question", "choices", "answer"), r, strict=True))) for r in rows]
    done = check("choices", "\n".join(lines), "file.jsonl")
    assert [row["answer"] for row in done.rows] == [0, 2]
    (said,) = done.err.splitlines()
    assert said.startswith("2 row(s) are left out")
