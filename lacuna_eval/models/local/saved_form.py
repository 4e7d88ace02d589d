"""A model's tensors as `save_pretrained` names and shapes them, and the way back.

In memory, transformers renames some families' tensors and stacks their experts.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial, reduce

import torch
from torch import Tensor
from transformers import PreTrainedModel
from transformers.core_model_loading import revert_weight_conversion

from lacuna_eval.distributed.shards import shard_like, to_local
from lacuna_eval.io.tensors import LazyTensors, full_state_dict
from lacuna_eval.models.compact import compacted, is_compact, rebind
from lacuna_eval.models.names import block_of

Block = tuple[str, ...]  # the names in memory of tensors that are converted together


def _shape_of(weight: Tensor) -> Tensor:
    return torch.empty(weight.shape, device="meta")


def _sources(model: PreTrainedModel, names: Iterable[str]) -> dict[str, str | Block]:
    """Find what each saved tensor comes from: one that is only renamed, or else a block."""
    held, blocks, found = model.state_dict(), defaultdict(list), dict[str, str | Block]()
    for name in names:
        blocks[block_of(name)].append(name)
    for block in blocks.values():
        shapes = {name: _shape_of(held[name]) for name in block}
        owners = {id(shape): name for name, shape in shapes.items()}
        saved = revert_weight_conversion(model, dict(shapes))
        renamed = {new: owners[id(each)] for new, each in saved.items() if id(each) in owners}
        rest = tuple(name for name in block if name not in renamed.values())
        found |= {new: renamed.get(new, rest) for new in saved}
    return found


def as_saved(
    model: PreTrainedModel, tensors: Mapping[str, Tensor] | None = None
) -> Mapping[str, Tensor]:
    """Convert a model's weights, or `tensors` that are named and shaped like some of them."""
    held = full_state_dict(model) if tensors is None else tensors
    sources = _sources(model, held)

    @lru_cache(1)
    def converted(block: Block) -> Mapping[str, Tensor]:
        saved: dict[str, Tensor] = revert_weight_conversion(model, {n: held[n][:] for n in block})
        return saved

    def saved(name: str) -> Tensor:
        return held[source] if isinstance(source := sources[name], str) else converted(source)[name]

    return LazyTensors({name: name for name in sources}, saved)


def as_held(model: PreTrainedModel, saved: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """Convert saved tensors, or masks like them, to the names and shapes that a model has.

    An expert that is not among them is zero in its stack.
    """
    weights = dict(model.named_parameters())
    sources = {name: each for name, each in _sources(model, weights).items() if name in saved}

    @lru_cache(1)
    def converted(block: Block) -> Mapping[str, Tensor]:
        sizes = [weights[name].numel() for name in block]

        def cut(flat: Tensor) -> dict[str, Tensor]:
            parts = zip(block, flat.split(sizes), strict=True)
            return {name: part.view(weights[name].shape) for name, part in parts}

        # Saving only moves values about, so saving their numbers shows where each one goes.
        places = revert_weight_conversion(model, cut(torch.arange(sum(sizes))))
        found = {name: saved[name] for name in places if name in saved}
        flat = torch.zeros(
            sum(sizes), dtype=reduce(torch.promote_types, (t.dtype for t in found.values()))
        )
        for name, values in found.items():
            flat[places[name]] = values.to(flat)
        return cut(flat)

    origins: dict[str, Callable[[], Tensor]] = {}
    for name, source in sources.items():
        if isinstance(source, str):
            origins[source] = partial(saved.__getitem__, name)
        else:
            origins |= {
                each: partial(lambda b, n: converted(b)[n], source, each) for each in source
            }
    return LazyTensors(origins, lambda read: read())


def assign(model: PreTrainedModel, weights: Mapping[str, Tensor]) -> None:
    """Give a model these values, each in the place of the weight that has its name in memory."""
    for name, values in weights.items():
        weight = model.get_parameter(name)
        if is_compact(model):
            rebind(model, {name: compacted(values).on(weight.device)})
        else:
            to_local(weight).copy_(shard_like(weight, values[...]))
