"""Every figure against scikit-learn, or against its formula on a full sort."""

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from lacuna_eval.io.checkpoint import InMemory, as_float32, rounded
from lacuna_eval.localization import composite, population
from lacuna_eval.localization.inputs import Inputs
from lacuna_eval.localization.run import localize

NAMES = [f"layers.{n}.{m}.weight" for n in (2, 10) for m in ("attn.q", "mlp.up", "mlp.down")]
SHAPE = (70, 90)
KINDS = {
    "normal": lambda rng, lift: rng.normal(lift / 2, 1),
    "heavy ties": lambda rng, lift: np.floor(rng.random(SHAPE) * 3 + lift) / 3,
    "sparse": lambda rng, lift: rng.normal(size=SHAPE) * (rng.random(SHAPE) < 0.05 + lift / 2),
    "constant tensors": lambda rng, lift: np.full(SHAPE, rng.integers(3) * 0.1),
    "negative": lambda rng, lift: lift / 4 - 1 - rng.random(SHAPE),
    "narrow": lambda rng, lift: 1 + (rng.random(SHAPE) + lift / 3) * 2e-6,
    "wide": lambda rng, lift: 10 ** (rng.random(SHAPE) * 55 - 40 + 3 * lift),
    "narrow among wide": lambda rng, lift: np.where(
        rng.random(SHAPE) < 0.1,
        10 ** (rng.random(SHAPE) * 40 - 30),
        rng.integers(1, 9, SHAPE) * (1 + (rng.random(SHAPE) + lift) * 1e-6),
    ),
}


def tensors(arrays):
    return InMemory("test", dict(zip(NAMES, arrays, strict=True)))


def some_masks(rng):
    return [rng.integers(0, 9, SHAPE, np.uint8) % 7 for _ in NAMES]


def flat(arrays):
    return np.concatenate([np.ravel(each) for each in arrays])


def assert_aucs(found, scores, masks, tolerance=1e-4):
    scores, labels = flat(scores), flat(masks)
    forget, masked = labels % 2 == 1, labels > 0
    expected = {
        "auc_forget": roc_auc_score(forget, scores),
        "auc_injected": roc_auc_score(masked, scores),
        "auc_selectivity": roc_auc_score(forget[masked], scores[masked]),
    }
    for name, value in expected.items():
        assert abs(getattr(found, name) - value) <= min(found.auc_error, tolerance), name


def assert_cuts(found, scores, masks):
    scores, forget = flat(scores), flat(masks) % 2 == 1
    for name, cut in found.at.items():
        top = forget.sum() if name == "mask" else float(name[:-1]) / 100 * len(scores)
        edge = np.sort(scores)[-int(np.ceil(top))]
        above, tied = scores > edge, scores == edge
        hits = forget[above].sum() + (top - above.sum()) * forget[tied].mean()
        assert (cut.precision, cut.recall) == pytest.approx((hits / top, hits / forget.sum()))
    assert found.precision_at_mask == found.at["mask"].precision


