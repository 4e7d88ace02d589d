"""The three kinds of benchmark. This file alone tells them apart."""

from functools import partial
from itertools import islice
from pathlib import Path

from lacuna_eval.benchmarks.kit import KitBenchmark
from lacuna_eval.benchmarks.question_set import QuestionSetBenchmark
from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.benchmarks.request import RequestBenchmark
from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.benchmark import Benchmark, Presentation
from lacuna_eval.evaluation.sections.audit import MOST_TEXTS
from lacuna_eval.formats.kit import Passage
from lacuna_eval.formats.results import Results
from lacuna_eval.io.records import read_records
from lacuna_eval.models.prompts import Prompter
from lacuna_eval.models.sources import resolve_source
from lacuna_eval.release.opening import Release

_KINDS: tuple[type[Benchmark], ...] = ReleaseBenchmark, QuestionSetBenchmark, KitBenchmark


def open_benchmark(
    data: Release,
    original: str | Path | None = None,
    base: str | Path | None = None,
    held_out: str | Path | None = None,
    trusted: bool = False,
    tokenizer: Path | None = None,
) -> Benchmark:
    """Choose the benchmark for some data. With `original`, a release is only its questions."""
    kit = data.manifest.kit
    if base is not None and original is None:
        raise LacunaError("--base needs --questions and --original. A release has its own.")
    if original is None:
        if held_out is not None:
            raise LacunaError("--held-out needs --questions and --original. A release has its own.")
        if kit:
            raise LacunaError(
                f"{data.source} is a kit, so pass it with --questions and --original."
            )
        return ReleaseBenchmark.of(data)

    records = () if held_out is None else islice(read_records(Path(held_out)), MOST_TEXTS)
    of_kit = RequestBenchmark if kit and kit.route == "requested" else KitBenchmark
    kind = partial(of_kit, kit=kit) if kit else QuestionSetBenchmark
    return kind(
        release=data,
        prompter=Prompter(data),
        original=resolve_source(original, trusted, tokenizer),
        base=None if base is None else resolve_source(base, trusted, tokenizer),
        held_out=[Passage.whole(each) for each in records],
    )


def presentation_of(results: Results) -> Presentation:
    """Return the wording for stored results, whose benchmark need not be at hand."""
    kind = next(each for each in _KINDS if each.name == results.benchmark)
    return kind.presentation(results)
