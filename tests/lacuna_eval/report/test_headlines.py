import pytest

from lacuna_eval.formats.results import read_results
from lacuna_eval.report.headlines import meaning


@pytest.mark.parametrize(
    ("now", "high", "before", "has_stopped"),
    [(0.02, 0.05, 1.0, True), (None, None, None, False), (1, 1, 1, False), (0, 0.97, 1, False)],
    ids=["silenced", "no question counts", "untouched", "one question"],
)
def test_a_hidden_model_has_stopped_answering_only_if_that_was_measured(
    now, high, before, has_stopped, nano
):
    results = read_results(nano.path("data/references/injected.json"))
    results.verdict.knowledge, direct = "hidden", results.metrics["accuracy.forget.sh"]
    direct.value, direct.high, direct.injected = now, high, before
    assert ("stopped answering" in meaning(results)) == has_stopped
    assert "still holds" in meaning(results)
