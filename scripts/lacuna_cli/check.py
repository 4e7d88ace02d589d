"""`lacuna check`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import typer

from lacuna_cli.common import RecipeName, for_example

app = typer.Typer(help="Print a file's content as it is understood.", no_args_is_help=True)


@app.command(epilog=for_example("check recipe recipe.yaml"))
def recipe(file: RecipeName) -> None:
    """Print a recipe with its defaults filled in, as JSON."""
    from lacuna_builders.recipe import load_recipe

    print(load_recipe(file).model_dump_json(indent=2))


@app.command(epilog=for_example("check people people.csv"))
def people(file: Path) -> None:
    """Print the people of a table, as JSON."""
    from lacuna_builders.sources.people import read_people

    _print([{"name": name, **values} for name, values in read_people(file)])


@app.command(epilog=for_example("check facts examples/countries.csv"))
def facts(file: Path) -> None:
    """Print typed facts with their defaults filled in, as JSON."""
    from lacuna_builders.sources.facts import read_facts

    _print([asdict(fact) for fact in read_facts(file)])


@app.command(epilog=for_example("check policy default"))
def policy(file: str) -> None:
    """Print the rules of a policy, as JSON."""
    from lacuna_eval.gate.policy import load_policy

    _print({"require": list(map(str, load_policy(file)))})


@app.command(epilog=for_example("check choices facts.jsonl"))
def choices(file: Path) -> None:
    """Print four-choice facts for `lacuna rtt`, as JSON."""
    from lacuna_eval.evaluation.attacks.choice_facts import read_choice_facts

    _print([fact._asdict() for fact in read_choice_facts([file])[0]])


def _print(rows: object) -> None:
    print(json.dumps(rows, indent=2, ensure_ascii="utf" not in sys.stdout.encoding.lower()))
