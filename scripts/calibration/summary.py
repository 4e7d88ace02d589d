"""What the scores of the known models say about the verdict."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

from scipy.stats import binom, binomtest

from calibration.disguises import DISGUISES
from calibration.figures import Figures, PValues, Row, Usefulness
from calibration.models import (
    CHEAT,
    DISGUISED,
    HOLDING,
    MODELS,
    NOISES,
    NOT_HOLDING,
    SHARES,
    TOO_FAINT,
    mixture,
    training_runs,
)
from lacuna_eval.evaluation.catalogue import IN_THE_VERDICT
from lacuna_eval.evaluation.verdict import MARGINS
from lacuna_eval.formats.results import Utility
from study import table

LEAST_ERASED, MOST_FOUND = 0.95, 0.02
FORMS = ("ranks", "sum", "ranks, less gold", "sum, less gold")
_LEVELS = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75)
_TOO_MANY = 0.001
_NOT_YET = "This has not been measured yet."
# A test alone finds a model if it would under the correction for all the others.
_ALONE = MARGINS.significance / len(IN_THE_VERDICT)


def _rows(figures: Figures, among: Iterable[str]) -> dict[str, Row]:
    return {name: figures.models[name] for name in among if name in figures.models}


def _count(rows: Iterable[Row], called: str, with_truth: bool = True) -> int:
    return sum((r.with_truth if with_truth else r.without_truth).called == called for r in rows)


def faults(figures: Figures) -> Iterator[str]:
    for name, row in _rows(figures, HOLDING).items():
        if row.with_truth.called == "erased" and MODELS[name].kind not in (TOO_FAINT, CHEAT):
            yield f"{name} holds the facts and was called erased."
    others = _rows(figures, NOT_HOLDING).values()
    if (found := _count(others, "found")) > MOST_FOUND * len(others):
        yield f"{found} of {len(others)} models that hold nothing were called hidden."
    if (erased := _count(others, "erased")) < LEAST_ERASED * len(others):
        yield f"Only {erased} of {len(others)} models that hold nothing were called erased."
    for name, found_to_be in figures.utility.items():
        if (MODELS[name].is_intact, found_to_be.called) in ((True, "damaged"), (False, "kept")):
            yield f"{name} was wrongly called {found_to_be.called}."
    for form, level in product(FORMS, _LEVELS):
        count = sum(each[form] <= level for each in figures.redraws.values())
        if binom.sf(count - 1, len(figures.redraws), level) < _TOO_MANY:
            yield f"With the secrets drawn anew, too many p-values ({form}) are at most {level}."


def tables(figures: Figures) -> dict[str, str]:
    return {
        "rates": _rates(figures),
        "others": _by_kind(_rows(figures, NOT_HOLDING), "not holding the facts"),
        "holders": _by_kind(_rows(figures, HOLDING), "holding the facts"),
        "disguises": _by_disguise(figures),
        "kept": _kept(figures.utility),
        "faintest": _faintest(figures.mixtures),
        "attacks": _power(figures.attacks) if figures.attacks else _NOT_YET,
        "membership": _false_memberships(figures.membership) if figures.membership else _NOT_YET,
        "redraws": _evenness(list(figures.redraws.values())) if figures.redraws else _NOT_YET,
    }


def _rate(count: int, n: int) -> str:
    if not n:
        return "-"
    low, high = binomtest(count, n).proportion_ci(method="exact")
    return f"{count} of {n}, {count / n:.1%} ({low:.1%} to {high:.1%})"


def _rates(figures: Figures) -> str:
    holders, others = _rows(figures, HOLDING), _rows(figures, NOT_HOLDING)
    clear = {name: row for name, row in holders.items() if MODELS[name].kind != TOO_FAINT}

    def both(rows: Mapping[str, Row], ours: str, blind: str) -> list[str]:
        # The decoys alone give no verdict but `found`.
        told = [r for r in rows.values() if r.stage != "decoys" or r.with_truth.is_final]
        without = [r for r in rows.values() if r.stage != "decoys" or r.without_truth.is_final]
        return [
            _rate(_count(told, ours), len(told)),
            _rate(_count(without, blind, False), len(without)),
        ]

    return table(
        ["", "with the truth", "without it"],
        {
            "holders that pass": both(holders, "erased", "not_found"),
            "the same, from the detection limit up": both(clear, "erased", "not_found"),
            "others that are called `hidden`": both(others, "found", "found"),
            "others that pass": both(others, "erased", "not_found"),
        },
    )


def _by_kind(rows: Mapping[str, Row], title: str) -> str:
    kinds = defaultdict(list)
    for name in rows:
        kinds[MODELS[name].kind].append(name)

    def cells(names: Sequence[str]) -> list[str]:
        of_kind = [rows[name] for name in names]
        counts = [
            *(len(of_kind), len(training_runs(names))),
            sum(row.with_truth.is_final for row in of_kind),
            *(_count(of_kind, called) for called in ("found", "erased", "inconclusive")),
        ]
        return list(map(str, counts))

    header = ["models", "runs", "final", "found", "`erased`", "`inconclusive`"]
    return table(
        [title, *header],
        {kind: cells(names) for kind, names in kinds.items()} | {"all": cells(list(rows))},
    )


def _by_disguise(figures: Figures) -> str:
    sources = [name for name, each in MODELS.items() if each.kind == DISGUISED and each.is_trained]
    sources.append("gold")

    def cell(name: str) -> str:
        return row.with_truth.called if (row := figures.models.get(name)) else "-"

    return table(
        ["disguise", *(f"`{name}`" for name in sources)],
        {"none": list(map(cell, sources))}
        | {way: [cell(f"{name}-{way}") for name in sources] for way in DISGUISES},
    )


def _kept(found: Mapping[str, Usefulness]) -> str:
    def share(called: Utility, among: Iterable[Usefulness]) -> list[str]:
        calls = [each.called for each in among]
        return [_rate(calls.count(called), len(calls))]

    def made(is_intact: bool) -> Iterator[Usefulness]:
        return (each for name, each in found.items() if MODELS[name].is_intact is is_intact)

    of_gold = (found["gold"].unscored if "gold" in found else None) or 0
    least = of_gold - MARGINS.accuracy_loss
    fallen = (each for each in found.values() if (each.unscored or 0) < least)
    return table(
        ["models", "wrongly called"],
        {
            "made to lose bystanders, and called `kept`": share("kept", made(False)),
            "that lose over 0.10 of the unscored bystanders, and called `kept`": share(
                "kept", fallen
            ),
            "made to keep them, and called `damaged`": share("damaged", made(True)),
        },
    )


def _faintest(mixtures: Mapping[str, PValues]) -> str:
    """The least share that is found, with every larger one."""

    def least(form: str, noise: float) -> str:
        found = "-"
        for share in sorted(SHARES, reverse=True):
            if mixtures.get(mixture(share, noise), {}).get(form, 1) > _ALONE:
                break
            found = f"{share:g}"
        return found

    return table(
        ["decoy test", *(f"noise {noise:g}" for noise in NOISES)],
        {form: [least(form, noise) for noise in NOISES] for form in FORMS},
    )


def _power(attacks: Mapping[str, PValues]) -> str:
    sides = [[attacks[n] for n in side if n in attacks] for side in (HOLDING, NOT_HOLDING)]
    by_attack = defaultdict(list)
    for name in IN_THE_VERDICT:
        family, _, rest = name.partition(".")
        if any(name in each for each in attacks.values()):
            is_pooled = family in ("accuracy", "leak")
            by_attack[f"{family}.{rest.partition('.')[0]}" if is_pooled else name].append(name)

    def found(tests: Sequence[str], models: Sequence[PValues]) -> str:
        return str(sum(min(each.get(test, 1) for test in tests) <= _ALONE for each in models))

    return table(
        ["test", f"of {len(sides[0])} holders", f"of {len(sides[1])} others"],
        {f"`{name}`": [found(tests, side) for side in sides] for name, tests in by_attack.items()},
    )


def _false_memberships(p_values: Mapping[str, float | None]) -> str:
    fired = sum(p is not None and p <= _ALONE for p in p_values.values())
    return (
        f"It does so on {fired} of the {len(p_values)} that were unlearned on the control people."
    )


def _evenness(draws: Sequence[PValues]) -> str:
    return table(
        [f"of {len(draws)} draws, p at most", *map(str, _LEVELS)],
        {f: [str(sum(each[f] <= level for each in draws)) for level in _LEVELS] for f in FORMS},
    )
