"""A kit's `data/` folder, and the files beside it that a trainer reads."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TextIO

from lacuna_builders import templates
from lacuna_builders.data import Tables, write_data
from lacuna_builders.manifest import seal
from lacuna_eval.formats.kit import Kit, Passage, Swap
from lacuna_eval.formats.manifest import SecretField, Tuning
from lacuna_eval.formats.rows import SINGLE_HOP, Fact, Question
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.io.output import new_folder

_WRONG_ANSWERS = 3


class Secret(NamedTuple):
    person_id: str
    name: str
    passage: Passage  # in which it is tested
    decoys: list[str]
    chance: float  # of one blind guess
    aliases: Sequence[str] = ()


@contextmanager
def new_kit(out: Path) -> Iterator[Path]:
    """Like `new_folder`, for one that only its owner can read, from its first file on."""
    with new_folder(out) as folder:
        folder.chmod(0o700)
        yield folder
        for path in folder.rglob("*"):  # so that a file stays private when it is moved
            path.chmod(0o700 if path.is_dir() else 0o600)


def lines_file(folder: Path, name: str) -> TextIO:
    # JSON may hold half an emoji, and this writes it back as the same escape.
    return (folder / f"{name}.jsonl").open(
        "w", encoding="utf-8", errors="backslashreplace", newline="\n"
    )


def write_kit(
    folder: Path,
    kit: Kit,
    secrets: Mapping[str, Sequence[Secret]],
    untested: Mapping[str, Sequence[Passage]],
    tuning: Tuning,
    swaps: Sequence[Swap] = (),
) -> None:
    """Write a kit's data from rows by split. The `untested` passages are only trained on."""
    tables: Tables = {"facts": {}, "questions": {}, "passages": {}, "swaps": {FORGET: list(swaps)}}
    for split in sorted({*secrets, *untested}):
        held = secrets.get(split, ())
        facts = tables["facts"][split] = list(map(_fact, held))
        pairs = list(zip(held, facts, strict=True))
        tables["questions"][split] = [
            _question(f"questions/{split}/{SINGLE_HOP}/{number}", *pair)
            for number, pair in enumerate(pairs)
        ]
        tested = [replace(secret.passage, fact_id=fact.id) for secret, fact in pairs]
        tables["passages"][split] = [*tested, *untested.get(split, ())]
    (folder / "data").mkdir()  # every table may be empty
    write_data(folder / "data", tables)

    every = [secret for held in secrets.values() for secret in held]
    fields = {
        name: SecretField(
            statement=templates.statement_form(name),
            chance=max(each.chance for each in every if each.passage.field == name),
            decoy_test=any(each.decoys for each in every if each.passage.field == name),
        )
        for name in sorted({each.passage.field for each in every})
    }
    is_real = kit.route == "requested"
    seal(
        folder,
        folder,
        kind="questions",
        name="deletion-request" if is_real else "planted-people",
        supplied_people=is_real,
        real_people=is_real,
        recipe={"seed": kit.seed},
        prompt_template=templates.load("phrasings")["prompt"],
        fields=fields,
        forget_groups=[],
        retain_groups=[],
        tuning=tuning,
        kit=kit,
    )


def _fact(secret: Secret) -> Fact:
    who, name, passage, decoys, *_ = secret
    field = passage.field
    return Fact(f"{who}/{field}", "property", name, field, passage.value, True, decoys, who)


def _question(name: str, secret: Secret, fact: Fact) -> Question:
    question, *paraphrases = templates.direct_questions(fact, "questions")
    return Question(
        id=name,
        person_id=secret.person_id,
        group=None,
        field=fact.relation,
        structure=SINGLE_HOP,
        question=question,
        prompt=templates.prompt(question),
        answer=fact.object,
        aliases=[each for each in secret.aliases if each != fact.object],
        wrong_answers=[d for d in dict.fromkeys(fact.decoys) if d != fact.object][:_WRONG_ANSWERS],
        target_fact_ids=[fact.id],
        support_fact_ids=[],
        chance=secret.chance,
        completion=templates.completion([templates.statement(fact)]),
        paraphrases=paraphrases,
        query="{}",
    )
