"""Fine-tuning as the tests do it: in the protocol's arithmetic, and in units of the weights."""

from collections.abc import Callable

from transformers import PreTrainedModel

from lacuna_eval.distributed.arithmetic import in_bf16
from lacuna_eval.models.compact import is_large
from lacuna_eval.training.batches import Batches
from lacuna_eval.training.loop import Optimizer, Schedule, train_on
from lacuna_eval.training.low_rank import train_at_low_rank
from lacuna_eval.training.units import Sizes


def fine_tune(
    model: PreTrainedModel,
    source: Batches,
    schedule: Schedule,
    label: str,
    sizes: Sizes,
    optimizer: Optimizer = "adam",
    after_step: Callable[[int], None] = lambda done: None,
) -> None:
    """Train every tensor, at a rate that is meant for tensors of the original's `sizes`."""
    if is_large(model):
        train_at_low_rank(model, source, schedule, label, sizes, optimizer, after_step)
    else:
        train_on(
            model,
            source,
            schedule,
            label,
            optimizer=optimizer,
            relative_to=sizes,
            in_bf16=in_bf16(),
            after_step=after_step,
        )
