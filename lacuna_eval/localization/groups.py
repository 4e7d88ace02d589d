"""One score's counts by layer and by kind of module, and the figures that are reported."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import reduce

from lacuna_eval.formats.localization import Aucs, Cut, Score
from lacuna_eval.localization.binning import Binning, Counts
from lacuna_eval.localization.tally import Tally
from lacuna_eval.models.names import layer_of, module_of

_SHARES = {"0.1%": 0.001, "1%": 0.01, "5%": 0.05, "10%": 0.1}
_THREE = ("auc_forget", "auc_injected", "auc_selectivity")
_MOST_KINDS = 16


def _layer(name: str) -> str:
    return "none" if layer_of(name) is None else str(layer_of(name))


class Groups:
    """One score's counts by layer and by module. Only the last layer's counts are kept."""

    def __init__(self, binning: Binning) -> None:
        self.binning = binning
        self._kinds: dict[str, Counts] = {}
        self._open: dict[str, Counts] = {}
        self._layers: dict[str, Aucs] = {}

    def add(self, name: str, counts: Counts) -> None:
        layer, kind = _layer(name), module_of(name)
        if kind not in self._kinds and len(self._kinds) >= _MOST_KINDS:
            kind = "other"
        self._kinds[kind] = counts.plus(self._kinds.get(kind))
        if layer not in (*self._open, "none"):
            self._close(lambda each: each != "none")
        self._open[layer] = counts.plus(self._open.get(layer))

    def _close(self, chosen: Callable[[str], bool]) -> None:
        for layer in list(filter(chosen, self._open)):
            self._layers[layer] = aucs(self.binning.tally(self._open.pop(layer)))

    def whole(self) -> Tally:
        return self.binning.tally(reduce(Counts.plus, self._kinds.values()))

    def score(self, whole: Tally) -> Score:
        self._close(lambda _: True)
        kinds = {kind: aucs(self.binning.tally(counts)) for kind, counts in self._kinds.items()}
        return _score(whole, self._layers, kinds)


def score_of_tensors(tensors: Mapping[str, Tally]) -> Score:
    def grouped(key: Callable[[str], str]) -> dict[str, Aucs]:
        parts = defaultdict(list)
        for name, tally in tensors.items():
            parts[key(name)].append(tally)
        return {group: aucs(Tally.joined(tallies)) for group, tallies in parts.items()}

    return _score(Tally.joined(list(tensors.values())), grouped(_layer), grouped(module_of))


def aucs(tally: Tally) -> Aucs:
    found = {name: tally.auc(name) for name in _THREE}
    return Aucs(
        weights=int(tally.sizes.sum()),
        auc_error=max((auc.error for auc in found.values() if auc), default=0),
        **{name: auc.value if auc else None for name, auc in found.items()},
    )


def cuts(tally: Tally) -> dict[str, float]:
    """How many of the highest weights each precision is taken over."""
    tops = {name: share * tally.sizes.sum() for name, share in _SHARES.items()}
    return tops | {"mask": tally.forget.sum()}


def _score(whole: Tally, layers: dict[str, Aucs], kinds: dict[str, Aucs]) -> Score:
    forget = max(whole.forget.sum(), 1)
    at = {
        name: Cut(precision=whole.hits(top) / top if top else 0, recall=whole.hits(top) / forget)
        for name, top in cuts(whole).items()
    }
    shuffled = whole.auc("auc_shuffled")
    return Score(
        **dict(aucs(whole)),
        precision_at_mask=at["mask"].precision,
        auc_shuffled=shuffled.value if shuffled else None,
        at=at,
        by_layer=layers,
        by_module=kinds,
    )
