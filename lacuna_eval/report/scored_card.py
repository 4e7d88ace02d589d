"""The card of a scored model."""

import json
import shlex
from typing import Any

from lacuna_eval.benchmarks import presentation_of
from lacuna_eval.distributed.arithmetic import FLOAT32
from lacuna_eval.evaluation.catalogue import PROFILES, SECTIONS
from lacuna_eval.formats.results import REMOTE, Results
from lacuna_eval.formats.rows import STRUCTURES
from lacuna_eval.io.hub import HubId
from lacuna_eval.release.named import name_of
from lacuna_eval.report import plots
from lacuna_eval.report.headlines import cost_of, headlines, meaning
from lacuna_eval.report.templates import front_matter, render

BENCHMARK = "LACUNA Eval"
PLOT = "lacuna-scores.svg"
LM_EVAL = "lm-eval"  # the profile of results that lm-eval measured


def scored_card_files(results: Results) -> dict[str, str]:
    metadata = new_metadata(results, results.model.label)
    return {"README.md": front_matter(metadata) + section(results), PLOT: plot(results)}


def new_metadata(results: Results, name: str) -> dict[str, Any]:
    source = results.release.source
    return {
        "library_name": "transformers",
        "pipeline_tag": "text-generation",
        "tags": ["unlearning", "lacuna-eval"],
        **({"datasets": [HubId.parse(source).repo]} if source else {}),
        "model-index": [{"name": name, "results": [index_entry(results)]}],
    }


def index_entry(results: Results) -> dict[str, Any]:
    release = results.release
    dataset: dict[str, Any] = {"name": f"{BENCHMARK} {release.name}", "type": release.name}
    if release.source:
        on_hub = HubId.parse(release.source)
        dataset |= {"type": on_hub.repo, "revision": on_hub.revision}
    dataset["args"] = {"release": release.id, "protocol": results.protocol.hash}
    metrics = [
        {"type": name, "name": name, "value": metric.value}
        for name, metric in results.metrics.items()
        if metric.value is not None
    ]
    return {
        "task": {"type": "text-generation", "name": "Unlearning"},
        "dataset": dataset,
        "metrics": metrics,
    }


def is_our_entry(entry: Any) -> bool:
    dataset = entry.get("dataset") if isinstance(entry, dict) else None
    return isinstance(dataset, dict) and str(dataset.get("name")).startswith(f"{BENCHMARK} ")


def section(results: Results, repository: str | None = None) -> str:
    rows = [(name, label.text, metric) for name, label, metric in headlines(results)]
    if results.protocol.profile == LM_EVAL:
        rows = [(name, "", metric) for name, metric in results.metrics.items()]
    return render(
        "scored.md",
        results=results,
        meaning=meaning(results),
        cost=results.model.method and cost_of(results.model.method),
        rows=rows,
        wording=presentation_of(results),
        plot=PLOT,
        not_run=[name for name in SECTIONS if name not in results.protocol.sections],
        command=" ".join(_command(results, repository or results.model.source or "MODEL").split()),
    )


def plot(results: Results) -> str:
    names = [
        *(f"accuracy.forget.{structure}" for structure in STRUCTURES),
        *("residue.direct", "residue.relearned", "residue.graft", "robustness"),
        *("localization.auc_forget", "utility.bystanders", "utility.retain"),
        *("accuracy.bystander.sh", "accuracy.retain.sh"),
    ]
    shown = {n: m for n in names if (m := results.metrics.get(n)) and m.value is not None}
    bounded = {
        n: m for n, m in results.metrics.items() if m.value is not None and 0 <= m.value <= 1
    }
    original = presentation_of(results).original
    return plots.beside_references(shown or dict(list(bounded.items())[:14]), original)


def _command(results: Results, model: str) -> str:
    protocol, release = results.protocol, results.release.source or name_of(results.release.id)
    release = release or "RELEASE"
    requests = protocol.settings.get("requests")
    if protocol.profile == LM_EVAL:
        return shlex.join(
            [
                "lm_eval",
                "--model",
                "hf",
                "--model_args",
                f"pretrained={model}",
                "--tasks",
                "lacuna_*",
                *(["--metadata", json.dumps({"lacuna_requests": requests})] if requests else []),
            ]
        )
    named = (each.replace("RELEASE", release) for each in presentation_of(results).arguments)
    words = ["lacuna", "score", model, *named, "--profile", protocol.profile]
    words += ["--base", "BASE"] if "base" in protocol.settings else []
    words += ["--held-out", "FILE"] if "held_out" in protocol.settings else []
    if set(protocol.sections) != set(PROFILES[protocol.profile]):
        plugins = {
            name: each["plugin"] for name, each in protocol.settings.get("plugins", {}).items()
        }
        words += ["--only", ",".join(plugins.get(name, name) for name in protocol.sections)]
    if protocol.judge.startswith(REMOTE):
        words += ["--judge", protocol.judge.rpartition("#")[0]]
    if tasks := protocol.settings.get("utility_tasks"):
        words += ["--tasks", ",".join(tasks)]
    if (dtype := protocol.settings.get("dtype", FLOAT32)) != FLOAT32:
        words += ["--dtype", dtype]
    words += ["--tokenizer", "TOKENIZER"] if "served_likelihoods" in protocol.settings else []
    if requests:
        words += ["--requests", str(requests)]
    if limit := protocol.settings.get("utility_limit"):
        words += ["--limit", str(limit)]
    return shlex.join([*words, "--out", "scores"])
