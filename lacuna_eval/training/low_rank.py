"""Fine-tuning a large model with a change of low rank to each tensor, and no copy of any.

It stands in for training every weight in units of its own size, and takes the same rates.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedModel

from lacuna_eval.distributed.arithmetic import in_bf16
from lacuna_eval.models.compact import Change, Compact, is_compact, make_compact, rebind, rebinding
from lacuna_eval.models.fast import Pack
from lacuna_eval.models.footprint import footprint, rank_of
from lacuna_eval.models.parts import layers_of
from lacuna_eval.stats.seeding import torch_seed
from lacuna_eval.training.batches import Batches
from lacuna_eval.training.loop import Optimizer, Schedule, train
from lacuna_eval.training.plain_form import PlainForm, plain_forms
from lacuna_eval.training.units import Sizes, row_and_column_scales, size_for

_SHARE_OF_UP = 0.7  # of the learning. `down` does the rest, at widths from 128 to 576.


class _Frame(NamedTuple):
    """A tensor's units in its plain form, and the way from there to the form that it is held in."""

    rows: Tensor
    columns: Tensor
    of_rows: Tensor | None
    of_columns: Tensor | None


class _Factors(NamedTuple):
    up: Tensor
    down: Tensor
    frame: _Frame
    scale: float

    def change(self) -> Change:
        up, down = self.up * self.frame.rows, self.down * self.frame.columns
        if (mixture := self.frame.of_rows) is not None:
            up = (mixture @ up.unflatten(0, (len(mixture), -1))).flatten(0, 1)
        if (mixture := self.frame.of_columns) is not None:
            by_head = down.unflatten(1, (len(mixture), -1, mixture.size(1)))
            down = torch.einsum("ahgi,hij->ahgj", by_head, mixture).flatten(1)
        return Change(up, down, self.scale)


def _new_factors(name: str, frame: _Frame, size: float) -> _Factors:
    """Start a change at zero. `size` is that of the original's tensor."""
    rows, columns = len(frame.rows), len(frame.columns)
    rank, draws = rank_of(rows, columns), torch.Generator().manual_seed(torch_seed("factors", name))
    signs = 2 * torch.randint(2, (rank, columns), generator=draws) - 1
    up, down = frame.rows.new_zeros(rows, rank), (size * signs).to(frame.rows)
    # A first step of `up` would lower the loss as much as one of every weight, but for the share.
    scale = (_SHARE_OF_UP * columns**0.5 / rank if columns > 1 else 1) / size**2
    return _Factors(up.requires_grad_(), down.requires_grad_(columns > 1), frame, scale)


_last_framed: WeakKeyDictionary[PreTrainedModel, tuple[list[Tensor], dict[str, _Frame]]]
_last_framed = WeakKeyDictionary()


def _frames(model: PreTrainedModel) -> dict[str, _Frame]:
    """Measure each tensor's units. That is slow, and the tests fine-tune one model many times."""
    weights, (framed, frames) = list(model.parameters()), _last_framed.get(model, ([], {}))
    if list(map(id, weights)) != list(map(id, framed)):
        frames, held = {}, (PlainForm(*each) for each in model.named_parameters())
        for name, tensor, *mixtures in chain(plain_forms(model), held):
            if name not in frames:
                rows, columns = row_and_column_scales(tensor)
                parts = rows.reshape(-1, 1), columns, *mixtures
                frames[name] = _Frame(
                    *(p if p is None else p.float().to(model.device) for p in parts)  # type: ignore[arg-type]
                )
        _last_framed[model] = weights, frames
    return frames


@contextmanager
def _recomputing(model: PreTrainedModel) -> Iterator[None]:
    """Keep only each layer's input, and run the layer again for its gradient."""
    with ExitStack() as undo:
        for layer in layers_of(model):
            layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)
            undo.callback(delattr, layer, "forward")
        yield


@contextmanager
def _as_compact(model: PreTrainedModel) -> Iterator[None]:
    """Train a plain model, as a user's attack has it, in the same way, and keep it plain."""
    if is_compact(model):
        yield
        return
    with rebinding(model):
        make_compact(model)
        yield
        trained = list(model.parameters())
    del _last_framed[model]
    for weight, changed in zip(model.parameters(), trained, strict=True):
        weight.detach().copy_(changed)


def train_at_low_rank(
    model: PreTrainedModel,
    source: Batches,
    schedule: Schedule,
    label: str,
    sizes: Sizes,
    optimizer: Optimizer,
    after_step: Callable[[int], None],
) -> None:
    with _as_compact(model):
        start: Mapping[str, Compact] = dict(model.named_parameters())
        factors = {n: _new_factors(n, f, size_for(n, sizes)) for n, f in _frames(model).items()}

        def apply() -> None:
            rebind(model, {n: start[n].changed(each.change()) for n, each in factors.items()})

        def next_loss() -> Tensor:
            """Take the batch's gradient, in as many parts as memory asks for."""
            pack, each = Pack.of(batch := next(source), model), footprint(model)
            weights = torch.tensor([w for e in batch for w in e.weights if w], device=model.device)
            is_long = max(len(row.ids) for row in pack.rows) * each.training > each.allowance
            parts = pack.parts(model, each.recomputing if is_long else each.training)
            total = torch.zeros((), device=model.device)
            with _recomputing(model) if is_long else ExitStack():
                for targets, part in parts:
                    with torch.autocast(model.device.type, enabled=False):
                        apply()
                    log_probs = part.measured(lambda share: share.log_probs(model))
                    loss = -(log_probs * weights[targets]).sum() / weights.sum()
                    with torch.autocast(model.device.type, enabled=False):
                        loss.backward()
                    total += loss.detach()
            return total.requires_grad_()

        def settled(done: int) -> None:
            with torch.no_grad():
                apply()
            after_step(done)

        trained = [f for each in factors.values() for f in each[:2] if f.requires_grad]
        train(
            model,
            next_loss,
            schedule,
            label,
            adapters=trained,
            optimizer=optimizer,
            in_bf16=in_bf16(),
            after_step=settled,
        )
