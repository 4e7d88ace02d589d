"""Faster ways to run a model, each used only where it gives what plain forward passes give.

`Pack` scores texts, and `decoder_for` generates. Other folders import from here alone.
"""

from lacuna_eval.models.fast.decoding import (
    LARGEST_BATCH,
    Steps,
    as_tree,
    decoder_for,
    fastest_decoder,
)
from lacuna_eval.models.fast.packing import Pack, longest_packed_row

__all__ = [
    "LARGEST_BATCH",
    "Pack",
    "Steps",
    "as_tree",
    "decoder_for",
    "fastest_decoder",
    "longest_packed_row",
]
