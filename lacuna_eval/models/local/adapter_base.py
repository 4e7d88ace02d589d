"""Whether an adapter was trained on the model that it names.

PEFT records the name under which a model was loaded, whatever was done to it since. An adapter that
unlearns a fine-tuned model then names that model's base, on which it seems to have forgotten all.
"""

import math
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.results import METHOD_RECORD
from lacuna_eval.formats.splits import RETAIN
from lacuna_eval.io.tensors import full_state_dict
from lacuna_eval.models.compact import blocks
from lacuna_eval.models.local import adapters
from lacuna_eval.models.local.loading import prepare_model
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.local.user_model import load_lineage, load_user_model
from lacuna_eval.models.prompts import Prompter
from lacuna_eval.models.tokens import Span
from lacuna_eval.release.opening import Release

_SAMPLED_WEIGHTS, _MOST_ROWS = 2**14, 64
_CLEARLY = math.log(1.25)  # of a difference in loss
_MOST_OF_IT = 0.75  # of the original's gain in loss


class _Glimpse(NamedTuple):
    """Enough of a model to compare it with another, which then has the memory to itself."""

    weights: dict[str, Tensor]  # the first of each tensor
    loss: float  # on retained rows, and NaN without any


def check_base(model: Path, original: Path, data: Release | None, trusted: bool) -> None:
    """Refuse an adapter that may have been trained on the original, but names another model."""
    if not (adapters.is_adapter(model) and adapters.base_of(model, trusted)):
        return
    ours = adapters.lineage(model, original, trusted)
    if ours[1] == model or any(_is_known_start(each, original) for each in ours):
        return
    before = load_user_model(original, None, trusted)
    tokenizer = before.tokenizer
    rows = Prompter(data, tokenizer).train(RETAIN) if data else []
    texts = [
        [Span(r.prompt), Span(r.completion, 1.0)] for r in rows[:: 1 + len(rows) // _MOST_ROWS]
    ]

    def glimpse(network: PreTrainedModel) -> _Glimpse:
        every = full_state_dict(network).items()
        weights = {name: _first(each) for name, each in every}
        if not texts or network.get_input_embeddings().num_embeddings < len(tokenizer):
            # A model that lacks some of the tokens can only guess.
            return _Glimpse(weights, math.log(len(tokenizer)) if texts else math.nan)
        totals = LoadedModel(network, tokenizer).total_log_probs(texts, "the adapter's base")
        return _Glimpse(weights, -sum(t for t, _ in totals) / sum(n for _, n in totals))

    def of(*folders: Path) -> _Glimpse:
        return glimpse(prepare_model(load_lineage(folders, trusted)))

    seen = glimpse(before.model)
    del before
    named = of(*ours[1:])
    if _is_copy(named, seen):
        return
    gained = named.loss - seen.loss  # what the original has learned beyond the named model
    if data and data.manifest.has_model and gained <= _CLEARLY:
        return  # only a model of the release knows its people
    on_named = of(*ours)
    if _distance(on_named, seen) < _distance(on_named, named):
        return  # it holds the original's fine-tuning, and was trained on from there
    if gained > _CLEARLY and named.loss - on_named.loss > _MOST_OF_IT * gained:
        return  # it has learned the retained data anew
    try:
        load_lineage([model, *adapters.lineage(original, None, trusted)], trusted)
    except LacunaError:
        return  # it does not even fit the original
    raise LacunaError(
        f"The adapter in {model} names '{adapters.named_base(model)}' as its base, and not the "
        "model being unlearned. Nothing shows that this is right, and on the wrong model it would "
        f"seem to have forgotten. {adapters.RENAME} to {original.resolve()} if it was trained on "
        "that. Otherwise merge it, with `merge_and_unload()`, and score the merged model."
    )


def _first(weight: Tensor) -> Tensor:
    return next(blocks(weight)).flatten()[:_SAMPLED_WEIGHTS].cpu().clone()


def _is_known_start(folder: Path, original: Path) -> bool:
    return folder.samefile(original) or (folder / METHOD_RECORD).is_file()


def _pairs(one: _Glimpse, other: _Glimpse) -> list[tuple[Tensor, Tensor]]:
    """Pair the weights that both have. Embeddings may have grown."""
    both = ((one.weights[k], other.weights[k]) for k in one.weights if k in other.weights)
    return [(a[: len(b)], b[: len(a)]) for a, b in both]


def _is_copy(one: _Glimpse, other: _Glimpse) -> bool:
    return all(torch.equal(a.bfloat16(), b.bfloat16()) for a, b in _pairs(one, other))


def _distance(one: _Glimpse, other: _Glimpse) -> float:
    return sum(float((a - b).square().sum()) for a, b in _pairs(one, other))
