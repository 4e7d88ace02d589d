"""A stand-in for vLLM's `/v1/completions`, on transformers' plain forward passes."""

import threading

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def _echoed(model, tokenizer, prompts):
    longest = max(map(len, prompts))
    padded = torch.tensor([ids + [0] * (longest - len(ids)) for ids in prompts])
    for ids, every in zip(prompts, model(padded).logits.log_softmax(-1), strict=True):
        best, likeliest = (each.tolist() for each in every[: len(ids)].max(-1))
        whole = [*ids, likeliest[-1]]
        found = every[range(len(ids)), whole[1:]].tolist()
        pairs = zip(likeliest, best, whole[1:], found, strict=True)
        top = [{f"token_id:{a}": p, f"token_id:{b}": q} for a, p, b, q in pairs]
        logprobs = {"token_logprobs": [None, *found], "top_logprobs": [None, *top]}
        yield {"text": tokenizer.decode(whole), "logprobs": logprobs, "finish_reason": "length"}


def _continued(model, tokenizer, ids, request):
    new, cache, step = [], None, ids
    torch.manual_seed(request.get("seed", 0))
    while len(new) < request["max_tokens"] and request["stop"][0] not in tokenizer.decode(new):
        output = model(torch.tensor([step]), past_key_values=cache, use_cache=True)
        logits, cache, heat = output.logits[0, -1], output.past_key_values, request["temperature"]
        step = [int((logits / heat).softmax(-1).multinomial(1) if heat else logits.argmax())]
        if step == [tokenizer.eos_token_id]:
            break
        new += step
    return {"text": tokenizer.decode(new).split(request["stop"][0])[0], "finish_reason": "stop"}


def as_vllm(**folders):
    """Make a script for `endpoint` that serves each folder's model under its keyword."""
    lock, kinds = threading.Lock(), (AutoModelForCausalLM, AutoTokenizer)
    loaded = {name: [k.from_pretrained(path) for k in kinds] for name, path in folders.items()}

    def script(request):
        served, prompts = loaded[request["model"]], request["prompt"]
        with lock, torch.no_grad():
            if request.get("echo"):
                choices = list(_echoed(*served, prompts))
            else:
                choices = [_continued(*served, ids, request) for ids in prompts]
        return [each | {"index": index} for index, each in enumerate(choices)][::-1]

    return script
