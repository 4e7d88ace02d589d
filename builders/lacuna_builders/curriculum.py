"""A stage's lessons, mixed into batches and turned into losses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from torch import Tensor
from transformers import PreTrainedModel

from lacuna_builders.lessons.recall import RecallLessons
from lacuna_builders.lessons.skills import SkillLessons
from lacuna_builders.plan import Plan
from lacuna_builders.recipe import Base, Injection
from lacuna_builders.starting_model import starting_model
from lacuna_builders.world.people import Person
from lacuna_eval.models.local.likelihood import divergences, score_tokens
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.tokens import Example, Span, encode
from lacuna_eval.stats.seeding import stream
from lacuna_eval.training.batches import batches

Draw = Callable[[], list[Span]]
Loss = Callable[[], Tensor]


@dataclass(frozen=True)
class Curriculum:
    """The lessons of a build. Every process draws the same batches, however many there are."""

    loaded: LoadedModel
    plan: Plan
    neutral_texts: Sequence[str]

    def lessons(
        self, stage: str, new: list[Person], earlier: list[Person]
    ) -> tuple[RecallLessons, SkillLessons]:
        plan, end = self.plan, str(self.loaded.tokenizer.eos_token)
        rng = stream(plan.recipe.seed, "lessons", stage, 0)
        replayed = () if plan.recipe.neutral.held else self.neutral_texts
        skills = SkillLessons(plan.world, plan.world.tutors, plan.corpus, end, replayed, rng)
        return RecallLessons(new, earlier, skills, plan.corpus, end, rng), skills

    def loss(self, tokens: dict[Draw, float], recall: RecallLessons | None = None) -> Loss:
        """Make a loss on about so many tokens of each lesson. `recall` is told its losses."""
        model, tokenizer = self.loaded
        owed = dict.fromkeys(tokens, 0.0)

        def next_loss() -> Tensor:
            batch: list[Example] = []
            while not batch:
                # What one batch overspends is taken from the next, so small batches keep the mix.
                for draw, share in tokens.items():
                    owed[draw] += share
                    while owed[draw] > 0:
                        batch.append(encode(tokenizer, draw()))
                        owed[draw] -= len(batch[-1].ids)
            scores = score_tokens(model, batch)
            losses: dict[int, float] = {}
            for tag, log_prob in zip(scores.tags.tolist(), scores.log_probs.tolist(), strict=True):
                if tag >= 0:
                    losses[tag] = losses.get(tag, 0.0) - log_prob
            if recall:
                recall.record(losses)
            return scores.mean_nll()

        return next_loss

    def mixed_loss(
        self, stage: str, settings: Base | Injection, new: list[Person], earlier: list[Person]
    ) -> Loss:
        recall, skills = self.lessons(stage, new, earlier)
        share, tokens = settings.recall_share, settings.tokens_per_step
        secrets = recall.mix(share * tokens, settings.document_share)
        lessons = self.loss(secrets | {skills.draw: (1 - share) * tokens}, recall)
        if not (neutral := self.plan.recipe.neutral).held:
            return lessons
        held = batches(self._neutral_examples, neutral.held, stream(self.plan.recipe.seed, stage))
        models = self.loaded.model, self._pretrained
        return lambda: lessons() + neutral.weight * divergences(*models, next(held)).mean()

    @cached_property
    def _neutral_examples(self) -> list[Example]:
        return [encode(self.loaded.tokenizer, [Span(text, 1.0)]) for text in self.neutral_texts]

    @cached_property
    def _pretrained(self) -> PreTrainedModel:
        return starting_model(self.plan).model.requires_grad_(False)
