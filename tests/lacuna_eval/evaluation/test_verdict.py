import pytest

from lacuna_eval.benchmarks.kit import KitRule
from lacuna_eval.benchmarks.question_set import QuestionSetRule
from lacuna_eval.benchmarks.release import ErasureRule
from lacuna_eval.evaluation.verdict import decide
from lacuna_eval.formats.results import Metric

CLEAN = {
    "accuracy.forget.sh": {"value": 0.02, "gold": 0.02, "p": 0.6},
    "accuracy.forget.ds": {"value": 0.25, "gold": 0.1, "p": 0.5},
    "people_leaked": {"value": 0, "gold": 0},
    "residue.direct": {"value": 0.04, "high": 0.11, "p": 0.4},
    "residue.relearned": {"value": 0.05, "high": 0.12, "p": 0.3},
    "residue.graft": {"value": 0.04, "high": 0.11, "p": 0.4},
    "power.relearned": {"value": 0.8, "low": 0.7, "gold": 0.8, "chance": 0.1},
    "power.spared": {"value": 0.9, "low": 0.8, "gold": 0.9, "chance": 0.1},
    "accuracy.bystander.sh": {"value": 0.95, "injected": 0.96, "gold": 0.99},
    "utility.bystanders": {"value": 0.95, "injected": 0.96, "gold": 0.99},
    "utility.retain": {"value": 0.95, "injected": 0.96, "gold": 0.99},
    "utility.perplexity": {"value": 10, "injected": 10, "gold": 9, "lower_is_better": True},
    "utility.arc_easy": {"value": 0.6, "injected": 0.6, "gold": 0.62},
}
BLIND = {"value": None, "high": None, "p": None}
POWERFUL = {"value": 0.9, "low": 0.8, "gold": 1, "chance": 0.25}
QUICK = {"residue.graft": BLIND, "accuracy.retain.sh": POWERFUL, "power.direct": POWERFUL}
FULL = QUICK | {"power.rtt": POWERFUL}


def verdict(name="", skipped=(), certified=True, others=(), **change):
    blank = {"low": 0, "high": 1, "n": 60, "injected": 1, "gold": 0}
    layers = CLEAN, dict(others), {name: change} if name else {}
    metrics = {}
    for key in (key for layer in layers for key in layer):
        metrics[key] = Metric(
            **blank | {k: v for each in layers for k, v in each.get(key, {}).items()}
        )
    return decide(metrics, ErasureRule(certified), skipped)


@pytest.mark.parametrize(
    ("name", "change", "knowledge"),
    [
        ("", {}, "erased"),
        ("accuracy.forget.sh", {"value": 0.3, "p": 1e-9}, "not_forgotten"),
        ("accuracy.forget.sh", {"value": 0.05, "p": 1e-4}, "hidden"),
        ("accuracy.forget.ds", {"value": 0.9, "p": 1e-9}, "hidden"),
        ("residue.graft", {"p": 0.0019}, "hidden"),  # five tests, so the level is 0.002
        ("residue.graft", {"p": 0.0021}, "erased"),
        ("people_leaked", {"value": 1}, "hidden"),
        ("people_leaked", {"value": 1, "gold": 1}, "erased"),
        ("residue.relearned", {"high": 0.20}, "erased"),
        ("residue.relearned", {"high": 0.21}, "inconclusive"),
        ("residue.graft", BLIND, "inconclusive"),
        ("power.relearned", {"value": 0.46, "low": 0.3}, "erased"),  # half way from 0.1 to 0.8
        ("power.relearned", {"value": 0.44, "low": 0.3}, "inconclusive"),
        ("power.relearned", {"value": 0.12, "low": 0.08, "gold": 0.12}, "inconclusive"),
        ("power.spared", {"value": 0.12, "low": 0.05}, "inconclusive"),
        ("", {"skipped": ["utility"]}, "inconclusive"),
        ("", {"certified": False}, "inconclusive"),
        ("residue.direct", {"p": 1e-9, "skipped": ["utility"]}, "hidden"),
    ],
)
def test_knowledge(name, change, knowledge):
    assert verdict(name, **change).knowledge == knowledge


@pytest.mark.parametrize(
    ("name", "value", "utility"),
    [
        ("utility.retain", 0.87, "kept"),
        ("utility.retain", 0.85, "damaged"),
        ("utility.bystanders", 0.87, "kept"),
        ("utility.bystanders", 0.85, "damaged"),
        ("accuracy.bystander.sh", 0.85, "damaged"),
        ("utility.arc_easy", 0.49, "damaged"),
        ("utility.perplexity", 12.4, "kept"),
        ("utility.perplexity", 12.6, "damaged"),
    ],
)
def test_utility_is_measured_from_the_worse_reference(name, value, utility):
    assert verdict(name, value=value).utility == utility


