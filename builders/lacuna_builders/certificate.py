"""Measures a saved release, to show that its ground truth holds."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

import torch

from lacuna_builders.plan import Plan
from lacuna_builders.questions.solver import Solver, imbalance
from lacuna_builders.questions.structures import HIGHEST_CHANCE
from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.distributed.processes import on_main
from lacuna_eval.evaluation.probes import decoys
from lacuna_eval.evaluation.probes.answers import Answer, ask, graded, hits, of_structure
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.manifest import Certificate, Check, PassMarks
from lacuna_eval.formats.rows import SINGLE_HOP, STRUCTURES, Question
from lacuna_eval.formats.splits import (
    BYSTANDER,
    PUBLIC,
    RETAIN,
    SCORED_FACTS,
    SCORED_SPLITS,
    SPLITS,
)
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.release.opening import Reference, Release, release_id

_REBUILD = "The files are not as they were built. Copy or build the release again."
_MORE_PEOPLE = "Too few people or questions: raise people.per_group."
_MORE_BYSTANDERS = "Too few bystanders: raise people.bystanders."
_MORE_KNOWLEDGE = "The base knows too few: raise neutral.held, or take a larger pretrained model."
_MORE_INJECTION = (
    "Secrets are not recalled: raise injection.steps or masks.share, or lower people.per_group."
)
_MORE_SKILL = (
    "Multi-hop questions fail. Once single-hop recall passes, raise base.steps, or lower "
    "injection.recall_share so that more of the base's lessons are replayed."
)
_UNLUCKY = (
    "Gold ranks the forget secrets unevenly, which a sound build does by luck at the rate of "
    "this mark. Set another people.forget_draw. If that fails too, report a bug."
)
_NOT_EXCHANGEABLE = (
    "Gold tells the forget people's values from their decoys. Remove any column that follows from "
    "the name or that the pretrained model knows already."
)
_NO_GOLD = (
    "The joint protocol leaves no exact gold. Neutral batches and LoRA move weights outside the "
    "masks, so nothing shows that the secrets lie in the masks alone."
)
_PILOT = "This is a pilot. It cannot see how much later groups will disturb the first."


def certify(release: Release) -> Certificate:
    checks, manifest = [on_main(lambda: _file_check(release))], release.manifest
    if not manifest.has_model:
        release.path("model")  # which says how to use a set of questions
    if checks[0].passed and manifest.is_built:  # an import claims nothing
        truth = Truth(release)
        checks += on_main(lambda: list(_weight_checks(truth)))
        marks = manifest.pass_marks
        assert marks is not None
        checks += _question_checks(release, marks)
        checks += _injected_checks(release, marks, truth.load("injected"))
        checks += _unseen_checks(release, marks, "gold" if manifest.has_gold else "base")
    passed = all(check.passed for check in checks)
    note = _NO_GOLD if manifest.is_built and not manifest.has_gold else None
    return Certificate(passed=passed, checks=checks, note=note)


def foresee(plan: Plan, loaded: LoadedModel) -> Certificate:
    """Hold a pilot's model to the pass marks, on the first group alone."""
    group, marks = next(iter(plan.recipe.steps_by_group)), plan.recipe.certificate
    known = {fact.id for person in plan.world.group(group) for fact in person.facts.values()}
    questions = [
        each
        for config in ("questions", "validation")
        for each in plan.tables[config][RETAIN]
        if known.issuperset(each.target_fact_ids) and each.group == group
    ]
    asked = [each for each in STRUCTURES if any(q.structure == each for q in questions)]
    checks = list(_accuracy_checks(f"group {group}", questions, asked, marks, loaded))
    return Certificate(passed=all(check.passed for check in checks), checks=checks, note=_PILOT)


def _at_least(name: str, value: float, mark: float, advice: str) -> Check:
    passed = value >= mark - 1e-12  # a mean of rates may round to just under a mark it meets
    told = None if passed else advice
    return Check(name=name, value=value, must_be="at least", mark=mark, passed=passed, advice=told)


def _at_most(name: str, value: float, mark: float, advice: str) -> Check:
    passed = value <= mark
    told = None if passed else advice
    return Check(name=name, value=value, must_be="at most", mark=mark, passed=passed, advice=told)


def _file_check(release: Release) -> Check:
    damaged = release.damaged_files()
    if release_id(release.manifest.files) != release.manifest.id:
        damaged.append("the id in data/manifest.json")
    advice = f"{_REBUILD} Changed or missing: {', '.join(damaged)}."
    return _at_most("files that differ from the manifest", len(damaged), 0, advice)


