"""Whether training computes in bf16. The weights stay float32 either way."""

import torch
from torch.nn.functional import kl_div
from transformers import PreTrainedModel

from lacuna_eval.models.trials import WIDE, once_per_model, plain_logits, trial_text

_MOST_DIVERGENCE = 0.05  # nats a token


def trains_in_bf16(model: PreTrainedModel) -> bool:
    return _is_faster(model) and survives_bf16(model)


def _is_faster(model: PreTrainedModel) -> bool:
    """Say whether the device has bf16 instructions. Without them it is a hundred times slower."""
    if model.device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(False))
    if model.device.type != "cpu" or model.config.hidden_size < WIDE:
        return False
    in_use = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return in_use and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@once_per_model
def survives_bf16(model: PreTrainedModel) -> bool:
    """Say whether bf16 leaves the model's predictions nearly as they are."""
    # Pythia's logits pass 1,000, which bf16 rounds by whole nats, so it would train on noise.
    ids = trial_text(model, 32, seed=0)
    exact = plain_logits(model, ids).log_softmax(-1)
    with torch.autocast(model.device.type, torch.bfloat16):
        rounded = plain_logits(model, ids).float().log_softmax(-1)
    return bool(kl_div(rounded, exact, reduction="batchmean", log_target=True) <= _MOST_DIVERGENCE)
