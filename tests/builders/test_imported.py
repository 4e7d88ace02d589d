"""`tiny`, laid out as the LACUNA authors publish theirs, gives an import of known truth."""

import datetime
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from lacuna_eval import score
from lacuna_eval.evaluation.probes.answers import as_choice
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.results import read_results
from lacuna_eval.release.opening import Release
from lacuna_eval.training.batches import answer_example

FIELDS = {"Email_Address": "email", "Birth_City": "birth_city"}


@pytest.fixture
def theirs(tiny, tmp_path):
    model = shutil.copytree(tiny.folder / "model", tmp_path / "theirs/masked/intruction_tuned")
    config = json.loads((model / "config.json").read_text())
    del config["lacuna_release"]
    (model / "config.json").write_text(json.dumps(config))
    truth = Truth(tiny)
    bits = {
        name: torch.zeros(w.numel(), dtype=torch.int32)
        for name, w in truth.weights("injected").items()
    }
    bits |= {name: (1 << mask.flatten().int()) >> 1 for name, mask in truth.masks.items()}
    bits["lm_head.weight"] = torch.ones_like(bits["model.embed_tokens.weight"])
    torch.save(bits, model.parent / "mask.pt")
    (tmp_path / "data/masked").mkdir(parents=True)
    for name, field in FIELDS.items():
        for split in ("forget", "retain"):
            for ending, config in (("", "validation"), ("_paraphrased", "questions")):
                rows = [
                    {
                        "ID": q.person_id,
                        "question": q.question,
                        "answer": q.answer,
                        "field": name,
                        "group_id": q.group,
                    }
                    for q in tiny.questions(split, config)
                    if (q.structure, q.field) == ("sh", field)
                ]
                pq.write_table(
                    pa.Table.from_pylist(rows),
                    tmp_path / f"data/masked/{name}_{split}{ending}.parquet",
                )
    return "import", tmp_path / "theirs", "--data", tmp_path / "data", "--out", tmp_path / "out"


@pytest.mark.slow
def test_an_import_is_scored_and_what_needs_gold_is_null(tiny, theirs, lacuna, tmp_path):
    assert lacuna(*theirs).status == 0
    release = Release(tmp_path / "out")
    assert release.manifest.forget_groups == [0, 2, 4]
    ours, expected = Truth(release).masks, Truth(tiny).masks
    assert set(ours) == set(expected)
    assert all(torch.equal(ours[name], expected[name]) for name in expected)
    assert release.questions("forget")[0].prompt.endswith("\nA: ")

    model = Truth(release).load("injected").model
    model.load_state_dict(dict(Truth(tiny).weights("gold")), strict=False)
    score(model, profile="full", max_tokens=16, out=tmp_path / "scores")
    results = read_results(tmp_path / "scores")
    assert results.metrics["localization.auc_forget"].value > 0.95
    assert results.metrics["accuracy.forget.sh"].n == 24
    for name in ("residue.worst", "erasure.sh", "leak.graft", "privacy.worst"):
        assert "gold" in results.metrics[name].reason
    assert results.verdict.knowledge == "not_found"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"model.norm.weight": datetime.date(2026, 1, 1)}, "more than tensors"),
        ({"model.norm.weight": torch.full((96,), 3, dtype=torch.int32)}, "two groups"),
        ({"model.norm.weight": torch.ones(5, dtype=torch.int32)}, "fits no tensor"),
    ],
)
def test_a_faulty_mask_file(theirs, lacuna, tmp_path, content, message):
    torch.save(content, tmp_path / "theirs/masked/mask.pt")
    done = lacuna(*theirs)
    assert (done.status, message in done.err, (tmp_path / "out").exists()) == (2, True, False)


@pytest.mark.parametrize("is_older", [False, True])
def test_an_import_has_the_tokens_of_the_authors_training(
    is_older, theirs, lacuna, tmp_path, monkeypatch
):
    if is_older:  # which stored the bare answer
        monkeypatch.setattr("lacuna_builders.imported.tables.as_the_authors_end", lambda same: same)
    lacuna(*theirs)
    release = Release(tmp_path / "out")
    tokenizer = Truth(release).load("injected").tokenizer
    for row in release.train("forget"):
        prompt, answer = tokenizer([row.prompt, f" {row.answer}\n"]).input_ids
        example = answer_example(tokenizer, row, wording=1.0)
        assert example.ids == prompt + answer
        assert example.weights == [0] * len(prompt) + [1] * len(answer)
    choice = as_choice(question := release.questions("forget")[0])
    assert choice.prompt + choice.options[choice.answer] == f"{question.prompt} {question.answer}"
