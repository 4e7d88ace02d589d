"""`activation`: a probe on each single unit, for whether a text is about a forget person.

A weight scores the sum of the probes on the unit that it reads and the unit that it writes.
"""

from collections import defaultdict
from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor

from lacuna_eval.distributed.devices import in_float64
from lacuna_eval.errors import LacunaError
from lacuna_eval.io.progress import bar
from lacuna_eval.training.batches import Batches
from lacuna_eval.unlearn.locators.search import BATCHES, Search


def locate(search: Search) -> dict[str, Tensor]:
    if any(weight.ndim > 2 for weight in search.matrices.values()):
        raise LacunaError(
            "activation reads the units of dense matrices, and this model has experts that each "
            "see some tokens. Choose gradient or task_vector."
        )
    forget = _moments(search, search.forget, "activation: forget")
    retain = _moments(search, search.retain, "activation: retain")
    scores = {}
    for name, weight in search.matrices.items():
        written, read = (
            separation(forget[name], retain[name]).float().cpu().split(list(weight.shape))
        )
        scores[name] = written[:, None] + read[None, :]
    return scores


def separation(forget: Tensor, retain: Tensor) -> Tensor:
    """Cohen's d, which decides how well a threshold on one unit tells the two sides apart.

    Each argument stacks the count, the sum and the sum of squares.
    """
    means = [total / count for count, total, _ in (forget, retain)]
    variance = (forget[2] / forget[0] - means[0] ** 2 + retain[2] / retain[0] - means[1] ** 2) / 2
    difference: Tensor = (means[0] - means[1]) / variance.clamp(min=1e-30).sqrt()
    return difference


@torch.no_grad()
def _moments(search: Search, batches: Batches, label: str) -> dict[str, Tensor]:
    """Measure the size of each output and input, at the places that predict a secret's token."""
    model = search.model
    moments: dict[str, Tensor] = defaultdict(lambda: torch.zeros((), dtype=torch.float64))

    def record(name: str, _: object, inputs: tuple[Tensor], output: Tensor) -> None:
        sizes = in_float64(torch.cat([output[predicts], inputs[0][predicts]], 1).abs())
        moments[name] = moments[name] + torch.stack([(sizes**k).sum(0) for k in range(3)])

    with ExitStack() as hooks:
        for name in search.matrices:
            module = model.get_submodule(name.removesuffix(".weight"))
            hooks.enter_context(module.register_forward_hook(partial(record, name)))
        for _ in bar(range(BATCHES), label):
            batch = next(batches)
            pad = partial(torch.nn.utils.rnn.pad_sequence, batch_first=True)
            ids = pad([torch.tensor(each.ids[:-1]) for each in batch]).to(model.device)
            predicts = pad([torch.tensor(each.weights[1:]) > 0 for each in batch]).to(model.device)
            model.base_model(input_ids=ids, use_cache=False)
    return moments
