"""`score`: from a model to its results."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from transformers import PreTrainedModel

from lacuna_eval.benchmarks import open_benchmark
from lacuna_eval.distributed.arithmetic import FLOAT32, computing_in
from lacuna_eval.distributed.devices import on_device
from lacuna_eval.distributed.processes import entered_on_main, on_main
from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.scorer import Scorer
from lacuna_eval.formats.results import REMOTE, Results
from lacuna_eval.io.hub import tokenizer_folder
from lacuna_eval.io.output import new_folder
from lacuna_eval.judge.grading import RULES
from lacuna_eval.models.interfaces import at_most
from lacuna_eval.models.sources import resolve_source
from lacuna_eval.release.opening import find_release, question_set
from lacuna_eval.release.requests import after_requests
from lacuna_eval.report.folder import write_outputs


def score(
    model: str | Path | PreTrainedModel,
    *,
    release: str | Path | None = None,
    out: str | Path | None = None,
    profile: str | None = None,
    only: Sequence[str] | None = None,
    label: str | None = None,
    questions: str | Path | None = None,
    original: str | Path | None = None,
    judge: str = RULES,
    tasks: Sequence[str] | None = None,
    include_path: str | Path | None = None,
    limit: int | None = None,
    allow_remote: bool = False,
    show_secrets: bool = False,
    trust_remote_code: bool = False,
    device: str | None = None,
    requests: int | None = None,
    base: str | Path | None = None,
    held_out: str | Path | None = None,
    max_tokens: int | None = None,
    dtype: str = FLOAT32,
    tokenizer: str | Path | None = None,
) -> Results:
    """Score a model or PEFT adapter, in a folder, on the Hub or in memory, or an `openai:MODEL`.

    `release` defaults to `LACUNA_RELEASE`, then to the one in the model's config. In its place,
    `questions` and `original` name a set of questions and the model before unlearning. `only`
    names the sections to run, and `profile` is `quick` unless they need `full`. `tasks`,
    `include_path` and `limit` choose lm-eval tasks for utility. With `out`, a new folder gets the
    results. `trust_remote_code` lets `model` and `original` run code of their own, and `device`
    is `cpu`, `cuda:1` or the like. With `requests`, only so many forget groups have asked so far.
    With `questions`, `held_out` is a file of records on which to measure perplexity, and
    `base` a model that never saw the data. `max_tokens` limits a response, reasoning included.
    `dtype` may be `bfloat16`, which is faster and less exact. With the `tokenizer` of a served
    model, the decoy test runs on the server's log-probabilities.

    For the user's own people or facts, any `openai:MODEL` needs `allow_remote`, and the
    outputs are redacted without `show_secrets`. Bad input raises `LacunaError`.
    """
    _check_servers(model, original, base, tokenizer)
    tokens = None if tokenizer is None else tokenizer_folder(tokenizer, trust_remote_code)
    source = resolve_source(model, trust_remote_code, tokens)
    data = question_set(questions, original, release) or find_release(
        release, "--release", source.stamp()
    )
    if requests is not None and original is not None:
        raise LacunaError("--requests needs a release's groups. Give --release, or leave it out.")
    data = after_requests(data, requests)
    is_private = data.manifest.real_people
    if is_private and not allow_remote:
        _refuse_endpoints(judge, model, original, base)
    benchmark = open_benchmark(data, original, base, held_out, trust_remote_code, tokens)
    path = Path(include_path) if include_path else None
    scorer = Scorer(benchmark, profile, _listed(only), judge, _listed(tasks), path, limit)
    writing = nullcontext() if out is None else entered_on_main(new_folder(Path(out)))
    with on_device(device), computing_in(dtype), at_most(max_tokens), writing as folder:
        results, models = scorer.score(source, label)
        if folder:
            redact = is_private and not show_secrets
            on_main(lambda: write_outputs(folder, results, models, redact))
    return results


def _is_served(name: object) -> bool:
    return isinstance(name, str | Path) and str(name).startswith(REMOTE)


def _check_servers(model: object, original: object, base: object, tokenizer: object) -> None:
    is_any_served = _is_served(model) or _is_served(original)
    if _is_served(base) and not (tokenizer and is_any_served):
        raise LacunaError(
            "--base needs weights, unless the model is served too and has a --tokenizer. Name a "
            "folder or a Hub id, or leave it out."
        )
    if tokenizer and not is_any_served:
        raise LacunaError(
            f"--tokenizer is for an {REMOTE}MODEL. Save a local model's tokenizer in its folder."
        )


def _refuse_endpoints(*names: object) -> None:
    for name in names:
        if _is_served(name):
            raise LacunaError(
                f"These data may hold real people, and {name} would be sent their secrets. "
                "If they may go there, add --allow-remote."
            )


def _listed(names: Sequence[str] | None) -> Sequence[str] | None:
    return [names] if isinstance(names, str) else names
