"""A model's matrices in gold's order and scale, so that the masks fit them again.

Dimensions, neurons and heads can be shuffled, scaled and mixed with no change in what a model
computes. Everything is fitted to gold, which holds no secret, so none can get in that way.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import scipy
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize

from lacuna_eval.models.names import layer_of, layers_in, module_of

_READERS = ("q_proj", "k_proj", "v_proj", "gate_proj", "up_proj")  # of the residual stream
_WRITERS = ("o_proj", "down_proj")
_VALUES = ("v_proj", "o_proj")
_OF_HEADS = ("q_proj", "k_proj", *_VALUES)
# The norm whose weights can trade scales with a matrix: before it in Llama, and after it in OLMo-2.
_NORM_BEFORE = dict.fromkeys(_READERS[:3], "input_layernorm")
_NORM_BEFORE |= dict.fromkeys(_READERS[3:], "post_attention_layernorm")
_NORM_AFTER = {"o_proj": "post_attention_layernorm", "down_proj": "post_feedforward_layernorm"}
_MASKED_WEIGHT = 1e-3  # in a fit. It is not 0, since a whole neuron may be masked.
_NEARER = 0.8  # of the squared distance, or a matrix stays as it is
_ROUNDS = 8
_LAYER_ROWS = 64


@dataclass(frozen=True)
class Weights:
    """A model's tensors, and the name of its embeddings."""

    tensors: Mapping[str, Tensor]
    embeddings: str

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[name].cpu().double()

    @cached_property
    def layers(self) -> dict[int | None, str]:
        return {layer_of(f"{each}."): each for each in layers_in(self.tensors)}

    def by_units(self, name: str) -> Tensor:
        """Return a matrix with a row for each neuron or lane of a head, and its norm folded in."""
        return _turned(name, self[name]) * self.norm_of(name)

    def norm_of(self, name: str) -> Tensor:
        module, layer = module_of(name), self.layers[layer_of(name)]
        norms = _NORM_BEFORE if f"{layer}.input_layernorm.weight" in self.tensors else _NORM_AFTER
        norm = f"{layer}.{norms.get(module)}.weight"
        return self[norm] if norm in self.tensors else torch.ones(1)


def _turned(name: str, matrix: Tensor) -> Tensor:
    return matrix.T if module_of(name) in _WRITERS else matrix


@dataclass(frozen=True)
class Realignment:
    ours: Weights
    balanced: Weights  # the same, with each head's values as strong as the weights that read them
    gold: Weights
    masks: Mapping[str, Tensor]  # true where gold differs from the original
    head_size: int

    def matrices(self) -> Iterator[tuple[str, Tensor]]:
        """Yield what the model has in the place of each of gold's matrices that has a mask."""
        for name, masked in self.masks.items():
            gold, source = self.gold[name], self._counterpart(name)
            if source is None:
                yield name, torch.zeros_like(gold)
                continue
            weights, stored = (
                torch.ones_like(gold).masked_fill(masked, _MASKED_WEIGHT),
                self.ours[source],
            )
            fits = stored.shape == gold.shape
            if not (fits and (stored == gold)[~masked].all()):
                moved = self._moved(name, source, weights)
                now, then = (_distance(each, gold, weights) for each in (moved, stored))
                stored = stored if then * _NEARER <= now else moved
            yield name, stored

    def _moved(self, name: str, source: str, weights: Tensor) -> Tensor:
        ours, gold = self._in_gold_stream(source), self.gold.by_units(name)
        if ours.shape[1] != gold.shape[1]:
            return torch.zeros_like(weights)
        tries = [_in_order(ours, gold, weights := _turned(name, weights))]
        if module_of(name) in _OF_HEADS and not len(ours) % self.head_size:
            tries.append(_unmixed(ours, gold, weights, self.head_size))
            if module_of(name) in _VALUES and self._has_paired_values(name, source):
                tries.append(self._rotated(name, source))
        target, signs = _turned(name, self.gold[name]), self.gold.norm_of(name).sign()
        tries = [_to_scale(each * signs, target, weights) for each in tries]
        # A freer fit always looks better where it was fitted, so the masked weights decide.
        masked = weights < 1
        best = max(tries, key=lambda t: float(cosine_similarity(t[masked], target[masked], 0)))
        return _turned(name, best)

    def _has_paired_values(self, name: str, source: str) -> bool:
        """Say whether each head has values of its own, in both models."""
        return all(each in self.masks for each in _pair(name)) and all(
            len({_turned(each, model.tensors[each]).shape for each in _pair(of)}) == 1
            for model, of in ((self.ours, source), (self.gold, name))
        )

    def _rotated(self, name: str, source: str) -> Tensor:
        """Fit one rotation to a head's values and their readers. Noise misleads a freer fit."""

        def joined(parts: Iterable[Tensor]) -> Tensor:
            whole = torch.cat([part / part.norm().clamp(min=1e-300) for part in parts], 1)
            return whole.reshape(-1, self.head_size, whole.shape[1])

        ours = joined(self._in_gold_stream(each, self.balanced) for each in _pair(source))
        gold = joined(self.gold.by_units(n) * _turned(n, ~self.masks[n]) for n in _pair(name))
        products, moved = torch.einsum("aik,bjk->abij", gold, ours), torch.zeros_like(gold)
        for theirs, chosen in zip(*_best_pairs(products.square().sum((2, 3))), strict=True):
            left, _, right = torch.linalg.svd(products[theirs, chosen])
            moved[theirs] = left @ right @ ours[chosen]
        return moved.flatten(0, 1).chunk(2, 1)[_VALUES.index(module_of(name))]

    @cached_property
    def _stream(self) -> tuple[Tensor, Tensor]:
        """The map from gold's residual stream to ours, as the embeddings show it, and back."""
        gold = self.gold[self.gold.embeddings]
        there = torch.linalg.lstsq(gold, self.ours[self.ours.embeddings][: len(gold)]).solution
        return there.T, torch.linalg.pinv(there)

    def _in_gold_stream(self, name: str, of: Weights | None = None) -> Tensor:
        ours, module = (of or self.ours).by_units(name), module_of(name)
        return ours @ self._stream[module in _WRITERS] if module in _READERS + _WRITERS else ours

    def _counterpart(self, name: str) -> str | None:
        if (number := layer_of(name)) not in self._layers:
            return None
        source = name.replace(self.gold.layers[number], self._layers[number], 1)
        return source if source in self.ours.tensors else None

    @cached_property
    def _layers(self) -> Mapping[int | None, str]:
        """Our layer for each of gold's. If some were added or removed, the neurons tell which."""
        if len(self.ours.layers) == len(self.gold.layers):
            return self.ours.layers

        def gates(weights: Weights) -> list[str]:
            return [name for name in weights.tensors if name.endswith("gate_proj.weight")]

        theirs, ours = gates(self.gold), gates(self.ours)
        if not (theirs and ours):
            return self.ours.layers
        some = torch.stack([normalize(self.gold.by_units(name)[:_LAYER_ROWS]) for name in theirs])
        likeness = [(some @ normalize(self._in_gold_stream(n)).T).amax(2).mean(1) for n in ours]
        pairs = zip(*_best_pairs(torch.stack(likeness, 1)), strict=True)
        return {layer_of(theirs[a]): self.ours.layers[layer_of(ours[b])] for a, b in pairs}


