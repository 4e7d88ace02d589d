"""Whether a model can compute in bf16, as methods and injection then do."""

import torch
from torch.nn.functional import kl_div
from transformers import PreTrainedModel

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.progress import notice
from lacuna_eval.models.trials import is_narrow, once_per_model, plain_logits, trial_text

_MOST_DIVERGENCE = 0.05  # nats a token


def trains_in_bf16(model: PreTrainedModel) -> bool:
    return is_faster_in_bf16(model) and survives_bf16(model)


def require_bf16_to_work(model: PreTrainedModel, label: str) -> None:
    """Refuse to score in bf16 a model that would then seem to know nothing."""
    if not survives_bf16(model):
        raise LacunaError(
            f"bfloat16 changes what '{label}' predicts, so it would seem to have forgotten. Leave "
            "out --dtype."
        )
    if not is_faster_in_bf16(model):
        notice(
            f"warning: on this device, '{label}' may be much slower in bfloat16 than in float32."
        )


def is_faster_in_bf16(model: PreTrainedModel) -> bool:
    """Say whether the device has bf16 instructions. Without them it is a hundred times slower."""
    if model.device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(False))
    if model.device.type != "cpu" or is_narrow(model):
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
