"""`task_vector`: how far a weight moves when the model is fine-tuned on the forget people."""

from torch import Tensor

from lacuna_eval.distributed.shards import full_tensor
from lacuna_eval.models.local.likelihood import score_tokens
from lacuna_eval.training.loop import Schedule, train
from lacuna_eval.unlearn.locators.search import BATCHES, Search


def locate(search: Search) -> dict[str, Tensor]:
    before = {
        name: full_tensor(weight).to("cpu", copy=True) for name, weight in search.matrices.items()
    }
    train(
        search.model,
        lambda: score_tokens(search.model, next(search.forget)).mean_nll(),
        Schedule(steps=BATCHES, learning_rate=search.tuning.unlearning_rate),
        "task_vector",
    )
    return {
        name: before[name].sub_(full_tensor(w).cpu()).abs_() for name, w in search.matrices.items()
    }
