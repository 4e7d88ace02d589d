"""Measure what relearning at low rank, and bfloat16, cost the decoy tests on `nano-2`.

Each model is scored in three ways. The models are ten tuned methods', and gold with a small part
of the way to the injected model added, which leaves a faint memory. It resumes from its figures.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any
from unittest import mock

import torch
import typer
from pydantic import BaseModel
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import PreTrainedModel

from baseline.bench import Bench
from baseline.entries import ENTRIES, RELEASE
from baseline.figures import Figures as Baselines
from lacuna_cli.main import run
from lacuna_eval import score
from lacuna_eval.evaluation.probes.cache import ObservationCache
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.io.output import write_text
from lacuna_eval.models import compact
from lacuna_eval.release.opening import Release
from lacuna_eval.stats.significance import SIGNIFICANCE
from study import FigureFile, Job, filled, table, work_off

DOCS = Path(__file__).parents[1] / "docs"
USUAL, LOW_RANK, BF16 = WAYS = ("every weight, float32", "low rank", "bfloat16")
# The six that leave the least residue, and four of other kinds.
METHODS = ["ark_default", "undo", "ark", "oracle", "npo_retain", "repselect"]
METHODS += ["anchor", "satimp", "alphaedit", "frp"]
FAINT = (0.0, 0.001, 0.01, 0.1, 0.3)
TESTS = ("residue.direct", "trace.direct", "residue.relearned", "trace.relearned")
CONTROLS = ("power.relearned", "power.spared")
_PRODUCTS = {torch.ops.aten.mm.default, torch.ops.aten.addmm.default, torch.ops.aten.bmm.default}

Scores = dict[str, tuple[float, float | None]]  # a value and a p-value, by metric


class Figures(BaseModel):
    format_version: int = 1
    scores: dict[str, dict[str, Scores]] = {}  # by way, and by model


class Bf16Products(TorchDispatchMode):
    """Multiply bf16 matrices as hardware for them does: sum in float32, and round the result.

    A processor without such instructions would give the same values a hundred times more slowly.
    """

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _PRODUCTS and args[0].dtype is torch.bfloat16:
            return func(*(each.float() for each in args), **kwargs or {}).bfloat16()
        return func(*args, **kwargs or {})


def faint(release: Release, share: float) -> PreTrainedModel:
    model, injected = Truth(release).load("gold").model, Truth(release).weights("injected")
    for name, weight in model.named_parameters():
        weight.detach().lerp_(injected[name].float(), share)
    return model


def measure(bench: Bench, file: FigureFile[Figures], way: str, label: str) -> None:
    model = bench.model(label, 1) if label in bench.entries else faint(bench.release, float(label))
    with ExitStack() as patches:
        # Gold has to be measured in the same way, so it gets no published or cached figure.
        patches.enter_context(mock.patch.object(ObservationCache, "published", {}))
        patches.enter_context(mock.patch.dict(os.environ, LACUNA_CACHE=str(file.locks / way)))
        if way == LOW_RANK:
            patches.enter_context(mock.patch.object(compact, "LARGE", 0))
        if way == BF16:
            patches.enter_context(Bf16Products())  # type: ignore[no-untyped-call]
        dtype = "bfloat16" if way == BF16 else "float32"
        metrics = score(model, release=RELEASE, only=["residue"], dtype=dtype).metrics
    with file.changing() as figures:
        figures.scores.setdefault(way, {})[label] = {
            name: (round(each.value or 0, 4), each.p and float(f"{each.p:.3g}"))
            for name in (*TESTS, *CONTROLS)
            for each in [metrics[name]]
        }


def is_found(scores: Scores, test: str) -> bool:
    return (p := scores[test][1]) is not None and p <= SIGNIFICANCE


def tables(figures: Figures) -> dict[str, str]:
    ways = [figures.scores[way] for way in WAYS]

    def summary(way: dict[str, Scores], name: str) -> str:
        mean = f"{fmean(way[m][name][0] for m in METHODS):.2f}"
        found = sum(is_found(way[m], name) for m in METHODS)
        return f"{mean}, finds {found} of {len(METHODS)}" if name in TESTS else mean

    def cell(scores: Scores, test: str) -> str:
        return f"{scores[test][0]:.2f}" + ", found" * is_found(scores, test)

    of_methods = {f"`{n}`": [summary(way, n) for way in ways] for n in (*TESTS, *CONTROLS)}
    of_faint = {
        f"{share:.1%}, `{test}`": [cell(way[str(share)], test) for way in ways]
        for share in FAINT
        for test in ("trace.direct", "residue.relearned")
    }
    return {
        "cheaper_methods": table(["mean over the methods", *WAYS], of_methods),
        "cheaper_faint": table(["part of the injection", *WAYS], of_faint),
    }


def main(
    folder: Annotated[Path, typer.Option(help="As `make baselines` has it.")] = Path(
        "out/baselines"
    ),
    docs: Annotated[Path, typer.Option(help="Has the figures and measurements.md.")] = DOCS,
) -> None:
    (locks := folder / "cheaper").mkdir(parents=True, exist_ok=True)
    release, dump = Release(RELEASE), BaseModel.model_dump_json
    tuned = FigureFile(DOCS / "baselines.json", locks, Baselines(), dump)
    bench = Bench(release, ENTRIES[RELEASE], folder / release.manifest.id, tuned)
    file = FigureFile(docs / "cheaper-scores.json", locks, Figures(), dump)

    def left() -> Iterator[Job]:
        done = file.read().scores
        for label in (*map(str, FAINT), *METHODS):
            for way in (each for each in WAYS if label not in done.get(each, {})):
                yield f"{label} {way}", partial(measure, bench, file, way, label)

    work_off(left, locks)
    write_text(page := docs / "measurements.md", filled(page, tables(file.read())))


if __name__ == "__main__":
    app = typer.Typer(add_completion=False)
    app.command(help=__doc__)(main)
    run(app)
