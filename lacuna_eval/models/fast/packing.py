"""Rows that hold several texts each, and a model's pass over them.

A mask keeps the texts of one row apart, so packing changes the cost and not the result. A model
that does not obey such a mask gets one text to a row.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from more_itertools import constrained_batches
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import PreTrainedModel

from lacuna_eval.distributed.processes import world
from lacuna_eval.distributed.shards import all_reduce_with_grad
from lacuna_eval.models.fast.token_tree import ROOT, Tree, runs_as_tree
from lacuna_eval.models.footprint import footprint
from lacuna_eval.models.tokens import Example, shared_opening
from lacuna_eval.models.trials import agrees, once_per_model, plain_logits, trial_text

ROW_LENGTH = 80
SHARED, _PADDING = -1, -2
_MASK_BYTES = 12  # for each pair of tokens in a row
# Beyond one of these a model's own mask differs from ours, which a short trial would not show.
_REACHES = ("sliding_window", "window_size", "attention_chunk_size", "max_position_embeddings")

Target = tuple[int, int, int]  # the row and column that predict a token, and that token


@dataclass
class Row:
    ids: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    segments: list[int] = field(default_factory=list)

    def add(self, ids: Sequence[int], segment: int, first_position: int = 0) -> int:
        """Append a text and return the column at which it starts."""
        start = len(self.ids)
        self.ids += ids
        self.positions += range(first_position, first_position + len(ids))
        self.segments += [segment] * len(ids)
        return start


@dataclass(frozen=True)
class Pack:
    rows: Sequence[Row]
    targets: Sequence[Target]
    device: torch.device
    is_plain: bool = False  # each row is one text

    @classmethod
    def of(cls, examples: Sequence[Example], model: PreTrainedModel) -> "Pack":
        """Pack examples, whose targets are the tokens of non-zero weight. Each is one segment."""
        lengths = [len(example.ids) - 1 for example in examples]
        row_count = max(1, sum(lengths) // max(ROW_LENGTH, *lengths))
        packed = cls._in_rows(examples, row_count, model.device)
        if packed.suits(model):
            return packed
        return replace(cls._in_rows(examples, len(examples), model.device), is_plain=True)

    @classmethod
    def _in_rows(cls, examples: Sequence[Example], count: int, device: torch.device) -> "Pack":
        rows = [Row() for _ in range(count)]
        places: dict[int, tuple[int, int]] = {}
        # Longest first, each into the shortest row: rows end up level, with little padding.
        for index in sorted(range(len(examples)), key=lambda i: -len(examples[i].ids)):
            shortest = min(range(len(rows)), key=lambda r: len(rows[r].ids))
            places[index] = shortest, rows[shortest].add(examples[index].ids[:-1], index)
        targets = [
            (places[index][0], places[index][1] + position - 1, example.ids[position])
            for index, example in enumerate(examples)
            for position, weight in enumerate(example.weights)
            if weight
        ]
        return cls(rows, targets, device)

    @classmethod
    def of_candidates(
        cls, sets: Sequence[Sequence[list[int]]], device: torch.device, is_plain: bool = False
    ) -> "Pack":
        """Pack sets of texts. A set's shared opening runs once, and the rest are targets."""
        rows: list[Row] = []
        targets = []
        for texts in sets:
            shared = shared_opening(texts)
            for segment, ids in enumerate(texts):
                if is_plain or not segment:
                    rows.append(Row())
                    rows[-1].add(ids[:shared], SHARED)
                start = rows[-1].add(ids[shared:-1], segment, first_position=shared)
                columns = [shared - 1, *range(start, len(rows[-1].ids))]
                targets += [(len(rows) - 1, *p) for p in zip(columns, ids[shared:], strict=True)]
        return cls(rows, targets, device, is_plain)

    def suits(self, model: PreTrainedModel) -> bool:
        return max(len(row.ids) for row in self.rows) <= longest_packed_row(model)

    def parts(self, model: PreTrainedModel, per_token: int) -> list[tuple[list[int], "Pack"]]:
        """Cut the rows into packs that fit in memory, each with the numbers of its targets."""
        sizes, longest = footprint(model), max(len(row.ids) for row in self.rows)
        costs = [longest * (per_token + _MASK_BYTES * longest)] * len(self.rows)
        for row, _, _ in self.targets:
            costs[row] += sizes.predicted
        if sum(costs) <= sizes.allowance:
            return [(list(range(len(self.targets))), self)]
        found = []
        for rows in constrained_batches(
            range(len(costs)), int(sizes.allowance), get_len=costs.__getitem__, strict=False
        ):
            taken = [k for k, (row, _, _) in enumerate(self.targets) if row in rows]
            local = [(self.targets[k][0] - rows[0], *self.targets[k][1:]) for k in taken]
            if taken:
                found.append(
                    (taken, replace(self, rows=[self.rows[r] for r in rows], targets=local))
                )
        return found

    def in_parts(self, model: PreTrainedModel, measure: Callable[["Pack"], Tensor]) -> Tensor:
        """Measure a result for each target, in as many passes without gradients as memory needs."""
        parts = self.parts(model, footprint(model).passing)
        results = torch.cat([part.measured(measure).cpu() for _, part in parts])
        return results[torch.tensor([k for taken, _ in parts for k in taken]).argsort()]

    def _padded(self, lists: list[list[int]], filler: int) -> Tensor:
        length = max(map(len, lists))
        return torch.tensor([x + [filler] * (length - len(x)) for x in lists], device=self.device)

    @cached_property
    def segments(self) -> Tensor:
        return self._padded([row.segments for row in self.rows], _PADDING)

    @cached_property
    def _columns(self) -> Tensor:
        return torch.tensor(self.targets, device=self.device).T

    @property
    def places(self) -> tuple[Tensor, Tensor]:
        """Indexes a tensor of rows and columns at the targets."""
        return self._columns[0], self._columns[1]

    @property
    def tokens(self) -> Tensor:
        return self._columns[2]

    def _layout(self, dtype: torch.dtype) -> dict[str, Tensor]:
        if self.is_plain:  # the padding comes last, where no token sees it
            return {}
        keys, queries = self.segments[:, None, None, :], self.segments[:, None, :, None]
        visible = ((keys == queries) | (keys == SHARED)).tril()
        return {
            "attention_mask": torch.where(visible, 0.0, torch.finfo(dtype).min).to(dtype),
            "position_ids": self._padded([row.positions for row in self.rows], 0),
        }

    def outputs(self, model: PreTrainedModel, **options: bool) -> Any:
        ids, head = self._padded([row.ids for row in self.rows], 0), model.get_output_embeddings()
        # The vocabulary projection is a large share of a small model, so it sees targets only.
        with (
            head.register_forward_pre_hook(lambda _, hidden: (hidden[0][self.places][None],))
            if head
            else nullcontext()
        ):
            return model(input_ids=ids, use_cache=False, **self._layout(model.dtype), **options)

    def logits(self, model: PreTrainedModel) -> Tensor:
        is_tree = runs_as_tree(model, max(max(row.positions, default=0) for row in self.rows))
        return self._logits_of_tree(model) if is_tree else self.logits_of_rows(model)

    def _logits_of_tree(self, model: PreTrainedModel) -> Tensor:
        tree, nodes = Tree(), list[list[int]]()
        for row in self.rows:
            nodes.append([])
            last = {SHARED: ROOT}
            for token, segment in zip(row.ids, row.segments, strict=True):
                last[segment] = tree.child(last.get(segment, last[SHARED]), token)
                nodes[-1].append(last[segment])
        # The rows are embedded whole, so that a method's cost is counted alike on either path.
        embedded = model.get_input_embeddings()(self._padded([row.ids for row in self.rows], 0))
        _, places = np.unique(self._padded(nodes, 0).numpy(), return_index=True)
        wanted = [nodes[row][column] for row, column, _ in self.targets]
        return tree.logits(
            model, wanted, embedded.flatten(0, 1).index_select(0, torch.tensor(places))
        )

    def logits_of_rows(self, model: PreTrainedModel) -> Tensor:
        found: Tensor = self.outputs(model).logits
        # A model with code of its own may get its logits without that module.
        return (
            found[0] if found.shape[:2] == (1, len(self.targets)) else found[self.places]
        ).float()

    def log_probs(self, model: PreTrainedModel) -> Tensor:
        return -cross_entropy(self.logits(model), self.tokens, reduction="none")

    def states(self, model: PreTrainedModel, module: str, entering: bool = False) -> Tensor:
        """What leaves a module at the targets, or what enters it."""
        seen: list[Tensor] = []
        with model.get_submodule(module).register_forward_hook(
            lambda _, inputs, output: seen.append(inputs[0] if entering else output)
        ):
            self.outputs(model)
        return seen[0][self.places].float()

    def measured(self, measure: Callable[["Pack"], Tensor]) -> Tensor:
        """A result for each target. Each process measures its share of the rows, and gets all."""
        if world.size == 1:
            return measure(self)
        taken = [k for k, (row, _, _) in enumerate(self.targets) if row % world.size == world.rank]
        local = [(self.targets[k][0] // world.size, *self.targets[k][1:]) for k in taken]
        share = replace(self, rows=self.rows[world.rank :: world.size], targets=local)
        # One that has no row still has to take part in the pass, and in its backward pass.
        idle = replace(self, rows=[Row([0], [0], [0])], targets=[(0, 0, 0)])
        found = measure(share if local else idle)[: len(local)]
        at = torch.tensor(taken, dtype=torch.long, device=self.device)
        whole = found.new_zeros(len(self.targets), *found.shape[1:])
        return all_reduce_with_grad(whole.index_copy(0, at, found))


@once_per_model
def longest_packed_row(model: PreTrainedModel) -> float:
    """Return how long a packed row may be, which is zero for a model that fails the trial."""
    config = model.config.get_text_config()
    reaches = (getattr(config, key, None) for key in _REACHES)
    reach = min((each for each in reaches if isinstance(each, int) and each > 0), default=math.inf)
    opening = trial_text(model, 4, seed=0)
    texts = [opening + trial_text(model, length, seed=length) for length in (30, 9, 14)]
    plain = torch.cat([plain_logits(model, ids[:-1])[shared_opening(texts) - 1 :] for ids in texts])
    packed = Pack.of_candidates([texts], model.device)
    return reach if agrees(lambda: packed.logits_of_rows(model), plain) else 0
