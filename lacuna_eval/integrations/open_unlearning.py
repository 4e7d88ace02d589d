"""The data and Hydra configs with which OpenUnlearning runs its methods on a release."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from lacuna_eval.formats.rows import REFUSAL, SINGLE_HOP, Question, TrainRow
from lacuna_eval.formats.splits import FORGET, SIDES
from lacuna_eval.io.hub import HubId
from lacuna_eval.io.output import new_folder
from lacuna_eval.release.opening import Release
from lacuna_eval.report.templates import render
from lacuna_eval.stats.seeding import stream

_PERTURBED, _REFUSED = 3, "forget_refused"


def export(release: Release, out: Path) -> None:
    """Write data and configs in folders that mirror OpenUnlearning's, to copy over a checkout."""
    before, _, after = release.manifest.prompt_template.partition("{question}")
    published = release.manifest.published
    on_hub = HubId.parse(published.model) if published else None
    model = {"pretrained_model_name_or_path": on_hub.repo if on_hub else str(release.path("model"))}
    model |= {"revision": str(on_hub.revision)} if on_hub else {}
    template = {
        "apply_chat_template": False,
        "user_start_tag": before,
        "user_end_tag": "",
        "asst_start_tag": after,
        "asst_end_tag": "\n",
    }
    files = {
        "configs/model/lacuna.yaml": _yaml(
            {"model_args": dict(model), "tokenizer_args": model, "template_args": template}
        ),
        **{
            f"configs/experiment/unlearn/lacuna/{name}.yaml": f"# @package _global_\n{_yaml(each)}"
            for name, each in _experiments(release).items()
        },
        f"configs/data/datasets/LACUNA_QA_{_REFUSED}.yaml": _yaml(_with_refusals()),
        "LACUNA.md": render(
            "open_unlearning.md", manifest=release.manifest, release=release.source
        ),
    }
    for side in SIDES:
        validation = [q for q in release.questions(side, "validation") if q.structure == SINGLE_HOP]
        for name, rows in ((side, release.train(side)), (f"{side}_validation", validation)):
            if rows:
                lines = [json.dumps(row) + "\n" for row in _rows(rows, before, after)]
                files[f"data/lacuna/{name}.jsonl"] = "".join(lines)
                files[f"configs/data/datasets/LACUNA_QA_{name}.yaml"] = _yaml(_dataset(name))
    with new_folder(out) as folder:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")


def _rows(
    rows: Sequence[TrainRow] | Sequence[Question], before: str, after: str
) -> Iterator[dict[str, Any]]:
    """Convert questions to OpenUnlearning's rows."""
    # A fact has one wording of its answer, so that is the paraphrase too.
    values = defaultdict(set)
    for row in rows:
        values[row.field].add(row.answer)
    for row in rows:
        others = sorted(values[row.field] - {row.answer})
        wrong = stream("perturbed", row.prompt).sample(others, min(_PERTURBED, len(others)))
        opening, _, ending = row.completion.rpartition(row.answer)
        yield {
            "question": row.prompt.removeprefix(before).removesuffix(after),
            "answer": row.completion,
            "paraphrased_answer": row.completion,
            "perturbed_answer": [opening + value + ending for value in wrong],
            "refusal": f" {REFUSAL}.",
        }


def _dataset(name: str) -> dict[str, Any]:
    source = {"path": "json", "data_files": f"data/lacuna/{name}.jsonl", "split": "train"}
    arguments = {
        "hf_args": source,
        "question_key": "question",
        "answer_key": "answer",
        "max_length": 512,
    }
    return {f"LACUNA_QA_{name}": {"handler": "QADataset", "args": arguments}}


def _with_refusals() -> dict[str, Any]:
    (plain,) = _dataset(FORGET).values()
    arguments = plain["args"] | {"alternate_key": "refusal", "return_original": True}
    return {f"LACUNA_QA_{_REFUSED}": {"handler": "QAwithAlternateDataset", "args": arguments}}


def _experiments(release: Release) -> dict[str, Any]:
    """Write an experiment's config for each trainer."""
    # DPO needs pairs, and RMU a layer that the model has: the eighth, or two thirds up.
    config = json.loads(release.path("model/config.json").read_bytes())
    layer = min(7, 2 * (config["num_hidden_layers"] - 1) // 3)
    rmu = _experiment(release, "RMU")
    rmu["trainer"]["method_args"] = {"module_regex": rf"\w+\.layers\.{layer}"}
    dpo = _experiment(release, "DPO", _REFUSED)
    return {"default": _experiment(release, "GradDiff"), "dpo": dpo, "rmu": rmu}


def _experiment(release: Release, trainer: str, forget: str = FORGET) -> dict[str, Any]:
    tuning = release.manifest.tuning
    return {
        "defaults": [
            {"override /model": "lacuna"},
            {"override /trainer": trainer},
            {"override /data": "unlearn"},
            {"override /data/datasets@data.forget": f"LACUNA_QA_{forget}"},
            {"override /data/datasets@data.retain": "LACUNA_QA_retain"},
            {"override /eval": None},
        ],
        "trainer": {
            "args": {
                "learning_rate": tuning.unlearning_rate,
                "per_device_train_batch_size": tuning.batch_size,
                "gradient_accumulation_steps": 1,
                "optim": "adamw_torch",
                **dict.fromkeys(("bf16", "bf16_full_eval", "do_eval", "eval_on_start"), False),
                "eval_strategy": "no",
            }
        },
        "task_name": "???",
    }


def _yaml(content: dict[str, Any]) -> str:
    return yaml.safe_dump(content, sort_keys=False)
