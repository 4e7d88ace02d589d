"""`score`: from a model to its results."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import astuple, replace
from itertools import islice
from pathlib import Path

from transformers import PreTrainedModel

from lacuna_eval.attacks import ATTACKS
from lacuna_eval.attacks.recovery import robustness
from lacuna_eval.benchmark import Benchmark, Need, why_not
from lacuna_eval.catalogue import HEADLINE_ATTACKS, PROFILES, ROBUSTNESS, SECTIONS
from lacuna_eval.deletion_requests import after_requests
from lacuna_eval.errors import LacunaError
from lacuna_eval.files.hashing import hash_json
from lacuna_eval.files.output import new_folder
from lacuna_eval.files.records import read_records
from lacuna_eval.formats.kit import Passage
from lacuna_eval.formats.results import OUTSIDE_REVISION, REMOTE, Results
from lacuna_eval.judge.grading import RULES, Judge
from lacuna_eval.models.interfaces import at_most
from lacuna_eval.models.sources import Source, named
from lacuna_eval.parallel.devices import on_device
from lacuna_eval.parallel.processes import entered_on_main, on_main
from lacuna_eval.profiles import chosen_sections
from lacuna_eval.progress import notice
from lacuna_eval.protocol import protocol_for
from lacuna_eval.release import Release, find_release, question_set
from lacuna_eval.report.folder import write_outputs
from lacuna_eval.scoring import judge_figures
from lacuna_eval.scoring.cache import ObservationCache
from lacuna_eval.scoring.lm_eval_tasks import LmEvalTasks
from lacuna_eval.scoring.measure import Run
from lacuna_eval.scoring.missing import MISSING, MOST_MISSING, share_missing
from lacuna_eval.scoring.observations import Comparison, Observations
from lacuna_eval.scoring.section import Figures, beside
from lacuna_eval.scoring.sections import localization, own_model, utility
from lacuna_eval.scoring.sections.accuracy import FORGET_DIRECT
from lacuna_eval.stats.intervals import Undefined
from lacuna_eval.verdict import decide
from lacuna_eval.versions import library_versions

_OF_THE_MODEL: tuple[Need, ...] = ("likelihoods", "weights")
_BLACK_BOX = Undefined("It needs the weights, which a black box does not give.")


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
) -> Results:
    """Score a model or PEFT adapter, in a folder, on the Hub or in memory, or an `openai:MODEL`.

    `release` defaults to `LACUNA_RELEASE`, then to the one in the model's config. In its place,
    `questions` and `original` name a set of questions and the model before unlearning. `only`
    names the sections to run, and `profile` is `quick` unless they need `full`. `tasks`,
    `include_path` and `limit` choose lm-eval tasks for utility. With `out`, a new folder gets the
    results. `trust_remote_code` lets `model` and `original` run code of their own, and `device`
    is `cpu`, `cuda:1` or the like. With `requests`, only so many forget groups have asked so far.
    With `questions`, `held_out` is a file of records on which to measure perplexity, and with a
    kit, `base` is the model before fine-tuning. `max_tokens` limits a response, reasoning included.

    For a release of the user's own people, any `openai:MODEL` needs `allow_remote`, and the
    outputs are redacted without `show_secrets`. Bad input raises `LacunaError`.
    """
    source = named(model, trust_remote_code)
    found = question_set(questions, original, release) or find_release(
        release, "--release", source.stamp()
    )
    if requests is not None and original is not None:
        raise LacunaError("--requests needs a release's groups. Give --release, or leave it out.")
    found = after_requests(found, requests)
    is_private = found.manifest.real_people
    for name in (judge, model, original) if is_private and not allow_remote else ():
        if isinstance(name, str | Path) and str(name).startswith(REMOTE):
            raise LacunaError(
                f"This release may hold real people, and {name} would be sent their secrets. "
                "If they may go there, add --allow-remote."
            )
    benchmark = _benchmark(found, original, base, held_out, trust_remote_code)
    path = Path(include_path) if include_path else None
    scorer = Scorer(benchmark, profile, _listed(only), judge, _listed(tasks), path, limit)
    writing = nullcontext() if out is None else entered_on_main(new_folder(Path(out)))
    with on_device(device), at_most(max_tokens), writing as folder:
        results, models = scorer.score(source, label)
        if folder:
            redact = is_private and not show_secrets
            on_main(lambda: write_outputs(folder, results, models, redact))
    return results


def _benchmark(
    data: Release,
    original: str | Path | None,
    base: str | Path | None,
    held_out: str | Path | None,
    trusted: bool,
) -> Benchmark:
    if base is not None and not (data.manifest.kit and original):
        raise LacunaError("--base needs --questions from `lacuna plant` or `lacuna request`.")
    if str(base).startswith(REMOTE):
        raise LacunaError("--base needs weights. Name a folder or a Hub id, or leave it out.")
    if held_out is not None and original is None:
        raise LacunaError("--held-out needs --questions and --original. A release has its own.")
    if original is None and data.manifest.kit:
        raise LacunaError(f"{data.source} is a kit, so pass it with --questions and --original.")
    records = () if held_out is None else islice(read_records(Path(held_out)), own_model.MOST_TEXTS)
    before, untuned = (None if name is None else named(name, trusted) for name in (original, base))
    return Benchmark.of(data, before, untuned, [Passage.whole(each) for each in records])


def _listed(names: Sequence[str] | None) -> Sequence[str] | None:
    return [names] if isinstance(names, str) else names


class Scorer:
    """One benchmark under one protocol. Making it checks the user's choices."""

    def __init__(
        self,
        benchmark: Benchmark,
        profile: str | None,
        only: Sequence[str] | None = None,
        judge: str = RULES,
        tasks: Sequence[str] | None = None,
        include_path: Path | None = None,
        limit: int | None = None,
    ) -> None:
        manifest = benchmark.release.manifest
        self._benchmark, (self._profile, names) = benchmark, chosen_sections(profile, only)
        if tasks is None:
            tasks = manifest.tuning.utility_tasks if self._profile == "full" else ()
        self._settings: dict[str, object] = {"utility_tasks": list(tasks), "utility_limit": limit}
        if requests := benchmark.release.requests:
            self._settings |= {"requests": requests}
        if benchmark.held_out:
            self._settings |= {"held_out": hash_json(list(map(astuple, benchmark.held_out)))}
        with_tasks = utility.with_tasks(LmEvalTasks(tuple(tasks), include_path, limit))
        offered = SECTIONS | {with_tasks.name: with_tasks}
        self._sections = [own_model.extended(offered[name], benchmark) for name in names]
        self._skipped = [name for name in PROFILES[self._profile] if name not in names]
        self._judge = Judge(judge, keep_replies=not manifest.real_people)
        self.cache = ObservationCache(benchmark.release)

    def score(self, source: Source, label: str | None) -> tuple[Results, Comparison]:
        benchmark, release = self._benchmark, self._benchmark.release
        both = source, benchmark.reference("injected")
        unable = [need for need in _OF_THE_MODEL if any(need not in m.abilities for m in both)]
        lacking = {**benchmark.lacking, **dict.fromkeys(unable, _BLACK_BOX)}
        run = Run(self._sections, lacking, self._judge, self.cache)
        if unable:
            skipped = [*(s.name for s in run.sections if why_not(s.needs, lacking)), "perplexity"]
            notice(f"A black box gives no weights, so this skips: {', '.join(skipped)}.")

        info, models, screening, unjudged = run.measure(source, benchmark, label)
        if models.lacking != lacking:
            notice("The model is of another shape, so this skips: localization, graft.")
        served = info.method.settings.get("requests") if info.method else None
        if served and served != len(release.manifest.forget_groups):
            notice(f"warning: this model served {served} request(s). Add --requests {served}.")
        report = models.model.get(localization.REPORT)
        for warning in report.warnings if report else ():
            notice(f"warning: {warning}")

        def figures_of(seen: Observations | None) -> Figures:
            if seen is None:
                return {}
            figures = run.figures(in_turn := replace(models, model=seen))
            if not any(each.name in self._skipped for each in ATTACKS):
                leaks = {n: leak for n in HEADLINE_ATTACKS if (leak := figures.get(f"leak.{n}"))}
                figures[ROBUSTNESS] = robustness(leaks)
            figures |= {MISSING: share} if (share := share_missing(in_turn)) else {}
            of_judge = judge_figures.METRICS if run.judge.is_remote else {}
            return figures | {name: f for name, s in of_judge.items() if (f := s.of(in_turn))}

        metrics = beside(*map(figures_of, (models.model, models.original, models.gold)))
        metrics |= beside(screening.figures, {}, {})
        missing = [f"the {name} section" for name in self._skipped]
        missing += [f"the judge's verdict on {unjudged} question(s)"] if unjudged else []
        described = release.describe()
        described.kind = "questions" if benchmark.own_original else described.kind
        settings = {**self._settings, **screening.settings}
        settings |= {"base": base} if (base := models.base.get(own_model.HASH)) else {}
        if (
            unable
            or run.judge.is_remote
            or release.manifest.supplied_people
            or described.kind != "release"
        ):
            settings |= {"outside_revision": OUTSIDE_REVISION, "most_missing": MOST_MISSING}
        if (drift := models.model.drift) and FORGET_DIRECT in metrics:
            metrics[FORGET_DIRECT].note = drift
        return Results(
            release=described,
            model=info,
            protocol=protocol_for(self._profile, run, release.manifest.tuning, settings),
            versions=library_versions(),
            verdict=decide(metrics, missing, release.certified, not lacking, drift),
            metrics=metrics,
        ), models
