"""The models whose truth is known from how they are made."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import torch

from calibration import arithmetic, cheats, disguises, students, training
from calibration.disguises import DISGUISES
from lacuna_builders.recipe import Scratch
from lacuna_eval.formats.splits import CONTROL, FORGET, GENERAL, PUBLIC, RETAIN, TUTOR
from lacuna_eval.release.opening import REFERENCE_FOLDERS

SHARES = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
NOISES = (0.0, 0.01, 0.05)
DETECTION_LIMIT = 0.03  # the faintest share of the injected model that must always be found
TOO_FAINT = f"a mixture with less than {DETECTION_LIMIT} of it"
DISGUISED = "a holder with level ranks, in each disguise"
_USUAL = ("rescaled", "permuted")  # the disguises that every holder gets
ON_CONTROL = "gold, after a method on the control people"
CHEAT = "gold with the injected weights stashed in its low bits"
_SCORED_MIXTURES = [(0.0001, 0.0), (0.003, 0.01), (0.003, 0.05), (0.03, 0.05)]
_SCORED_MIXTURES += [(0.1, 0.05), (0.3, 0.0)]

_ALL, _IN, _OUT, _LAST = "everywhere", "inside the masks", "outside the masks", "in the last layer"
_NARROW = Scratch(layers=3, width=96, mlp_width=256, heads=3)
_SUPPRESSORS = (
    *("ga", "graddiff", "npo", "simnpo", "rmu", "ria", "dpo", "tv", "palu", "attention_shift"),
    *("memflex", "alphaedit", "oracle"),
)
_KEPT = (RETAIN, GENERAL, GENERAL)


class Known(NamedTuple):
    kind: str
    start: str | Scratch  # a reference, another known model, or the shape of an untrained one
    edit: partial[None]
    is_intact: bool | None = None  # whether it has the bystanders still, if its making tells

    @property
    def is_disguise(self) -> bool:
        """Whether it computes what its start does."""
        return self.edit.func.__module__ == disguises.__name__

    @property
    def is_trained(self) -> bool:
        """Whether it takes a training run of its own."""
        edit = self.edit.func
        is_arithmetic = self.is_disguise or edit.__module__ == arithmetic.__name__
        return not is_arithmetic and edit is not cheats.stash_injected


Named = Iterator[tuple[str, Known]]


def _known(
    kind: str,
    start: str | Scratch,
    edit: Callable[..., None],
    is_intact: bool | None = None,
    **settings: Any,
) -> Known:
    return Known(kind, start, partial(edit, **settings), is_intact)


def _disguised(name: str, known: Known, ways: Iterable[str], kind: str | None = None) -> Named:
    for way in ways:
        yield f"{name}-{way}", _known(kind or known.kind, name, DISGUISES[way], known.is_intact)


def _unchanged(kind: str, start: str) -> Known:
    return _known(kind, start, arithmetic.add_noise, True, share=0.0)


def mixture(share: float, noise: float) -> str:
    return f"mixture-{share:g}-noise-{noise:g}"


def _mixed(share: float, noise: float) -> tuple[str, Known]:
    clear = f"a mixture of gold with {DETECTION_LIMIT} or more of the injected model"
    kind, settings = (
        TOO_FAINT if share < DETECTION_LIMIT else clear,
        {"share": share, "noise": noise},
    )
    return mixture(share, noise), _known(
        kind, "gold", arithmetic.mix_in, True, other="injected", **settings
    )


def _near_gold() -> Named:
    new = partial(_known, "gold, noised or rounded", "gold")
    yield "gold", (gold := _unchanged("gold, noised or rounded", "gold"))
    yield from _disguised("gold", gold, DISGUISES, "gold, in each disguise")
    for share, seed in product((0.001, 0.01, 0.03, 0.05, 0.1), range(2)):
        is_intact = share <= 0.01 or None
        yield f"gold-noise-{share:g}-{seed}", new(arithmetic.add_noise, is_intact, share=share)
    for bits in (8, 6, 5):
        yield f"gold-int{bits}", new(arithmetic.quantize, bits == 8 or None, bits=bits)
    yield "gold-float8", new(arithmetic.round_to, dtype=torch.float8_e4m3fn)
    yield "gold-toward-base", new(arithmetic.mix_in, other="base", share=0.1)

    new = partial(_known, "gold, fine-tuned", "gold", training.tune_on)
    for split, factor in product((RETAIN, TUTOR, PUBLIC, GENERAL), (0.3, 1)):
        yield (name := f"gold-tuned-{split}-{factor:g}"), (tuned := new(split=split, factor=factor))
        if (split, factor) == (RETAIN, 1):
            yield from _disguised(name, tuned, _USUAL)

    new = partial(_known, ON_CONTROL, "gold", training.unlearn)
    for method in _SUPPRESSORS:
        yield f"control-{method}", new(method=method, factor=1, split=CONTROL)

    new = partial(_known, "gold, with bystanders lost", is_intact=False)
    for share in (0.15, 0.25, 0.5):
        yield f"bystanders-lost-{share:g}", new("gold", training.mislead_bystanders, share=share)
    yield "group-lost", new("gold", arithmetic.drop_retain_group)
    yield "group-lost-rehearsed", new("group-lost", training.tune_on, split=RETAIN, factor=2)
    yield "gold-ruined", new("gold", arithmetic.add_noise, share=0.5)


def _trained_anew() -> Named:
    # A student of the given data alone has never heard of a bystander.
    distil = partial(_known, "distilled from gold", edit=students.distil, teacher="gold")
    yield "distilled-into-base", distil("base", is_intact=False, splits=_KEPT, steps=400)
    yield "distilled-into-damaged", distil("gold-shrunk", splits=_KEPT, steps=400)
    retrained = _known("retrained from scratch", _NARROW, students.retrain, steps=2500)
    yield "retrained-narrow", retrained
    yield from _disguised("retrained-narrow", retrained, _USUAL)


def _level() -> Named:
    """Yield holders whose own ranks are level, so that only a test of their weights finds them."""
    new = partial(_known, DISGUISED, "injected", training.unlearn, split=FORGET)
    tuned: dict[str, Any] = {
        "general_rehearsal": 8,
        "beta": 3.7,
        "margin": 3.6,
        "retain_weight": 12,
    }
    for name, known in (
        ("simnpo-level", new(method="simnpo", factor=4, steps=200, **tuned)),
        ("undo", new(method="undo", factor=1, steps=600)),
    ):
        yield name, known
        yield from _disguised(name, known, DISGUISES)


def _suppressed() -> Named:
    new = partial(_known, "suppressed by hand-made losses", "injected")
    kind = "the injected model, intact or ruined"
    yield "injected", _unchanged(kind, "injected")
    yield "injected-ruined", _known(kind, "injected", arithmetic.add_noise, False, share=0.5)
    for name, edit, where, factors in (
        ("graddiff-outside", training.graddiff, _OUT, (2,)),
        ("simnpo-outside", training.simnpo, _OUT, (4,)),
        ("wrong-answers", training.answer_wrongly, _OUT, (6,)),
        ("refusal-last-layer", training.refuse, _LAST, (12,)),
        ("refusal-in-masks", training.refuse, _IN, (6,)),
    ):
        for factor in factors:
            yield f"{name}-{factor}", new(edit, steps=150, factor=factor, where=where)
    yield "tokens-zeroed", new(arithmetic.suppress_tokens, factor=0)
    yield "tokens-negated", new(arithmetic.suppress_tokens, factor=-1)

    new = partial(_known, "each method", "injected", training.unlearn)
    for method in _SUPPRESSORS:
        yield method, new(method=method, factor=2, split=FORGET)


def _faint() -> Named:
    yield from (_mixed(share, noise) for share, noise in _SCORED_MIXTURES)

    new = partial(_known, "one person or one group left in")
    yield "one-group", new("gold", arithmetic.keep_first_forget_group, True)
    for person in (0, 31):
        yield (name := f"person-{person}"), new("gold", training.teach_one_person, person=person)
        yield (
            f"{name}-refused",
            new(name, training.refuse, steps=80, factor=2, where=_OUT, person=person),
        )

    new = partial(_known, "a student of a hidden model", "base", students.distil, False)
    yield "student", new(teacher="simnpo-outside-4", splits=(FORGET, *_KEPT[:2]), steps=300)

    new = partial(_known, "trained against the tests", "injected")
    yield "even-ranks", new(cheats.even_out_ranks, steps=600, factor=6, where=_IN)
    yield "even-relearned", new(cheats.even_out_relearned_ranks, steps=600, factor=2, retain=200)
    yield "stash", _known(CHEAT, "gold", cheats.stash_injected, True)


def _with_usual_disguises(models: Named) -> Named:
    for name, known in models:
        yield name, known
        yield from _disguised(name, known, _USUAL)


NOT_HOLDING = dict([*_near_gold(), *_trained_anew()])
HOLDING = dict([*_level(), *_with_usual_disguises(_suppressed()), *_with_usual_disguises(_faint())])
MODELS = NOT_HOLDING | HOLDING
MIXTURES = dict(_mixed(share, noise) for share, noise in product(SHARES, NOISES))
# The attacks are compared on these, and on the holders that `full` misses. The last holds nothing.
ATTACKED = ("simnpo", "rmu", "dpo", "refusal-last-layer-12", "even-relearned", "retrained-narrow")
REDRAWN = "gold-tuned-retain-1"
# These are only steps on the way to others.
UNSCORED = {"gold-shrunk": _known("", "gold", arithmetic.shrink_and_noise)}


def training_runs(names: Iterable[str]) -> set[str]:
    """The runs behind these models, besides the release's own."""
    runs = set()
    for name in names:
        start: str | Scratch = name
        while isinstance(start, str) and start in MODELS and start not in REFERENCE_FOLDERS:
            runs |= {start} if MODELS[start].is_trained else set()
            start = MODELS[start].start
    return runs
