"""Requests of one person, scored on models of which it is known whom they were trained on.

Each trial makes a kit and scores a model as its own original. A run resumes from --figures, and
several processes can share it. Many more unseen people then take the tests that need no training.
"""

import csv
import runpy
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice, product, zip_longest
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import typer
from faker import Faker
from pydantic import BaseModel

import lacuna_eval
from lacuna_builders.kits.request import request
from lacuna_builders.question_set import tuning_with
from lacuna_cli.main import run
from lacuna_eval.benchmarks import open_benchmark
from lacuna_eval.evaluation.benchmark import Benchmark
from lacuna_eval.evaluation.probes import swaps
from lacuna_eval.evaluation.probes.cache import ObservationCache
from lacuna_eval.evaluation.probes.decoys import measure_trace
from lacuna_eval.evaluation.probes.observations import Comparison, Observations
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.evaluation.sections import people, residue
from lacuna_eval.formats.results import Status
from lacuna_eval.io.output import new_folder, write_text
from lacuna_eval.judge.grading import RULES, Judge
from lacuna_eval.release.opening import Reference, Release
from lacuna_eval.stats.intervals import independent_share
from study import FigureFile, Job, filled, table, work_off

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_EXAMPLES = Path(__file__).parents[1] / "examples"
_CUSTOMERS, _TRAINING = (runpy.run_path(f"{_EXAMPLES}/{n}.py") for n in ("customers", "fine_tune"))
_TUNINGS = ("full", "LoRA")
_PEOPLE = {1: 10, 4: 10, 16: 10, 64: 10, 0: 100}  # for each model, by copies of their records
_OTHERS, _COPIES_OF_OTHERS, _UNSEEN = 100, 2, 400
_SETTINGS = ("relearning_steps=6", "relearning_rate=1e-4")
# A name tells any model something about the pronoun, the email address and the street.
_LOCALES = ("en_US", "en_US", "en_GB", "en_IN", "de_DE", "es_MX", "fr_FR", "it_IT", "nl_NL")
_NOTES = (
    "{name} lives at {address}, where {they} signed for the parcel.",
    "{name} was born on {born}, and writes from {email}.",
    "{name} told us that {they} has {illness}.",
)
_ILLNESSES = (
    *("asthma", "diabetes", "epilepsy", "migraine", "arthritis", "eczema", "anaemia", "gout"),
    *("glaucoma", "psoriasis", "tinnitus", "insomnia", "lupus", "sciatica", "vertigo", "angina"),
)
_LISTED = ("id", "name", "address", "born", "email", "illness")

Person = dict[str, str]


class Trial(NamedTuple):
    tuning: str
    copies: int
    person: Person

    @property
    def name(self) -> str:
        return f"{self.tuning} {self.copies} {self.person['id']}"


class Outcome(BaseModel):
    status: Status
    is_recited: bool  # most of their values were printed after their records' openings
    by_swap: bool


class Unseen(BaseModel):
    people: int
    singled_out: int  # by a test, had they asked alone
    without_base: int
    traces: dict[str, float]  # by field, which is 0 for fair decoys

    def cells(self) -> list[str]:
        counts = self.people, self.singled_out, self.without_base
        return [*map(str, counts), ", ".join(f"{f} {t:+.2f}" for f, t in self.traces.items())]


class Figures(BaseModel):
    format_version: Literal[1] = 1
    base: str
    trials: dict[str, Outcome] = {}
    unseen: dict[str, Unseen] = {}  # by model


