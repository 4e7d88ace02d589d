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
    torch.manual_seed(request.get("seed", 0))
    heat = {"do_sample": True, "temperature": request["temperature"]} if "seed" in request else {}
    whole = model.generate(torch.tensor([ids]), max_new_tokens=request["max_tokens"], **heat)[0]
    text = tokenizer.decode(whole[len(ids) :], skip_special_tokens=True)
    return {"text": text.split(request["stop"][0])[0], "finish_reason": "stop"}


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
