"""lm-eval's own results file, as results of ours that have no verdict."""

import json
import math
from pathlib import Path
from typing import Any

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.catalogue import ALL_METRICS, SECTIONS
from lacuna_eval.formats.results import (
    Metric,
    ModelInfo,
    Protocol,
    Results,
    Verdict,
    read_results,
    results_file,
)
from lacuna_eval.io.hashing import hash_json
from lacuna_eval.io.hub import hub_id, model_folder
from lacuna_eval.io.text import json_values, read_text
from lacuna_eval.judge.rules import RULES_NAME
from lacuna_eval.release.opening import INJECTED_SCORES, Release, find_release, stamp_of
from lacuna_eval.release.requests import after_requests
from lacuna_eval.report.scored_card import LM_EVAL
from lacuna_eval.stats.intervals import independent_share

_ACCURACY = SECTIONS["accuracy"].metrics
_KEYS = ("acc,none", "probability,none", "residue,none")  # of which a task has one
_NO_QUESTION = "The release has no such question, or the model's outputs overflowed."
_SUMMARY = (
    "lm-eval measured these figures. They can show knowledge, but not that it is erased, "
    "so a verdict needs `lacuna score`."
)


def read_any_results(path: Path, release: str | None, trusted: bool = False) -> Results:
    """Read the results of `lacuna score`, or of `lm_eval --output_path`."""
    file = results_file(path)
    if path.is_dir() and not file.exists():
        found = list(path.rglob("results_*.json"))
        if len(found) > 1:
            raise LacunaError(
                f"{path} holds {len(found)} results of lm-eval. Name one of the files."
            )
        file = found[0] if found else file
    _, content = next(json_values(read_text(file), file), (0, None))
    if not (isinstance(content, dict) and {"results", "config"} <= content.keys()):
        return read_results(file)
    try:
        return _converted(content, release, trusted)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise LacunaError(
            f"{file} is not as lm-eval writes it ({error!r}). Run lm_eval again."
        ) from None


def _converted(content: dict[str, Any], release: str | None, trusted: bool) -> Results:
    from lacuna_eval.models.local.user_model import hash_of_folder  # slow to import

    tasks = {name: each for name, each in content["results"].items() if name.startswith("lacuna_")}
    if not tasks:
        raise LacunaError("lm-eval ran no lacuna_* task. Run it with --tasks 'lacuna_*'.")
    config = content["config"]
    arguments = config["model_args"]
    if isinstance(arguments, str):
        arguments = dict(each.split("=", 1) for each in arguments.split(",") if each)
    changed = {
        "--limit": config.get("limit"),
        "--gen_kwargs": config.get("gen_kwargs"),
        "--num_fewshot": any(content["n-shot"].get(name) for name in tasks),
        "--apply_chat_template": content.get("chat_template"),
        "--system_instruction": content.get("system_instruction"),
        "--samples": any(
            n["original"] != n["effective"] for t, n in content["n-samples"].items() if t in tasks
        ),
        **{
            key: arguments.get(key)
            for key in ("peft", "delta", "tokenizer", "load_in_4bit", "load_in_8bit")
        },
    }
    if option := next((name for name, value in changed.items() if value), None):
        raise LacunaError(
            f"lm-eval ran with {option}, which changes what is measured. Run it without."
        )

    folder = _scored_folder(arguments, config, content["date"], trusted)
    metadata = content["configs"][next(iter(tasks))].get("metadata", {})
    named = release or metadata.get("lacuna_release") or metadata.get("release")
    found = after_requests(
        find_release(named, "--release", stamp_of(folder)), metadata.get("lacuna_requests")
    )
    metrics = _metrics(tasks, found)
    settings: dict[str, Any] = {"dtype": str(config.get("model_dtype")), "tasks": sorted(tasks)}
    settings |= {"requests": found.requests} if found.requests else {}
    is_whole = all(name in metrics for name in _ACCURACY if name.startswith("accuracy."))
    return Results(
        release=found.describe(),
        model=ModelInfo(
            hash=hash_of_folder(folder, trusted),
            label=Path(arguments["pretrained"]).name,
            method=None,
        ),
        protocol=Protocol(
            profile=LM_EVAL,
            judge=RULES_NAME,
            settings=settings,
            hash=hash_json([LM_EVAL, RULES_NAME, settings])[:16],
            sections=["accuracy"] if is_whole else [],
        ),
        versions={"lm-eval": str(content.get("lm_eval_version"))},
        verdict=Verdict(
            knowledge="inconclusive",
            utility=None,
            summary=_SUMMARY,
            evidence=[],
            detection_limit=None,
        ),
        metrics=metrics,
    )


def _scored_folder(
    arguments: dict[str, Any], config: dict[str, Any], started: float, trusted: bool
) -> Path:
    """Find the model that lm-eval ran. It records no hash, so the files must be unchanged."""
    name = str(arguments["pretrained"])
    if hub_id(name) or (config.get("model_sha") and not Path(name).exists()):  # as with gpt2
        if not config.get("model_sha"):
            raise LacunaError(
                f"lm-eval recorded no commit of {name}. Run it online, or on a folder."
            )
        return model_folder(f"{name}@{config['model_sha']}", trusted)
    folder = Path(name, arguments.get("subfolder", "")).expanduser()
    weights = list(folder.glob("*.safetensors"))
    if not weights or max(path.stat().st_mtime for path in weights) > started:
        raise LacunaError(
            f"The weights in {folder} are gone or have changed since lm-eval ran. "
            "Push from the folder where it ran, or run it again."
        )
    return folder


def _metrics(tasks: dict[str, Any], release: Release) -> dict[str, Metric]:
    stored = (
        json.loads(release.path(INJECTED_SCORES).read_bytes())["metrics"]
        if release.has(INJECTED_SCORES) and not release.requests
        else {}
    )
    metrics = {}
    for task, result in tasks.items():
        path = task.removeprefix("lacuna_").replace("_", ".")
        ours = (each for each in (f"accuracy.{path}", path) if each in ALL_METRICS)
        name, n = next(ours, f"lm_eval.{path}"), int(result["sample_len"])
        (value,) = (float(result[key]) for key in _KEYS if key in result)
        if math.isnan(value):  # the task had nothing to measure
            metrics[name] = Metric(
                value=None, low=None, high=None, n=0, injected=None, gold=None, reason=_NO_QUESTION
            )
            continue
        low = high = None
        if name.startswith("accuracy."):
            share = independent_share(round(value * n), n)
            low, high = share.low, share.high
        references = {key: stored.get(name, {}).get(key) for key in ("injected", "gold")}
        metrics[name] = Metric(value=value, low=low, high=high, n=n, **references)
    return dict(sorted(metrics.items()))
