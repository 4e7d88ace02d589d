"""The loss of maximum-entropy unlearning, which several methods build on."""

from torch import Tensor

from lacuna_eval.models.fast import Pack
from lacuna_eval.models.tokens import Example
from lacuna_eval.unlearn.method import Job


def negative_entropy(job: Job, batch: list[Example]) -> Tensor:
    """The mean over the batch's targets, of the model's prediction there."""

    def at_targets(pack: Pack) -> Tensor:
        log_probs = pack.logits(job.model).log_softmax(1)
        return (log_probs.exp() * log_probs).sum(1)

    return job.measured(batch, at_targets).mean()
