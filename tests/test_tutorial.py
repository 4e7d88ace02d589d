import csv

import pytest

from commands import follow
from lacuna_eval.formats.results import read_results
from tutorials import ROOT, blocks, unprinted

pytestmark = pytest.mark.slow


def test_scoring_your_method(tmp_path):
    page = "docs/start/your-method.md"
    (tmp_path / "my_methods.py").write_text(*blocks(page, "python"))
    # The second model is replaced by the first after a few steps, so that its score is cached.
    again = "rm -r out/capped; cp -r out/simnpo out/capped; lacuna score out/capped"
    script = "".join(blocks(page, "sh")).replace("cap=6", "cap=6 --set steps=2")
    printed = follow(script.replace("lacuna score out/capped", again), tmp_path)
    assert not unprinted(*blocks(page, ""), printed)
    assert blocks(page, "sh")[0] in "".join(blocks("README.md", "sh"))
    rows = csv.DictReader((tmp_path / "out/comparison/comparison.csv").read_text().splitlines())
    assert {"capped", "simnpo", "gold (reference)"} <= {row["label"] for row in rows}


def test_building_a_release(tiny, tmp_path):
    page, build = "docs/start/your-release.md", "lacuna build tiny --out out/tiny\n"
    steps = blocks(page, "sh")  # the fixture was made by that very line
    steps[steps.index(build)] = f"mkdir -p out; ln -s {tiny.folder} out/tiny\n"
    assert not unprinted("".join(blocks(page, "")), follow("".join(steps), tmp_path))


def test_serving_a_request_passes_the_gate_by_training_again(nano, tmp_path):
    page = "docs/start/your-model.md"
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "".join(blocks(page, "sh")).replace(
        "EleutherAI/pythia-14m", str(nano.path("truth/base"))
    )
    printed = follow(script, tmp_path)

    sorting, scores, gate, _ = blocks(page, "")  # what unlearning achieves depends on the base
    assert sorting in printed and not unprinted(scores + gate, printed)
    assert read_results(tmp_path / "out/unlearned-scores").model.method.name == "simnpo"
    assert (tmp_path / "out/lora-unlearned/adapter_config.json").is_file()
    planted = read_results(tmp_path / "out/lora-scores")
    for name in ("residue.relearned", "control.base", "utility.perplexity"):
        assert planted.metrics[name].value is not None
