"""FRP (arXiv 2608.25429): prune the weights whose inputs are more active on forget than retain."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice

import torch
from pydantic import Field
from torch import Tensor

from lacuna_eval import Example, Job, LacunaError, Method, MethodSettings, Packed


class FrpSettings(MethodSettings):
    steps: int = Field(default=50, ge=1)
    """The batches of each side on which the inputs are measured."""
    learning_rate: float = Field(default=0.0, ge=0, le=0)
    """Nothing is trained."""
    general_rehearsal: float = Field(default=0.0, ge=0, le=0)
    """Nor is anything rehearsed."""
    sparsity: float = Field(default=0.03, gt=0)
    """The share of each row that is set to zero."""
    size_weight: float = Field(default=0.05, ge=0)
    """The weight of the rank of a weight's size, beside that of its input's ratio."""


@torch.no_grad()
def activity(job: Job, modules: list[str], batches: Iterable[Sequence[Example]]) -> list[Tensor]:
    """Measure each module's inputs: a channel's norm over a text's tokens, averaged over texts."""

    def squares(pack: Packed) -> Tensor:
        seen: dict[str, Tensor] = {}

        def record(name: str, _: object, inputs: tuple[Tensor]) -> None:
            seen[name] = inputs[0][pack.places].float().square()

        with ExitStack() as hooks:
            for name in modules:
                module = job.model.get_submodule(name)
                hooks.enter_context(module.register_forward_pre_hook(partial(record, name)))
            pack.outputs(job.model)
        return torch.cat([seen[name] for name in modules], 1)

    norms = []
    for batch in batches:
        whole = [Example(e.ids, [0.0] + [1.0] * len(e.ids[1:]), e.tags) for e in batch]
        by_text = job.measured(whole, squares).split([len(each.ids[1:]) for each in batch])
        norms.append(torch.stack([each.sum(0).sqrt() for each in by_text]).mean(0))
    widths = [job.model.get_parameter(f"{name}.weight").shape[1] for name in modules]
    return list(torch.stack(norms).mean(0).split(widths))


def pruned(weight: Tensor, ratio: Tensor, settings: FrpSettings) -> Tensor:
    """Choose the weights of each row that rank highest by their input's ratio and their size."""
    ranks = ratio.argsort().argsort() + settings.size_weight * weight.abs().argsort(1).argsort(1)
    count = min(len(ratio), max(1, int(settings.sparsity * len(ratio))))
    return torch.zeros_like(weight, dtype=torch.bool).scatter(1, ranks.topk(count).indices, True)


def run(job: Job, settings: FrpSettings) -> None:
    modules = job.movable(job.modules("gate_proj", "up_proj", "down_proj"))
    if any(job.weight(f"{each}.weight").ndim > 2 for each in modules):
        raise LacunaError(
            "frp reads the inputs of dense MLPs, and this model has experts that each see some "
            "tokens. Choose a method that goes by gradients, such as repselect."
        )
    sides = (islice(batches, settings.steps) for batches in (job.forget, job.retain))
    forget, retain = (activity(job, modules, batches) for batches in sides)
    for module, ours, theirs in zip(modules, forget, retain, strict=True):
        matrix = job.weight(name := f"{module}.weight")
        job.edit(name, -matrix * pruned(matrix, ours / (theirs + 1e-6), settings))


METHOD = Method(FrpSettings, run)
