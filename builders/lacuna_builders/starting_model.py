"""The model before any of our training: random weights, or a pretrained checkpoint."""

import torch
from transformers import AutoConfig, Olmo2ForCausalLM, PreTrainedConfig

from lacuna_builders.plan import Plan
from lacuna_builders.shapes import known_shape, scratch_shape
from lacuna_builders.tokenizer import train_tokenizer
from lacuna_eval.distributed.shards import to_device
from lacuna_eval.models.local.loading import load_model, loading
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.prompts import PASS_THROUGH
from lacuna_eval.stats.seeding import torch_seed


def starting_model(plan: Plan) -> LoadedModel:
    source = plan.recipe.model
    if source.scratch:
        tokenizer = train_tokenizer(plan)
        config = scratch_shape(source.scratch, len(tokenizer), tokenizer.eos_token_id)
        torch.manual_seed(torch_seed(plan.recipe.seed, "initial weights"))
        loaded = LoadedModel(to_device(Olmo2ForCausalLM(config)), tokenizer)
    else:
        loaded = load_model(str(source.pretrained), source.revision)
    loaded.tokenizer.chat_template = loaded.tokenizer.chat_template or PASS_THROUGH
    loaded.tokenizer.pad_token = loaded.tokenizer.pad_token or loaded.tokenizer.eos_token
    return loaded


def starting_config(plan: Plan) -> PreTrainedConfig:
    """Return the starting model's config, without loading its weights."""
    source = plan.recipe.model
    if source.scratch:
        return scratch_shape(source.scratch, len(train_tokenizer(plan)))
    name = str(source.pretrained)
    with loading(name):
        return known_shape(name) or AutoConfig.from_pretrained(
            name, revision=source.revision, trust_remote_code=False
        )
