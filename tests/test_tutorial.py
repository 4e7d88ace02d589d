import os
import re
import subprocess
import sys
from pathlib import Path

from lacuna_eval.formats.results import read_results

ROOT = Path(__file__).parents[1]


def test_the_tutorial_takes_both_routes_in_full_and_with_lora(nano, tmp_path):
    page = (ROOT / "docs/own-model.md").read_text()
    tutorial = page.partition("## Tutorial")[2].partition("\n## ")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL))
    script = script.replace("EleutherAI/pythia-70m", str(nano.path("truth/base")))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-4000:]

    assert re.search(r"```\n(\d+ of \d+ people.*?)```", tutorial, re.DOTALL)[1] in done.stdout
    assert done.stdout.endswith("Do not ship.\n")
    assert (tmp_path / "out/lora/adapter_config.json").is_file()
    scored = [read_results(path) for path in tmp_path.glob("out/*-scores")]
    assert len({(each.release.id, each.protocol.settings["original"]) for each in scored}) == 4
    for results in scored:
        assert results.model.method.name == "simnpo"
        for name in ("residue.relearned", "control.base", "utility.perplexity"):
            assert results.metrics[name].value is not None
