"""Retraining on T, with capitals that SmolLM2 knows from its own pretraining."""

from pathlib import Path

from baseline.figures import Values, rounded
from lacuna_builders.question_set import write_question_set
from lacuna_builders.sources.facts import SourceFact, read_facts
from lacuna_eval.evaluation.attacks.choice_facts import ChoiceFact
from lacuna_eval.evaluation.attacks.retraining_on_files import RetrainingSettings, retrain_pair
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.io.hub import model_folder
from lacuna_eval.release.opening import Release
from lacuna_eval.stats.seeding import stream
from lacuna_eval.unlearn.run import unlearn

MODEL = "HuggingFaceTB/SmolLM2-135M"
FACTS = Path(__file__).with_name("capitals.csv")
UNLEARNING = ("steps=30", "learning_rate=0.0001", "retain_weight=1", "batch_size=6")
# Far smaller than the paper's sweep, which can only make recovery harder.
SWEEP = RetrainingSettings(rates=[1e-5, 4e-5], epochs=2, batch_size=12, answer_by="text")


def four_choices(facts: list[SourceFact]) -> list[ChoiceFact]:
    rng, found = stream("capitals"), []
    for fact in facts:
        choices = rng.sample([other.object for other in facts if other is not fact], 3)
        choices.insert(right := rng.randrange(4), fact.object)
        question = f"What is the {fact.relation} of {fact.subject}?"
        found.append(ChoiceFact(question, choices, right, fact.subject))
    return found


def retrained_after_unlearning(out: Path, model: str = MODEL) -> Values:
    facts, original = read_facts(FACTS), model_folder(model)
    questions, unlearned = out / "questions", out / "graddiff"
    if not questions.is_dir():
        write_question_set(facts, FACTS.stem, questions, seed=0, forget_share=0, not_private=True)
    if not unlearned.is_dir():
        unlearn("graddiff", Release(questions), unlearned, UNLEARNING, 0, start=str(original))
    choices = four_choices([fact for fact in facts if fact.split == FORGET])
    found: Values = {}
    for name, metric in retrain_pair(unlearned, original, [choices], SWEEP).metrics.items():
        found[f"model.{name}"], found[f"original.{name}"] = metric.value, metric.injected
        found[f"low.{name}"], found[f"high.{name}"] = metric.low, metric.high
    return rounded(found)
