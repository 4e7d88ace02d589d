import csv
import re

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


def test_the_audit_takes_both_routes_in_full_and_with_lora(nano, tmp_path):
    page = "docs/start/your-model.md"
    # Two of its four audits are enough to take each route and each kind of model.
    script = re.sub("audit (planted full|request lora)\n", "", "".join(blocks(page, "sh")))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    printed = follow(
        script.replace("EleutherAI/pythia-70m", str(nano.path("truth/base"))), tmp_path
    )

    request, scores = blocks(page, "")
    assert request in printed
    assert not unprinted(scores.split("\n\n")[1], printed)  # the verdict is of another base
    assert printed.endswith("Do not ship.\n")
    assert (tmp_path / "out/lora/adapter_config.json").is_file()
    scored = [read_results(path) for path in tmp_path.glob("out/*-scores")]
    assert len({(each.release.id, each.protocol.settings["original"]) for each in scored}) == 2
    for results in scored:
        assert results.model.method.name == "simnpo"
        for name in ("residue.relearned", "control.base", "utility.perplexity"):
            assert results.metrics[name].value is not None
