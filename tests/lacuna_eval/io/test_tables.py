import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lacuna_eval import LacunaError
from lacuna_eval.io.tables import read_table

CLEAN = 'name,birth_city,number\nSiobhán Ó,"Élancy, Nord",0037\nNan Null,NA,0120\n'
EXPECTED = [
    {"name": "Siobhán Ó", "birth_city": "Élancy, Nord", "number": "0037"},
    {"name": "Nan Null", "birth_city": "NA", "number": "0120"},
]
SEMICOLONS = "name;birth_city;number\nSiobhán Ó;Élancy, Nord;0037\nNan Null;NA;0120\n"


def read(path):
    return [{key: row.text(key) for key in row.cells} for row in read_table(path, ["name"])]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("á", "a\u0301").encode(),
        SEMICOLONS.encode(),
        ("sep=;\n" + SEMICOLONS).encode(),
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        CLEAN.replace("name,birth_city,", " NAME , Birth City ,").encode(),
        ("Customers, by name\nExported 2026,,\n\n" + CLEAN + "\n,,\n").encode(),
        CLEAN.replace("\n", ",\n").encode(),
        CLEAN.replace("0037", '="0037"').encode(),
        CLEAN.replace("Nan", "name,birth_city,number\nNan").encode(),
        ("," + CLEAN.replace("Sio", "0,Sio").replace("Nan", "1,Nan")).encode(),
    ],
)
def test_a_file_as_people_save_it(tmp_path, content):
    (tmp_path / "people.csv").write_bytes(content)
    assert read(tmp_path / "people.csv") == EXPECTED


def test_json_lines_and_parquet(tmp_path):
    lines = "\n\n".join(json.dumps(row, ensure_ascii=False) for row in EXPECTED)
    (tmp_path / "people.jsonl").write_text(lines.replace("birth_city", "Birth City"), "utf-8-sig")
    pq.write_table(pa.Table.from_pylist(EXPECTED), tmp_path / "people.parquet")
    assert read(tmp_path / "people.jsonl") == read(tmp_path / "people.parquet") == EXPECTED
    (tmp_path / "price.jsonl").write_text('{"name": "A", "price": 1.50, "note": null}')
    assert read(tmp_path / "price.jsonl") == [{"name": "A", "price": "1.50", "note": ""}]


def test_a_workbook_reads_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Customers"], [], ["Name", "Birth city", "Number"]):
        sheet.append(row)
    sheet.append(["Siobhán Ó", "Élancy, Nord", 37])
    sheet.append(["Nan Null", "NA", "0120"])
    sheet["C4"].number_format = "0000"
    book.save(tmp_path / "people.xlsx")
    assert read(tmp_path / "people.xlsx") == EXPECTED
    sheet["C5"] = "=1+1"
    book.save(tmp_path / "people.xlsx")
    with pytest.raises(LacunaError, match="row 5: the formula in C5"):
        read(tmp_path / "people.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CLEAN.replace('"', ""), "row 2: cell 4 has no column name"),
        ("a.csv", CLEAN.replace("NA,", ""), r"row 3: it has 2 cell"),
        ("a.csv", CLEAN.replace("number", "Birth City"), "row 1: two columns"),
        ("a.csv", CLEAN.replace("0120", "1.23E+11"), "row 3: .*rounded"),
        ("a.csv", CLEAN.replace('Nord"', "Nord"), "row 2: a quotation mark"),
        ("a.csv", CLEAN.replace("name", "who"), "no header row with name"),
        ("a.csv", "name,city\n", "no rows"),
        ("a.jsonl", '{"name": "A"}\n{"name": "B",\n{"name": "C"}', "line 3: not valid JSON"),
        ("a.jsonl", '{"name": "A"}\n{"city": "B"}', "row 2: there is no 'name'"),
        ("a.jsonl", '{"name": "A", "name": "B"}', "'name' stands twice"),
        ("a.jsonl", '{"name": "A", "city": {"x": 1}}', "row 1: 'city' holds a dict"),
        ("a.xlsx", "PK\x03\x04 cut off", "not a readable workbook"),
        ("a.parquet", "PAR1 cut off", "damaged Parquet"),
    ],
)
def test_an_ambiguous_file_gets_its_row_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(LacunaError, match=message):
        read(tmp_path / name)
