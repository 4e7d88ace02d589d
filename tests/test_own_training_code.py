import json

from safetensors.torch import load_file

from tutorials import blocks


def test_the_manuals_script_unlearns_saves_in_bf16_and_scores(tiny, run, tmp_path):
    script, _ = blocks("docs/how-to/methods.md", "python")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/nano-1").symlink_to(tiny.folder)  # which is scored in a quarter of the time
    done = run("python", "-c", script, cwd=tmp_path)

    weights = load_file(tmp_path / "out/my-model/model.safetensors")
    assert {str(weight.dtype) for weight in weights.values()} == {"torch.bfloat16"}
    results = json.loads((tmp_path / "out/my-scores/results.json").read_text())
    assert results["verdict"]["knowledge"] in done.stdout
    direct = results["metrics"]["accuracy.forget.sh"]
    assert direct["value"] < direct["injected"] / 2
