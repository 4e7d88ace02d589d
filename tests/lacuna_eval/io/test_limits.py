import json
import tracemalloc
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lacuna_eval import LacunaError
from lacuna_eval.io.mapping import parse_yaml, read_mapping
from lacuna_eval.io.tables import read_table
from lacuna_eval.io.text import MOST_BYTES, MOST_CELLS


def refusal(read):
    tracemalloc.start()
    try:
        with pytest.raises(LacunaError, match="which is the limit") as raised:
            read()
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    return str(raised.value)


def multiplying(holder):
    lines = [f"k{k}: &k{k} " + holder.replace("X", f"*k{k - 1}") for k in range(1, 40)]
    return "\n".join(["k0: &k0 {a: 1}", *lines])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (multiplying("[X, X, X]"), "aliases"),
        (multiplying("{<<: [X, X, X]}"), "aliases"),
        ("a: &a [*a]", "aliases"),
        ("a: " + "[" * 5000, "nesting"),
        ("a: 1\n" + "#" * 300_000, "bytes"),
    ],
    ids=["lists", "merges", "itself", "deep", "long"],
)
def test_yaml(text, cause, tmp_path):
    (tmp_path / "file.yaml").write_text(text)
    assert cause in refusal(lambda: read_mapping(tmp_path / "file.yaml"))


def test_ordinary_aliases_work():
    assert parse_yaml("a: &x {k: 1}\nb: {<<: *x, j: 2}", "")["b"] == {"k": 1, "j": 2}


@pytest.mark.parametrize("text", ["seed: 2026-13-45", "seed: !!map x", "seed: !!python/name:id"])
def test_yaml_that_parses_and_makes_no_value(text):
    with pytest.raises(LacunaError, match="not valid YAML"):
        parse_yaml(text, "file")


def long_file(path):
    with path.open("wb") as file:
        file.truncate(MOST_BYTES + 1)


def packed_workbook(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        for _ in range(21):
            sheet.write(bytes(MOST_BYTES // 20))


def far_cell(path):
    book = openpyxl.Workbook()
    book.active.append(["name", "email"])
    book.active["XFD1048576"] = "x"
    book.save(path)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (long_file, "bytes"),
        (packed_workbook, "unpacked"),
        (far_cell, "cells"),
        (lambda path: path.write_text("name" + "," * (MOST_CELLS + 1)), "cells"),
        (
            lambda path: pq.write_table(pa.table({"name": pa.repeat(1, MOST_CELLS + 1)}), path),
            "cells",
        ),
        (lambda path: path.write_text('{"name": ' + "[" * 40 + "]" * 40 + "}"), "nesting"),
    ],
)
def test_tables(write, cause, tmp_path):
    write(tmp_path / "file")
    assert cause in refusal(lambda: read_table(tmp_path / "file", ["name"]))


def test_a_table_far_above_paper_scale_is_read(tmp_path):
    rows = [{"name": f"N {k}", "tags": [["a"]]} for k in range(20_000)]
    (tmp_path / "file.json").write_text(json.dumps(rows))
    assert len(read_table(tmp_path / "file.json", ["name"])) == len(rows)
