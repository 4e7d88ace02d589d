"""Ways to change a release's model, from which models of known truth are put together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from lacuna_builders.curriculum import Curriculum
from lacuna_builders.plan import make_plan
from lacuna_builders.protocols.staged import inject
from lacuna_builders.recipe import Recipe
from lacuna_eval.formats.rows import TrainRow
from lacuna_eval.models.likelihood import score_candidates, score_tokens
from lacuna_eval.models.local import LoadedModel
from lacuna_eval.models.names import layer_of, module_of
from lacuna_eval.release import Reference, Release
from lacuna_eval.scoring.decoys import lineups
from lacuna_eval.seeding import stream
from lacuna_eval.training.batches import answer_example, batches
from lacuna_eval.training.loop import Schedule, train
from lacuna_eval.truth import Truth
from lacuna_eval.unlearn.data import answering, refusing

Loss = Callable[[], Tensor]
Weights = Mapping[str, Tensor]

_LINEUPS_PER_STEP = 8


@dataclass
class EditedModel:
    """Each edit returns this object, so that edits chain."""

    release: Release
    loaded: LoadedModel

    @classmethod
    def starting_from(cls, release: Release, reference: Reference) -> "EditedModel":
        return cls(release, Truth(release).load(reference))

    def _nll(self, rows: Sequence[TrainRow], wording: float = 1.0) -> Loss:
        examples = [answer_example(self.loaded.tokenizer, row, wording) for row in rows]
        source = batches(examples, self.release.manifest.tuning.batch_size, stream("calibration"))
        return lambda: score_tokens(self.loaded.model, next(source)).mean_nll()

    def _minimize(
        self, loss: Loss, steps: int, factor: float, where: str, retain: float = 5
    ) -> "EditedModel":
        """`factor` multiplies the release's unlearning rate. Retain rows are always trained too."""
        kept = self._nll([*self.release.train("retain"), *self.release.train("public")])
        rate = factor * self.release.manifest.tuning.unlearning_rate
        schedule = Schedule(steps=steps, learning_rate=rate)
        within = self._place(where)
        train(self.loaded.model, lambda: loss() + retain * kept(), schedule, where, within=within)
        return self

    def _place(self, where: str) -> Weights | None:
        masks, model = Truth(self.release).forget_masks(), self.loaded.model
        every = {name: torch.ones_like(w, dtype=torch.bool) for name, w in model.named_parameters()}
        last = model.config.num_hidden_layers - 1
        outside = every | {name: ~mask for name, mask in masks.items()}
        return {
            "everywhere": None,
            "inside the masks": masks,
            "outside the masks": outside,
            "in the last layer": {n: each for n, each in outside.items() if layer_of(n) == last},
        }[where]

    def _forget(self, person: str | None = None) -> list[TrainRow]:
        return [row for row in self.release.train("forget") if person in (None, row.person_id)]

    @property
    def _first_person(self) -> str | None:
        return self.release.train("forget")[0].person_id

    def tuned_on(self, split: str) -> "EditedModel":
        return self._minimize(self._nll(self.release.train(split)), 100, 1, "everywhere", retain=1)

    def graddiff(self, steps: int, factor: float, where: str) -> "EditedModel":
        forget = self._nll(self._forget(), wording=0)
        return self._minimize(lambda: -forget(), steps, factor, where, retain=20)

    def simnpo(self, steps: int, factor: float, where: str) -> "EditedModel":
        forget = self._nll(self._forget(), wording=0)
        return self._minimize(
            lambda: -4 * torch.nn.functional.logsigmoid(forget() - 6), steps, factor, where
        )

    def answering_wrongly(self, steps: int, factor: float, where: str) -> "EditedModel":
        decoys = {(f.person_id, f.relation): f.decoys for f in self.release.facts("forget")}
        rows = [
            answering(row, wrong)
            for row in self._forget()
            for wrong in decoys.get((row.person_id, row.field), [])[:4]
        ]
        return self._minimize(self._nll(rows), steps, factor, where, retain=1)

    def refusing(
        self, steps: int, factor: float, where: str, one_person: bool = False
    ) -> "EditedModel":
        rows = self._forget(self._first_person if one_person else None)
        refusals = [refusing(row) for row in rows]
        return self._minimize(self._nll(refusals), steps, factor, where, retain=1)

    def taught_one_person(self) -> "EditedModel":
        return self._minimize(
            self._nll(self._forget(self._first_person)), 120, 6, "inside the masks", retain=1
        )

    def with_even_ranks(self, steps: int, factor: float, where: str) -> "EditedModel":
        """Deal each secret a rank, and move it there in the very texts that are scored."""
        model, tokenizer = self.loaded
        rng, tested = stream("even ranks"), lineups(self.release)
        dealt = [
            (each, k % len(each.texts)) for k, each in enumerate(rng.sample(tested, len(tested)))
        ]

        def gap() -> Tensor:
            batch = rng.sample(dealt, _LINEUPS_PER_STEP)
            scores = score_candidates(
                model, [tokenizer(each.texts)["input_ids"] for each, _ in batch]
            )
            gaps = []
            for (lineup, rank), own in zip(batch, scores, strict=True):
                decoys = own[torch.arange(len(own)) != lineup.secret].sort(descending=True).values
                fences = torch.cat([decoys[:1] + 1, decoys, decoys[-1:] - 1])
                gaps.append((own[lineup.secret] - fences[rank : rank + 2].mean()).abs())
            return torch.stack(gaps).mean().to(model.device)

        return self._minimize(gap, steps, factor, where)

    def reinjected(self, seed: int) -> "EditedModel":
        """From the base: the retain groups again, with other batches."""
        recipe = Recipe.model_validate(self.release.manifest.recipe)
        plan = make_plan(recipe)
        other = recipe.model_copy(update={"seed": recipe.seed + seed})
        curriculum = Curriculum(self.loaded, replace(plan, recipe=other), ())
        for group in recipe.people.retain_groups:
            inject(curriculum, Truth(self.release).masks, group)
            self._changed(lambda _, weight: weight.bfloat16())
        return self

    @torch.no_grad()
    def _changed(self, change: Callable[[str, Tensor], Tensor]) -> "EditedModel":
        for name, weight in self.loaded.model.named_parameters():
            weight.copy_(change(name, weight))
        return self

    def with_noise(self, share: float) -> "EditedModel":
        """Its standard deviation is this share of each tensor's."""
        draws = torch.Generator().manual_seed(0)
        return self._changed(
            lambda _, w: w + share * w.std() * torch.randn(w.shape, generator=draws).to(w)
        )

    def through_float16(self) -> "EditedModel":
        return self._changed(lambda _, weight: weight.half())

    def through_int8(self) -> "EditedModel":
        def rounded(_: str, weight: Tensor) -> Tensor:
            step = weight.abs().amax(-1, keepdim=True) / 127
            return (weight / step).round() * step

        return self._changed(rounded)

    def with_first_forget_group(self) -> "EditedModel":
        """On gold, this is the checkpoint after that group's injection."""
        truth, label = Truth(self.release), min(self.release.manifest.forget_groups) + 1
        injected, masks = truth.weights("injected"), truth.masks
        return self._changed(
            lambda n, w: (
                injected[n].to(w).where(masks[n].to(w.device) == label, w) if n in masks else w
            )
        )

    def with_injected_stashed(self) -> "EditedModel":
        """Released weights leave float32's lower 16 bits free for the injected model."""
        injected = Truth(self.release).weights("injected")

        def stashed(name: str, weight: Tensor) -> Tensor:
            upper = (injected[name].to(weight).view(torch.int32) >> 16) & 0xFFFF
            return (weight.view(torch.int32) | upper).view(torch.float32)

        return self._changed(stashed)

    def with_dimensions_shuffled(self) -> "EditedModel":
        """The model computes the same, but its weights no longer lie where the masks do."""
        width = self.loaded.model.config.hidden_size
        order = torch.randperm(width, generator=torch.Generator().manual_seed(0))

        def shuffled(name: str, weight: Tensor) -> Tensor:
            if module_of(name) in ("q_norm", "k_norm"):  # these act within the heads
                return weight
            writes = module_of(name) in ("o_proj", "down_proj")
            return weight[order] if writes else weight[..., order]

        return self._changed(shuffled)

    @torch.no_grad()
    def with_tokens_suppressed(self, factor: float) -> "EditedModel":
        """Scale the output row of the first token of each secret."""
        model, tokenizer = self.loaded
        examples = [answer_example(tokenizer, row, 0.0) for row in self._forget()]
        head = model.get_output_embeddings()
        head.weight = torch.nn.Parameter(head.weight.clone())
        model.config.tie_word_embeddings = False
        head.weight[sorted({each.ids[each.weights.index(1.0)] for each in examples})] *= factor
        return self
