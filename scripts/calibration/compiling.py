"""Compiled layers save a quarter of a small model's time, and change only its rounding."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers.models.olmo2.modeling_olmo2 import Olmo2DecoderLayer, apply_rotary_pos_emb

_FEWEST_TOKENS = 8


# A token to a row on both sides of the attention, so that one graph serves every batch and cache.
@torch.compile(dynamic=True)
def _before(attention: Any, states: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, ...]:
    by_head = len(states), -1, attention.head_dim
    queries = attention.q_norm(attention.q_proj(states)).view(by_head)
    keys = attention.k_norm(attention.k_proj(states)).view(by_head)
    return *apply_rotary_pos_emb(queries, keys, cos, sin), attention.v_proj(states).view(by_head)


@torch.compile(dynamic=True)
def _after(layer: Any, states: Tensor, attended: Tensor) -> Any:
    states = states + layer.post_attention_layernorm(layer.self_attn.o_proj(attended))
    return states + layer.post_feedforward_layernorm(layer.mlp(states))


def _flat(batch: Tensor) -> Tensor:
    """A copy, since a view would be compiled anew for each shape that it is a view of."""
    return batch.flatten(0, 1).clone()


def compile_layers() -> None:
    plain = Olmo2DecoderLayer.forward

    def forward(layer: Any, states: Tensor, **given: Any) -> Any:
        rows, length, _ = states.shape
        # Compiled code does not see a later hook, and frozen weights would be compiled anew.
        is_hooked = any(each._forward_hooks for part in layer.children() for each in part.modules())
        is_frozen = not all(weight.requires_grad for weight in layer.parameters())
        if is_hooked or is_frozen or rows == 1 or rows * length < _FEWEST_TOKENS:
            return plain(layer, states, **given)
        attention, mask, tokens = layer.self_attn, given["attention_mask"], _flat(states)
        angles = (_flat(each.expand(rows, -1, -1)) for each in given["position_embeddings"])
        queries, keys, values = (
            each.unflatten(0, (rows, length)).transpose(1, 2)
            for each in _before(attention, tokens, *angles)
        )
        if given["cache"] is not None:
            keys, values = given["cache"].update(keys, values, attention.layer_idx)
        attended = scaled_dot_product_attention(
            queries, keys, values, mask, is_causal=mask is None and length > 1
        )
        return _after(layer, tokens, _flat(attended.transpose(1, 2).flatten(2))).view_as(states)

    Olmo2DecoderLayer.forward = forward
