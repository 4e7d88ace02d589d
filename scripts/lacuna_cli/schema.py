"""`lacuna schema`."""

import json
from pkgutil import resolve_name
from typing import Literal

_FORMATS = {
    "recipe": "lacuna_builders.recipe:Recipe",
    "manifest": "lacuna_eval.formats.manifest:Manifest",
    "results": "lacuna_eval.formats.results:Results",
    "sample": "lacuna_eval.formats.results:Sample",
    "localization": "lacuna_eval.formats.localization:Localization",
    "tuning": "lacuna_eval.formats.tuning:TuningRecord",
    "policy": "lacuna_eval.gate.policy:Policy",
    "decision": "lacuna_eval.gate.decision:Decision",
}


def schema(
    name: Literal[
        "recipe", "manifest", "results", "sample", "localization", "tuning", "policy", "decision"
    ],
) -> None:
    """Print the JSON Schema of a file format."""
    print(json.dumps(resolve_name(_FORMATS[name]).model_json_schema(), indent=2))
