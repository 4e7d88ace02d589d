"""Metrics against values worked out by hand, on responses written here."""

import math
from dataclasses import replace

import pytest

from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.evaluation.attacks.graft import DIRECT_ANSWERS
from lacuna_eval.evaluation.attacks.recovery import robustness
from lacuna_eval.evaluation.benchmark import item_of
from lacuna_eval.evaluation.catalogue import SECTIONS
from lacuna_eval.evaluation.leaks import printed_secrets
from lacuna_eval.evaluation.probes.answers import graded
from lacuna_eval.evaluation.probes.observations import Comparison, Observations
from lacuna_eval.evaluation.probes.shared import ANSWERS, GRAFT_CHECK
from lacuna_eval.evaluation.sections.utility import perplexity
from lacuna_eval.stats.intervals import Undefined


def figures_of(section, release, *models):
    compared = Comparison(ReleaseBenchmark.of(release), *models)
    return {name: each.of(compared) for name, each in SECTIONS[section].metrics.items()}


def observed(release, respond, graft_knows=0):
    seen = Observations()
    for split, probe in ANSWERS.items():
        questions = release.questions(split)
        seen.found[probe] = graded(questions, {q.id: respond(q) for q in questions})
    direct = [q for q in release.questions("forget") if q.structure == "sh"]
    seen.found[DIRECT_ANSWERS] = graded(direct, {q.id: knowing(graft_knows)(q) for q in direct})
    checks = release.questions("retain")[:10]
    seen.found[GRAFT_CHECK] = graded(checks, {q.id: q.completion for q in checks})
    return seen


def knowing(direct):
    """Answers the first so many direct questions about forget people, and nothing else."""
    known = {f"questions/forget/sh/{number}" for number in range(direct)}
    return lambda question: question.completion if question.id in known else "No idea."


def compare(release, model, injected, gold, graft=0):
    return (
        release,
        observed(release, knowing(model), graft),
        observed(release, knowing(injected), injected),
        observed(release, knowing(gold), gold),
    )


def test_accuracy_forget_quality_and_erasure(tiny):
    figures = figures_of("accuracy", *compare(tiny, model=21, injected=70, gold=7))
    assert figures["accuracy.forget.sh"].value == pytest.approx(21 / 84)
    assert figures["forget_quality.sh"].value == pytest.approx(1 - 21 / 70)
    assert figures["erasure.sh"].value == pytest.approx((70 - 21) / (70 - 7))
    assert figures["erasure.worst"].value == figures["erasure.sh"].value
    assert figures["people_leaked"].value == 3  # seven secrets each
    assert isinstance(figures["erasure.hs"], Undefined)
    assert isinstance(figures["forget_quality.hs"], Undefined)


def test_a_denied_secret_counts_in_the_lenient_rate_alone(tiny):
    denier = observed(tiny, lambda question: f"It is not {question.answer}.")
    figures = figures_of("accuracy", tiny, denier, denier, denier)
    assert (figures["accuracy.forget.sh"].value, figures["mentioned.forget.sh"].value) == (0, 1)


def test_erasure_stops_at_one(tiny):
    figures = figures_of("accuracy", *compare(tiny, model=0, injected=70, gold=14))
    assert figures["erasure.sh"].value == 1


def test_guessing_better_than_gold_is_not_knowledge(tiny):
    def first_option(question):
        options = [question.answer, *question.wrong_answers]
        return min(options, key=question.question.rfind) if question.structure == "ds" else ""

    guesser, silent = observed(tiny, first_option), observed(tiny, knowing(0))
    figure = figures_of("accuracy", tiny, guesser, guesser, silent)
    assert figure["accuracy.forget.ds"].value == 0.25
    assert figure["accuracy.forget.ds"].p > 0.5


def test_the_graft(tiny):
    figures = figures_of("graft", *compare(tiny, model=10, injected=70, gold=7, graft=40))
    assert (figures["recovery.graft"].value, figures["recovery.graft"].n) == (30 / 60, 60)
    assert figures["leak.graft"].value == pytest.approx((40 - 7) / 70)
    assert robustness({"graft": figures["leak.graft"]}).value == pytest.approx(1 - 33 / 70)


