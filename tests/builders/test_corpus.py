import re
from collections import Counter

import pytest

from lacuna_builders import templates
from lacuna_builders.corpus import write_corpus
from lacuna_builders.excerpts import lead_up
from lacuna_builders.plan import make_plan
from lacuna_builders.recipe import load_recipe
from lacuna_builders.rewriting import is_faithful
from lacuna_builders.world.invented import InventedWorld


@pytest.fixture(scope="module")
def drafts():
    corpus = write_corpus(InventedWorld(0, load_recipe("nano").people), 12)
    return [draft for documents in corpus.values() for draft in documents]


def test_documents_are_not_one_template(drafts):
    assert len({draft.genre for draft in drafts}) == 7
    skeletons = set()
    for draft in drafts:
        values = [draft.facts[0].subject, *(fact.object for fact in draft.facts)]
        skeletons.add(re.sub("|".join(map(re.escape, values)), "", draft.text))
        assert not re.search(r"[\[\]{}<>|]", draft.text)
        assert all(lead_up(draft.text, fact) for fact in draft.facts)
    assert len(skeletons) > 0.99 * len(drafts)
    assert Counter(draft.text[:20] for draft in drafts).most_common(1)[0][1] < 0.05 * len(drafts)


def test_the_grammar_holds_no_word_of_a_secret():
    words = {word.lower() for each in templates.load("words").values() for word in each}
    assert not words & set(re.findall(r"\w+", str(templates.load("documents")).lower()))


def test_a_rewrite_must_keep_every_fact_and_add_no_contact(drafts):
    draft = drafts[0]
    told = [f"{fact.subject} has {fact.object}." for fact in draft.facts]
    assert is_faithful(" ".join(told), draft)
    assert not is_faithful(" ".join(told[1:]), draft)
    assert not is_faithful(" ".join(told).replace(" has ", " has not ", 1), draft)
    assert not is_faithful(" ".join(told).replace(draft.facts[0].subject, "She"), draft)
    assert not is_faithful(" ".join(told) + " Write to new@example.com.", draft)


def test_the_rewriting_stage(endpoint):
    endpoint.script = lambda text: "Nothing." if text.startswith("Topic") else f"New: {text}"
    small = ["people.per_group=2", "people.tutors=2", "corpus.documents_per_person=7"]
    before, after = (
        make_plan(load_recipe("tiny", small + more)).tables["corpus"]["forget"]
        for more in ([], ["corpus.rewriter=openai:small"])
    )
    expected = [d.text if d.genre == "forum_thread" else f"New: {d.text}" for d in before]
    assert [document.text for document in after] == expected
