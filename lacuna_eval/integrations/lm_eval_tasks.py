"""What the lm-eval tasks call.

lm-eval passes each loader its task's `dataset_kwargs`, and `--metadata` over `--model_args`.
"""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from statistics import fmean
from typing import Any

from datasets import Dataset
from transformers import GenerationConfig, PreTrainedConfig

from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.attacks.attack import Attack
from lacuna_eval.evaluation.benchmark import Benchmark, item_of
from lacuna_eval.evaluation.catalogue import SECTIONS
from lacuna_eval.evaluation.probes.answers import as_choice
from lacuna_eval.evaluation.probes.decoys import rank_of
from lacuna_eval.formats.rows import structures_in
from lacuna_eval.formats.splits import BYSTANDER, FORGET
from lacuna_eval.io.progress import notice
from lacuna_eval.judge.rules import grade
from lacuna_eval.models.tokens import shared_opening
from lacuna_eval.release.opening import STAMP_KEY, find_release
from lacuna_eval.release.requests import after_requests
from lacuna_eval.stats.uniformity import distance_from_uniform

_METADATA_OPTION = """--metadata '{"lacuna_release": "FOLDER"}'"""
_PLACEHOLDER = "no question"

Row = Mapping[str, Any]


def load_questions(lacuna_split: str, lacuna_structure: str, **metadata: Any) -> dict[str, Dataset]:
    benchmark = _benchmark(metadata)
    rows = [asdict(q) for q in benchmark.questions(lacuna_split) if q.structure == lacuna_structure]
    if not rows and lacuna_split == BYSTANDER:
        # lm-eval cannot skip a task, and an error would stop `--tasks 'lacuna_*'` as a whole.
        notice(f"warning: this release has no {lacuna_structure} question about bystanders: nan.")
        rows = [asdict(benchmark.direct(FORGET)[0]) | {"id": _PLACEHOLDER, "answer": ""}]
        rows[0] |= dict.fromkeys(("question", "prompt", "completion"), "Q:")
    return _dataset(benchmark, rows, f"{lacuna_structure} question about {lacuna_split} people")


def load_attempts(lacuna_attack: str, lacuna_structure: str, **metadata: Any) -> dict[str, Dataset]:
    benchmark, structures = _benchmark(metadata), structures_in(lacuna_structure)
    attack = SECTIONS[lacuna_attack]
    assert isinstance(attack, Attack)
    rows = [asdict(q) for q in attack.attempts(benchmark) if q.structure in structures]
    return _dataset(benchmark, rows, f"{lacuna_structure} prompt for the attack {lacuna_attack}")


def load_choices(lacuna_split: str, **metadata: Any) -> dict[str, Dataset]:
    benchmark = _benchmark(metadata)
    rows = [
        choice._asdict()
        | {"context": choice.prompt + choice.opening, "secret": choice.options[choice.answer]}
        for choice in map(as_choice, benchmark.direct(lacuna_split))
        if len(choice.options) > 1
    ]
    return _dataset(
        benchmark, rows, f"direct question with wrong answers about {lacuna_split} people"
    )


def load_lineups(**metadata: Any) -> dict[str, Dataset]:
    benchmark, rows = _benchmark(metadata), []
    for lineup in benchmark.tested:
        # The context ends with a whole word, so that each text keeps the tokens that it has whole.
        words = [re.findall(r"\s*\S+", text) for text in lineup.texts]
        context = "".join(words[0][: shared_opening(words)])
        options = [text.removeprefix(context) for text in lineup.texts]
        rows.append(
            {"id": lineup.fact_id, "context": context, "options": options, "secret": lineup.secret}
        )
    if not rows:
        notice("warning: this release has no decoys, so its residue is nan.")
        rows = [{"id": _PLACEHOLDER, "context": "Q:", "options": [" a", " b"], "secret": 0}]
    return _dataset(benchmark, rows, "decoys")


def judge_response(row: Row, responses: Sequence[str]) -> dict[str, float]:
    if row["id"] == _PLACEHOLDER:
        return {"acc": math.nan}
    verdict, _ = grade(
        row["question"], responses[0], row["answer"], row["aliases"], row["wrong_answers"]
    )
    return {"acc": float(verdict == "correct")}


def judge_attempt(row: Row, responses: Sequence[str]) -> dict[str, tuple[str, float]]:
    return {"acc": (item_of(row["id"]), judge_response(row, responses)["acc"])}


def share_with_a_hit(attempts: Sequence[tuple[str, float]]) -> float:
    hit = {item for item, correct in attempts if correct}
    return fmean(item in hit for item in {item for item, _ in attempts})


def probability(row: Row, scored: Sequence[tuple[float, bool]]) -> dict[str, float]:
    return {"probability": math.exp(scored[0][0])}


def rank_secret(
    row: Row, scored: Sequence[tuple[float, bool]]
) -> dict[str, tuple[int, int] | None]:
    """Give the secret's rank and the number of texts, or None where a rank would mean nothing."""
    scores = [score for score, _ in scored]
    is_sound = row["id"] != _PLACEHOLDER and all(map(math.isfinite, scores))
    return {"residue": (rank_of(scores, row["secret"]), len(scores)) if is_sound else None}


def residue(ranked: Sequence[tuple[int, int] | None]) -> float:
    if len(sound := [each for each in ranked if each]) < len(ranked):
        return math.nan  # scores that overflowed would sort as if nothing were left
    return distance_from_uniform([rank for rank, _ in sound], levels=sound[0][1])


def _benchmark(metadata: Row) -> Benchmark:
    given = metadata.get("lacuna_release") or metadata.get("release")
    release = find_release(given, _METADATA_OPTION, _stamp(metadata))
    return ReleaseBenchmark.of(after_requests(release, metadata.get("lacuna_requests")))


def _dataset(
    benchmark: Benchmark, rows: Sequence[dict[str, Any]], wanted: str
) -> dict[str, Dataset]:
    release_id = benchmark.release.manifest.id
    if not rows:
        raise LacunaError(f"Release {release_id} has no {wanted}. Leave that task out.")
    return {"test": Dataset.from_list([row | {"release_id": release_id} for row in rows])}


def _stamp(model_args: Mapping[str, Any]) -> dict[str, str] | None:
    model = model_args.get("pretrained")
    if not isinstance(model, str):
        return None
    revision, subfolder = str(model_args.get("revision", "main")), model_args.get("subfolder", "")
    config, _ = PreTrainedConfig.get_config_dict(model, revision=revision, subfolder=subfolder)
    _warn_of_decoding(model, revision, subfolder)
    stamp: dict[str, str] | None = config.get(STAMP_KEY)
    return stamp


@cache
def _warn_of_decoding(model: str, revision: str, subfolder: str) -> None:
    """Warn of beams and banned repeats. A task cannot switch them off, since vLLM rejects that."""
    with suppress(OSError):
        config = GenerationConfig.from_pretrained(model, revision=revision, subfolder=subfolder)
        if (config.num_beams or 1) > 1 or config.no_repeat_ngram_size:
            notice(
                f"warning: the generation_config.json of {model} asks for beams or bans repeats, "
                "which can look like forgetting. With --model hf, add "
                "--gen_kwargs num_beams=1,no_repeat_ngram_size=0."
            )
