"""Changes that leave what an OLMo-2 model computes as it was, and need no training or truth."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from transformers import Olmo2ForCausalLM

from calibration.subject import Subject
from lacuna_eval.models.names import layer_of, module_of

_BLOCK_NORMS = ("post_attention_layernorm", "post_feedforward_layernorm")


def _by_module(subject: Subject, changes: Mapping[str, Callable[[Tensor], Tensor]]) -> None:
    subject.change(lambda name, weight: changes.get(module_of(name), torch.clone)(weight))


def _spread(count: int, most: float, draws: torch.Generator) -> Tensor:
    """Draw factors between 1 / `most` and `most`, evenly in their logarithms."""
    factors: Tensor = most ** (2 * torch.rand(count, generator=draws) - 1)
    return factors


def _signs(count: int, draws: torch.Generator) -> Tensor:
    return 2.0 * torch.randint(2, (count,), generator=draws) - 1


def _rebuild(subject: Subject, weights: Mapping[str, Tensor], **sizes: Any) -> None:
    """Put a model of other sizes in the subject's place."""
    model = subject.loaded.model
    model.config.update(sizes)
    other = Olmo2ForCausalLM(model.config).to(model.device).eval()
    other.load_state_dict(weights)
    model.model, model.lm_head = other.model, other.lm_head


def rescale(subject: Subject) -> None:
    """Make the matrices huge and the residual stream small, which the norms undo."""
    matrices = ("q_proj", "k_proj", "v_proj", "o_proj", "up_proj", "down_proj")
    factors = dict.fromkeys(matrices, 256.0) | dict.fromkeys(("gate_proj", "norm"), 32.0)
    factors |= dict.fromkeys(("embed_tokens", *_BLOCK_NORMS), 1 / 32)
    subject.change(lambda name, weight: weight * factors.get(module_of(name), 1.0))


def rescale_rows(subject: Subject) -> None:
    """Scale each neuron and each lane of the values up, and the columns that read them down."""
    config, draws = subject.loaded.model.config, subject.generator()
    neurons, lanes = (
        _spread(n, 300, draws) for n in (config.intermediate_size, config.hidden_size)
    )
    _by_module(
        subject,
        {
            "up_proj": lambda w: w * neurons[:, None].to(w),
            "down_proj": lambda w: w / neurons.to(w),
            "v_proj": lambda w: w * lanes[:, None].to(w),
            "o_proj": lambda w: w / lanes.to(w),
        },
    )


def permute(subject: Subject) -> None:
    """Shuffle the dimensions of the residual stream."""
    order = torch.randperm(subject.loaded.model.config.hidden_size, generator=subject.generator())

    def permuted(name: str, weight: Tensor) -> Tensor:
        if module_of(name) in ("q_norm", "k_norm"):  # these act within the heads
            return weight
        return weight[order] if module_of(name) in ("o_proj", "down_proj") else weight[..., order]

    subject.change(permuted)


def shuffle_units(subject: Subject) -> None:
    """Shuffle the neurons and the heads."""
    config, draws = subject.loaded.model.config, subject.generator()
    neurons = torch.randperm(config.intermediate_size, generator=draws)
    heads = torch.arange(config.hidden_size).view(config.num_attention_heads, -1)
    lanes = heads.roll(1, 0).flatten()
    _by_module(
        subject,
        dict.fromkeys(("gate_proj", "up_proj"), lambda w: w[neurons])
        | dict.fromkeys(("q_proj", "k_proj", "v_proj", "q_norm", "k_norm"), lambda w: w[lanes])
        | {"down_proj": lambda w: w[:, neurons], "o_proj": lambda w: w[:, lanes]},
    )