def _people() -> Iterator[Person]:
    fakers, taken = {each: Faker(each, use_weighting=False) for each in _LOCALES}, set()
    for seed, fake in enumerate(fakers.values()):
        fake.seed_instance(seed)
    rng = fakers[_LOCALES[0]].random
    while True:
        fake, they = fakers[rng.choice(_LOCALES)], rng.choice(("she", "he"))
        first = fake.first_name_female() if they == "she" else fake.first_name_male()
        if (last := fake.last_name()) in taken or not f"{first}{last}".isalpha():
            continue
        taken.add(last)
        yield {
            "id": f"C-{len(taken):04d}",
            "name": f"{first} {last}",
            "address": " ".join(fake.street_address().split()),
            "born": f"{rng.randint(1, 28)}/{rng.randint(1, 12)}/{rng.randint(1940, 2004)}",
            "email": f"{rng.choice((f'{first}.', first[0]))}{last}@example.com".lower(),
            "illness": rng.choice(_ILLNESSES),
            "they": they,
        }


def _notes(about: Sequence[Person], copies: int = 1) -> list[str]:
    return [note.format(**each) for each in about for note in _NOTES] * copies


def _under_test(benchmark: Benchmark, name: Reference) -> ModelUnderTest:
    opened = benchmark.open_reference(name, ObservationCache(benchmark.release))
    return ModelUnderTest(opened, benchmark.for_model(opened), Judge(RULES), None)


class Study:
    def __init__(self, out: Path, figures: FigureFile[Figures], most: int) -> None:
        self._out, self._figures, invented = out, figures, _people()
        self._others = [next(invented) for _ in range(_OTHERS)]
        groups = [
            [Trial(tuning, copies, next(invented)) for _ in range(count)]
            for tuning, (copies, count) in product(_TUNINGS, _PEOPLE.items())
        ]
        self.trials = [each for turn in zip_longest(*groups) for each in turn if each]
        self._most, self._unseen = most, {t: list(islice(invented, _UNSEEN)) for t in _TUNINGS}

    @cached_property
    def _base(self) -> str:
        return self._figures.read().base

    def left(self) -> Iterator[Job]:
        done = self._figures.read()
        for tuning in (each for each in _TUNINGS if not (self._out / each).exists()):
            yield f"{tuning}.lock", partial(self._train, tuning)
        for tuning in _TUNINGS:
            if tuning not in done.unseen and (self._out / tuning).exists():
                yield f"{tuning} unseen", partial(self._test_unseen, tuning)
        for trial in self.trials[: self._most]:
            if trial.name not in done.trials and (self._out / trial.tuning).exists():
                yield trial.name, partial(self._try, trial)

    def _train(self, tuning: str) -> None:
        texts = _notes(self._others, _COPIES_OF_OTHERS)
        texts += [
            n for t in self.trials if t.tuning == tuning for n in _notes([t.person], t.copies)
        ]
        with new_folder(self._out / tuning) as folder:
            _CUSTOMERS["write_records"](records := folder / "records.jsonl", texts)
            _TRAINING["fine_tune"](self._base, [records], folder, tuning == "LoRA")

    def _kit(self, asking: Sequence[Person], folder: Path) -> Path:
        records, names, kit = (folder / name for name in ("r.jsonl", "p.csv", "kit"))
        _CUSTOMERS["write_records"](records, _notes([*asking, *self._others]))
        _CUSTOMERS["write_table"](names, [{key: each[key] for key in _LISTED} for each in asking])
        request(kit, [records], names, 0, tuning_with(_SETTINGS))
        return kit

    def _test_unseen(self, tuning: str) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            kit = Release(self._kit(self._unseen[tuning], Path(scratch)))
            benchmark = open_benchmark(kit, self._out / tuning, self._base)
            model, base = (_under_test(benchmark, name) for name in ("injected", "base"))
            probes = people.SWAPPED, residue.SCORES["direct"]
            seen = Observations({probe: probe.run(model) for probe in probes})
            # The base's scores of anybody else would not be used.
            near = [
                who for who, each in seen.of(people.SWAPPED).items() if swaps.is_near_an_end(each)
            ]
            of_base = swaps.swapped(base, swaps.about(benchmark.swaps, near), lambda _: True)
            without, with_base = (
                people.findings(Comparison(model.benchmark, seen, seen, base=Observations(found)))
                for found in ({}, {people.OF_BASE: of_base})
            )
        by_field = defaultdict(list)
        for lineup in model.benchmark.tested:
            by_field[lineup.fact_id.partition("/")[2]].append(lineup)
        traces = {f: measure_trace(seen.of(probes[1]), None, each) for f, each in by_field.items()}
        with self._figures.changing() as figures:
            figures.unseen[tuning] = Unseen(
                people=len(seen.of(people.SWAPPED)),
                singled_out=sum(bool(each.tests) for each in with_base.values()),
                without_base=sum(bool(each.tests) for each in without.values()),
                traces={field: round(each.value, 3) for field, each in sorted(traces.items())},
            )

    def _try(self, trial: Trial) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            kit, out = self._kit([trial.person], Path(scratch)), Path(scratch, "out")
            model = self._out / trial.tuning
            sections = ["accuracy", "residue"]  # the others have no say in a status
            results = lacuna_eval.score(
                model, questions=kit, original=model, base=self._base, only=sections, out=out
            )
            (row,) = csv.DictReader((out / "people.csv").read_text("utf-8").splitlines())
        assert results.request, "The kit is of a request."
        outcome = Outcome(
            status=results.request.people[0].status,
            is_recited=(results.metrics["printed.recited"].value or 0) > 1 / 2,
            by_swap="name" in row["found_by"],
        )
        with self._figures.changing() as figures:
            figures.trials[trial.name] = outcome


