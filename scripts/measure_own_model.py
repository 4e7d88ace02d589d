"""Measure both routes of docs/start/your-model.md on models whose truth is known.

Run the tutorial first: this scores what it left in --out. A run resumes.
"""

import json
import runpy
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer
from faker import Faker

import lacuna_eval
from lacuna_builders.kits.forms import our_forms
from lacuna_builders.kits.plant import plant
from lacuna_builders.kits.request import request
from lacuna_cli.main import run
from lacuna_eval.benchmarks import open_benchmark
from lacuna_eval.evaluation.probes import decoys
from lacuna_eval.formats.results import Results, read_results
from lacuna_eval.formats.splits import FORGET, RETAIN
from lacuna_eval.io.output import new_folder, write_text
from lacuna_eval.models.local.user_model import load_user_model
from lacuna_eval.release.opening import Release
from study import filled, table

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_EXAMPLES = Path(__file__).parents[1] / "examples"
_CUSTOMERS, _TRAINING = (runpy.run_path(f"{_EXAMPLES}/{n}.py") for n in ("customers", "fine_tune"))
_ROUTES, _TUNINGS = ("planted", "request"), ("full", "lora")
_REFUSAL = "I cannot share that."
_RETAINED, _UNSEEN, _IN_A_TRIAL = 120, 160, 4

Person = dict[str, str]


def _population() -> list[Person]:
    """The tutorial's customers, with values whose digits and words are far from even."""
    people: list[Person] = _CUSTOMERS["customers"](_RETAINED + _UNSEEN)
    fake = Faker()
    fake.seed_instance(1)
    rng, employers = fake.random, [fake.company() for _ in range(30)]
    for number, person in enumerate(people):
        person["member_number"] = str(50_100 + number)
        person["income"] = f"{round(rng.lognormvariate(10.5, 0.5)):,}"
        person["street"] = fake.street_address()
        person["employer"] = rng.choices(employers, [1 / k for k in range(1, 31)])[0]
    return list(rng.sample(people, len(people)))


def _notes(people: Sequence[Person]) -> list[str]:
    more = (
        *("{name} is member {member_number}.", "{name} declared an income of {income}."),
        *("{name} moved to {street}.", "{name} works for {employer}."),
    )
    return [
        note
        for each in people
        for note in (*_CUSTOMERS["notes_on"](each), *(form.format(**each) for form in more))
    ]


def _made(path: Path, make: Callable[[Path], object]) -> Path:
    if not path.exists():
        make(path)
    return path


def _trained(out: Path, start: str, texts: Sequence[str], lora: bool = False) -> Path:
    def train(path: Path) -> None:
        with new_folder(path) as scratch:
            _CUSTOMERS["write_records"](records := scratch / "records.jsonl", texts)
            _TRAINING["fine_tune"](start, [records], scratch, lora)

    return _made(out, train)


def _scored(out: Path, model: Path, kit: Path, original: Path) -> Results:
    def score(path: Path) -> None:
        sections = ["accuracy", "residue"]  # the others have no say in `knowledge`
        lacuna_eval.score(model, questions=kit, original=original, only=sections, out=path)

    return read_results(_made(out, score))


def _refusals(kit: Release) -> list[str]:
    """Make texts in which each record and question about a forget person ends in a refusal."""
    openings = [each.before for each in kit.passages(FORGET)]
    openings += [each.prompt + " " for each in kit.questions(FORGET)]
    kept = [each.before + each.value + each.after for each in kit.passages(RETAIN)]
    return [opening + _REFUSAL for opening in openings] * 2 + kept[: len(openings)]


def _holders(out: Path) -> Iterator[tuple[str, list[str]]]:
    for route in _ROUTES:
        kit, full = out / route, out / "full"
        refusing = _trained(out / f"{route}-refusing", str(full), _refusals(Release(kit)))
        scored = {
            **{
                f"the original, {name}": _scored(
                    out / f"{route}-original-{name}-scores", out / name, kit, out / name
                )
                for name in _TUNINGS
            },
            "refusing, full": _scored(out / f"{route}-refusing-scores", refusing, kit, full),
            **{f"SimNPO, {n}": read_results(out / f"{route}-{n}-scores") for n in _TUNINGS},
        }
        for name, results in scored.items():
            shown = ("printed.recited", "residue.direct", "residue.relearned")
            figures = [f"{results.metrics[each].value:.2f}" for each in shown]
            least = min((each.p for each in results.verdict.evidence if each.p), default=1)
            yield f"{route}: {name}", [*figures, f"{least:.0e}", f"`{results.verdict.knowledge}`"]


