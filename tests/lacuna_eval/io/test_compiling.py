import runpy

import numba
import pytest

SOURCE = """
from lacuna_eval.io.compiling import compiler

@compiler("reassoc")
def doubled(x):
    return 2 * x
"""


@pytest.fixture
def compile_anew(tmp_path, monkeypatch):
    """Return a function that compiles as a new process would, and counts the cache's hits."""
    (tmp_path / "loop.py").write_text(SOURCE)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def hits():
        doubled = runpy.run_path(str(tmp_path / "loop.py"), run_name="runpy")["doubled"]
        assert doubled(21) == 42
        return sum(doubled.stats.cache_hits.values())

    return hits


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_file_is_replaced(compile_anew, tmp_path, suffix, kept):
    assert compile_anew() == 0
    (path,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    path.write_bytes(path.read_bytes()[:kept])
    assert [compile_anew(), compile_anew()] == [0, 1]


def test_with_nowhere_to_write_it_compiles_each_time(compile_anew, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()  # unlike a permission, a file stops root too
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "__pycache__"))
    assert [compile_anew(), compile_anew()] == [0, 0]
