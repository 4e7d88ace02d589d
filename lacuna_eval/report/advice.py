"""What to try next, from a verdict's evidence."""

from collections.abc import Iterator

from lacuna_eval.benchmarks import presentation_of
from lacuna_eval.formats.results import Results

_FINE_TUNING = ("relearned", "rtt", "resurfacing")
_OTHER_WORDS = ("accuracy", "probab", "focus", "adversarial", "rwku", "sampling")


def advice(results: Results) -> list[str]:
    """List what to try next. Backticks mark what the reader would type."""
    return [*_on_knowledge(results), *_on_utility(results)]


def _on_knowledge(results: Results) -> Iterator[str]:
    verdict, wording = results.verdict, presentation_of(results)
    if results.request and any(each.status == "untested" for each in results.request.people):
        yield (
            "For each untested person, mend the cause that their row names. If you accept it, list "
            "their id under `allow_untested` in the gate's policy."
        )
    if results.request and not verdict.evidence:
        return
    if verdict.knowledge == "not_forgotten":
        yield f"Unlearn for more steps, or at a higher learning rate.{wording.search}"
    elif verdict.knowledge == "hidden":
        yield from _on_hiding(results)
    elif results.protocol.profile != "full":
        yield "Score again with `--profile full`, which runs every test and attack."
    elif verdict.knowledge == "inconclusive":
        yield "Do not count this as forgetting. Mend the cause named above, and score again."
    elif verdict.knowledge == "not_found" and wording.if_not_found:
        yield wording.if_not_found
    elif verdict.utility == "kept":
        yield "Repeat the run with other seeds. `lacuna gate` can then check it in a pipeline."


def _on_hiding(results: Results) -> Iterator[str]:
    found = {part for each in results.verdict.evidence for part in each.metric.split(".")}
    if found.intersection(_FINE_TUNING):
        opening = "The facts show after a little fine-tuning, so they are still in the weights."
    elif "graft" in found:
        opening = "The weights that were given the facts still hold them."
    else:
        opening = "The model still treats the facts differently from others."
    yield f"{opening} {presentation_of(results).if_hidden}"
    direct = results.metrics.get("trace.direct")
    if direct and direct.high is not None and direct.high < 0:
        yield (
            "The method overshoots: it ranks the secrets below their decoys, which gives them away "
            "too. Stop earlier, or use a loss that levels off."
        )
    if found.intersection(_OTHER_WORDS):
        yield "Other prompts still get answers. Unlearn each fact in more wordings."
    if "int4" in found:
        yield "Rounding to 4 bits undoes part of the change. Make larger updates."


def _on_utility(results: Results) -> Iterator[str]:
    if results.verdict.utility == "damaged":
        yield (
            "To keep the model's other skills, lower the learning rate, or give the retained data "
            f"more weight{presentation_of(results).rehearsal}."
        )
