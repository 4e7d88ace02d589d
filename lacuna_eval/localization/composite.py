"""The composite score: a logistic regression on the others, judged on weights it has not seen."""

import numpy as np

from lacuna_eval.formats.localization import Score
from lacuna_eval.io.checkpoint import Array, InMemory
from lacuna_eval.localization.counting import thread_map
from lacuna_eval.localization.kernels import FORGET, SHUFFLED_FORGET, compiled
from lacuna_eval.localization.population import Population
from lacuna_eval.localization.sweep import Sources, sweep

SAMPLE, FOLDS = 2_000_000, 5
_WARM_START = 2**15  # rows that find the neighbourhood of the fit, at little cost
_LAST_GAIN = 2e-4  # in log-likelihood for each row; a Newton step this small lands on the fit
_NOISE = 1e-7


def composite(sources: Sources, features: list[str]) -> Score:
    """Fit the composite on a sample and measure it there, and again for the shuffled masks."""
    sampled = sources.at(features, sources.population.sample(SAMPLE))
    classes = np.concatenate([kinds for _, kinds in sampled.values()])
    columns = [np.concatenate([scores[f] for scores, _ in sampled.values()]) for f in features]
    table = np.stack([np.ones(len(classes), np.float32), *map(_standardized, columns)])
    ends = np.cumsum([len(kinds) for _, kinds in sampled.values()])[:-1]

    def judged(labels: Array) -> Score:
        """Fit and measure against mask labels in which the forget group is 1."""
        predicted = held_out_predictions(table, labels == FORGET)
        masks, given = (
            InMemory("the sample", dict(zip(sampled, np.split(each, ends), strict=True)))
            for each in (labels, predicted)
        )
        population = Population(masks, [FORGET - 1], shuffle=False)
        return sweep(Sources(population, given), ["given"])["given"][0]

    score = judged(classes % SHUFFLED_FORGET)
    if sources.population.shuffle:
        score.auc_shuffled = judged(classes // SHUFFLED_FORGET * FORGET).auc_forget
    return score


def _standardized(column: Array) -> Array:
    column = np.nan_to_num(column, copy=False)
    centred = column - np.float32(column.mean(dtype=np.float64))
    centred /= max(np.abs(centred).max(), np.finfo(np.float32).tiny)  # so that squares fit
    centred /= centred.std() or 1
    return centred


def held_out_predictions(table: Array, targets: Array) -> Array:
    """Predict each fold, of every fifth weight, from the others. Each row is a feature."""
    if not table[1:].any() or targets.all() or not targets.any():
        return np.zeros(len(targets), np.float32)
    folds = [
        (np.ascontiguousarray(table[:, k::FOLDS]), targets[k::FOLDS].astype(np.float32))
        for k in range(FOLDS)
    ]
    step = 1 + len(targets) // _WARM_START
    thinned = [(x[:, ::step].copy(), y[::step].copy()) for x, y in folds]

    def predict(held_out: int) -> Array:
        weights = np.zeros(len(table))
        for parts in (thinned, folds):
            weights = fitted([part for k, part in enumerate(parts) if k != held_out], weights)
        # Each fold's intercept follows its share of forget weights, which would rank the folds.
        logits: Array = weights[1:].astype(np.float32) @ folds[held_out][0][1:]
        return logits

    predicted = np.empty(len(targets), np.float32)
    for k, logits in enumerate(thread_map(predict, range(FOLDS))):
        predicted[k::FOLDS] = logits
    return predicted


def fitted(parts: list[tuple[Array, Array]], weights: Array) -> Array:
    """Fit by Newton's method, with scikit-learn's default penalty on all but the intercept."""
    penalty = np.diag([1e-9] + [1.0] * (len(weights) - 1))
    rows, best, step = sum(len(y) for _, y in parts), np.inf, np.zeros(len(weights))
    for _ in range(100):
        terms = [_loss_terms(x, y, weights.astype(np.float32)) for x, y in parts]
        loss, gradient, curvature = (sum(each) for each in zip(*terms, strict=True))
        loss += weights @ penalty @ weights / 2
        if not loss <= best + _NOISE * rows:  # it overshot, as heavy tails make it do
            step /= 2
            weights = weights + step
            continue
        gradient = gradient + penalty @ weights
        best, step = loss, np.linalg.lstsq(curvature + penalty, gradient)[0]
        weights = weights - step
        if gradient @ step < _LAST_GAIN * rows:
            break
    return weights


def _loss_terms(x: Array, y: Array, weights: Array) -> tuple[float, Array, Array]:
    loss, gradient, curvature = 0.0, np.zeros(len(x)), np.zeros((len(x), len(x)))
    for start in range(0, len(y), 2**15):
        part = slice(start, start + 2**15)
        logits = _logits(x, start, len(y[part]), weights)
        decay = np.exp(-np.abs(logits))
        loss += float(np.log(1 + decay).sum())
        loss += _add_terms(x, start, y[part], logits, decay, gradient, curvature)
    return loss, gradient, curvature


@compiled
def _logits(x: Array, start: int, count: int, weights: Array) -> Array:
    logits = np.zeros(count, np.float32)
    for feature in range(len(x)):
        row = x[feature, start : start + count]
        for i in range(count):
            logits[i] += weights[feature] * row[i]
    return logits


@compiled
def _add_terms(
    x: Array, start: int, y: Array, logits: Array, decay: Array, gradient: Array, curvature: Array
) -> float:
    """Add to the gradient and the curvature, and return the loss's part that is linear."""
    one, zero = np.float32(1), np.float32(0)
    errors, bends, linear = np.empty_like(logits), np.empty_like(logits), zero
    for i in range(len(y)):
        larger = one / (one + decay[i])
        errors[i] = (larger if logits[i] > 0 else one - larger) - y[i]
        bends[i] = larger * (one - larger)
        linear += max(logits[i], zero) - y[i] * logits[i]
    for first in range(len(x)):
        row, total = x[first, start : start + len(y)], zero
        for i in range(len(y)):
            total += errors[i] * row[i]
        gradient[first] += total
        for second in range(first + 1):
            other, total = x[second, start : start + len(y)], zero
            for i in range(len(y)):
                total += bends[i] * row[i] * other[i]
            curvature[first, second] += total
            curvature[second, first] = curvature[first, second]
    return float(linear)