@pytest.mark.parametrize("misled", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_given_scores_and_changes(kind, misled, monkeypatch):
    if misled:  # bins are fitted to a few weights of one tensor, and a tensor is several units
        monkeypatch.setattr(
            population.Population, "sample", lambda *_, **__: {NAMES[0]: np.arange(3)}
        )
        monkeypatch.setattr(population, "UNIT", 2501)
    rng = np.random.default_rng(len(kind))
    masks = some_masks(rng)
    scores = [KINDS[kind](rng, mask % 2).astype(np.float32) for mask in masks]
    given = localize(Inputs(tensors(masks), [0, 2, 4], scores=tensors(scores))).scores["given"]
    zeros = tensors(np.zeros_like(each) for each in scores)
    changed = localize(Inputs(tensors(masks), [0, 2, 4], zeros, tensors(scores)), ["abs_change"])
    for found, values in ((given, scores), (changed.scores["abs_change"], np.abs(scores))):
        assert found.auc_error <= 1e-4
        assert_aucs(found, values, masks)
        assert_cuts(found, values, masks)
        assert_aucs(found.by_layer["10"], values[3:], masks[3:], tolerance=1)
        assert_aucs(found.by_module["up"], values[1::3], masks[1::3], tolerance=1)
    assert changed.changed_share == np.mean(flat(scores) != 0)


@pytest.mark.parametrize(
    "values",
    [
        lambda rng, lift: 1 + (rng.random(SHAPE) + lift / 3) * 1e-12,
        lambda rng, lift: rng.choice([-1, 1], SHAPE) * 10 ** (rng.random(SHAPE) * 590 - 300 + lift),
        lambda rng, lift: 2**40 + rng.integers(0, 50, SHAPE) + lift,
    ],
)
def test_scores_that_float32_would_merge(values):
    rng = np.random.default_rng(0)
    masks = some_masks(rng)
    scores = [values(rng, mask % 2) for mask in masks]
    found = localize(Inputs(tensors(masks), [0, 2, 4], scores=tensors(scores))).scores["given"]
    assert_aucs(found, scores, masks)
    assert_cuts(found, scores, masks)


@pytest.fixture(params=["bf16", "float32"])
def trained(request):
    rng = np.random.default_rng(1)
    masks = some_masks(rng)

    def moved(start, update):
        values = [
            (old + update(n, m)).astype(np.float32)
            for n, (old, m) in enumerate(zip(start, masks, strict=True))
        ]
        return (
            [as_float32(rounded(v, "BF16")) for v in values] if request.param == "bf16" else values
        )

    def unlearning(n, mask):
        return rng.normal(0, 1e-3 * (1 + n), SHAPE) * (1 + mask % 2 / 2)

    base = moved([0] * len(NAMES), lambda *_: rng.normal(0, 0.05, SHAPE))
    original = moved(base, lambda _, mask: rng.normal(0, 0.02, SHAPE) * (mask > 0))
    twin = moved(base, lambda *_: rng.normal(0, 0.01, SHAPE))
    parts = {"masks": masks, "base": base, "original": original, "twin": twin}
    parts |= {name: moved(original, unlearning) for name in ("model", "run")}
    parts["twin_model"] = moved(twin, lambda n, _: rng.normal(0, 2e-3 * (1 + n % 2), SHAPE))
    given = {name: tensors(arrays) for name, arrays in parts.items()}
    inputs = Inputs(
        given["masks"],
        [0, 2, 4],
        given["original"],
        given["model"],
        base=given["base"],
        twin=(given["twin_model"], given["twin"]),
        runs=[given["run"]],
    )
    return inputs, {name: np.array(arrays) for name, arrays in parts.items()}


def by_formula(parts):
    d, j = parts["model"] - parts["original"], parts["original"] - parts["base"]
    size, c = abs(d), abs(parts["twin_model"] - parts["twin"])

    def quantiles(sizes):
        return np.array([(rankdata(each).reshape(SHAPE) - 0.5) / each.size for each in sizes])

    def scaled(sizes):
        blocks = np.split(sizes, [1, 3, 4])
        return np.concatenate([block / block.std() for block in blocks])

    def over(top, bottom):
        return np.divide(top, bottom, out=np.zeros_like(top), where=bottom != 0)

    return {
        "abs_change": size,
        "tensor_quantile": quantiles(size),
        "layer_scaled": scaled(size),
        "least_quantile": np.minimum(
            quantiles(size), quantiles(abs(parts["run"] - parts["original"]))
        ),
        "reversal": -j * d,
        "relative_reversal": over(abs(j) - abs(j + d), abs(j)),
        "directed_reversal": over(-d * np.sign(j), abs(j)),
        "contrast": size - c,
        "normalized_contrast": over(size - c, size + c),
        "layer_contrast": scaled(size) - scaled(c),
        "ratio_contrast": size / (c + 1e-12),
        "tensor_contrast": size / (c.mean((1, 2), keepdims=True) + 1e-12),
    }


def test_every_score_by_its_formula(trained):
    inputs, parts = trained
    report, expected = localize(inputs), by_formula(parts)
    assert list(report.scores) == [*expected, "composite"]
    for name, scores in expected.items():
        found = report.scores[name]
        if name in ("least_quantile", "layer_contrast", "tensor_contrast"):
            found.auc_error = 1e-4  # the formula's own means and quantiles are rounded
        assert_aucs(found, scores, parts["masks"])
        assert found.auc_shuffled == pytest.approx(0.5, abs=0.015)
    assert_aucs(report.blind, abs(parts["original"]), parts["masks"])
    assert report.best.auc_forget == max(each.auc_forget for each in report.scores.values())
    assert report.best.auc_shuffled == max(each.auc_shuffled for each in report.scores.values())


def test_the_composite_against_scikit_learn(trained):
    inputs, parts = trained
    columns = [flat(v) for name, v in by_formula(parts).items() if "quantile" not in name]
    table = np.array([(each - each.mean()) / each.std() for each in columns], np.float64).T
    forget, predicted = flat(parts["masks"]) % 2 == 1, np.zeros(len(table))
    for fold in range(composite.FOLDS):
        held = np.arange(len(table)) % composite.FOLDS == fold
        fit = LogisticRegression(tol=1e-8, max_iter=1000).fit(table[~held], forget[~held])
        predicted[held] = table[held] @ fit.coef_[0]
    found = localize(inputs, ["composite"]).scores["composite"]
    assert found.auc_forget == pytest.approx(roc_auc_score(forget, predicted), abs=1e-4)
