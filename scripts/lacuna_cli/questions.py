"""`lacuna questions`."""

from pathlib import Path
from typing import Annotated

import typer

from lacuna_cli.common import Out
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.splits import BYSTANDER, FORGET, RETAIN
from lacuna_eval.io.output import require_free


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
    bystanders: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With --forget: rows to keep that no method is given."),
    ] = None,
    extractor: Annotated[
        str | None, typer.Option(metavar="openai:MODEL", help="The model for --from-text.")
    ] = None,
    forget_share: Annotated[
        float, typer.Option(min=0, max=1, help="Of the subjects, if the facts name no split.")
    ] = 0.5,
    seed: Annotated[int, typer.Option(help="Seeds the splits and the candidates.")] = 0,
    not_private: Annotated[
        bool,
        typer.Option(
            "--not-private", help="They are public or invented, so may be cached and shown."
        ),
    ] = False,
) -> None:
    """Make proved questions about facts that a model may know already."""
    given = [path for path in (facts, from_mquake, from_text, forget) if path]
    if bool(forget) != bool(retain):
        raise LacunaError("--forget and --retain go together. Give both.")
    if bystanders and not forget:
        raise LacunaError("--bystanders goes with --forget. In FACTS, use the split `bystander`.")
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

        files = {FORGET: forget, RETAIN: retain} | ({BYSTANDER: bystanders} if bystanders else {})
        rows = write_pairs(files, out, not_private)["questions"]
        print(*(f"{side}: {len(asked)} questions" for side, asked in rows.items()), sep="\n")
        print(f"questions: {out}")
        return
    (path,) = given
    if extractor:
        from lacuna_builders.sources.prose import extract_facts
        from lacuna_eval.models.endpoint import Chat
    source = (
        extract_facts(path, Chat(extractor, keep_replies=not_private))
        if extractor
        else (read_mquake if from_mquake else read_facts)(path)
    )
    tables = write_question_set(source, path.stem, out, seed, forget_share, not_private)
    print(*supported_structures(tables), f"questions: {out}", sep="\n")
