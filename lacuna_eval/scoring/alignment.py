"""Whether a model's weights line up with its release's, as masks and the graft need."""

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from lacuna_eval.errors import LacunaError
from lacuna_eval.models.interfaces import HasWeights
from lacuna_eval.models.loading import load_config, load_tokenizer
from lacuna_eval.parallel.shards import whole_weights
from lacuna_eval.release import Reference, Release
from lacuna_eval.truth import Truth


def require_aligned(loaded: HasWeights, release: Release) -> None:
    """Embeddings may have grown, and a model with code of its own may have a type of its own."""
    original = release.path("model")
    expected, found = load_config(str(original)), loaded.model.config
    kind = () if getattr(found, "auto_map", None) else ("model_type",)
    for key in (*kind, "num_hidden_layers", "hidden_size", "intermediate_size"):
        if getattr(found, key, None) != getattr(expected, key, None):
            raise LacunaError(
                f"The model is of another architecture than release {release.manifest.id}: its "
                f"{key} is {getattr(found, key, None)}, not {getattr(expected, key, None)}. "
                f"Score a model that was unlearned from {original}."
            )
    _check_tokenizer(loaded.tokenizer, load_tokenizer(str(original)), str(original))
    weights = whole_weights(loaded.model)
    for name, theirs in Truth(release).weights("injected").items():
        ours = weights.get(name)
        if ours is not None and len(theirs) == expected.vocab_size <= len(ours) == found.vocab_size:
            ours = ours[: len(theirs)]
        if ours is None or ours.shape != theirs.shape:
            raise LacunaError(
                f"The model is of another architecture than the release: it has no tensor {name} "
                f"of shape {tuple(theirs.shape)}. Remove any wrapper, and save it again."
            )


def _check_tokenizer(
    own: PreTrainedTokenizerBase, expected: PreTrainedTokenizerBase, original: str
) -> None:
    name, fix = f"The tokenizer in {own.name_or_path}", f"Save that of {original} there."
    vocabulary = expected.get_vocab()
    if not vocabulary.items() <= own.get_vocab().items():
        raise LacunaError(f"{name} is not the release's. {fix}")
    ordinary = vocabulary.keys() - expected.get_added_vocab().keys()
    if special := ordinary & {*own.all_special_tokens, *own.get_added_vocab()}:
        raise LacunaError(
            f"{name} makes '{min(special)}' a special token, such as padding, which would drop "
            f"it from every answer. {fix}"
        )


def nearest_reference(loaded: HasWeights, release: Release) -> Reference:
    weights, truth = whole_weights(loaded.model), Truth(release)

    def squared_distance(name: str, theirs: Tensor) -> float:
        return float(torch.dist(weights[name][: len(theirs)].cpu(), theirs.float())) ** 2

    return min(
        truth.references,
        key=lambda name: sum(squared_distance(*each) for each in truth.weights(name).items()),
    )
