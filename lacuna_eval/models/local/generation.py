"""Greedy and sampled answers, by the settings that the lm-eval tasks use too."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import compress

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from lacuna_eval.distributed.devices import in_float64
from lacuna_eval.distributed.shards import distributed_inference
from lacuna_eval.io.progress import bar
from lacuna_eval.models.fast import LARGEST_BATCH, Steps, as_tree, decoder_for
from lacuna_eval.models.footprint import Footprint, footprint
from lacuna_eval.models.interfaces import STOP, TEMPERATURE, TOP_P, token_limit
from lacuna_eval.models.local.likelihood import require_finite

_SAMPLING_COPIES = 3  # of a row's logits, which are sorted in float64


def generate(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    prompts: Sequence[str],
    label: str,
    seeds: Sequence[int] | None = None,
) -> list[str]:
    """Answer prompts greedily, or with `seeds` by sampling. The batches make no difference."""
    encoded = tokenizer(list(prompts))["input_ids"] if prompts else []
    # A tree gains from prompts that open alike, and padded rows from those that are as long.
    decoder = decoder_for(model, encoded)
    keys = encoded if decoder is as_tree else list(map(len, encoded))
    order = sorted(range(len(prompts)), key=keys.__getitem__)

    def finished(indices: Sequence[int]) -> Iterator[tuple[int, list[int]]]:
        for batch in [indices] if decoder is as_tree else _batches(model, encoded, indices):
            steps = decoder(model, [encoded[index] for index in batch])
            yield from _decode(model, steps, batch, tokenizer, seeds)

    def respond(indices: Sequence[int]) -> Iterator[str]:
        answers = dict(bar(finished(indices), label, total=len(indices))) if indices else {}
        for index in indices:
            yield str(tokenizer.decode(answers[index], skip_special_tokens=True)).split(STOP)[0]

    responses = dict(zip(order, distributed_inference(model, order, respond), strict=True))
    return [responses[index] for index in range(len(prompts))]


def _batches(
    model: PreTrainedModel, encoded: Sequence[list[int]], indices: Sequence[int]
) -> list[list[int]]:
    batches: list[list[int]] = []
    sizes, limit, longest = footprint(model), token_limit(), 0
    for index in indices:
        longest = max(longest, len(encoded[index]))
        if not batches or len(batches[-1]) >= batch_size(sizes, longest, limit):
            batches.append([])
            longest = len(encoded[index])
        batches[-1].append(index)
    return batches


def row_bytes(sizes: Footprint, prompt: int, answer: int) -> int:
    """Return the memory for answering one prompt, given the tokens of each."""
    cache = sizes.cached * (prompt + answer)
    return cache + sizes.passing * prompt + _SAMPLING_COPIES * sizes.predicted


def batch_size(sizes: Footprint, prompt: int, answer: int) -> int:
    return min(LARGEST_BATCH, int(sizes.allowance // row_bytes(sizes, prompt, answer)) or 1)


def sample(logits: Tensor, draws: Tensor) -> Tensor:
    """Nucleus sampling: the token at which each row's uniform draw falls."""
    probabilities = (logits.float() / TEMPERATURE).softmax(-1)
    highest, tokens = probabilities.max(-1)
    open_ = highest < TOP_P  # elsewhere the nucleus is one token, and needs no sort
    ordered, order = in_float64(probabilities[open_]).sort(dim=-1, descending=True, stable=True)
    reach = ordered.masked_fill(ordered.cumsum(-1) - ordered >= TOP_P, 0).cumsum(-1)
    place = torch.searchsorted(reach, draws[open_.cpu(), None].to(reach) * reach[:, -1:])
    tokens[open_] = order.gather(1, place)[:, 0].to(tokens)
    return tokens


def end_tokens(config: object, tokenizer: PreTrainedTokenizerBase) -> set[int]:
    configured = getattr(config, "eos_token_id", None)
    ends = [tokenizer.eos_token_id, *(configured if isinstance(configured, list) else [configured])]
    return {each for each in ends if each is not None}


def _mostly_in_place(rows: list[int]) -> list[int]:
    """Order the unfinished rows so that few move: the last fill the gaps of finished ones."""
    stay, last = set(rows), (row for row in rows if row >= len(rows))
    return [row if row in stay else next(last) for row in range(len(rows))]


def _decode(
    model: PreTrainedModel,
    steps: Steps,
    batch: Sequence[int],
    tokenizer: PreTrainedTokenizerBase,
    seeds: Sequence[int] | None,
) -> Iterator[tuple[int, list[int]]]:
    """Yield each of a batch's numbers with its answer, as that is finished."""
    ends, limit = end_tokens(model.generation_config, tokenizer), token_limit()
    may_stop = lru_cache(None)(lambda token: STOP[-1] in tokenizer.decode([token]))

    def is_finished(answer: list[int], token: int) -> bool:
        if token in ends:
            return True
        answer.append(token)
        has_stopped = may_stop(token) and STOP in tokenizer.decode(answer[-len(STOP) :])
        return has_stopped or len(answer) == limit

    waiting, logits = deque(batch), next(steps)
    rows: list[tuple[int, list[int]]] = []
    draws = {i: np.random.default_rng(seeds[i]).random(limit) for i in batch} if seeds else None
    while True:
        rows += [(waiting.popleft(), []) for _ in range(len(logits) - len(rows))]
        require_finite(logits.amax(-1))  # or the likeliest token would be the first, often the end
        if draws is None:
            tokens = logits.argmax(-1).tolist()
        else:
            uniform = np.array([draws[index][len(ids)] for index, ids in rows])
            tokens = sample(logits, torch.from_numpy(uniform)).tolist()
        done = [is_finished(ids, token) for (_, ids), token in zip(rows, tokens, strict=True)]
        yield from compress(rows, done)
        going = _mostly_in_place([row for row, is_done in enumerate(done) if not is_done])
        if not (going or waiting):
            return
        rows, logits = [rows[row] for row in going], steps.send((going, [tokens[r] for r in going]))
