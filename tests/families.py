"""Small random models of the families that people have, over `nano-2`'s tokens."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

_SIZES = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
}
_VISION = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
    "image_size": 28,
    "patch_size": 14,
}
FAMILIES = {
    "llama": {},
    "gpt_neox": {},  # Pythia
    "mixtral": {"num_local_experts": 4},
    "qwen3_moe": {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32},
    "gemma3": {},
}
RENAMED = [name for name in FAMILIES if name != "llama"]
EXPERTS = ["mixtral", "qwen3_moe"]


def saved_model(family, nano, out, dtype=torch.bfloat16):
    """Save a model as transformers does, with its tokenizer."""
    tokenizer = AutoTokenizer.from_pretrained(nano.path("model"))
    end = tokenizer.eos_token_id
    text = _SIZES | {"vocab_size": len(tokenizer), "eos_token_id": end, "bos_token_id": end}
    text |= {"pad_token_id": None, "initializer_range": 0.1} | FAMILIES[family]
    wrapped = {"text_config": text, "vision_config": _VISION, "mm_tokens_per_image": 4}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, **(wrapped if family == "gemma3" else text))
    AutoModelForCausalLM.from_config(config).to(dtype).save_pretrained(out)
    tokenizer.save_pretrained(out)
    return out
