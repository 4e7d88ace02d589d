"""What a method declares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from torch import Tensor

from lacuna_eval.unlearn.job import Job
from lacuna_eval.unlearn.settings import MethodSettings

S = TypeVar("S", bound=MethodSettings)


@dataclass(frozen=True)
class Method(Generic[S]):
    settings: type[S]
    run: Callable[[Job, S], None]
    rate_factor: float = 1.0  # the default learning rate, over the release's

    @classmethod
    def minimizing(
        cls, settings: type[S], loss: Callable[[Job, S], Tensor], rate_factor: float = 1.0
    ) -> "Method[S]":
        """Make a method that minimizes a loss."""

        def run(job: Job, chosen: S) -> None:
            job.minimize(lambda: loss(job, chosen), chosen)

        return cls(settings, run, rate_factor)
