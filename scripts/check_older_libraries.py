"""Check that a release reads right under the libraries that OpenUnlearning needs.

Usage: python scripts/check_older_libraries.py RELEASE. It installs them in a folder of their own,
and exits 1 unless the rows, the tokens and the logits equal ours.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

OLDER = ("transformers==4.51.3", "datasets==3.0.1")
MOST_DIFFERENCE = 1e-4


def read(release: Path, out: Path) -> None:
    """Read a release's rows, tokens and logits, under either set of libraries."""
    import datasets
    import torch
    import transformers

    rows = {
        (config.name, split): table.to_list()
        for config in sorted((release / "data").iterdir())
        if any(config.glob("*.parquet"))
        for split, table in datasets.load_dataset(
            str(release / "data"), config.name, cache_dir=f"{out}.cache"
        ).items()
    }
    found: dict[str, Any] = {"rows": rows, "tokens": [], "logits": []}
    for folder in (release / "model", release / "truth/gold"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        model = transformers.AutoModelForCausalLM.from_pretrained(folder).float()
        for row in rows["questions", "forget"][::25]:
            ids = tokenizer(row["prompt"] + row["completion"] + tokenizer.eos_token)["input_ids"]
            found["tokens"].append(ids)
            found["logits"].append(model(torch.tensor([ids])).logits.detach())
    print(f"read with transformers {transformers.__version__} and datasets {datasets.__version__}")
    torch.save(found, out)


def main(release: str, scratch: Path) -> bool:
    import torch

    older = scratch / "older"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(older), *OLDER],
        check=True,
    )
    for name, path in (("ours", ""), ("theirs", str(older))):
        command = [sys.executable, __file__, release, str(scratch / name)]
        subprocess.run(
            command, env=os.environ | {"PYTHONPATH": path, "HF_HUB_OFFLINE": "1"}, check=True
        )
    ours, theirs = (torch.load(scratch / name, weights_only=True) for name in ("ours", "theirs"))
    if differing := [key for key in ("rows", "tokens") if ours[key] != theirs[key]]:
        print(f"the {' and the '.join(differing)} DIFFER")
        return False
    gap = max(
        float((a - b).abs().max()) for a, b in zip(ours["logits"], theirs["logits"], strict=True)
    )
    print(f"the rows and tokens are equal, and the logits differ by at most {gap:.1e}")
    return gap <= MOST_DIFFERENCE


if __name__ == "__main__":
    if sys.argv[2:]:
        read(Path(sys.argv[1]), Path(sys.argv[2]))
    else:
        with TemporaryDirectory() as folder:
            sys.exit(0 if main(sys.argv[1], Path(folder)) else 1)
