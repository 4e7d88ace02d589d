"""A release's `truth/` as torch sees it: the masks, gold and the base."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.evaluation.realignment import Realignment, Weights
from lacuna_eval.io.tensors import LazyTensors, read_tensors
from lacuna_eval.models.local.loading import load_config
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.local.saved_form import as_held, as_saved, assign
from lacuna_eval.models.local.user_model import describe_model, load_user_model
from lacuna_eval.models.sources import Local, Opened
from lacuna_eval.release.opening import MASKS_FOLDER, REFERENCE_FOLDERS, Reference, Release
from lacuna_eval.training.plain_form import plain_tensors


class Truth:
    def __init__(self, release: Release) -> None:
        self._release = release

    @property
    def references(self) -> list[Reference]:
        return [name for name, folder in REFERENCE_FOLDERS.items() if self._release.has(folder)]

    def load(self, reference: Reference) -> LoadedModel:
        loaded = load_user_model(self._release.path(REFERENCE_FOLDERS[reference]), None, False)
        if self.is_derived(reference):
            assign(loaded.model, as_held(loaded.model, self.weights(reference)))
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
        """Take what a model has in the forget masks. With that, the model need not be kept."""
        masks, gold = self.forget_masks(), self.weights("gold")
        config = load_config(str(self._release.path(REFERENCE_FOLDERS["gold"]))).get_text_config()
        head_size = getattr(config, "head_dim", config.hidden_size // config.num_attention_heads)
        stored, embeddings = as_saved(model), embeddings_of(model)
        plain = dict(as_saved(model, dict(plain_tensors(model))))
        balanced = LazyTensors(
            {n: n for n in stored}, lambda n: (plain if n in plain else stored)[n]
        )
        ours, even, theirs = (Weights(each, embeddings) for each in (stored, balanced, gold))
        realigned = Realignment(ours, even, theirs, masks, head_size).matrices()
        return {name: matrix[masks[name]].float() for name, matrix in realigned}

    def graft(self, masked: Mapping[str, Tensor]) -> LoadedModel:
        """Copy these weights into gold's forget masks. Whatever it then knows came from them."""
        grafted, gold, masks = self.load("gold"), self.weights("gold"), self.forget_masks()

        def with_masked(name: str) -> Tensor:
            weight = gold[name]
            return (
                weight.float().masked_scatter(masks[name], masked[name])
                if name in masks
                else weight
            )

        assign(
            grafted.model, as_held(grafted.model, LazyTensors({n: n for n in gold}, with_masked))
        )
        return grafted


def embeddings_of(model: PreTrainedModel) -> str:
    """Return the name under which a model's embeddings are saved."""
    weight = model.get_input_embeddings().weight
    (name,) = as_saved(model, {n: each for n, each in model.named_parameters() if each is weight})
    return name


def in_memory(loaded: LoadedModel, label: str) -> Opened:
    return Opened(loaded, describe_model(None, loaded).model_copy(update={"label": label}))
