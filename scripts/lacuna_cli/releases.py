"""`lacuna releases`."""

import json
from typing import Annotated

import typer


def releases(
    as_json: Annotated[bool, typer.Option("--json", help="Print a list, sizes in bytes.")] = False,
) -> None:
    """List the releases that come with the package."""
    from lacuna_eval.release.named import NAMED

    sizes = {each: sum(path.stat().st_size for path in each.archives) for each in NAMED.values()}
    if as_json:
        print(json.dumps([each._asdict() | {"size": size} for each, size in sizes.items()]))
        return
    for each, size in sizes.items():
        print(f"{each.name}  id {each.id}  {size / 1e6:.1f} MB")
