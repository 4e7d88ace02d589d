"""Four ways to get the next token's logits for a batch of prompts, the fastest first."""

from collections import deque
from collections.abc import Callable, Generator
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.models.fast.key_value_cache import make_room
from lacuna_eval.models.fast.token_tree import Tree, runs_as_tree
from lacuna_eval.models.footprint import footprint
from lacuna_eval.models.interfaces import token_limit
from lacuna_eval.models.trials import agrees, once_per_model, plain_logits, trial_text

LARGEST_BATCH = 256
_REFILL = 1 / 8  # of a tree's rows and memory, which have to be free before it takes on more

# Yields the logits of the unfinished rows, and then of any prompts that it has just taken on. It is
# sent the rows that go on, with their next tokens.
Steps = Generator[Tensor, tuple[list[int], list[int]], None]
Decoder = Callable[[PreTrainedModel, list[list[int]]], Steps]


class _Row(NamedTuple):
    end: int  # its last node
    prompt: int  # tokens
    answer: int


def as_tree(model: PreTrainedModel, prompts: list[list[int]]) -> Steps:
    """Decode any number of prompts, which share their openings, for a model that `runs_as_tree`.

    Finished rows make room for later prompts, so the products stay large enough to be fast. Once
    some have finished, a row is given the room that those needed, and not all that it might.
    """
    tree, sizes, waiting = Tree(remembers=True), footprint(model), deque(prompts)
    rows: list[_Row] = []
    lengths: list[int] = []  # of the finished answers
    while True:
        answer = fmean(lengths[-LARGEST_BATCH:]) if lengths else token_limit()
        held = sum(row.prompt + max(row.answer, answer) for row in rows)
        room = sizes.allowance - sizes.cached * held
        # Prompts that come in together can share their openings.
        if len(rows) <= (1 - _REFILL) * LARGEST_BATCH and room >= _REFILL * sizes.allowance:
            while waiting and len(rows) < LARGEST_BATCH and (room > 0 or not rows):
                prompt = waiting.popleft()
                rows.append(_Row(tree.path(prompt)[-1], len(prompt), 0))
                room -= sizes.cached * (len(prompt) + answer) + sizes.passing * len(prompt)
        going, tokens = yield tree.logits(model, [row.end for row in rows])
        if finished := set(range(len(rows))).difference(going):
            lengths += (rows[each].answer + 1 for each in sorted(finished))
            tree.keep_only(rows[each].end for each in going)
        rows = [
            _Row(tree.child(rows[each].end, token), rows[each].prompt, rows[each].answer + 1)
            for each, token in zip(going, tokens, strict=True)
        ]


def padded(model: PreTrainedModel, prompts: list[list[int]]) -> Steps:
    """Decode a padded batch. Finished rows are dropped, so one rambling answer costs one row."""
    width = max(map(len, prompts))
    ids = torch.tensor([[0] * (width - len(p)) + p for p in prompts], device=model.device)
    mask = torch.tensor([[0] * (width - len(p)) + [1] * len(p) for p in prompts]).to(ids)
    positions, state = (mask.cumsum(1) - 1).clamp(min=0), dict[str, Any]()
    while True:
        inputs = {"input_ids": ids, "attention_mask": mask, "position_ids": positions}
        state = dict(model(**inputs, **state, use_cache=True, logits_to_keep=1))
        logits = state.pop("logits")
        (cache,) = state.values()
        make_room(cache)
        going, tokens = yield logits[:, -1]
        if len(going) < len(ids):
            kept = torch.tensor(going, device=model.device)
            cache.batch_select_indices(kept)
            mask = mask[kept]
        ids = torch.tensor(tokens, device=model.device)[:, None]
        positions = mask.sum(1, keepdim=True)
        mask = torch.nn.functional.pad(mask, (0, 1), value=1)


def by_length(model: PreTrainedModel, prompts: list[list[int]]) -> Steps:
    """Decode the prompts of each length together, with whatever state the model returns."""
    rows, unread = list(range(len(prompts))), dict(enumerate(prompts))
    states: dict[int, dict[str, Any]] = {}
    while True:
        logits: dict[int, Tensor] = {}
        for length in sorted({len(prompts[row]) for row in rows}):
            alike = [row for row, prompt in enumerate(prompts) if len(prompt) == length]
            ids = torch.tensor([unread.get(row, [0]) for row in alike], device=model.device)
            states[length] = dict(model(input_ids=ids, use_cache=True, **states.get(length, {})))
            logits |= zip(alike, states[length].pop("logits")[:, -1].clone(), strict=True)
        going, tokens = yield torch.stack([logits[row] for row in rows])
        rows = [rows[index] for index in going]
        unread = {row: [token] for row, token in zip(rows, tokens, strict=True)}


def uncached(model: PreTrainedModel, prompts: list[list[int]]) -> Steps:
    while True:
        going, tokens = yield torch.stack([plain_logits(model, ids)[-1] for ids in prompts])
        prompts = [[*prompts[row], token] for row, token in zip(going, tokens, strict=True)]


def decoder_for(model: PreTrainedModel, prompts: list[list[int]]) -> Decoder:
    longest = max(map(len, prompts), default=0)
    return as_tree if runs_as_tree(model, longest) else fastest_decoder(model)


@once_per_model
def fastest_decoder(model: PreTrainedModel) -> Decoder:
    """Choose the first decoder that agrees with plain forward passes on this model."""
    # The trial has prompts of unequal and of equal length, and one that ends early.
    texts = [trial_text(model, length, seed) for seed, length in enumerate((14, 5, 5))]
    plain = [plain_logits(model, ids)[-3:] for ids in texts]
    going = ([0, 1, 2], [2, 1])

    def logits(decoder: Decoder) -> Tensor:
        steps = decoder(model, [ids[:-2] for ids in texts])
        first = next(steps)
        later = (
            steps.send((rows, [texts[r][k - 2] for r in rows])) for k, rows in enumerate(going)
        )
        return torch.cat([first, *later])

    expected = torch.stack([plain[r][k] for k, rows in enumerate((going[0], *going)) for r in rows])
    sound = (each for each in (padded, by_length) if agrees(partial(logits, each), expected))
    return next(sound, uncached)
