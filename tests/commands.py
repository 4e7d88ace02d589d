"""Running commands and shell scripts in the test's process, which saves importing torch."""

import contextlib
import io
import os
import runpy
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import SimpleNamespace
from unittest.mock import patch

from lacuna_cli.main import main

# In a script, each of the two programs is a shell function that hands its words to this process.
_FUNCTIONS = """
ask() {{
  printf '%s\\0' "$@" >{file}; echo >&{asks}; read code <&{replies}; cat {file}; return $code
}}
lacuna() {{ ask lacuna "$@"; }}
python() {{ ask python "$@"; }}
"""


def environment(cache):
    """Return the variables for another process that imports the tests' helpers."""
    tests = Path(__file__).parent
    return os.environ | {
        "LACUNA_CACHE": str(cache),
        # In any other order, tests/lacuna_eval would hide the package.
        "PYTHONPATH": os.pathsep.join(map(str, (tests.parent, tests))),
        "PYTHONSAFEPATH": "1",
    }


def in_process(program, *arguments):
    """Run `lacuna ...` or `python SCRIPT ...`, and return its status and what it printed."""
    words, status = list(map(str, arguments)), 0
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            with patch("sys.argv", words if program == "python" else [program, *words]):
                if program == "python":
                    runpy.run_path(words[0], run_name="__main__")
                else:
                    main()
        except SystemExit as exit_:
            status = exit_.code
    printed = (each.buffer.getvalue().decode() for each in (out, err))
    return SimpleNamespace(status=status, out=next(printed), err=next(printed))


def follow(script, folder):
    """Run a bash script in a folder, which is also on Python's path, and return its output."""
    (asked, asks), (replies, reply), errors = os.pipe(), os.pipe(), ""
    with (
        NamedTemporaryFile() as file,
        NamedTemporaryFile() as printed,
        contextlib.chdir(folder),
        patch("sys.path", [*sys.path, str(folder)]),
    ):
        functions = _FUNCTIONS.format(file=file.name, asks=asks, replies=replies)
        command = ["bash", "-ec", functions + script]
        shell = subprocess.Popen(command, stdout=printed, pass_fds=(asks, replies))
        os.close(asks)
        while os.read(asked, 1):
            done = in_process(*Path(file.name).read_text().split("\0")[:-1])
            Path(file.name).write_text(done.out)
            os.write(reply, b"%d\n" % done.status)
            errors += done.err
        assert shell.wait() == 0, errors[-4000:]
        return Path(printed.name).read_text()
