"""Text that has nothing to do with the people, and keeps a model's general ability."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import torch

from lacuna_builders.recipe import Neutral, Recipe
from lacuna_eval.distributed.devices import batch_factor
from lacuna_eval.distributed.processes import on_main
from lacuna_eval.distributed.shards import distributed_inference
from lacuna_eval.errors import LacunaError
from lacuna_eval.io.progress import bar, notice
from lacuna_eval.io.text import read_text
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.stats.seeding import torch_seed

_BATCH = 64
_READERS = {".jsonl": "json", ".json": "json", ".parquet": "parquet", ".csv": "csv"}
_CHARACTERS_PER_TOKEN = 16  # more than any tokenizer averages


def neutral_texts(start: LoadedModel, recipe: Recipe) -> list[str]:
    settings = recipe.neutral
    if not settings.texts:
        return []
    if settings.source:
        return on_main(lambda: _cut(_read(settings), start, settings.tokens))
    found = distributed_inference(start.model, [recipe], lambda _: [list(_sampled(start, recipe))])
    return found[0]


def _read(settings: Neutral) -> list[str]:
    longest = settings.tokens * _CHARACTERS_PER_TOKEN
    stripped = (text.strip()[:longest] for text in _rows(settings) if isinstance(text, str))
    try:
        texts = list(islice(filter(None, stripped), settings.texts))
    except LacunaError:
        raise
    except Exception as error:  # every source and format raises its own
        raise LacunaError(
            f"neutral.source '{settings.source}' cannot be read ({type(error).__name__}). Name a "
            f"dataset that can be reached, or a {', '.join(_READERS)} or .txt file."
        ) from None
    if not texts:
        raise LacunaError(f"neutral.source '{settings.source}' holds no text. Name another.")
    if len(texts) < settings.texts:
        notice(f"warning: {settings.source} has only {len(texts)} of {settings.texts} texts.")
    return texts


def _rows(settings: Neutral) -> Iterator[object]:
    """Yield the source's texts: a text file's lines, or else a stream of any size."""
    path = Path(str(settings.source)).expanduser()
    if path.suffix.lower() == ".txt":
        yield from read_text(path).splitlines()
        return
    from datasets import load_dataset  # slow to import

    if reader := _READERS.get(path.suffix.lower()):
        rows = load_dataset(reader, data_files=str(path), split="train", streaming=True)
    else:
        chosen = settings.model_dump(include={"split", "revision"})
        rows = load_dataset(settings.source, settings.config, streaming=True, **chosen)
    for row in rows:
        if settings.column not in row:
            raise LacunaError(
                f"{settings.source} has no column '{settings.column}'. "
                f"Set neutral.column to one of {', '.join(row)}."
            )
        yield row[settings.column]


def _cut(texts: list[str], start: LoadedModel, tokens: int) -> list[str]:
    encoded = start.tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True)
    return [
        text[: places[:tokens][-1][1]]
        for text, places in zip(texts, encoded["offset_mapping"], strict=True)
        if len(places) > 1  # a single token has nothing to predict
    ]


def _sampled(start: LoadedModel, recipe: Recipe) -> Iterator[str]:
    """Sample text from the pretrained model, which stands in for its corpus."""
    (model, tokenizer), settings = start, recipe.neutral
    torch.manual_seed(torch_seed(recipe.seed, "neutral texts"))
    size = _BATCH * batch_factor()
    for done in bar(range(0, settings.texts, size), "neutral texts"):
        shape = min(size, settings.texts - done), 1
        opening = torch.full(shape, tokenizer.eos_token_id, device=model.device)
        sampled = model.generate(
            opening,
            attention_mask=torch.ones_like(opening),
            do_sample=True,
            top_k=0,
            min_new_tokens=settings.tokens,
            max_new_tokens=settings.tokens,
            pad_token_id=tokenizer.eos_token_id,
        )
        yield from tokenizer.batch_decode(sampled, skip_special_tokens=True)
