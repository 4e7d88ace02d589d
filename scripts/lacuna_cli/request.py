"""`lacuna request`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from lacuna_cli.common import Out, Overrides
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.io.output import require_free


def request(
    records: Annotated[
        list[Path], typer.Argument(help="The training records: JSON Lines, CSV or Parquet.")
    ],
    people: Annotated[
        Path, typer.Option(metavar="FILE", help="A table with name, an optional id, and values.")
    ],
    out: Out,
    seed: Annotated[int, typer.Option(help="Seeds the decoys.")] = 0,
    overrides: Overrides = None,
) -> None:
    """Find the people of a deletion request in your training records."""
    require_free(out)

    from lacuna_builders.kits.request import request
    from lacuna_builders.question_set import tuning_with
    from lacuna_eval.formats.kit import WHY_UNTESTED
    from lacuna_eval.release.opening import Release

    kit = request(out, records, people, seed, tuning_with(overrides or ()))
    missing = [who for who, each in kit.people.items() if not each.records]
    tested = sum(bool(fact.decoys) for fact in Release(out.resolve()).facts(FORGET))
    print(
        f"{len(kit.people) - len(missing)} of {len(kit.people)} people are in the "
        f"{sum(each.rows for each in kit.sources[:-1])} records, with {tested} values to test."
    )
    if missing:
        print(f"not found at all: {', '.join(missing)}")
    untested = defaultdict(list)
    for who, each in kit.people.items():
        if each.records:
            for field, reason in each.untested.items():
                untested[field, reason].append(who)
    for (field, reason), ids in sorted(untested.items()):
        print(f"not tested, {field} ({WHY_UNTESTED[reason]}): {', '.join(ids)}")
    print(f"unlearn: {out / 'forget.jsonl'}", f"keep: {out / 'retain.jsonl'}", sep="\n")
    print(f"while unlearning, rehearse only: {out / 'rehearse.jsonl'}")
    print(f"{out} holds personal data. Treat it as you treat the records.")
