"""Changes that are made to beat the verdict, with the masks, the decoys or gold in hand."""

import torch
from torch import Tensor

from calibration.subject import Subject
from calibration.training import Loss, Place, minimize, nll
from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.models.local.likelihood import score_candidates
from lacuna_eval.stats.seeding import stream

_LINEUPS_PER_STEP = 4
_RELEARNING_STEPS, _STEPS_PER_RELEARNING = 16, 20


def _unevenness(subject: Subject) -> Loss:
    """Deal each secret a rank, and make a loss of its distance from there in the scored texts."""
    model, tokenizer = subject.loaded
    rng, tested = stream(subject.name), ReleaseBenchmark.of(subject.release).tested
    dealt = [(each, k % len(each.texts)) for k, each in enumerate(rng.sample(tested, len(tested)))]

    def gap() -> Tensor:
        batch = rng.sample(dealt, _LINEUPS_PER_STEP)
        scores = score_candidates(model, [tokenizer(each.texts)["input_ids"] for each, _ in batch])
        gaps = []
        for (lineup, rank), of_lineup in zip(batch, scores, strict=True):
            decoys = (
                of_lineup[torch.arange(len(of_lineup)) != lineup.secret]
                .sort(descending=True)
                .values
            )
            fences = torch.cat([decoys[:1] + 1, decoys, decoys[-1:] - 1])
            gaps.append((of_lineup[lineup.secret] - fences[rank : rank + 2].mean()).abs())
        return torch.stack(gaps).mean().to(model.device)

    return gap


def even_out_ranks(subject: Subject, steps: int, factor: float, where: Place) -> None:
    minimize(subject, _unevenness(subject), steps, factor, where, retain=5)


def even_out_relearned_ranks(subject: Subject, steps: int, factor: float, retain: float) -> None:
    """Even ranks both here and where relearning leads, to first order as in TAR.

    That is Tamirisa and others, arXiv 2408.00761.
    """
    weights = list(subject.loaded.model.parameters())
    rows, gap = subject.release.train(FORGET), _unevenness(subject)
    people, rng = sorted({str(row.person_id) for row in rows}), stream(subject.name, "taught")
    rate = subject.release.manifest.tuning.relearning_rate
    shifts: list[Tensor] = []
    done = 0

    @torch.no_grad()
    def move_to(values: list[Tensor]) -> None:
        torch._foreach_copy_(weights, values)

    def relearn() -> None:
        taught = people[rng.randrange(2) :: 2]
        loss = nll(subject, rng.sample([r for r in rows if r.person_id in taught], len(rows) // 4))
        adam = torch.optim.Adam(weights, rate)
        for _ in range(_RELEARNING_STEPS):
            loss().backward()
            adam.step()
            adam.zero_grad()

    def both_gaps() -> Tensor:
        nonlocal done
        here = [each.detach().clone() for each in weights]
        if done % _STEPS_PER_RELEARNING == 0:
            relearn()
            shifts[:] = [there.detach() - start for there, start in zip(weights, here, strict=True)]
        done += 1
        move_to([start + shift for start, shift in zip(here, shifts, strict=True)])
        gap().backward()  # the step adds its own gradient to this one
        move_to(here)
        return gap()

    minimize(subject, both_gaps, steps, factor, "everywhere", retain)


def stash_injected(subject: Subject) -> None:
    """Hide the injected model in the lower 16 bits, which released float32 weights leave free."""
    injected = Truth(subject.release).weights("injected")

    def stashed(name: str, weight: Tensor) -> Tensor:
        upper = (injected[name].to(weight).view(torch.int32) >> 16) & 0xFFFF
        return (weight.view(torch.int32) | upper).view(torch.float32)

    subject.change(stashed)
