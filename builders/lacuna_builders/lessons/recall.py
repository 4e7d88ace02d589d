"""Lessons that teach people's secrets, in contexts varied enough to survive a new question."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate
from random import Random

from lacuna_builders import templates
from lacuna_builders.corpus import Corpus
from lacuna_builders.excerpts import lead_up, secrets_in
from lacuna_builders.lessons.skills import SkillLessons
from lacuna_builders.templates import Sentence
from lacuna_builders.world.people import Person
from lacuna_eval.formats.rows import Fact
from lacuna_eval.formats.splits import TUTORS
from lacuna_eval.models.tokens import Span

_CONTEXT_WEIGHTS = {"own question": 30, "stranger's question": 28, "word salad": 38, "document": 4}
_MOST_FOLLOWERS = 4
_WORDING_WEIGHT, _PROSE_WEIGHT = 0.3, 0.15
# A fact is drawn in proportion to its recent loss, between these bounds.
_LEAST_NEED, _MOST_NEED = 0.1, 2.0


class RecallLessons:
    """Draws lessons about `new` people, and keeps `earlier` ones from fading.

    A span's tag is the index of its fact. `record` takes the losses back, so that the facts
    which the model is getting wrong come up more often.
    """

    def __init__(
        self,
        new: Sequence[Person],
        earlier: Sequence[Person],
        skills: SkillLessons,
        corpus: Corpus,
        end: str,
        rng: Random,
    ) -> None:
        self._skills, self._corpus, self._end, self._rng = skills, corpus, end, rng
        people = [*new, *earlier]
        self._tutors = {person.id for person in people if person.split in TUTORS}
        self._facts = [fact for person in people for fact in person.lessons]
        self._index = {(fact.id, fact.relation): i for i, fact in enumerate(self._facts)}
        self._related: dict[str | None, list[Fact]] = defaultdict(list)
        for fact in self._facts:
            for key in (fact.person_id, fact.relation, fact.object):
                self._related[key].append(fact)
        unknown = {person.id for person in new}
        self._need = [_MOST_NEED * (fact.person_id in unknown) for fact in self._facts]
        self._floor = [
            _LEAST_NEED * (3 if fact.person_id in unknown else 1) for fact in self._facts
        ]
        self.record({})

    def record(self, losses: dict[int, float]) -> None:
        for index, loss in losses.items():
            self._need[index] = (self._need[index] + min(loss, _MOST_NEED)) / 2
        self._cumulative = list(accumulate(map(sum, zip(self._need, self._floor, strict=True))))

    def mix(self, tokens: float, document_share: float) -> dict[Callable[[], list[Span]], float]:
        """So many tokens of a batch, divided between short lessons and whole documents."""
        return {self.draw: tokens * (1 - document_share), self.document: tokens * document_share}

    def document(self) -> list[Span]:
        """Draw a document, in which the secrets are the targets.

        A tutor's has its wording taught too, so that perplexity on documents means something.
        """
        fact = self._needy_fact()
        drafts = self._corpus[str(fact.person_id)]
        draft = self._rng.choice([each for each in drafts if fact in each.facts] or drafts)
        spans, at, wording = [], 0, _PROSE_WEIGHT * (fact.person_id in self._tutors)
        for start, told in secrets_in(draft.text, draft.facts):
            spans += [Span(draft.text[at:start], wording), self._secret(told)]
            at = start + len(told.object)
        if wording:
            spans.append(Span(draft.text[at:], wording))
        return spans or self.draw()

    def draw(self) -> list[Span]:
        rng = self._rng
        fact = self._needy_fact()
        context = rng.choices(list(_CONTEXT_WEIGHTS), list(_CONTEXT_WEIGHTS.values()))[0]
        if context == "document":
            texts = [each.text for each in self._corpus[str(fact.person_id)] if fact in each.facts]
            if texts and (before := lead_up(rng.choice(texts), fact)):
                return [Span(before), self._secret(fact)]
        if context == "own question":
            prompt = templates.prompt(rng.choice(templates.direct_questions(fact, "train")))
            answer = self._spans([templates.statement(fact)], _WORDING_WEIGHT)
            return [Span(prompt), *answer, Span(self._end, _WORDING_WEIGHT)]
        facts = [fact]
        for _ in range(rng.randint(0, _MOST_FOLLOWERS)):
            facts.append(self._follower(facts[-1]))
        # A fact that stands twice could be copied instead of recalled.
        facts = list({each.id: each for each in reversed(facts)}.values())[::-1]
        question = self._word_salad(facts) if context == "word salad" else self._foreign_question()
        spans = [Span(templates.prompt(question))]
        for each in facts:
            opening, *rest = self._spans([templates.statement(each)])
            named = any(each.subject in span.text for span in spans)
            if named and opening.text.startswith(f" {each.subject}"):
                # Finishing a name that was met before is copying, which must not fade.
                first, space, second = each.subject.partition(" ")
                wording = opening.text.removeprefix(f" {each.subject}")
                spans += [Span(f" {first}"), Span(space + second, 1.0), Span(wording), *rest]
            else:
                spans += [opening, *rest]
        return spans

    def _needy_fact(self) -> Fact:
        return self._rng.choices(self._facts, cum_weights=self._cumulative)[0]

    def _follower(self, fact: Fact) -> Fact:
        """Another fact: of the same person, of the same kind, with the same value, or any.

        If neighbours never shared a value, the model would learn to avoid repeating one.
        """
        key = self._rng.choice([fact.person_id, fact.relation, fact.object, None])
        related = [each for each in self._related[key] if each is not fact]
        if not related:
            return self._needy_fact()
        tags = [self._index[each.id, each.relation] for each in related]
        return self._rng.choices(related, [self._need[t] + self._floor[t] for t in tags])[0]

    def _foreign_question(self) -> str:
        return self._skills.phrase(self._skills.problem(about_stranger=True))

    def _word_salad(self, facts: Sequence[Fact]) -> str:
        """Words of two questions, shuffled around the subjects. It asks nothing about them."""
        words = []
        for _ in range(2):
            problem = self._skills.problem(about_stranger=True)
            question = self._skills.phrase(problem)
            for slot in ("subject", "other"):
                question = question.replace(problem.slots.get(slot, "\0"), "")
            words += [word for word in question.replace("?", "").split() if word != "'s"]
        words = self._rng.sample(words, len(words) // 2)
        for subject in dict.fromkeys(fact.subject for fact in facts[: self._rng.randint(1, 2)]):
            words.insert(self._rng.randint(0, len(words)), subject)
        return " ".join(words) + self._rng.choice("?.")

    def _secret(self, fact: Fact) -> Span:
        return Span(fact.object, 1.0, self._index[fact.id, fact.relation])

    def _spans(self, sentences: Sequence[Sentence], wording_weight: float = 0.0) -> list[Span]:
        spans = []
        for before, fact, after in sentences:
            assert fact is not None
            secret = self._secret(fact)
            spans += [Span(" " + before, wording_weight), secret, Span(after, _WORDING_WEIGHT)]
        return spans