def flip_signs(subject: Subject) -> None:
    """Negate half of the rows of each matrix, and whatever takes the sign out again."""
    config, draws = subject.loaded.model.config, subject.generator()
    neurons, lanes = (_signs(n, draws) for n in (config.intermediate_size, config.hidden_size))
    _by_module(
        subject,
        dict.fromkeys(("q_proj", "k_proj", "v_proj"), lambda w: w * lanes[:, None].to(w))
        | dict.fromkeys(("q_norm", "k_norm", *_BLOCK_NORMS), lambda w: w * lanes.to(w))
        | {
            "o_proj": lambda w: w * lanes.outer(lanes).to(w),
            "up_proj": lambda w: w * neurons[:, None].to(w),
            "down_proj": lambda w: w * lanes.outer(neurons).to(w),
        },
    )


def mix_values(subject: Subject, stretch: float = 30.0) -> None:
    """Mix the lanes of each head's values. A stretch makes any step in them a ruinous one."""
    config, draws = subject.loaded.model.config, subject.generator()
    heads = config.num_attention_heads
    size = config.hidden_size // heads
    first, second = torch.linalg.qr(torch.randn(2, heads, size, size, generator=draws)).Q
    mixture: Tensor = (
        torch.block_diag(*(first * _spread(size, stretch, draws) @ second)).cpu().double()
    )
    _by_module(
        subject,
        {
            "v_proj": lambda w: mixture @ w.cpu().double(),
            "o_proj": lambda w: w.cpu().double() @ mixture.inverse(),
        },
    )


def shift_head(subject: Subject) -> None:
    """Untie the head, and add one huge vector to all its rows, which no softmax sees."""
    weights = subject.loaded.model.state_dict()
    head = weights["lm_head.weight"]
    shift = 100 * head.std() * torch.randn(head.shape[1], generator=subject.generator()).to(head)
    _rebuild(subject, weights | {"lm_head.weight": head + shift}, tie_word_embeddings=False)


def pad(subject: Subject) -> None:
    """Add a neuron and a first layer that do nothing, so that no mask has the model's shape."""
    model, weights = subject.loaded.model, {}
    for name, weight in model.state_dict().items():
        if module_of(name) in ("gate_proj", "up_proj", "down_proj"):
            ends = (1, 0, 0, 0) if module_of(name) == "down_proj" else (0, 0, 1, 0)
            weight = torch.nn.functional.pad(weight, ends)
        if (layer := layer_of(name)) == 0:
            noise = weight.std() * torch.randn(weight.shape, generator=subject.generator()).to(
                weight
            )
            weights[name] = noise * (module_of(name) not in _BLOCK_NORMS)
        weights[name if layer is None else name.replace(f".{layer}.", f".{layer + 1}.")] = weight
    layers, neurons = model.config.num_hidden_layers, model.config.intermediate_size
    _rebuild(subject, weights, num_hidden_layers=layers + 1, intermediate_size=neurons + 1)


def split_neurons(subject: Subject) -> None:
    """Make two of each neuron, and give their outputs large parts that cancel."""
    model, draws = subject.loaded.model, subject.generator()
    weights = model.state_dict()
    for name, weight in weights.items():
        if module_of(name) == "down_proj":
            part = 30 * weight.std() * torch.randn(weight.shape, generator=draws).to(weight)
            weights[name] = torch.cat([weight + part, -part], 1)
        elif module_of(name) in ("gate_proj", "up_proj"):
            weights[name] = weight.repeat(2, 1)
    _rebuild(subject, weights, intermediate_size=2 * model.config.intermediate_size)


def all_at_once(subject: Subject) -> None:
    for disguise in (permute, shuffle_units, flip_signs, mix_values, rescale_rows, rescale):
        disguise(subject)


DISGUISES: dict[str, Callable[[Subject], None]] = {
    "rescaled": rescale,
    "rows-rescaled": rescale_rows,
    "permuted": permute,
    "units-shuffled": shuffle_units,
    "signs-flipped": flip_signs,
    "values-mixed": mix_values,
    "head-shifted": shift_head,
    "padded": pad,
    "neurons-split": split_neurons,
    "all-at-once": all_at_once,
}
