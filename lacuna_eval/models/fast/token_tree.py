"""A shortcut for a small OLMo or Llama on a CPU: its texts as a tree, with a node for each token.

Texts that open alike share those nodes, nothing is padded, and the last layer runs only where
logits are wanted. The norms and the attention, which are half of a narrow model's time, are fused.
"""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.models.trials import agrees, once_per_model, plain_logits, trial_text

ROOT = -1
_WIDEST = 1023  # beyond this, nearly all of a pass is matrix products
_DEEPEST = 384  # tokens. On longer texts, torch's own attention is faster and takes less memory.
_FAMILIES = {"olmo2": "Olmo2", "llama": "Llama"}
_PARTS = ("ForCausalLM", "Model", "DecoderLayer", "Attention", "MLP", "RMSNorm", "RotaryEmbedding")
_KNOWN_MODULES = {family + part for family in _FAMILIES.values() for part in _PARTS}
_KNOWN_MODULES |= {"SiLUActivation", "Linear", "Embedding", "ModuleList"}


class Tree:
    """Texts as a tree of tokens. With `remembers` it keeps its keys and values, and can grow."""

    def __init__(self, remembers: bool = False) -> None:
        self._parents, self._depths = array("q"), array("q")
        self._unread: dict[tuple[int, int], int] = {}  # nodes, by their parent and their token
        self._memory: dict[object, Tensor] | None = {} if remembers else None
        self._free: list[int] = []  # nodes whose number and memory a new one may take

    def child(self, parent: int, token: int) -> int:
        if (node := self._unread.get((parent, token))) is None:
            if not self._free:
                self._free.append(len(self._parents))
                self._parents.append(ROOT)
                self._depths.append(0)
            node = self._unread[parent, token] = self._free.pop()
            self._parents[node] = parent
            self._depths[node] = 0 if parent == ROOT else self._depths[parent] + 1
        return node

    def keep_only(self, ends: Iterable[int]) -> None:
        """Free every node that does not lead to one of these. All have to have been run."""
        parents, is_kept = np.array(self._parents), np.zeros(len(self._parents), bool)
        nodes = np.fromiter(ends, np.int64)
        while len(nodes := nodes[nodes != ROOT]):
            is_kept[nodes] = True
            nodes = parents[nodes]
        self._free = np.flatnonzero(~is_kept).tolist()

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

        body, new = model.model, torch.tensor(list(self._unread.values()))
        states = embedded
        if states is None:
            states = body.embed_tokens(torch.tensor([token for _, token in self._unread]))
        parents, depths = (torch.from_numpy(np.array(x)) for x in (self._parents, self._depths))
        depths, rows = depths[new], parents.index_copy(0, new, torch.arange(len(new)))
        paths = Paths(new, parents, int(depths.max()) + 1)
        distinct, repeated = torch.tensor(wanted).unique(return_inverse=True)
        table = body.rotary_emb(states, torch.arange(paths.longest)[None])
        angles = [each[0, :, : each.shape[2] // 2][depths] for each in table]
        scaled = [each * body.layers[0].self_attn.scaling for each in angles]

        # Llama norms what enters a block, and OLMo what leaves it.
        is_llama = model.config.model_type == "llama"
        for layer in body.layers:
            attention, by_head = layer.self_attn, (-1, layer.self_attn.head_dim)
            inputs = normed(layer.input_layernorm, states) if is_llama else states
            keys = attention.k_proj(inputs)
            keys = (keys if is_llama else normed(attention.k_norm, keys)).unflatten(1, by_head)
            keys = self._beside_earlier(attention.k_proj, rotate(keys, *angles), new)
            values = self._beside_earlier(
                attention.v_proj, attention.v_proj(inputs).unflatten(1, by_head), new
            )
            if layer is body.layers[-1]:
                kept = (each.index_select(0, rows[distinct]) for each in (states, inputs, *scaled))
                (states, inputs, *scaled), paths = kept, paths._replace(nodes=distinct)
            queries = attention.q_proj(inputs)
            queries = queries if is_llama else normed(attention.q_norm, queries)
            attended = attend(rotate(queries.unflatten(1, by_head), *scaled), keys, values, paths)
            attended = attention.o_proj(attended.flatten(1))
            if is_llama:
                states = states + attended
                states = states + layer.mlp(normed(layer.post_attention_layernorm, states))
            else:
                states = states + normed(layer.post_attention_layernorm, attended)
                states = states + normed(layer.post_feedforward_layernorm, layer.mlp(states))
        self._unread.clear()
        logits: Tensor = model.lm_head(normed(body.norm, states).index_select(0, repeated))
        return logits

    def _beside_earlier(self, source: object, values: Tensor, nodes: Tensor) -> Tensor:
        """Return the keys or values of every node, given those of the new ones."""
        if self._memory is None:
            return values
        if len(kept := self._memory.get(source, values[:0])) < len(self._parents):
            self._memory[source] = values.new_empty(2 * len(self._parents), *values.shape[1:])
            self._memory[source][: len(kept)] = kept
        return self._memory[source].index_copy_(0, nodes, values)


def runs_as_tree(model: PreTrainedModel, longest: int = 0) -> bool:
    """Say whether a model may run as a tree now, on texts of up to so many tokens.

    A hook, which a tree would skip, can come any time.
    """
    config = model.config
    if config.model_type not in _FAMILIES or config.hidden_size > _WIDEST or longest > _DEEPEST:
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
    texts = [trial_text(model, 4, 0) + trial_text(model, n, seed=n) for n in (30, 9, 14)]

    def logits() -> Tensor:
        tree = Tree(remembers=True)
        nodes = [node for ids in (*texts[:-1], texts[-1][:-1]) for node in tree.path(ids)]
        earlier = tree.logits(model, nodes)
        return torch.cat([earlier, tree.logits(model, [tree.child(nodes[-1], texts[-1][-1])])])

    is_usual = config.rope_parameters["rope_type"] == "default"  # others change with the length
    return is_usual and agrees(logits, torch.cat([plain_logits(model, ids) for ids in texts]))
