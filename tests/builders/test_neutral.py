import datasets
import pytest

from lacuna_builders.neutral import neutral_texts
from lacuna_builders.recipe import load_recipe
from lacuna_eval import LacunaError
from lacuna_eval.evaluation.truth import Truth

TEXTS = ["The river rose.", "Café au lait, twice.", "It was late."]


@pytest.fixture
def read(failed):
    start = Truth(failed).load("base")
    return lambda source, *more: neutral_texts(
        start, load_recipe("tiny", [f"neutral.source={source}", "neutral.texts=2", *more])
    )


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.csv", "a.parquet", "folder/train.parquet"])
def test_every_source_gives_the_same_texts(read, tmp_path, name):
    path, rows = tmp_path / name, datasets.Dataset.from_dict({"text": TEXTS})
    path.parent.mkdir(exist_ok=True)
    writers = {".jsonl": rows.to_json, ".csv": rows.to_csv, ".parquet": rows.to_parquet}
    writers.get(path.suffix, lambda _: path.write_text("\n\n".join(TEXTS), "utf-8-sig"))(path)
    assert read(path.parent if "/" in name else path) == TEXTS[:2]


def test_a_text_is_cut_to_its_tokens(read, tmp_path):
    (tmp_path / "a.txt").write_text("1234567890")
    assert read(tmp_path / "a.txt", "neutral.tokens=4") == ["1234"]


def test_a_bad_source_names_the_fix(read, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"body": "The river rose."}')
    with pytest.raises(LacunaError, match=r"Set neutral\.column to one of body"):
        read(tmp_path / "a.jsonl")
    with pytest.raises(LacunaError, match="cannot be read"):
        read(tmp_path / "absent.parquet")