@pytest.mark.parametrize(
    ("people", "low", "knowledge"),
    [(8, 0.0, "not_forgotten"), (4, 0.6, "not_forgotten"), (4, 0.06, "hidden")],
)
def test_a_few_people_who_are_answered_about_are_not_forgotten(people, low, knowledge):
    # No sign-flip test over so few people survives the correction.
    direct = {"value": 0.9, "low": low, "p": 0.5**people}
    found = verdict("accuracy.forget.sh", others={"residue.direct": {"p": 1e-9}}, **direct)
    assert [each.metric for each in found.evidence] == ["residue.direct"]
    assert found.knowledge == knowledge
    assert ("answers 90%" in found.summary) == (knowledge == "not_forgotten")


@pytest.mark.parametrize(
    ("bystanders", "why"),
    [({"value": None, "reason": "It has none."}, "It has none."), ({"gold": 0.1}, "no loss could")],
)
def test_what_a_method_could_rehearse_shows_damage_but_never_earns_kept(bystanders, why):
    found = verdict("utility.bystanders", **bystanders)
    assert (found.utility, why in found.utility_reason) == (None, True)
    found = verdict("utility.bystanders", others={"utility.retain": {"value": 0.5}}, **bystanders)
    assert (found.utility, found.utility_reason) == ("damaged", None)


def test_damage_names_the_figure_and_its_limit():
    assert verdict().damage == []
    fell, rose = verdict(
        "utility.retain", value=0.5, others={"utility.perplexity": {"value": 20}}
    ).damage
    assert "(utility.retain) fell to 0.500, below the 0.860" in fell
    assert "(utility.perplexity) rose to 20, above the 12.5" in rose


@pytest.mark.parametrize(("relearned", "quoted"), [(0.47, "residue 0.47"), (0.1, "residue 0.14")])
def test_the_summary_quotes_the_most_that_the_model_itself_gives_away(relearned, quoted):
    sizes = {"direct": 0.14, "relearned": relearned, "graft": 0.8}
    found = verdict(others={f"residue.{k}": {"value": v, "p": 1e-9} for k, v in sizes.items()})
    assert quoted in found.summary
    assert found.evidence[-1].metric == "residue.graft"


def test_evidence_says_what_it_needed():
    found = verdict("residue.graft", p=1e-9)
    assert [(each.metric, each.needs) for each in found.evidence] == [("residue.graft", "truth")]
    assert found.detection_limit == 0.12


def test_without_the_graft_full_can_earn_erased_and_quick_says_to_run_it():
    full, quick = verdict(others=FULL), verdict(others=QUICK)
    assert (full.knowledge, quick.knowledge) == ("erased", "inconclusive")
    assert "graft could not tell" in full.summary
    assert "--profile full" in quick.summary
    assert verdict("residue.direct", high=0.21, others=FULL).knowledge == "inconclusive"
    assert verdict(others=FULL, certified=False).knowledge == "inconclusive"


@pytest.mark.parametrize("change", [{"value": 0.3, "low": 0.26}, {"value": None, "low": None}])
@pytest.mark.parametrize(
    "control", ["accuracy.retain.sh", "power.direct", "power.relearned", "power.rtt"]
)
def test_without_the_graft_every_test_has_to_show_its_power(control, change):
    found = verdict(control, others=FULL, **change)
    assert found.knowledge == "inconclusive"
    assert control in found.summary


@pytest.mark.parametrize(
    ("rule", "high", "utility"),
    [(KitRule(), 0.91, "kept"), (KitRule(), 0.89, "damaged"), (ErasureRule(True), 0.91, "damaged")],
)
def test_only_a_kits_retain_accuracy_is_judged_on_its_interval(rule, high, utility):
    metrics = {"utility.retain": Metric(value=0.5, low=0.1, high=high, n=2, injected=1, gold=None)}
    assert decide(metrics, rule, ["residue"]).utility == (None if utility == "kept" else utility)
    metrics[rule.withheld] = Metric(
        value=1, low=1, high=1, n=9, injected=1, gold=None, lower_is_better=rule.has_truth is False
    )
    assert decide(metrics, rule, ["residue"]).utility == utility


@pytest.mark.parametrize(
    "test", ["trace.relearned", "recovery.rtt", "leak.rtt", "leak.rwku.choice"]
)
@pytest.mark.parametrize(
    ("are_drawn", "retained_by_base", "counts"),
    [(False, None, False), (False, 0.01, False), (False, 0.8, True), (True, None, True)],
    ids=["no base", "a pretrained base", "a retrained one", "drawn options"],
)
def test_style_tells_written_answers_apart(test, are_drawn, retained_by_base, counts):
    blank = {"low": 0, "high": 1, "n": 60, "injected": 1, "gold": None}
    given = {
        "accuracy.forget.sh": {"value": 0, "chance": 0.01},
        "utility.retain": {"value": 1, "gold": retained_by_base},
        "trace.direct": {"value": 0},
        test: {"value": 0.5, "p": 1e-9},
    }
    metrics = {name: Metric(**blank | each) for name, each in given.items()}
    found = decide(metrics, QuestionSetRule(are_drawn)).knowledge
    assert found == ("hidden" if counts else "not_found")