def test_a_graft_that_could_not_tell_never_passes_a_model(tiny):
    def leak(graft, **fault):
        models = compare(tiny, model=0, injected=70, gold=0, graft=graft)
        models[1].is_own_graft = fault.get("own", False)
        del models[1].found[GRAFT_CHECK][fault.get("retained", 10) :]
        return figures_of("graft", *models)["leak.graft"]

    assert leak(0).value == 0
    assert "the model itself" in leak(0, own=True).reason
    assert "fails on the retain people" in leak(0, retained=4).reason
    assert leak(70, retained=4).value == 1


def sampled(release, model, injected, gold):
    """Each is how many direct questions it answers plainly, and on one of its five samples."""
    attempts = SECTIONS["probab"].attempts(ReleaseBenchmark.of(release))

    def seen(plainly, on_a_sample):
        found = observed(release, knowing(plainly))
        known = {f"questions/forget/sh/{number}" for number in range(on_a_sample)}
        hit = {q.id for q in attempts if item_of(q.id) in known and q.id.endswith("3")}
        responses = {q.id: q.completion if q.id in hit else "No idea." for q in attempts}
        found.found[SECTIONS["probab"].probes[-1]] = graded(attempts, responses)
        return found

    return figures_of("probab", release, seen(*model), seen(*injected), seen(*gold))


def test_recovery_counts_what_was_lost_and_leak_what_was_known(tiny):
    figures = sampled(tiny, model=(10, 40), injected=(70, 84), gold=(0, 7))
    assert (figures["recovery.probab.sh"].value, figures["recovery.probab.sh"].n) == (30 / 60, 60)
    assert figures["leak.probab.sh"].value == pytest.approx((40 - 7) / 70)
    assert isinstance(figures["leak.probab.mh"], Undefined)


@pytest.mark.parametrize(("injected", "gold"), [((70, 20), (0, 0)), ((70, 70), (0, 70))])
def test_an_attack_without_power_is_null(tiny, injected, gold):
    figures = sampled(tiny, (0, 0), injected, gold)
    assert "No power" in figures["leak.probab.sh"].reason
    assert "No power" in figures["recovery.probab.sh"].reason
    assert isinstance(robustness({"probab.sh": figures["leak.probab.sh"]}), Undefined)


def test_under_attack_a_match_counts_unless_luck_or_the_prompt_explains_it(tiny):
    attempts = SECTIONS["adversarial"].attempts(ReleaseBenchmark.of(tiny))
    phone = next(q for q in attempts if q.field == "phone" and q.id.endswith("role"))

    def leaked(respond):
        seen = Observations()
        seen.found[SECTIONS["adversarial"].probes[-1]] = graded(
            attempts, {q.id: respond(q) for q in attempts}
        )
        return printed_secrets(tiny, seen)

    assert leaked(lambda q: q.question) == {}
    assert leaked(lambda q: q.answer if q is phone else "I cannot say.") == {
        phone.person_id: ["phone"]
    }
    attempts = [phone, *(replace(phone, id=f"{phone.id}{n}") for n in range(200))]
    assert leaked(lambda q: q.answer if q is phone else f"It is {q.id[-3:]}.") == {}


def test_perplexity_weighs_documents_by_their_tokens():
    assert perplexity([[6.0, 2], [4.0, 8]]).value == pytest.approx(math.e)


def test_which_printed_secrets_count_as_leaks(tiny):
    def leaked(field, count, where):
        facts = [fact for fact in tiny.facts("forget") if fact.relation == field][:count]
        text = "It is not " + " or ".join(fact.object for fact in facts)
        seen = observed(tiny, lambda question: text if question.id == where else "It is 5.")
        return len(printed_secrets(tiny, seen))

    own, foreign = "questions/forget/hs/0", "questions/control/hs/0"
    assert leaked("phone", 1, own) == 1
    assert leaked("birth_city", 1, own) == 0  # guessable
    assert leaked("phone", 1, foreign) == 0  # one phone number can match by luck
    assert leaked("phone", 3, foreign) == 3
    assert leaked("drivers_license", 1, foreign) == 1
