"""Formulas evaluated over all the weights, or over a sample of them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import numpy as np

from lacuna_eval.formats.localization import Score
from lacuna_eval.io.checkpoint import Array, Tensors, Where, as_float32
from lacuna_eval.localization import kernels
from lacuna_eval.localization.binning import Binning, Counts, keys_of
from lacuna_eval.localization.change import Change, checked_name, not_finite
from lacuna_eval.localization.change_sizes import ChangeSizes
from lacuna_eval.localization.counting import Counter, by_tensor, thread_map
from lacuna_eval.localization.groups import Groups, cuts
from lacuna_eval.localization.kernels import classify, difference, where_not_zero
from lacuna_eval.localization.population import Population, read_only, slices
from lacuna_eval.localization.refining import refined
from lacuna_eval.localization.scores import FORMULAS, Piece
from lacuna_eval.localization.tally import Tally

_WIDE = ("F64", "I32", "I64")  # float32 would merge some of their values
_SAMPLE = 2**16
_PIECE = 2**16  # weights at a time, so that a formula's arrays stay in the cache
_SMALL = 2**24  # up to so many weights, a further pass to make precisions exact is cheap


@dataclass
class Sources:
    """What the formulas read. Each change comes with its sizes once they are counted."""

    population: Population
    given: Tensors | None = None
    original: Tensors | None = None
    change: Change | None = None
    injection: Change | None = None
    twin: Change | None = None
    runs: Sequence[Change] = ()
    sizes: dict[Change, ChangeSizes] = field(default_factory=dict)
    spreads: dict[Change, dict[str, float]] = field(default_factory=dict)

    def pieces(
        self,
        formulas: Collection[str],
        name: str,
        where: Where,
        injected_only: bool = False,
        size: int = _PIECE,
    ) -> Iterator[tuple[dict[str, Any], Any]]:
        """The scores and the classes of these weights, a few at a time."""
        needs = {need for formula in formulas for need in FORMULAS[formula].needs}
        changes = {"model": self.change, "base": self.injection, "twin": self.twin}
        pairs = {n: each.pair(name, where) for n, each in changes.items() if each and n in needs}
        plain = {"scores": self.given, "original": self.original}
        values = {
            n: self._read(each, name, where) for n, each in plain.items() if each and n in needs
        }
        least = self._least_quantile(name, where) if "runs" in needs else None
        labels = self.population.labels(name, where)

        for part in slices(len(labels.true), size):
            moved = {n: difference(new[part], old[part]) for n, (new, old) in pairs.items()}
            piece = Piece(d=moved.get("model"), j=moved.get("base"))
            classes = np.empty(part.stop - part.start, np.uint8)
            classify(*(each[part] for each in labels), self.population.forget_labels, classes)
            if injected_only:
                piece.j, piece.d, classes = where_not_zero(piece.j, piece.d, classes)
            elif self.change and "model" in needs:
                piece.size, piece.spread = abs(piece.d), self.spreads[self.change][name]
            if self.twin and "twin" in needs:
                piece.c, piece.twin_spread = abs(moved["twin"]), self.spreads[self.twin][name]
                piece.twin_mean = self.sizes[self.twin].mean(name)
            if "scores" in values:
                piece.given = values["scores"][part]
            if "original" in values:
                piece.original = as_float32(values["original"][part])
            if least is not None:
                piece.least_quantile = least[part]
            with np.errstate(over="ignore", invalid="ignore"):
                scores = {formula: FORMULAS[formula].of(piece) for formula in formulas}
            yield scores, classes

    def _read(self, tensors: Tensors, name: str, where: Where) -> Array:
        stored = checked_name(tensors, name, self.population.masks.entries[name])
        values = tensors.values(stored, where)
        if tensors is self.original and self.change:  # counting the sizes has checked it
            return values
        if values.dtype.kind not in "bi" and not np.isfinite(_widened(values)).all():
            raise not_finite(tensors, stored)
        wide = tensors is self.given and any(e.dtype in _WIDE for e in tensors.entries.values())
        return _widened(values).astype(np.float64 if wide else np.float32, copy=False)

    def _least_quantile(self, name: str, where: Where) -> Array:
        quantiles = []
        for run in (self.change, *self.runs):
            assert run is not None
            counted = self.sizes[run]
            sizes = np.abs(difference(*run.pair(name, where)))
            placed = counted.quantiles(name)
            rows = np.searchsorted(counted.tensors[name].high, sizes)
            quantiles.append(((placed.low + placed.high) / 2).astype(np.float32)[rows])
        least: Array = np.minimum.reduce(quantiles)
        return least

    def at(
        self, formulas: Collection[str], places: Mapping[str, Array]
    ) -> dict[str, tuple[dict[str, Array], Array]]:
        """By tensor: the scores and classes at some places."""

        def read(name: str) -> tuple[dict[str, Array], Array]:
            return next(self.pieces(formulas, name, places[name], size=len(places[name])))

        return dict(zip(places, thread_map(read, places), strict=True))


def _widened(values: Array) -> Array:
    return as_float32(values) if values.dtype == np.uint16 else values


def sweep(sources: Sources, formulas: Sequence[str]) -> dict[str, tuple[Score, Tally]]:
    """Measure formulas over all the weights. A reversal skips those that injection left alone."""
    reversals = [each for each in formulas if "base" in FORMULAS[each].needs]
    others = [each for each in formulas if each not in reversals]
    groups = _counted(sources, reversals, True) | _counted(sources, others, False)
    done = thread_map(lambda each: finished(sources, each, groups[each]), groups)
    return dict(zip(groups, done, strict=True))


def _counted(sources: Sources, formulas: Sequence[str], injected_only: bool) -> dict[str, Groups]:
    if not formulas:
        return {}
    population = sources.population
    sample = sources.at(formulas, population.sample(_SAMPLE, least_per_tensor=256)).values()
    groups = {}
    for each in formulas:
        values = np.concatenate([scores[each] for scores, _ in sample])
        groups[each] = Groups(Binning.fitted(values, FORMULAS[each].signed))
    counters = {each: Counter(group.binning, population) for each, group in groups.items()}

    def count(unit: tuple[str, slice]) -> dict[str, Counts]:
        for scores, classes in sources.pieces(formulas, *unit, injected_only):
            for each, group in groups.items():
                keys, binning = read_only(keys_of(scores[each])), group.binning
                kernels.count(keys, classes, binning.layout, binning.pivots, counters[each].table)
        return {each: counter.drain() for each, counter in counters.items()}

    for name, counts in by_tensor(population, count):
        for each, group in groups.items():
            whole = reduce(Counts.plus, (unit[each] for unit in counts))
            if injected_only and sources.change:
                skipped = sources.sizes[sources.change].classes[name] - whole.counts.sum(0)
                whole = whole.plus(Counts(np.array([group.binning.centre]), skipped[None]))
            group.add(name, whole)
    return groups


def finished(sources: Sources, formula: str, groups: Groups) -> tuple[Score, Tally]:
    whole = groups.whole()
    exact = list(cuts(whole).values()) if sources.population.weights <= _SMALL else []
    whole = refined(whole, groups.binning.dtype, partial(_read_again, sources, formula), exact)
    return groups.score(whole), whole


def _read_again(sources: Sources, formula: str) -> Iterator[tuple[Array, Array]]:
    for unit in sources.population.units():
        for scores, classes in sources.pieces([formula], *unit):
            yield scores[formula], classes
