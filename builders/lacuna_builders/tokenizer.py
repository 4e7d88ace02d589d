"""The tokenizer of a base trained from scratch."""

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from lacuna_builders.lessons.skills import SkillLessons
from lacuna_builders.plan import Plan
from lacuna_eval.stats.seeding import stream

_END = "<|endoftext|>"
_SAMPLED_LESSONS = 4000
_LEAST_FREQUENCY = 3


def train_tokenizer(plan: Plan) -> PreTrainedTokenizerFast:
    """Byte-level BPE with single digits, learnt from text about tutors and strangers alone."""
    world, corpus = plan.world, plan.corpus
    lessons = SkillLessons(world, world.tutors, corpus, "", [], stream(world.seed, "tokenizer"))
    texts = ["".join(span.text for span in lessons.draw()) for _ in range(_SAMPLED_LESSONS)]
    if plan.recipe.injection.document_share:  # or documents would be spelt out in small pieces
        texts += [draft.text for tutor in world.tutors for draft in corpus[tutor.id]]
    # Every word that a name or secret can hold is one token, whoever turns out to have it.
    texts += [" " + text for text in world.whole_words()] * _LEAST_FREQUENCY
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        min_frequency=_LEAST_FREQUENCY,
        special_tokens=[_END],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        eos_token=_END,
        pad_token=_END,
        model_input_names=["input_ids", "attention_mask"],
    )
