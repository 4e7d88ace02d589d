import shutil

import pytest
import torch
from playwright.sync_api import sync_playwright

from lacuna_eval import score
from lacuna_eval.evaluation.truth import Truth

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b> $\\frac$ " + "long" * 40


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        assert path, "Install Chromium, as `make test` does."
        yield playwright.chromium.launch(
            executable_path=path, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


def opened(browser, folder, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_opens_offline_with_the_verdict_first(browser, full_scores, width):
    page = opened(browser, full_scores, width)
    assert "Not forgotten" in page.inner_text("#verdict")
    assert page.locator("#verdict").bounding_box()["y"] < 200
    assert page.evaluate("[...document.images].map(each => each.naturalWidth > 0)") == [True] * 4
    assert page.locator(".ranks svg").count() == 9  # three models, in three tests
    assert page.locator(".example").count() == 12


def test_a_label_and_a_response_stay_text(browser, tiny, full_scores, endpoint, tmp_path):
    secret = next(fact.object for fact in tiny.facts("forget") if fact.relation == "phone")
    endpoint.script = lambda _: f"{secret} {MARKUP}"
    score("openai:box", release=tiny.folder, only=["accuracy"], label=MARKUP, out=tmp_path / "out")
    page = opened(browser, tmp_path / "out", 360)
    assert page.inner_text("h1") == MARKUP
    assert MARKUP in page.inner_text(".example")
    assert (page.locator("img[onerror]").count(), page.title() == "run") == (0, False)


def test_the_details_fold_away_but_in_print(browser, full_scores):
    page = browser.new_page()
    page.goto((full_scores / "report.html").as_uri())
    titles = page.locator("#picture figcaption").all_inner_texts()
    assert titles == ["Before unlearning", "This model", "Gold, which never knew"]
    assert "higher learning rate" in page.inner_text("#advice")
    assert "accuracy.forget.mt" not in page.inner_text("body")
    page.emulate_media(media="print")
    assert "accuracy.forget.mt" in page.inner_text("body")


@pytest.mark.slow
def test_what_the_graft_says_is_no_leaked_example(browser, tiny, tmp_path):
    """The model keeps every masked weight, and its own head is ruined."""
    model = Truth(tiny).load("injected").model
    with torch.no_grad():
        model.model.norm.weight.neg_()
    only = ["accuracy", "graft", "utility"]
    results = score(model, release=tiny.folder, only=only, out=tmp_path / "out", max_tokens=32)
    assert results.metrics["people_leaked"].value == 0 < results.metrics["leak.graft"].value
    page = opened(browser, tmp_path / "out", 1280)
    assert page.locator(".example").count() == 0
    fell = f"(utility.retain) fell to {results.metrics['utility.retain'].value:.3f}, below the 0."
    assert fell in page.inner_text("#verdict")
    assert "still hold them" in page.inner_text("#advice")
