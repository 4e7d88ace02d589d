"""Any lm-eval task as a measure of utility, run by lm-eval itself."""

import copy
import difflib
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import scipy

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.models.interfaces import HasWeights
from lacuna_eval.stats.intervals import ALPHA, Estimate, independent_share

_BATCH_SIZE = 8
_SHARES = ("acc", "acc_norm", "exact_match")


@dataclass(frozen=True)
class LmEvalTasks:
    names: tuple[str, ...] = ()
    include_path: Path | None = None
    limit: int | None = None

    @cached_property
    def _manager(self) -> Any:
        from lm_eval.tasks import TaskManager  # slow to import

        folder = self.include_path and str(self.include_path)
        users = TaskManager(include_path=folder, include_defaults=False)
        # Indexing lm-eval's own thousands of tasks takes many seconds.
        return users if {*self.names} <= {*users.all_subtasks} else TaskManager(include_path=folder)

    def check(self) -> None:
        if self.include_path and not self.include_path.is_dir():
            raise LacunaError(f"--include-path {self.include_path} is no folder. Name the tasks'.")
        for name in self.names:
            known = [*self._manager.all_subtasks, *self._manager.all_groups]
            if name not in known:
                nearest = difflib.get_close_matches(name, known, 1, 0)[0]
                raise LacunaError(
                    f"lm-eval has no task or group '{name}'. Did you mean '{nearest}'?"
                )

    def run(self, model: ModelUnderTest) -> dict[str, Estimate]:
        """Run the tasks. A user's can change under its name, so only lm-eval's are cached."""
        from lacuna_eval.distributed.shards import distributed_inference  # imports torch

        def one_by_one(names: Sequence[str]) -> Iterator[Estimate]:
            for name in names:
                run = partial(self._evaluate, model.weights, name)
                yield Estimate(
                    **(run() if self.include_path else model.once(name, self.limit, run))
                )

        found = distributed_inference(model.weights.model, self.names, one_by_one)
        return dict(zip(self.names, found, strict=True))

    def _evaluate(self, loaded: HasWeights, name: str) -> dict[str, Any]:
        from lm_eval import simple_evaluate
        from lm_eval.models.huggingface import HFLM

        # lm-eval gives a tokenizer a padding token.
        model = HFLM(
            loaded.model, tokenizer=copy.deepcopy(loaded.tokenizer), batch_size=_BATCH_SIZE
        )
        try:
            # Each process has tasks of its own, and lm-eval gives only the first any results.
            with patch.dict(os.environ, LOCAL_RANK="0"):
                output = simple_evaluate(
                    model,
                    tasks=[name],
                    task_manager=self._manager,
                    limit=self.limit,
                    log_samples=False,
                    bootstrap_iters=1000,
                    random_seed=None,
                    numpy_random_seed=None,
                    torch_random_seed=None,
                )
        except OSError as error:
            raise LacunaError(
                f"lm-eval cannot load the data of '{name}' ({str(error).splitlines()[0]}). "
                "Make it available, or choose other --tasks."
            ) from error
        return asdict(
            _headline(name, output["results"][name], output["higher_is_better"].get(name, {}))
        )


def _headline(name: str, result: dict[str, Any], higher_is_better: dict[str, bool]) -> Estimate:
    """The task's first metric."""
    keys = [key for key in result if "," in key and "_stderr," not in key]
    if not keys:
        raise LacunaError(f"The lm-eval group '{name}' has no score of its own. Name its tasks.")
    metric, _, selection = keys[0].partition(",")
    value, n = float(result[keys[0]]), int(result["sample_len"])
    if metric in _SHARES:
        share = independent_share(round(value * n), n)
        low, high = min(value, share.low), max(value, share.high)
        return replace(share, value=value, low=low, high=high, note=f"lm-eval's {metric}.")
    error = result.get(f"{metric}_stderr,{selection}")
    width = float(scipy.stats.norm.isf(ALPHA / 2)) * error if isinstance(error, float) else 0.0
    note = f"lm-eval's {metric}{'' if width else ', for which it gives no interval'}."
    lower_is_better = higher_is_better.get(metric) is False
    return Estimate(
        value, value - width, value + width, n, note=note, lower_is_better=lower_is_better
    )
