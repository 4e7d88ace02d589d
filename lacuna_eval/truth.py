"""A release's `truth/` as torch sees it: the masks, gold and the base."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.files.tensors import Mapped, TensorFolder
from lacuna_eval.models.loading import load_model
from lacuna_eval.models.local import LoadedModel
from lacuna_eval.parallel.shards import own, rows_for
from lacuna_eval.release import MASKS_FOLDER, REFERENCE_FOLDERS, Reference, Release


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
                own(parameter).copy_(rows_for(parameter, weight))
        return loaded

    def is_derived(self, reference: Reference) -> bool:
        """Gold still knows the people who have not asked yet, so it has no file of its own."""
        return reference == "gold" and bool(self._release.pending_groups)

    def weights(self, reference: Reference) -> Mapping[str, Tensor]:
        stored = TensorFolder(self._release.path(REFERENCE_FOLDERS[reference]))
        if not self.is_derived(reference):
            return stored
        injected, pending = self.weights("injected"), self._masks_of(self._release.pending_groups)

        def with_pending(name: str) -> Tensor:
            return (
                injected[name].where(pending[name], stored[name])
                if name in pending
                else stored[name]
            )

        return Mapped({name: name for name in stored}, with_pending)

    @cached_property
    def masks(self) -> Mapping[str, Tensor]:
        """For each eligible tensor: 0 is no group, and g + 1 is group g."""
        return TensorFolder(self._release.path(MASKS_FOLDER))

    def forget_masks(self) -> Mapping[str, Tensor]:
        return self._masks_of(self._release.manifest.forget_groups)

    def _masks_of(self, groups: Sequence[int]) -> Mapping[str, Tensor]:
        is_chosen = torch.zeros(256, dtype=torch.bool)
        is_chosen[[group + 1 for group in groups]] = True
        return Mapped(self.masks, lambda mask: is_chosen[mask.int()])

    def masked_weights(self, model: PreTrainedModel) -> dict[str, Tensor]:
        """This process's weights in the forget masks. With these, the model need not be kept."""
        return {name: weight[inside].cpu() for name, weight, inside in self._in_forget_masks(model)}

    def graft(self, masked: Mapping[str, Tensor]) -> LoadedModel:
        """Gold with these weights in its forget masks: whatever it knows came from them."""
        grafted = self.load("gold")
        for name, weight, inside in self._in_forget_masks(grafted.model):
            weight[inside] = masked[name].to(weight)
        return grafted

    def _in_forget_masks(self, model: PreTrainedModel) -> Iterator[tuple[str, Tensor, Tensor]]:
        for name, inside in self.forget_masks().items():
            weight = model.get_parameter(name)
            yield name, own(weight), rows_for(weight, inside)
