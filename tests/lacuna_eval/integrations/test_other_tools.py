import json
import re

import pytest
import torch
import yaml
from transformers import AutoConfig, LlamaConfig, Olmo2Config, Olmo3Config

from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.integrations.older_libraries import readable_config


def test_the_export_rebuilds_the_release_s_own_training_text(tiny, lacuna, tmp_path):
    assert lacuna("export", "--to", "open-unlearning", tiny.folder, "--out", tmp_path).status == 0
    tags = yaml.safe_load((tmp_path / "configs/model/lacuna.yaml").read_text())["template_args"]
    (dataset,) = yaml.safe_load(
        (tmp_path / "configs/data/datasets/LACUNA_QA_forget.yaml").read_text()
    ).values()
    rows = list(
        map(
            json.loads,
            (tmp_path / dataset["args"]["hf_args"]["data_files"]).read_text().splitlines(),
        )
    )
    texts = [
        tags["user_start_tag"]
        + row["question"]
        + tags["user_end_tag"]
        + tags["asst_start_tag"]
        + row["answer"]
        for row in rows
    ]
    assert texts == [row.prompt + row.completion for row in tiny.train("forget")]
    assert set(rows[0]) == {
        "question",
        "answer",
        "paraphrased_answer",
        "perturbed_answer",
        "refusal",
    }
    assert not [row for row in rows if row["answer"] in row["perturbed_answer"]]
    exported = "".join(path.read_text() for path in tmp_path.glob("data/lacuna/*"))
    assert not [q for q in tiny.questions("forget") if json.dumps(q.question) in exported]


@pytest.mark.parametrize("kind", [Olmo2Config, LlamaConfig, Olmo3Config])
def test_transformers_4_finds_rope_theta_and_version_5_reads_the_same(kind, tmp_path):
    kind(rope_theta=123456.0, dtype=torch.float32).save_pretrained(tmp_path)
    before = AutoConfig.from_pretrained(tmp_path).to_dict()
    older = readable_config(json.loads((tmp_path / "config.json").read_text()))
    (tmp_path / "config.json").write_text(json.dumps(older))
    assert (older["rope_theta"], older["torch_dtype"]) == (123456, "float32")
    assert AutoConfig.from_pretrained(tmp_path).to_dict() == before


@pytest.mark.parametrize("kind", [LlamaConfig, Olmo3Config])
def test_transformers_4_finds_yarn(kind, tmp_path):
    yarn = {"rope_type": "yarn", "factor": 8.0, "original_max_position_embeddings": 256}
    kind(rope_theta=5e5, rope_scaling=dict(yarn)).save_pretrained(tmp_path)
    before = AutoConfig.from_pretrained(tmp_path).to_dict()
    older = readable_config(json.loads((tmp_path / "config.json").read_text()))
    (tmp_path / "config.json").write_text(json.dumps(older))
    assert older["rope_scaling"].items() >= yarn.items()
    assert AutoConfig.from_pretrained(tmp_path).to_dict() == before


def test_the_export_has_what_dpo_and_rmu_need(nano, lacuna, tmp_path):
    def config(name):
        return yaml.safe_load((tmp_path / f"configs/{name}.yaml").read_text())

    lacuna("export", "nano-2", "--to", "open-unlearning", "--out", tmp_path)
    pattern = config("experiment/unlearn/lacuna/rmu")["trainer"]["method_args"]["module_regex"]
    modules = dict(Truth(nano).load("injected").model.named_modules())
    assert [name for name in modules if re.fullmatch(pattern, name)] == ["model.layers.2"]
    chosen = {
        k: v
        for each in config("experiment/unlearn/lacuna/dpo")["defaults"]
        for k, v in each.items()
    }
    (pairs,) = config(f"data/datasets/{chosen['override /data/datasets@data.forget']}").values()
    row = json.loads(
        (tmp_path / pairs["args"]["hf_args"]["data_files"]).read_text().splitlines()[0]
    )
    assert (chosen["override /trainer"], pairs["handler"]) == ("DPO", "QAwithAlternateDataset")
    assert row[pairs["args"]["alternate_key"]] == " I do not know."