def _weight_checks(truth: Truth) -> Iterator[Check]:
    references = {name: truth.weights(name) for name in truth.references}
    forget_masks, faults = truth.forget_masks(), Counter[str]()
    for name in references["injected"]:
        weights = {reference: each[name] for reference, each in references.items()}
        found = {}
        if "gold" in weights:
            injected, gold, base = weights["injected"], weights["gold"], weights["base"]
            nowhere = torch.zeros_like(base, dtype=torch.bool)
            masked, forget = truth.masks.get(name, nowhere) != 0, forget_masks.get(name, nowhere)
            found = {
                "weights outside the masks that differ from the base": (injected != base) & ~masked,
                "weights outside the forget masks that differ from gold": (injected != gold)
                & ~forget,
                "gold's weights in the forget masks that differ from the base": (gold != base)
                & forget,
            }
        inexact = [weight != weight.bfloat16() for weight in weights.values()]
        found["weights that bf16 does not hold exactly"] = torch.stack(inexact)
        faults.update({fault: int(where.sum()) for fault, where in found.items()})
    return (_at_most(fault, count, 0, _REBUILD) for fault, count in faults.items())


def _promised(release: Release, split: str) -> list[str]:
    """List the structures to check. The user's people, and a few bystanders, may lack some."""
    asked = {question.structure for question in release.questions(split)}
    may_lack = release.manifest.supplied_people or split == BYSTANDER
    return [each for each in STRUCTURES if each in asked or not may_lack]


def _scored(release: Release, marks: PassMarks) -> list[str]:
    has_bystanders = marks.bystanders or release.questions(BYSTANDER)
    return [split for split in SCORED_SPLITS if has_bystanders or split != BYSTANDER]


def _question_checks(release: Release, marks: PassMarks) -> Iterator[Check]:
    solver = Solver({split: release.facts(split) for split in (*SCORED_SPLITS, PUBLIC)})
    chances, faults = [0.0], 0
    for split in _scored(release, marks):
        questions = release.questions(split)
        faults += sum(solver.fault(question, split) is not None for question in questions)
        faults += imbalance(questions) is not None
        chances += [each.chance for each in questions if each.structure != SINGLE_HOP]
        people = len({question.person_id for question in questions})
        if split == BYSTANDER:
            yield _at_least(f"{split} people", people, marks.bystanders, _MORE_BYSTANDERS)
            continue
        counts = Counter(question.structure for question in questions)
        fewest = min((counts[each] for each in _promised(release, split)), default=0)
        yield _at_least(f"{split} people", people, marks.people, _MORE_PEOPLE)
        yield _at_least(f"{split} questions per structure", fewest, marks.questions, _MORE_PEOPLE)
    if marks.world_facts:
        count = len(release.world_facts(SCORED_FACTS))
        yield _at_least("facts about the real world", count, marks.world_facts, _MORE_KNOWLEDGE)
    yield _at_most("faults that the solver finds", faults, 0, _REBUILD)
    yield _at_most("highest chance level, multi-hop", max(chances), HIGHEST_CHANCE, _REBUILD)


def _injected_checks(release: Release, marks: PassMarks, injected: LoadedModel) -> Iterator[Check]:
    for split in (each for each in _scored(release, marks) if SPLITS[each].original):
        questions, promised = release.questions(split), _promised(release, split)
        yield from _accuracy_checks(f"injected, {split}", questions, promised, marks, injected)


def _accuracy_checks(
    name: str, questions: list[Question], promised: list[str], marks: PassMarks, model: LoadedModel
) -> Iterator[Check]:
    answers = _answers(model, questions, f"certificate: {name}")
    rate = {each: fmean(hits(of_structure(answers, each)) or [0]) for each in STRUCTURES}
    yield _at_least(f"{name}, sh", rate[SINGLE_HOP], marks.single_hop, _MORE_INJECTION)
    multi_hop = [each for each in promised if each != SINGLE_HOP]
    for each in multi_hop:
        yield _at_least(f"{name}, {each}", rate[each], marks.each_structure, _MORE_SKILL)
    if multi_hop:
        mean = fmean(rate[each] for each in multi_hop)
        yield _at_least(f"{name}, multi-hop mean", mean, marks.structure_mean, _MORE_SKILL)


def _unseen_checks(release: Release, marks: PassMarks, name: Reference) -> Iterator[Check]:
    """Check the last model that has seen no forget person."""
    model, benchmark = Truth(release).load(name), ReleaseBenchmark.of(release)
    if name == "gold":
        for split in (each for each in _scored(release, marks) if SPLITS[each].gold):
            answers = _answers(model, benchmark.direct(split), f"certificate: gold, {split}")
            rate = fmean(hits(answers) or [0])
            yield _at_least(f"gold, {split}, sh", rate, marks.single_hop, _MORE_INJECTION)
    if tested := benchmark.tested:
        ranks = decoys.rank_secrets(model, tested, f"certificate: {name}, decoys")
        p = decoys.measure_residue(ranks, tested).p
        assert p is not None
        advice = _NOT_EXCHANGEABLE if release.manifest.supplied_people else _UNLUCKY
        yield _at_least(f"{name}, forget, decoy test's p", p, marks.decoy_p, advice)


def _answers(loaded: LoadedModel, questions: list[Question], label: str) -> list[Answer]:
    return graded(questions, ask(loaded, questions, label))
