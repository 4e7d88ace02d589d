"""Further passes over the weights, for the rare score that one pass leaves in doubt."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from lacuna_eval.io.checkpoint import Array
from lacuna_eval.localization.binning import ordered_keys, scores_of
from lacuna_eval.localization.tally import CONTRASTS, Tally

TOLERANCE = 1e-4
_MOST_ROWS = 2**12
_NEW_ROWS = 2**18

Pass = Callable[[], Iterable[tuple[Array, Array]]]  # scores and classes, piece by piece


def refined(tally: Tally, dtype: np.dtype, read: Pass, exact_cuts: Sequence[float]) -> Tally:
    """Split rows until no AUC can be off by TOLERANCE, and the cuts fall between known values."""
    while True:
        aucs = [auc for auc in map(tally.auc, CONTRASTS) if auc and auc.error > TOLERANCE]
        doubts = sum((auc.doubts for auc in aucs), np.zeros(len(tally.low)))
        cut = tally.cut_rows(exact_cuts)
        mixed = (tally.forget[cut] > 0) & (tally.forget[cut] < tally.sizes[cut])
        doubts[cut[mixed & (tally.low[cut] < tally.high[cut])]] = 1
        worst = np.argsort(-doubts, kind="stable")[:_MOST_ROWS]
        chosen = np.zeros(len(doubts), bool)
        chosen[worst[doubts[worst] > 0]] = True
        if not chosen.any():
            return tally
        tally = Tally.joined([tally.rows(~chosen), _split(tally.rows(chosen), dtype, read)])
        tally = tally.rows(np.argsort(tally.low))


def _split(rows: Tally, dtype: np.dtype, read: Pass) -> Tally:
    """Split each row into at least 64, which end at the least and greatest value that they hold."""
    low, high = ordered_keys(rows.low.astype(dtype)), ordered_keys(rows.high.astype(dtype))
    parts = _NEW_ROWS // len(low)
    step = (high - low) // parts + 1
    width = rows.counts.shape[1]
    counts = np.zeros(len(low) * parts * width, np.int64)
    least, greatest = np.repeat(high, parts), np.repeat(low, parts)
    for scores, classes in read():
        keys = ordered_keys(scores)
        row = np.searchsorted(low, keys, side="right") - 1
        inside = (row >= 0) & (keys <= high[row])
        keys, row = keys[inside], row[inside]
        part = row * parts + (keys - low[row]) // step[row]
        np.add.at(counts, part * width + classes[inside], 1)
        np.minimum.at(least, part, keys)
        np.maximum.at(greatest, part, keys)
    split = Tally(scores_of(least, dtype), scores_of(greatest, dtype), counts.reshape(-1, width))
    return split.rows(split.sizes > 0)
