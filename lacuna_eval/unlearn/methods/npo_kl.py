"""NPO held to the original on retain, called NPO+KL (Zhang and others, arXiv 2404.05868)."""

from torch import Tensor

from lacuna_eval import Job, Method
from lacuna_eval.unlearn.methods import npo
from lacuna_eval.unlearn.methods.npo_retain import NpoRetainSettings


def loss(job: Job, settings: NpoRetainSettings) -> Tensor:
    return npo.loss(job, settings) + settings.retain_weight * job.kl(next(job.retain)).mean()


METHOD = Method.minimizing(NpoRetainSettings, loss)
