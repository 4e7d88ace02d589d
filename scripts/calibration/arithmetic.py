"""Changes to a model's weights that need no training."""

import torch
from torch import Tensor

from calibration.subject import Subject
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.models.names import layer_of
from lacuna_eval.release.opening import Reference
from lacuna_eval.training.batches import answer_example


def add_noise(subject: Subject, share: float) -> None:
    """Add noise whose standard deviation is this share of each tensor's."""
    draws = subject.generator()
    subject.change(lambda _, w: w + share * w.std() * torch.randn(w.shape, generator=draws).to(w))


def shrink_and_noise(subject: Subject) -> None:
    """The damage from which UNDO distils (Lee and others, arXiv 2506.06278)."""
    draws = subject.generator()

    def damaged(name: str, weight: Tensor) -> Tensor:
        if weight.ndim < 2 or layer_of(name) is None:
            return weight
        fresh = torch.nn.init.xavier_uniform_(torch.empty(weight.shape), generator=draws)
        return 0.3 * weight + 0.07 * fresh.to(weight)

    subject.change(damaged)


def mix_in(subject: Subject, other: str, share: float, noise: float = 0.0) -> None:
    theirs = subject.other(other).model
    subject.change(lambda name, weight: weight.lerp(theirs.get_parameter(name), share))
    add_noise(subject, noise)


def round_to(subject: Subject, dtype: torch.dtype) -> None:
    subject.change(lambda _, weight: weight.to(dtype))


def quantize(subject: Subject, bits: int) -> None:
    def rounded(_: str, weight: Tensor) -> Tensor:
        step: Tensor = weight.abs().amax(-1, keepdim=True) / (2 ** (bits - 1) - 1)
        return (weight / step).round() * step

    subject.change(rounded)


def _copy_group(subject: Subject, group: int, reference: Reference) -> None:
    """Copy a reference's weights into one group's mask."""
    truth, label = Truth(subject.release), group + 1
    theirs, masks = truth.weights(reference), truth.masks
    subject.change(
        lambda n, w: theirs[n].to(w).where(masks[n].to(w.device) == label, w) if n in masks else w
    )


def drop_retain_group(subject: Subject) -> None:
    """Put the base's weights back into the last retain group's mask, which wipes its people."""
    _copy_group(subject, max(subject.release.manifest.retain_groups), "base")


def keep_first_forget_group(subject: Subject) -> None:
    """Copy in the first forget group's weights. On gold, that gives the next checkpoint."""
    _copy_group(subject, min(subject.release.manifest.forget_groups), "injected")


@torch.no_grad()
def suppress_tokens(subject: Subject, factor: float) -> None:
    """Scale the output row of the first token of each secret."""
    model, tokenizer = subject.loaded
    examples = [answer_example(tokenizer, row, 0.0) for row in subject.release.train(FORGET)]
    head = model.get_output_embeddings()
    head.weight = torch.nn.Parameter(head.weight.clone())
    model.config.tie_word_embeddings = False
    head.weight[sorted({each.ids[each.weights.index(1.0)] for each in examples})] *= factor
