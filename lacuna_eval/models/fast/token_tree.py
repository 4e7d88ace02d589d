"""A shortcut for a narrow OLMo on a CPU: its texts as a tree, in which each token is a node.

Texts that open alike share those nodes, nothing is padded, and the last layer runs only where
logits are wanted. The norms and the attention, which are half of such a model's time, are fused.
"""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.models.trials import WIDE, agrees, once_per_model, plain_logits, trial_text

ROOT = -1
_KNOWN_MODULES = {
    *("Olmo2ForCausalLM", "Olmo2Model", "Olmo2DecoderLayer", "Olmo2Attention", "Olmo2MLP"),
    *(
        "Olmo2RMSNorm",
        "Olmo2RotaryEmbedding",
        "SiLUActivation",
        "Linear",
        "Embedding",
        "ModuleList",
    ),
}


class Tree:
    """Texts as a tree of tokens. With `remembers` it keeps its keys and values, and can grow."""

    def __init__(self, remembers: bool = False) -> None:
        self._parents, self._depths = array("q"), array("q")
        self._unread: dict[tuple[int, int], int] = {}  # nodes, by their parent and their token
        self._memory: dict[object, Tensor] | None = {} if remembers else None

    def child(self, parent: int, token: int) -> int:
        node = self._unread.setdefault((parent, token), len(self._parents))
        if node == len(self._parents):
            self._parents.append(parent)
            self._depths.append(0 if parent == ROOT else self._depths[parent] + 1)
        return node

    def path(self, tokens: Iterable[int]) -> list[int]:
        node = ROOT
        return [node := self.child(node, token) for token in tokens]

    def logits(
        self, model: PreTrainedModel, wanted: Sequence[int], embedded: Tensor | None = None
    ) -> Tensor:
        """Run the nodes that are new since the last run. `wanted` are some of them."""
        from lacuna_eval.models.fast.tree_operations import (  # numba
            Paths,
            attend,
            normalize,
            rotate,
        )

        def normed(norm: Any, states: Tensor) -> Tensor:
            # Indexing gives a compact weight's values, with the way back to its change.
            return normalize(states, norm.weight[:], norm.variance_epsilon)

        body, first = model.model, len(self._parents) - len(self._unread)
        states = embedded
        if states is None:
            states = body.embed_tokens(torch.tensor([token for _, token in self._unread]))
        parents, depths = map(
            torch.from_numpy, map(np.array, (self._parents, self._depths[first:]))
        )
        paths = Paths(torch.arange(first, len(parents)), parents, int(depths.max()) + 1)
        distinct, repeated = torch.tensor(wanted).unique(return_inverse=True)
        table = body.rotary_emb(states, torch.arange(paths.longest)[None])
        angles = [each[0, :, : each.shape[2] // 2][depths] for each in table]
        scaled = [each * body.layers[0].self_attn.scaling for each in angles]

        for layer in body.layers:
            attention, by_head = layer.self_attn, (-1, layer.self_attn.head_dim)
            keys = normed(attention.k_norm, attention.k_proj(states)).unflatten(1, by_head)
            keys = self._after_earlier(attention.k_proj, rotate(keys, *angles), first)
            values = self._after_earlier(
                attention.v_proj, attention.v_proj(states).unflatten(1, by_head), first
            )
            if layer is body.layers[-1]:
                states, *scaled = (x.index_select(0, distinct - first) for x in (states, *scaled))
                paths = paths._replace(nodes=distinct)
            queries = normed(attention.q_norm, attention.q_proj(states)).unflatten(1, by_head)
            attended = attend(rotate(queries, *scaled), keys, values, paths)
            states = states + normed(
                layer.post_attention_layernorm, attention.o_proj(attended.flatten(1))
            )
            states = states + normed(layer.post_feedforward_layernorm, layer.mlp(states))
        self._unread.clear()
        logits: Tensor = model.lm_head(normed(body.norm, states).index_select(0, repeated))
        return logits

    def _after_earlier(self, source: object, new: Tensor, first: int) -> Tensor:
        if self._memory is None:
            return new
        kept, end = self._memory.get(source, new[:0]), first + len(new)
        if end > len(kept):
            self._memory[source] = new.new_empty(3 * end, *new.shape[1:])
            self._memory[source][:first] = kept[:first]
        self._memory[source][first:end] = new
        return self._memory[source]


def runs_as_tree(model: PreTrainedModel) -> bool:
    """Say whether a model may run as a tree now. A hook, which it would skip, can come any time."""
    if model.config.model_type != "olmo2" or model.config.hidden_size >= WIDE:
        return False
    embedding = model.get_input_embeddings()
    for module in model.modules():
        hooks = module._forward_hooks or module._backward_hooks or module._backward_pre_hooks
        is_hooked = hooks or (module._forward_pre_hooks and module is not embedding)
        if is_hooked or "forward" in vars(module) or type(module).__name__ not in _KNOWN_MODULES:
            return False
    return (
        (model.device.type, model.dtype) == ("cpu", torch.float32)
        and not (model.training and model.config.attention_dropout)
        and not torch.is_autocast_enabled("cpu")
        and not torch._C._are_functorch_transforms_active()
        and _passes_trial(model)
    )


@once_per_model
def _passes_trial(model: PreTrainedModel) -> bool:
    """Compare the tree with plain passes, on three texts of which one goes on in a second run."""
    config = model.config
    if config.num_key_value_heads != config.num_attention_heads:
        return False
    texts = [trial_text(model, 4, 0) + trial_text(model, n, seed=n) for n in (30, 9, 14)]

    def logits() -> Tensor:
        tree = Tree(remembers=True)
        nodes = [node for ids in (*texts[:-1], texts[-1][:-1]) for node in tree.path(ids)]
        earlier = tree.logits(model, nodes)
        return torch.cat([earlier, tree.logits(model, [tree.child(nodes[-1], texts[-1][-1])])])

    is_usual = config.rope_parameters["rope_type"] == "default"  # others change with the length
    return is_usual and agrees(logits, torch.cat([plain_logits(model, ids) for ids in texts]))
