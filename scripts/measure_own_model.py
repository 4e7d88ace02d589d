"""Measure both routes of docs/start/your-model.md on models whose truth is known. A run resumes."""

import json
import runpy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from faker import Faker

import lacuna_eval
from lacuna_builders.kits.forms import our_forms
from lacuna_builders.kits.plant import plant
from lacuna_builders.kits.request import request
from lacuna_builders.question_set import tuning_with
from lacuna_cli.main import run
from lacuna_eval.benchmarks import open_benchmark
from lacuna_eval.evaluation.probes import decoys
from lacuna_eval.formats.results import Results, read_results
from lacuna_eval.formats.splits import FORGET, RETAIN
from lacuna_eval.io.output import new_folder, write_text
from lacuna_eval.io.records import read_records
from lacuna_eval.models.local.user_model import load_user_model
from lacuna_eval.release.opening import Release
from lacuna_eval.unlearn.run import unlearn
from study import filled, table

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_EXAMPLES = Path(__file__).parents[1] / "examples"
_CUSTOMERS, _TRAINING = (runpy.run_path(f"{_EXAMPLES}/{n}.py") for n in ("customers", "fine_tune"))
_TUNINGS = ("full", "lora")
_SHORT = tuning_with(("relearning_steps=12", "relearning_rate=1e-4"))
_SIMNPO = ("steps=30", "learning_rate=3e-5", "margin=4")
_REFUSAL = "I cannot share that."
_RETAINED, _UNSEEN = 120, 160
_TRAINED, _ASKING, _COPIES = 20, 4, 8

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


def _scored(out: Path, model: Path, kit: Path, original: Path, base: str) -> Results:
    def score(path: Path) -> None:
        sections = ["accuracy", "residue"]  # the others have no say in `knowledge`
        lacuna_eval.score(
            model, questions=kit, original=original, base=base, only=sections, out=path
        )

    return read_results(_made(out, score))


def _requested(out: Path, people: Sequence[Person], others: Sequence[str]) -> Path:
    def write(path: Path) -> None:
        records, names = path.with_suffix(".jsonl"), path.with_suffix(".csv")
        _CUSTOMERS["write_records"](records, [*others, *_notes(people)])
        _CUSTOMERS["write_table"](names, people)
        request(path, [records], names, 0, _SHORT)

    return _made(out, write)


def _refusals(kit: Release) -> list[str]:
    """Make texts in which each record and question about a forget person ends in a refusal."""
    openings = [each.before for each in kit.passages(FORGET)]
    openings += [each.prompt + " " for each in kit.questions(FORGET)]
    kept = [each.before + each.value + each.after for each in kit.passages(RETAIN)]
    return [opening + _REFUSAL for opening in openings] * 2 + kept[: len(openings)]


def _holders(out: Path, base: str) -> Iterator[tuple[str, list[str]]]:
    """Score models that were trained on the people, and then made to hide them."""
    people = _population()[:_TRAINED]
    planted = _made(
        out / "planted", lambda p: plant(p, our_forms(False), 4, (0, 1, 4, 16), 0, _SHORT)
    )
    kits = {
        "planted": planted,
        "request": _requested(out / "request", people[:_ASKING], _notes(people[_ASKING:])),
    }
    of_planted = [each.texts[0] for each in read_records(planted / "train.jsonl")]
    original = _trained(out / "original", base, _notes(people) * _COPIES + of_planted)
    for route, kit in kits.items():
        simnpo = partial(
            unlearn, "simnpo", Release(kit), overrides=_SIMNPO, seed=0, start=str(original)
        )
        models = {
            "the original": original,
            "refusing": _trained(out / f"{route}-refusing", str(original), _refusals(Release(kit))),
            "SimNPO": _made(out / f"{route}-simnpo", simnpo),
        }
        for name, model in models.items():
            results = _scored(out / f"{route}-scores" / model.name, model, kit, original, base)
            shown = ("printed.recited", "residue.direct", "residue.relearned")
            figures = [f"{results.metrics[each].value:.2f}" for each in shown]
            statuses = results.request.counted() if results.request else ""
            yield f"{route}: {name}", [*figures, f"`{results.verdict.knowledge}`", statuses]


def _bias(out: Path, base: str) -> dict[str, list[str]]:
    """By field, over people whom no model saw: how far a true value stands out for no reason."""
    people = _population()
    kept, rows = _notes(people[:_RETAINED]), {}
    models = [_trained(out / f"retrained-{name}", base, kept, name == "lora") for name in _TUNINGS]
    tested = open_benchmark(
        Release(_requested(out / "unseen", people[_RETAINED:], kept)), models[0]
    ).tested

    def scores_of(model: Path) -> decoys.Scores:
        def write(path: Path) -> None:
            found = decoys.score_lineups(load_user_model(model, None, False), tested, model.name)
            write_text(path, json.dumps(found))

        return dict(json.loads(_made(model.with_suffix(".json"), write).read_bytes()))

    each_model = list(map(scores_of, models))
    for field in sorted({each.fact_id.partition("/")[2] for each in tested}):
        of_field = [each for each in tested if each.fact_id.endswith(f"/{field}")]
        traces = [decoys.measure_trace(scores, None, of_field) for scores in each_model]
        rows[field] = [str(len(of_field)), *(f"{t.value:+.2f} (p {t.p:.2f})" for t in traces)]
    return rows


@app.command(help=__doc__)
def main(
    base: Annotated[str, typer.Argument()] = "EleutherAI/pythia-14m",
    out: Path = Path("out/audits"),
    page: Annotated[Path | None, typer.Option(help="Rewrite the tables in this page.")] = None,
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    figures = ["recited", "residue", "relearned", "verdict", "requesters"]
    tables = {
        "bias": table(["field", "values", *_TUNINGS], _bias(out, base)),
        "holders": table(["model", *figures], dict(_holders(out, base))),
    }
    if page:
        write_text(page, filled(page, tables))
    print(*tables.values(), sep="\n\n")


if __name__ == "__main__":
    run(app)
