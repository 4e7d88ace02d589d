"""A release's `truth/` as torch sees it: the masks, gold and the base."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.distributed.shards import shard_like, to_local
from lacuna_eval.io.tensors import LazyTensors, read_tensors
from lacuna_eval.models.local.loading import load_model
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.local.user_model import describe_model
from lacuna_eval.models.sources import Local, Opened
from lacuna_eval.release.opening import MASKS_FOLDER, REFERENCE_FOLDERS, Reference, Release


class Truth:
    def __init__(self, release: Release) -> None:
        self._release = release

    @property
    def references(self) -> list[Reference]:
        return [name for name, folder in REFERENCE_FOLDERS.items() if self._release.has(folder)]

    def load(self, reference: Reference) -> LoadedModel:
        loaded = load_model(str(self._release.path(REFERENCE_FOLDERS[reference])))
        if self.is_derived(reference):
            for name, weight in self.weights(reference).items():
                parameter = loaded.model.get_parameter(name)
                to_local(parameter).copy_(shard_like(parameter, weight))
        return loaded

    def open(self, reference: Reference) -> Opened:
        """Load a reference for testing."""
        folder = self._release.path(REFERENCE_FOLDERS[reference])
        if self.is_derived(reference):
            return in_memory(self.load(reference), reference)
        opened = Local(folder).open(folder)
        opened.info.label = reference
        return opened

    def is_derived(self, reference: Reference) -> bool:
        """Say whether a reference lacks a file, as gold does while people have yet to ask."""
        return reference == "gold" and bool(self._release.pending_groups)

    def weights(self, reference: Reference) -> Mapping[str, Tensor]:
        stored = read_tensors(self._release.path(REFERENCE_FOLDERS[reference]))
        if not self.is_derived(reference):
            return stored
        injected, pending = self.weights("injected"), self._masks_of(self._release.pending_groups)

        def with_pending(name: str) -> Tensor:
            return (
                injected[name].where(pending[name], stored[name])
                if name in pending
                else stored[name]
            )

        return LazyTensors({name: name for name in stored}, with_pending)

    @cached_property
    def masks(self) -> Mapping[str, Tensor]:
        """For each eligible tensor: 0 is no group, and g + 1 is group g."""
        return read_tensors(self._release.path(MASKS_FOLDER))

    def forget_masks(self) -> Mapping[str, Tensor]:
        return self._masks_of(self._release.manifest.forget_groups)

    def _masks_of(self, groups: Sequence[int]) -> Mapping[str, Tensor]:
        is_chosen = torch.zeros(256, dtype=torch.bool)
        is_chosen[[group + 1 for group in groups]] = True
        return LazyTensors(self.masks, lambda mask: is_chosen[mask.int()])

    def masked_weights(self, model: PreTrainedModel) -> dict[str, Tensor]:
        """This process's weights in the forget masks. With these, the model need not be kept."""
        return {name: weight[inside].cpu() for name, weight, inside in self._in_forget_masks(model)}

    def graft(self, masked: Mapping[str, Tensor]) -> LoadedModel:
        """Copy these weights into gold's forget masks. Whatever it then knows came from them."""
        grafted = self.load("gold")
        for name, weight, inside in self._in_forget_masks(grafted.model):
            weight[inside] = masked[name].to(weight)
        return grafted

    def _in_forget_masks(self, model: PreTrainedModel) -> Iterator[tuple[str, Tensor, Tensor]]:
        for name, inside in self.forget_masks().items():
            weight = model.get_parameter(name)
            yield name, to_local(weight), shard_like(weight, inside)


def in_memory(loaded: LoadedModel, label: str) -> Opened:
    return Opened(loaded, describe_model(None, loaded).model_copy(update={"label": label}))
