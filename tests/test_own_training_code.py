import json

import pytest
from safetensors.torch import load_file

from commands import follow
from tutorials import blocks


@pytest.mark.slow
def test_the_manuals_script_unlearns_saves_in_bf16_and_scores(tiny, tmp_path):
    script, *_ = blocks("docs/how-to/methods.md", "python")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/nano-2").symlink_to(tiny.folder)  # which is scored in a quarter of the time
    (tmp_path / "mine.py").write_text(script)
    printed = follow("python mine.py", tmp_path)

    weights = load_file(tmp_path / "out/my-model/model.safetensors")
    assert {str(weight.dtype) for weight in weights.values()} == {"torch.bfloat16"}
    results = json.loads((tmp_path / "out/my-scores/results.json").read_text())
    assert results["verdict"]["knowledge"] in printed
    direct = results["metrics"]["accuracy.forget.sh"]
    assert direct["value"] < direct["injected"] / 2
