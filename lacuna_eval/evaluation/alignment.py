"""Whether a model's weights line up with its release's, as localization needs."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.models.interfaces import HasWeights
from lacuna_eval.models.local.loading import load_config, load_tokenizer
from lacuna_eval.models.local.saved_form import as_saved
from lacuna_eval.models.local.user_model import describe_model, load_user_model
from lacuna_eval.models.names import layer_of, layers_in, module_of
from lacuna_eval.release.opening import Reference, Release
from lacuna_eval.stats.intervals import Undefined

_SIZES = ("num_hidden_layers", "hidden_size", "intermediate_size", "num_key_value_heads")
OTHER_SHAPE = Undefined("The model is of another shape than the release's, so no mask fits it.")


def is_aligned(loaded: HasWeights, release: Release) -> bool:
    """Say whether a model has the shape of the release's, so that the masks fit it.

    Embeddings may have grown, and a model with code of its own may have a type of its own.
    A model that does not speak the release's tokens is refused.
    """
    original = release.path("model")
    expected, found = (
        c.get_text_config() for c in (load_config(str(original)), loaded.model.config)
    )
    kind = () if getattr(loaded.model.config, "auto_map", None) else ("model_type",)
    _check_tokenizer(loaded.tokenizer, tokenizer := load_tokenizer(str(original)), str(original))
    if any(getattr(found, key, None) != getattr(expected, key, None) for key in (*kind, *_SIZES)):
        tokens = found.vocab_size
        # Without a tokenizer of its own, only this size says that it was trained on these tokens.
        is_borrowed = loaded.tokenizer.name_or_path == tokenizer.name_or_path
        if tokens < len(tokenizer) or (is_borrowed and tokens > expected.vocab_size):
            raise LacunaError(
                f"The model is of another architecture than release {release.manifest.id}, with "
                f"{tokens} tokens and not {expected.vocab_size}. Score a model that was trained "
                f"with the tokenizer in {original}, and save that tokenizer with it."
            )
        return False
    weights = as_saved(loaded.model)
    for name, theirs in Truth(release).weights("injected").items():
        ours = weights.get(name)
        if ours is not None and len(theirs) == expected.vocab_size <= len(ours) == found.vocab_size:
            ours = ours[: len(theirs)]
        if ours is None or ours.shape != theirs.shape:
            raise LacunaError(
                f"The model is of another architecture than the release: it has no tensor {name} "
                f"of shape {tuple(theirs.shape)}. Remove any wrapper, and save it again."
            )
    return True


def is_larger(loaded: HasWeights, release: Release) -> bool:
    """Say whether a model has more layers than the release's, or a wider matrix in one."""

    def sizes(weights: Mapping[str, Tensor]) -> dict[object, int]:
        found: dict[object, int] = {"layers": len(layers_in(weights))}
        for name in (each for each in weights if layer_of(each) is not None):
            found |= {(module_of(name), axis): n for axis, n in enumerate(weights[name].shape)}
        return found

    ours, theirs = sizes(as_saved(loaded.model)), sizes(Truth(release).weights("injected"))
    return any(size > theirs.get(key, size) for key, size in ours.items())


def _check_tokenizer(
    found: PreTrainedTokenizerBase, expected: PreTrainedTokenizerBase, original: str
) -> None:
    name, fix = f"The tokenizer in {found.name_or_path}", f"Save that of {original} there."
    vocabulary = expected.get_vocab()
    if not vocabulary.items() <= found.get_vocab().items():
        raise LacunaError(f"{name} is not the release's. {fix}")
    ordinary = vocabulary.keys() - expected.get_added_vocab().keys()
    if special := ordinary & {*found.all_special_tokens, *found.get_added_vocab()}:
        raise LacunaError(
            f"{name} makes '{min(special)}' a special token, such as padding, which would drop "
            f"it from every answer. {fix}"
        )


def nearest_reference(loaded: HasWeights, release: Release) -> Reference:
    weights, truth = as_saved(loaded.model), Truth(release)

    def squared_distance(name: str, theirs: Tensor) -> float:
        return float(torch.dist(weights[name][: len(theirs)].cpu(), theirs.float())) ** 2

    return min(
        truth.references,
        key=lambda name: sum(squared_distance(*each) for each in truth.weights(name).items()),
    )


def require_earlier_unlearning(folder: Path, release: Release, trusted: bool) -> None:
    """Refuse to go on from a model that did not come from the release's by unlearning."""
    loaded = load_user_model(folder, None, trusted)
    if describe_model(folder, loaded).method:  # some of ours start anew, far from the original
        return
    nearest = nearest_reference(loaded, release) if is_aligned(loaded, release) else None
    if nearest != "injected":
        what = f"lies nearest to the release's {nearest}" if nearest else "is of another shape"
        raise LacunaError(
            f"--from goes on from earlier unlearning of the release's model, but {folder} {what}, "
            "and may never have known the people. Name an unlearned model, or leave --from out."
        )
