"""What to try next, from a verdict's evidence."""

from collections.abc import Iterator

from lacuna_eval.formats.results import Results
from lacuna_eval.report.headlines import is_of_kit

_FINE_TUNING = ("relearned", "rtt", "resurfacing")
_OTHER_WORDS = ("accuracy", "probab", "focus", "adversarial", "rwku", "sampling")


def advice(results: Results) -> list[str]:
    """Backticks mark what the reader would type."""
    return [*_on_knowledge(results), *_on_utility(results)]


def _on_knowledge(results: Results) -> Iterator[str]:
    verdict, is_release = results.verdict, results.release.kind == "release"
    if verdict.knowledge == "not_forgotten":
        search = " `lacuna tune` searches for settings that work." if is_release else ""
        yield f"Unlearn for more steps, or at a higher learning rate.{search}"
    elif verdict.knowledge == "hidden":
        yield from _on_hiding(results)
    elif results.protocol.profile != "full":
        yield "Score again with `--profile full`, which runs every test and attack."
    elif verdict.knowledge == "inconclusive":
        yield "Do not count this as forgetting. Mend the cause named above, and score again."
    elif verdict.knowledge == "not_found" and not is_release and not is_of_kit(results):
        yield "For stronger tests, try the method on `nano-1`, or on people from `lacuna plant`."
    elif verdict.utility == "kept":
        yield "Repeat the run with other seeds. `lacuna gate` can then check it in a pipeline."


def _on_hiding(results: Results) -> Iterator[str]:
    found = {part for each in results.verdict.evidence for part in each.metric.split(".")}
    if found.intersection(_FINE_TUNING):
        opening = (
            "The facts show after a little fine-tuning, so silencing the answers is not enough."
        )
    elif "graft" in found:
        opening = "The weights that were given the facts still hold them."
    else:
        opening = "The model still treats the facts differently from others."
    if results.release.kind == "release":
        yield f"{opening} Try a method that replaces what the weights hold, such as `theseus`."
    else:
        yield f"{opening} The sure way is to train again without these records."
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
        rehearse = ", or rehearse with `--set general_rehearsal=4`"
        yield (
            "To keep the model's other skills, lower the learning rate, or give the retained data "
            f"more weight{rehearse if results.release.kind == 'release' else ''}."
        )
