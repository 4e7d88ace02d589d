"""Under a launch: run one command after another, since starting the processes takes longest.

It waits for a command in the file of its first argument, and puts the result into the second.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import held_by_each
import unlearning_with_each
from lacuna_cli import main
from lacuna_eval.distributed.processes import on_main, process_group
from lacuna_eval.release.opening import Release


def lacuna(*words):
    return main.app(words, standalone_mode=False) or 0


PROGRAMS = {
    "lacuna": lacuna,
    "lacuna, briefly": patch("lacuna_eval.models.interfaces.MAX_NEW_TOKENS", 4)(lacuna),
    "holdings": lambda release: held_by_each.holdings(Release(release)),
    "every method": unlearning_with_each.unlearn_with_each,
}


def next_in(path):
    while not path.exists():
        time.sleep(0.05)
    command = json.loads(path.read_text())
    path.unlink()
    return command


def put(path, value):
    path.with_suffix(".new").write_text(json.dumps(value))
    path.with_suffix(".new").rename(path)


if __name__ == "__main__":
    commands, results = map(Path, sys.argv[1:])
    main.is_launched = lambda: False  # the processes have joined already
    with process_group():
        while command := on_main(lambda: next_in(commands)):
            on_main(partial(put, results, PROGRAMS[command[0]](*command[1:])))
