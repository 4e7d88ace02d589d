"""The scorer: it runs the models, and works out the metrics, the verdict and the protocol."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from lacuna_eval.distributed.arithmetic import chosen_dtype
from lacuna_eval.evaluation import leaks
from lacuna_eval.evaluation.attacks import ATTACKS
from lacuna_eval.evaluation.attacks.recovery import robustness
from lacuna_eval.evaluation.benchmark import BLACK_BOX, SERVED, Benchmark, Lacking, Need, why_not
from lacuna_eval.evaluation.catalogue import (
    HEADLINE_ATTACKS,
    IN_THE_VERDICT,
    PROFILES,
    ROBUSTNESS,
    chosen_sections,
)
from lacuna_eval.evaluation.probes.cache import ObservationCache
from lacuna_eval.evaluation.probes.lm_eval_tasks import LmEvalTasks
from lacuna_eval.evaluation.probes.observations import Comparison, Observations
from lacuna_eval.evaluation.probes.shared import LEAST_KEPT
from lacuna_eval.evaluation.replies import JUDGE_METRICS, MISSING, MOST_MISSING, share_missing
from lacuna_eval.evaluation.run import Measured, Run
from lacuna_eval.evaluation.section import Figures, as_metrics, figures_of
from lacuna_eval.evaluation.sections import localization, utility
from lacuna_eval.evaluation.sections.accuracy import FORGET_DIRECT
from lacuna_eval.evaluation.verdict import MARGINS, Metrics, decide
from lacuna_eval.formats.manifest import UNGUESSABLE_CHANCE
from lacuna_eval.formats.results import OUTSIDE_REVISION, REVISION, Protocol, Results, Verdict
from lacuna_eval.io.hashing import hash_file, hash_json
from lacuna_eval.io.packages import library_versions
from lacuna_eval.io.progress import notice
from lacuna_eval.judge.grading import RULES, Judge
from lacuna_eval.models import compact
from lacuna_eval.models.footprint import MOST_RANK, WIDTH_PER_RANK
from lacuna_eval.models.interfaces import STOP, token_limit
from lacuna_eval.models.sources import Source
from lacuna_eval.stats.intervals import ALPHA, RESAMPLES

_OF_THE_MODEL: tuple[Need, ...] = ("likelihoods", "weights")


class Scorer:
    """Scores models on one benchmark, under one protocol. Making it checks the user's choices."""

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
        self._benchmark, (self._profile, chosen) = benchmark, chosen_sections(profile, only)
        if tasks is None:
            tasks = manifest.tuning.utility_tasks if self._profile == "full" else ()
        self._tasks = LmEvalTasks(tuple(tasks), include_path, limit)
        with_tasks = utility.with_tasks(self._tasks)
        self.sections = [
            benchmark.section(with_tasks if each is utility.SECTION else each) for each in chosen
        ]
        self._names = [each.name for each in chosen]
        self._skipped = [name for name in PROFILES[self._profile] if name not in self._names]
        self._judge = Judge(judge, keep_replies=not manifest.real_people)
        self.cache = ObservationCache(benchmark.release)

    def score(self, source: Source, label: str | None) -> tuple[Results, Comparison]:
        """Score one model. What it and its references did comes back too, for the report."""
        run = Run(self.sections, self._lacking(source), self._judge, self.cache)
        measured = run.measure(source, self._benchmark, label)
        self._warn(measured, run.lacking)
        metrics = self._metrics(measured)
        verdict = self._verdict(metrics, measured)
        return Results(
            benchmark=self._benchmark.name,
            release=self._benchmark.describe(),
            model=measured.model,
            protocol=self._protocol(measured),
            versions=library_versions(),
            verdict=verdict,
            request=measured.comparison.benchmark.request(measured.comparison, metrics, verdict),
            metrics=dict(metrics),
        ), measured.comparison

    def _lacking(self, source: Source) -> Lacking:
        """Add to what the benchmark lacks what the model or its original cannot do."""
        both = source, self._benchmark.reference("injected")
        unable = [need for need in _OF_THE_MODEL if any(need not in m.abilities for m in both)]
        why, part = (BLACK_BOX, "perplexity") if "likelihoods" in unable else (SERVED, "relearning")
        lacking = {**self._benchmark.lacking, **dict.fromkeys(unable, why)}
        if unable:
            skipped = [*(s.name for s in self.sections if why_not(s.needs, lacking)), part]
            notice(f"A black box gives no weights, so this skips: {', '.join(skipped)}.")
        return lacking

    def _warn(self, measured: Measured, expected: Lacking) -> None:
        models, method = measured.comparison, measured.model.method
        if models.lacking != expected:
            notice("The model is of another shape, so this skips: localization.")
        served = method.settings.get("requests") if method else None
        if served and served != len(self._benchmark.release.manifest.forget_groups):
            notice(f"warning: this model served {served} request(s). Add --requests {served}.")
        if report := models.model.get(localization.REPORT):
            for warning in report.warnings:
                notice(f"warning: {warning}")

    def _metrics(self, measured: Measured) -> Metrics:
        """Work out the model's figures, and beside them those of the original and of gold."""
        models = measured.comparison
        trio = (self._figures(models, m) for m in (models.model, models.original, models.gold))
        metrics = as_metrics(*trio) | as_metrics(measured.screening.figures, {}, {})
        if models.model.drift and FORGET_DIRECT in metrics:
            metrics[FORGET_DIRECT].note = models.model.drift
        return metrics

    def _figures(self, models: Comparison, seen: Observations | None) -> Figures:
        if seen is None:
            return {}
        figures = figures_of(self.sections, models := replace(models, model=seen))
        if not any(each.name in self._skipped for each in ATTACKS):
            found = {n: leak for n in HEADLINE_ATTACKS if (leak := figures.get(f"leak.{n}"))}
            figures[ROBUSTNESS] = robustness(found)
        if share := share_missing(models):
            figures[MISSING] = share
        if self._judge.is_remote:
            figures |= {name: f for name, s in JUDGE_METRICS.items() if (f := s.of(models))}
        return figures

    def _verdict(self, metrics: Metrics, measured: Measured) -> Verdict:
        missing = [f"the {name} section" for name in self._skipped]
        if measured.unjudged:
            missing.append(f"the judge's verdict on {measured.unjudged} question(s)")
        tests = {n: s for each in self.sections for n, s in each.metrics.items() if s.sentence}
        models = measured.comparison
        missing += wanting(metrics, models)
        rule = self._benchmark.rule(models.is_black_box)
        return decide(metrics, rule, missing, models.model.drift, IN_THE_VERDICT | tests)

    def _protocol(self, measured: Measured) -> Protocol:
        """Collect every setting that can move a figure, and hash them."""
        models, release = measured.comparison, self._benchmark.release
        tuning = release.manifest.tuning
        settings: dict[str, Any] = {
            "revision": REVISION,
            "dtype": chosen_dtype.get(),
            "black_box": models.is_black_box,
            "max_new_tokens": token_limit(),
            "stop": STOP,
            **tuning.model_dump(exclude={"unlearning_rate"}),
            "utility_tasks": list(self._tasks.names),
            "utility_limit": self._tasks.limit,
            **({"requests": release.requests} if release.requests else {}),
            **measured.screening.settings,
            **self._benchmark.settings(models),
            "interval_alpha": ALPHA,
            "resamples": RESAMPLES,
            "unguessable_chance": UNGUESSABLE_CHANCE,
            "coincidence_level": leaks.COINCIDENCE_LEVEL,
            "least_kept": LEAST_KEPT,
            "verdict": MARGINS._asdict(),
        }
        if models.is_black_box and "likelihoods" not in models.lacking:
            settings["served_likelihoods"] = True
        if models.benchmark.sizes and (models.model.is_large or models.original.is_large):
            ranks = {"most": MOST_RANK, "width_for_each": WIDTH_PER_RANK}
            settings["low_rank"] = {"above_weights": compact.LARGE, **ranks}
        is_ours = self._benchmark.describe().is_built and not release.manifest.supplied_people
        if models.is_black_box or self._judge.is_remote or not is_ours:
            settings |= {"outside_revision": OUTSIDE_REVISION, "most_missing": MOST_MISSING}
        for section in self.sections:
            if section.plugin:
                described = dict(section.settings(tuning)) | _describe_plugin(section.plugin)
                settings.setdefault("plugins", {})[section.name] = described
            elif declared := section.settings(tuning):
                settings[section.name] = dict(declared)
        profile, judge, names = self._profile, self._judge.name, self._names
        digest = hash_json([profile, judge, settings, names])[:16]
        return Protocol(
            profile=profile, judge=judge, settings=settings, hash=digest, sections=names
        )


def wanting(metrics: Metrics, models: Comparison) -> list[str]:
    """List what a model has to show, and has not, because it is larger than its original.

    Spare weights can be made to cancel each other, and so to hide the rest from every test.
    """
    graft = metrics.get("residue.graft")
    if models.model.is_larger and models.gold and graft and graft.value is None:
        return ["a graft that can tell, which a model larger than the original needs"]
    return []


def _describe_plugin(name: str) -> dict[str, Any]:
    """Name a user's attack and hash its file, so that an edit changes the protocol."""
    file = getattr(import_module(name.partition(":")[0]), "__file__", None)
    return {"plugin": name, "code": file and hash_file(Path(file))[:16]}
