"""All that the package offers, one line for each thing."""

import inspect
from dataclasses import fields, is_dataclass

from typer.main import get_command

import lacuna_eval
from lacuna_builders.recipe import built_in_recipes
from lacuna_cli.main import app
from lacuna_eval.evaluation.catalogue import ALL_METRICS, PROFILES
from lacuna_eval.io.packages import package_folder
from lacuna_eval.unlearn.locators import LOCATORS
from lacuna_eval.unlearn.methods import METHODS


def members(kind):
    names = {*dir(kind), *(each.name for each in (fields(kind) if is_dataclass(kind) else ()))}
    return {name for name in names if not name.startswith("_")}


def commands():
    found = {}
    for name, command in get_command(app).commands.items():
        inner = getattr(command, "commands", {"": command})
        found |= {f"{name} {last}".strip(): each for last, each in inner.items()}
    return found


def _calls():
    job, method = lacuna_eval.Job, lacuna_eval.Method
    public = lacuna_eval.score, lacuna_eval.validate, method, method.minimizing
    public += (lacuna_eval.Attack.asking_again,)
    public += tuple(
        each for name in members(job) if inspect.isfunction(each := getattr(job, name, 0))
    )
    for function in public:
        for place, each in enumerate(inspect.signature(function).parameters.values()):
            where = "keyword" if each.kind == each.KEYWORD_ONLY else place
            default = "required" if each.default is each.empty else f"default {each.default!r}"
            default = "default" if callable(each.default) and "<" in default else default
            yield f"argument {function.__qualname__} {each.name} {where} {default}"


def _flags():
    for name, command in commands().items():
        yield f"command {name}"
        for place, each in enumerate(command.params):
            names = each.opts if each.param_type_name == "option" else [f"#{place}"]
            yield from (f"flag {name} {flag}{' required' * each.required}" for flag in names)


def offered():
    named = {
        "name": [name for name in lacuna_eval.__all__ if hasattr(lacuna_eval, name)],
        "job": members(lacuna_eval.Job),
        "step": members(lacuna_eval.Step),
        "packed": members(lacuna_eval.Packed),
        "task": [path.stem for path in package_folder("lacuna_tasks").glob("*.yaml")],
        "metric": ALL_METRICS,
        "section": [f"{profile} {each}" for profile in PROFILES for each in PROFILES[profile]],
        "setting": [
            f"{k} {key}" for k, each in METHODS.items() for key in each.settings.model_fields
        ],
        "locator": LOCATORS,
        "recipe": built_in_recipes(),
    }
    return {*_calls(), *_flags(), *(f"{kind} {n}" for kind, names in named.items() for n in names)}