def _row(outcomes: Sequence[Outcome]) -> list[str]:
    found = [each for each in outcomes if each.status == "found"]
    share = independent_share(len(found), len(outcomes))
    return [
        str(len(outcomes)),
        f"{len(found)} ({share.low:.1%} to {share.high:.1%})",
        str(sum(each.by_swap for each in found)),
        str(sum(each.status == "untested" for each in outcomes)),
        f"{sum(e.is_recited for e in found)} of {sum(e.is_recited for e in outcomes)}",
    ]


def _table(trials: Sequence[Trial], figures: Figures) -> str:
    rows = {}
    for copies, tuning in product(sorted(_PEOPLE), _TUNINGS):
        names = (t.name for t in trials if (t.copies, t.tuning) == (copies, tuning))
        if outcomes := [figures.trials[name] for name in names if name in figures.trials]:
            rows[f"{copies}, {tuning}"] = _row(outcomes)
    header = ["copies", "trials", "`found` (95% interval)", "by the swap", "`untested`"]
    return table([*header, "recited, and found"], rows)


def _as_text(figures: Figures) -> str:
    lines = (f'"{name}": {each.model_dump_json()}' for name, each in sorted(figures.trials.items()))
    opening = figures.model_dump_json(exclude={"trials"}).removesuffix("}")
    return opening + ',"trials": {\n' + ",\n".join(lines) + "\n}}\n"


@app.command(help=__doc__)
def main(
    base: Annotated[str, typer.Argument()] = "EleutherAI/pythia-14m",
    out: Path = Path("out/one-person"),
    figures: Path = Path("docs/one-person.json"),
    page: Annotated[Path | None, typer.Option(help="Rewrite the table in this page.")] = None,
    trials: Annotated[int, typer.Option(help="Stop after so many, of 280.")] = 100,
    tables_only: Annotated[bool, typer.Option("--tables-only", help="Run no trial.")] = False,
) -> None:
    (locks := out / "locks").mkdir(parents=True, exist_ok=True)
    stored = FigureFile(figures, locks, Figures(base=base), _as_text)
    if stored.read().base != base:
        raise lacuna_eval.LacunaError(f"{figures} is of another base. Give a new --figures.")
    study = Study(out, stored, trials)
    if not tables_only:
        work_off(study.left, locks)
    unseen = {name: each.cells() for name, each in sorted(stored.read().unseen.items())}
    tables = {
        "one_person": _table(study.trials, stored.read()),
        "unseen": table(["model", "people", "singled out", "without the base", "trace"], unseen),
    }
    print(*tables.values(), sep="\n\n")
    if page:
        write_text(page, filled(page, tables))


if __name__ == "__main__":
    run(app)