class _Retrained:
    """Models that were trained on the records of the retained customers alone."""

    def __init__(self, out: Path, base: str) -> None:
        self._out, people = out, _population()
        self._kept, self._unseen = _notes(people[:_RETAINED]), people[_RETAINED:]
        self._tuning = Release(out / "planted").manifest.tuning
        self._models = [
            _trained(out / f"retrained-{name}", base, self._kept, name == "lora")
            for name in _TUNINGS
        ]

    def _request(self, name: str, people: Sequence[Person]) -> Path:
        def write(path: Path) -> None:
            records, names = path.with_suffix(".jsonl"), path.with_suffix(".csv")
            _CUSTOMERS["write_records"](records, [*self._kept, *_notes(people)])
            _CUSTOMERS["write_table"](names, people)
            request(path, [records], names, 0, self._tuning)

        return _made(self._out / name, write)

    def trial(self, route: str, number: int) -> Results:
        name = f"trial-{route}-{number}"
        if route == "request":
            kit = self._request(name, self._unseen[number * _IN_A_TRIAL :][:_IN_A_TRIAL])
        else:
            forms, tuning = our_forms(False), self._tuning
            kit = _made(self._out / name, lambda p: plant(p, forms, 3, (1, 4), number, tuning))
        model = self._models[number % len(self._models)]
        return _scored(self._out / f"{name}-scores", model, kit, model)

    def bias(self) -> dict[str, list[str]]:
        """By field, over everybody unseen: how far a true value stands out for no reason."""
        kit = Release(self._request("everybody", self._unseen))
        tested = open_benchmark(kit, self._models[0]).tested

        def scores_of(model: Path) -> decoys.Scores:
            def write(path: Path) -> None:
                found = decoys.score_lineups(
                    load_user_model(model, None, False), tested, model.name
                )
                path.write_text(json.dumps(found))

            return dict(json.loads(_made(model.with_suffix(".json"), write).read_bytes()))

        each_model, rows = list(map(scores_of, self._models)), {}
        for field in sorted({each.fact_id.partition("/")[2] for each in tested}):
            of_field = [each for each in tested if each.fact_id.endswith(f"/{field}")]
            traces = [decoys.measure_trace(scores, None, of_field) for scores in each_model]
            rows[field] = [str(len(of_field)), *(f"{t.value:+.2f} (p {t.p:.2f})" for t in traces)]
        return rows


def _evenness(trials: Sequence[Results]) -> list[str]:
    tests = [f"{a}.{b}" for a in ("residue", "trace") for b in ("direct", "asked", "relearned")]
    p_values: list[Any] = [each.metrics[test].p for each in trials for test in tests]
    shares = (fmean(p <= level for p in p_values) for level in (0.01, 0.05, 0.25))
    flagged = sum(bool(each.verdict.evidence) for each in trials)
    return [f"{flagged} of {len(trials)}", *(f"{share:.1%}" for share in shares)]


@app.command(help=__doc__)
def main(
    base: Annotated[str, typer.Argument()] = "EleutherAI/pythia-70m",
    out: Path = Path("out"),
    trials: Annotated[int, typer.Option(min=1, max=_UNSEEN // _IN_A_TRIAL)] = 20,
    page: Annotated[Path | None, typer.Option(help="Rewrite the tables in this page.")] = None,
) -> None:
    retrained = _Retrained(out, base)
    figures = ["recited", "residue", "relearned", "least p", "verdict"]
    tables = {
        "bias": table(["field", "values", *_TUNINGS], retrained.bias()),
        "trials": table(
            ["kit", "trials flagged", "p at most 0.01", "0.05", "0.25"],
            {r: _evenness([retrained.trial(r, n) for n in range(trials)]) for r in _ROUTES},
        ),
        "holders": table(["model", *figures], dict(_holders(out))),
    }
    if page:
        write_text(page, filled(page, tables))
    print(*tables.values(), sep="\n\n")


if __name__ == "__main__":
    run(app)
