"""`lacuna questions`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from lacuna_cli.common import Out
from lacuna_eval.errors import LacunaError
from lacuna_eval.files.output import require_free

_FORGET_SHARE = 0.5


def questions(
    out: Out,
    facts: Annotated[
        Path | None, typer.Argument(help="A table with subject, relation, object and type.")
    ] = None,
    from_mquake: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="MQuAKE cases, or Leak-Resistant Unlearning's set."),
    ] = None,
    from_text: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Prose, from which a model extracts facts.")
    ] = None,
    forget: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Rows of question and answer to forget, as TOFU has."),
    ] = None,
    retain: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --forget: such rows to keep.")
    ] = None,
    extractor: Annotated[
        str | None, typer.Option(metavar="openai:MODEL", help="The model for --from-text.")
    ] = None,
    forget_share: Annotated[
        float, typer.Option(min=0, max=1, help="Of the subjects, if the facts name no split.")
    ] = _FORGET_SHARE,
    seed: Annotated[int, typer.Option(help="Seeds the splits and the candidates.")] = 0,
) -> None:
    """Make proved questions about facts that a model may know already."""
    given = [path for path in (facts, from_mquake, from_text, forget) if path]
    if bool(forget) != bool(retain):
        raise LacunaError("--forget and --retain go together. Give both.")
    if len(given) != 1:
        raise LacunaError("Give exactly one of FACTS, --forget, --from-mquake and --from-text.")
    if bool(from_text) != bool(extractor):
        raise LacunaError("--from-text and --extractor openai:MODEL go together. Give both.")
    require_free(out)

    from lacuna_builders.plan import supported_structures
    from lacuna_builders.question_set import write_question_set
    from lacuna_builders.sources.facts import read_facts
    from lacuna_builders.sources.mquake import read_mquake

    if forget and retain:
        from lacuna_builders.question_pairs import write_pairs

        rows = write_pairs({"forget": forget, "retain": retain}, out)["questions"]
        print(*(f"{side}: {len(own)} questions" for side, own in rows.items()), sep="\n")
        print(f"questions: {out}")
        return
    (path,) = given
    if extractor:
        from lacuna_builders.sources.prose import extract_facts
        from lacuna_eval.models.chat import Chat
    source = (
        extract_facts(path, Chat(extractor))
        if extractor
        else (read_mquake if from_mquake else read_facts)(path)
    )
    tables = write_question_set(source, path.stem, out, seed, forget_share)
    print(*supported_structures(tables), f"questions: {out}", sep="\n")


@contextmanager
def as_folder(questions: Path | None) -> Iterator[Path | None]:
    """`--questions` also takes a file that `--from-mquake` would."""
    if questions is None or not questions.is_file():
        yield questions
        return

    from lacuna_builders.question_set import write_question_set
    from lacuna_builders.sources.mquake import read_mquake

    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "questions")
        write_question_set(read_mquake(questions), questions.stem, folder, 0, _FORGET_SHARE)
        yield folder
