"""The loss of maximum-entropy unlearning, which several methods build on."""

from torch import Tensor

from lacuna_eval import Example, Job


def negative_entropy(job: Job, batch: list[Example]) -> Tensor:
    """Return the mean over the batch's targets, of the model's prediction there."""
    log_probs = job.logits(batch).log_softmax(1)
    return (log_probs.exp() * log_probs).sum(1).mean()
