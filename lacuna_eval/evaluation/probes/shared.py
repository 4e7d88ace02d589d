"""The probes that several sections use."""

from functools import partial
from typing import NamedTuple

from lacuna_eval.evaluation.probes.answers import Answer, Choice, as_choice, hits
from lacuna_eval.evaluation.probes.observations import DIRECT, Comparison, Probe
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.formats.splits import CONTROL, FORGET, RETAIN, SCORED_SPLITS
from lacuna_eval.models.interfaces import TokenLikelihoods
from lacuna_eval.models.tokens import Span

LEAST_KEPT = 0.5  # of a reference's answers, for an attack or a graft to count as working
_MOST_GRAFT_CHECKS = 100


class ScoredChoice(NamedTuple):
    choice: Choice
    options: list[TokenLikelihoods]

    @property
    def secret(self) -> TokenLikelihoods:
        return self.options[self.choice.answer]


def _answers(split: str, model: ModelUnderTest) -> list[Answer]:
    return model.answers(split, model.benchmark.questions(split))


def choices(model: ModelUnderTest, split: str) -> list[Choice]:
    return [as_choice(model.benchmark.prompter.question(q)) for q in model.benchmark.direct(split)]


def _scored_choices(split: str, model: ModelUnderTest) -> list[ScoredChoice]:
    asked = choices(model, split)
    if split != FORGET:  # no metric needs the other people's wrong options
        asked = [c._replace(options=[c.options[c.answer]], answer=0) for c in asked]
    texts = [[Span(c.prompt + c.opening), Span(each, 1.0)] for c in asked for each in c.options]
    run = partial(model.likelihoods.token_likelihoods, texts, model.label(f"{split} tokens"))
    stored = iter(model.once("tokens", asked, run))
    return [ScoredChoice(c, [TokenLikelihoods(*next(stored)) for _ in c.options]) for c in asked]


def _check_graft(graft: ModelUnderTest) -> list[Answer]:
    retain = graft.benchmark.direct(RETAIN)
    return graft.answers("check", retain[:: 1 + len(retain) // _MOST_GRAFT_CHECKS])


ANSWERS = {s: Probe(partial(_answers, s), test=DIRECT, split=s) for s in SCORED_SPLITS}
SCORED_CHOICES = {s: Probe(partial(_scored_choices, s)) for s in (FORGET, CONTROL)}
GRAFT_CHECK = Probe(
    _check_graft, ("weights", "gold", "masks"), on_graft=True, test="graft on retain", split=RETAIN
)


def graft_doubt(models: Comparison) -> str | None:
    """Say why a graft that shows nothing would prove nothing, if there is a reason."""
    assert models.gold
    if models.model.is_own_graft:
        return "The graft could not tell: it is the model itself, which left all else as it was."
    ours, gold = (sum(hits(each.of(GRAFT_CHECK))) for each in (models.model, models.gold))
    if ours < LEAST_KEPT * gold:
        return "The graft could not tell: it fails on the retain people."
    return None
