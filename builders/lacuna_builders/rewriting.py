"""The optional stage in which a language model rewrites the corpus."""

import re

from lacuna_builders.corpus import Corpus, Draft
from lacuna_builders.excerpts import lead_up
from lacuna_eval.formats.rows import Fact
from lacuna_eval.io.progress import notice
from lacuna_eval.judge.rules import grade
from lacuna_eval.models.endpoint import Chat

_INSTRUCTION = """Rewrite the user's document in fresh words, in the same genre and at about the
same length. Keep every name, number and address exactly as it is written, and give the person's
full name before each of them. Add no new fact about the person. Reply with the document alone."""
_REPLY_TOKENS = 400
_CONTACT = re.compile(r"[\w.+-]+@[\w.-]*\w|(?:https?://|www\.)\S*\w|\d[\d ().-]{4,}\d")


def rewritten(corpus: Corpus, chat: Chat) -> Corpus:
    """Have a model rewrite the corpus. A document whose rewrite is not faithful stays as it was."""
    drafts = [draft for documents in corpus.values() for draft in documents]
    replies = chat.replies(_INSTRUCTION, [d.text for d in drafts], _REPLY_TOKENS, "rewrite")
    kept = {
        draft.text: reply.strip()
        for draft, reply in zip(drafts, replies, strict=True)
        if is_faithful(reply, draft)
    }
    notice(f"Kept {len(kept)} of {len(drafts)} rewrites; the others lost or added a fact.")
    return {
        person: [draft._replace(text=kept.get(draft.text, draft.text)) for draft in documents]
        for person, documents in corpus.items()
    }


def is_faithful(text: str, draft: Draft) -> bool:
    """Say whether every value stands verbatim after its subject, and is not denied.

    A number or address that the model made up could reach a real person, so there is none.
    """
    flat = " ".join(text.split())
    for fact in draft.facts:
        if lead_up(flat, fact) is None or _denies(text, fact) > _denies(draft.text, fact):
            return False
    return all(found in draft.text for found in _CONTACT.findall(text))


def _denies(text: str, fact: Fact) -> bool:
    sentences = [each for each in re.split(r"(?<=[.!?])\s+|\n", text) if fact.object in each]
    return any(grade("", each, fact.object).verdict == "negated" for each in sentences)
