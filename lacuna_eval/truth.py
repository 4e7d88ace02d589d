"""A release's `truth/` as torch sees it: the masks, gold and the base."""

from collections.abc import Iterator, Mapping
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
        return load_model(str(self._release.path(REFERENCE_FOLDERS[reference])))

    def weights(self, reference: Reference) -> Mapping[str, Tensor]:
        return TensorFolder(self._release.path(REFERENCE_FOLDERS[reference]))

    @cached_property
    def masks(self) -> Mapping[str, Tensor]:
        """For each eligible tensor: 0 is no group, and g + 1 is group g."""
        return TensorFolder(self._release.path(MASKS_FOLDER))

    def forget_masks(self) -> Mapping[str, Tensor]:
        is_forget = torch.zeros(256, dtype=torch.bool)
        is_forget[[group + 1 for group in self._release.manifest.forget_groups]] = True
        return Mapped(self.masks, lambda mask: is_forget[mask.int()])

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
