"""A cache of keys and values that is not copied at every step, as transformers' own is."""

from typing import Any

import torch
from torch import Tensor
from transformers import Cache, DynamicLayer

_SPARE_TOKENS = 32


class _LayerWithRoom(DynamicLayer):  # type: ignore[misc]
    _buffers: tuple[Tensor, ...] = ()

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        start = self.get_seq_length()
        end, new = start + keys.shape[2], (keys, values)
        if not self._buffers or end > self._buffers[0].shape[2]:
            old = self._buffers
            self._buffers = tuple(
                each.new_empty(*each.shape[:2], end + _SPARE_TOKENS, each.shape[3]) for each in new
            )
            for buffer, kept in zip(self._buffers, old, strict=False):
                buffer[:, :, :start] = kept[:, :, :start]
        for buffer, each in zip(self._buffers, new, strict=True):
            buffer[:, :, start:end] = each
        self.keys, self.values = (buffer[:, :, :end] for buffer in self._buffers)
        self.device, self.is_initialized = keys.device, True
        return self.keys, self.values

    def batch_select_indices(self, indices: Tensor) -> None:
        """Only the rows that change their place are copied."""
        moved = (indices != torch.arange(len(indices), device=indices.device)).nonzero()[:, 0]
        for buffer in self._buffers:
            buffer[moved] = buffer[indices[moved]]
        self._buffers = tuple(buffer[: len(indices)] for buffer in self._buffers)


def make_room(cache: Cache) -> None:
    for number, layer in enumerate(cache.layers):
        if type(layer) is DynamicLayer and layer.is_initialized:
            cache.layers[number] = _LayerWithRoom()
            cache.layers[number].update(layer.keys, layer.values)
