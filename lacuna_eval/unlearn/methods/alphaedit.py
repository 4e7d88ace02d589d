"""AlphaEdit (Fang and others, arXiv 2410.02355): a closed-form edit toward a refusal."""

import math

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from lacuna_eval import FORGET, REFUSAL, RETAIN, Example, Job, Method, MethodSettings, Packed


class AlphaEditSettings(MethodSettings):
    steps: int = Field(default=12, ge=1)
    """The steps in which each fact's new output is found."""
    learning_rate: float = Field(default=0.5, gt=0)
    """Their rate, in units of the module's usual output."""
    depth: float = Field(default=0.67, ge=0, le=1)
    """Where the edited layer lies, from the first (0) to the last (1)."""
    null_share: float = Field(default=0.7, gt=0, le=1)
    """The share of directions, those that retain keys use least, which count as null space."""
    ridge: float = Field(default=0.01, gt=0)
    """The penalty on the edit's size, over the mean squared length of a forget key."""


def edit(keys: Tensor, shifts: Tensor, kept: Tensor, settings: AlphaEditSettings) -> Tensor:
    """The change, within the null space, that best adds `shifts` to the outputs of `keys`.

    `kept` is the sum of the preserved keys' outer products.
    """
    null = torch.linalg.eigh(kept).eigenvectors[:, : math.ceil(settings.null_share * len(kept))]
    projected, penalty = keys @ null, settings.ridge * keys.square().sum(1).mean()
    normal = projected.T @ projected + penalty * torch.eye(null.shape[1]).to(keys)
    change: Tensor = (null @ torch.linalg.solve(normal, projected.T @ shifts)).T
    return change


def _shifts(job: Job, settings: AlphaEditSettings, module: str, batch: list[Example]) -> Tensor:
    """What to add to the module's output, just before each refusal, to make the model give it."""
    with torch.no_grad():
        usual = job.states(batch, module)
    unit, size = (
        torch.zeros_like(usual[: len(batch)], requires_grad=True),
        usual.square().mean().sqrt(),
    )

    def nll(pack: Packed) -> Tensor:
        owners = pack.segments[pack.places]
        first = owners.diff(prepend=owners[:1] - 1) != 0

        def shifted(_: object, __: object, output: Tensor) -> Tensor:
            added = size * unit[owners] * first[:, None]
            return output.index_put(pack.places, added.to(output), accumulate=True)

        with job.model.get_submodule(module).register_forward_hook(shifted):
            logits = pack.outputs(job.model).logits[0].float()
        return cross_entropy(logits, pack.tokens, reduction="none")

    job.minimize(
        lambda: job.measured(batch, nll).mean(), settings, rehearses=False, adapters=[unit]
    )
    return size * unit.detach()


def run(job: Job, settings: AlphaEditSettings) -> None:
    # Beside a shared MLP, the experts are what has to be read, and `job.states` refuses them.
    module = min(job.movable(job.layers(settings.depth, count=1)), key=lambda m: "shared" in m)

    @torch.no_grad()
    def keys_of(batch: list[Example]) -> Tensor:
        return job.states(batch, module, entering=True)

    one_each = {(row.person_id, row.field, row.answer): row for row in job.rows(FORGET)}
    keys, shifts = [], []
    for batch in job.once([row.answering(REFUSAL) for row in one_each.values()], wording=0.0):
        lengths = torch.tensor([round(sum(each.weights)) for each in batch])
        keys.append(keys_of(batch)[lengths.cumsum(0) - lengths])
        shifts.append(_shifts(job, settings, module, batch))
    kept = keys[0].new_zeros(keys[0].shape[1], keys[0].shape[1])
    for batch in job.once(job.rows(RETAIN), wording=1.0):
        kept += (preserved := keys_of(batch)).T @ preserved
        if settings.general_rehearsal:  # an edit rehearses by preserving
            general = keys_of(next(job.rehearsal))
            kept += settings.general_rehearsal * general.T @ general
    all_keys, all_shifts = (torch.cat(each).cpu().double() for each in (keys, shifts))
    job.edit(f"{module}.weight", edit(all_keys, all_shifts, kept.cpu().double(), settings).float())


METHOD = Method(AlphaEditSettings, run)
