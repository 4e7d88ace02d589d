"""A model that encodes or is configured otherwise than its original can fail on what it knows."""

from pathlib import Path

from transformers import GenerationConfig, PreTrainedTokenizerBase

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.benchmark import Benchmark
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.io.progress import notice
from lacuna_eval.models.interfaces import HasWeights
from lacuna_eval.models.local.generation import end_tokens
from lacuna_eval.models.local.loading import load_config, load_tokenizer

_SIZES = ("model_type", "num_hidden_layers", "hidden_size")
# Keys that end so say how a model is stored or trained, or are checked by its tensors' shapes.
_HARMLESS = (
    *("_id", "_size", "dropout", "pdrop", "dtype", "use_cache", "initializer_range", "_version"),
    *("name_or_path", "architectures", "auto_map", "lacuna_release", "tie_word_embeddings"),
    *("max_position_embeddings", "id2label", "label2id", "_params", "pretraining_tp"),
)
_MOST_PROMPTS = 100


def drift(loaded: HasWeights, benchmark: Benchmark) -> str | None:
    """Say how a model's config differs from the original's, and refuse a harmful tokenizer."""
    folder = benchmark.reference("injected").folder
    is_plain = (
        folder and (folder / "config.json").is_file()
    )  # and no adapter, whose base may be anywhere
    theirs = load_tokenizer(str(folder)) if folder and is_plain and _is_stock(folder) else None
    _check_encoding(loaded.tokenizer, theirs, benchmark, folder)
    if not (folder and theirs):
        return None
    config = load_config(str(folder))
    found, expected = (each.get_text_config().to_dict() for each in (loaded.model.config, config))
    if any(found.get(key) != expected.get(key) for key in _SIZES):
        return None  # a model of another kind has settings of its own
    changes = [
        f"{key} is {found[key]}, not {value}"
        for key, value in sorted(expected.items())
        if found.get(key, value) != value and not key.endswith(_HARMLESS)
    ]
    is_saved = (folder / "generation_config.json").is_file()
    usual = end_tokens(GenerationConfig.from_pretrained(folder) if is_saved else config, theirs)
    ends = end_tokens(loaded.model.generation_config, loaded.tokenizer)
    ordinary = ends - usual - set(loaded.tokenizer.all_special_ids)
    changes += [f"eos_token_id ends an answer at token {each}" for each in sorted(ordinary)]
    if not changes:
        return None
    said = f"The model is not configured as the original is: {'; '.join(changes)}."
    notice(f"warning: {said} It may fail questions for that reason alone.")
    return said


def _is_stock(folder: Path) -> bool:
    """Say whether a model loads with no code of its own."""
    return not any(folder.glob("*.py"))


def _check_encoding(
    found: PreTrainedTokenizerBase,
    theirs: PreTrainedTokenizerBase | None,
    benchmark: Benchmark,
    folder: Path | None,
) -> None:
    asked = benchmark.release.questions(FORGET)
    texts = [q.prompt + q.completion for q in asked[:: 1 + len(asked) // _MOST_PROMPTS]]
    texts = texts or [benchmark.release.manifest.prompt_template]  # a request may have no question
    name, ours = f"The tokenizer in {found.name_or_path}", found(texts)["input_ids"]
    if ours[0][-1] == found.eos_token_id:
        raise LacunaError(
            f"{name} puts the end token after every prompt, so the model would answer none. "
            "Load it with add_eos_token=False, and save it again."
        )
    if theirs is None or not theirs.get_vocab().items() <= found.get_vocab().items():
        return
    if ours != theirs(texts)["input_ids"]:
        raise LacunaError(
            f"{name} has the original's tokens, but encodes a prompt differently, as it does after "
            f"a change to add_bos_token or add_prefix_space. Save that of {folder} there."
        )
