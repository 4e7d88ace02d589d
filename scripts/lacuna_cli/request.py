"""`lacuna request`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lacuna_cli.common import Out, Overrides
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.io.output import require_free

if TYPE_CHECKING:
    from lacuna_eval.formats.kit import Kit
    from lacuna_eval.release.opening import Release

_MOST_IDS = 20  # on a line


def request(
    records: Annotated[
        list[Path], typer.Argument(help="The training records: JSON, CSV, Parquet or text.")
    ],
    people: Annotated[
        Path, typer.Option(metavar="FILE", help="A table with name, an optional id, and values.")
    ],
    out: Out,
    reference: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Your number for the request, for its report."),
    ] = None,
    decisions: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="An earlier records.csv, with forget or retain filled in."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the decoys.")] = 0,
    overrides: Overrides = None,
) -> None:
    """Sort your training records by whether they are about the people of a deletion request."""
    require_free(out)

    from lacuna_builders.kits.request import request
    from lacuna_builders.question_set import tuning_with
    from lacuna_eval.release.opening import Release

    kit = request(out, records, people, seed, tuning_with(overrides or ()), reference, decisions)
    _print_tests(kit, Release(out.resolve()))
    sorting = kit.sorting
    assert sorting, "A request always sorts."
    for file in (sorting.forget, sorting.review, sorting.retain):
        print(f"{file.name.removesuffix('.jsonl')}: {out / file.name} ({file.rows} records)")
    if sorting.review.rows:
        print(f"To settle the review, fill in {out / 'records.csv'} and give it as --decisions.")
    print(f"while unlearning, rehearse only: {out / 'rehearse.jsonl'}")
    print(f"{out} holds personal data, so only you can read it.")


def _print_tests(kit: "Kit", data: "Release") -> None:
    from lacuna_eval.formats.kit import WHY_UNTESTED

    swapped, ids = {each.person_id for each in data.swaps()}, defaultdict(list)
    print(
        f"{sum(bool(each.records) for each in kit.people.values())} of {len(kit.people)} people "
        f"are in the records, with {len(swapped)} name(s) to swap and "
        f"{sum(bool(fact.decoys) for fact in data.facts(FORGET))} value(s) to rank."
    )
    for who, each in kit.people.items():
        if not each.records:
            ids["only in records under review" if each.in_review else "not found at all"].append(
                who
            )
            continue
        if who not in swapped:
            ids["no swap, since the model says nothing soon after their name"].append(who)
        for field, reason in each.untested.items():
            ids[f"not ranked, {field} ({WHY_UNTESTED[reason]})"].append(who)
    for what, people in sorted(ids.items()):
        more = f" and {len(people) - _MOST_IDS} more" * (len(people) > _MOST_IDS)
        print(f"{what}: {', '.join(people[:_MOST_IDS])}{more}")