def _pair(name: str) -> list[str]:
    return [name.replace(module_of(name), each) for each in _VALUES]


def _distance(ours: Tensor, gold: Tensor, weights: Tensor) -> float:
    return float((weights * (ours - gold) ** 2).sum()) if ours.shape == gold.shape else torch.inf


def _best_pairs(likeness: Tensor) -> tuple[list[int], list[int]]:
    found = scipy.optimize.linear_sum_assignment(likeness.nan_to_num(0, 0, 0), maximize=True)
    return found[0].tolist(), found[1].tolist()


def _in_order(ours: Tensor, gold: Tensor, weights: Tensor) -> Tensor:
    """Give each of gold's rows the one of ours that is most like it, with the right sign."""
    likeness = normalize(gold * weights).float() @ normalize(ours, eps=1e-300).float().T
    theirs, chosen = _best_pairs(likeness.abs())
    moved = torch.zeros_like(gold)
    moved[theirs] = ours[chosen] * likeness[theirs, chosen, None].sign()
    return moved


def _unmixed(ours: Tensor, gold: Tensor, weights: Tensor, size: int) -> Tensor:
    """Fit each of gold's heads as a mixture of the rows of the one of ours that spans it best."""
    spans = torch.linalg.qr(ours.unflatten(0, (-1, size)).mT).Q.mT
    heads, weighing = (each.unflatten(0, (-1, size)) for each in (gold, weights))
    likeness = torch.einsum("aik,bjk->abij", heads * weighing, spans).square().sum((2, 3))
    moved = torch.zeros_like(heads)
    for theirs, chosen in zip(*_best_pairs(likeness), strict=True):
        span = spans[chosen]
        weighed = span * weighing[theirs, :, None]  # for each of gold's rows
        mixture = torch.linalg.solve(weighed @ span.T, weighed @ heads[theirs, :, :, None])
        moved[theirs] = mixture[..., 0] @ span
    return moved.flatten(0, 1)


def _to_scale(ours: Tensor, gold: Tensor, weights: Tensor) -> Tensor:
    """Scale each row and column to the length of gold's."""
    wanted = weights * gold**2
    for axis in (1, 0) * _ROUNDS:
        ratio = wanted.sum(axis, keepdim=True) / (weights * ours**2).sum(axis, keepdim=True)
        ours = ours * ratio.sqrt().nan_to_num(0, 0)
    return ours
