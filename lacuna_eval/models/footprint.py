"""The memory that a pass through a model takes, and how much one may take."""

from dataclasses import dataclass

import torch
from transformers import PreTrainedConfig, PreTrainedModel

from lacuna_eval.distributed.devices import batch_factor
from lacuna_eval.models.trials import once_per_model

_FLOAT = 4
_LEAST, _FOR_EACH_WEIGHT, _MOST = 2.5e8, 0.5, 4e9  # of a pass, in bytes
MOST_RANK, WIDTH_PER_RANK = 32, 16
_BYTES_PER_ENTRY = 24  # the factor, its two moments, its copy in units, and both gradients


@dataclass(frozen=True)
class Footprint:
    """A model's sizes. Each property is in bytes, and all but the first are for one token."""

    weights: int
    layers: int
    width: int
    mlp_width: int
    key_width: int
    tokens: int

    @classmethod
    def of_config(cls, whole: PreTrainedConfig, weights: int) -> "Footprint":
        config = whole.get_text_config()

        def size(key: str, usual: int) -> int:
            return found if isinstance(found := getattr(config, key, None), int) else usual

        width, heads = config.hidden_size, size("num_attention_heads", 1)
        key_width = size("num_key_value_heads", heads) * size("head_dim", width // heads)
        mlp_width = size("intermediate_size", 4 * width)
        return cls(
            weights, config.num_hidden_layers, width, mlp_width, key_width, config.vocab_size
        )

    @property
    def allowance(self) -> float:
        return allowance_for(self.weights)

    @property
    def passing(self) -> int:
        """In a pass without gradients, which holds one layer's activations at a time."""
        return _FLOAT * (8 * self.width + 4 * self.mlp_width)

    @property
    def cached(self) -> int:
        return _FLOAT * 2 * self.layers * self.key_width

    @property
    def training(self) -> int:
        return self.layers * self._of_a_layer + self.passing

    @property
    def recomputing(self) -> int:
        """In training that keeps only each layer's input, and runs the layer again."""
        return _FLOAT * self.layers * self.width + self._of_a_layer + self.passing

    @property
    def _of_a_layer(self) -> int:
        return _FLOAT * (14 * self.width + 4 * self.mlp_width)

    @property
    def predicted(self) -> int:
        """For its logits, with their softmax and gradient."""
        return _FLOAT * 3 * self.tokens


def allowance_for(weights: int) -> float:
    """Return what one pass may take. It ignores free memory, so that batches do not vary."""
    return min(_MOST, _LEAST * batch_factor() + _FOR_EACH_WEIGHT * weights)


def rank_of(rows: int, columns: int) -> int:
    """Return the rank at which a large model's matrix is fine-tuned."""
    return max(1, min(MOST_RANK, min(rows, columns) // WIDTH_PER_RANK))


def factor_bytes(shape: torch.Size) -> int:
    """Return the memory that fine-tuning at low rank takes for a tensor."""
    columns = shape[-1] if len(shape) > 1 else 1
    rows = shape.numel() // max(1, columns)
    return _BYTES_PER_ENTRY * rank_of(rows, columns) * (rows + columns)


@once_per_model
def footprint(model: PreTrainedModel) -> Footprint:
    return Footprint.of_config(model.config, model.num_parameters())
