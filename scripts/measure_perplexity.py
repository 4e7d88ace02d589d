"""Measure a release's perplexity on real text, as a ratio to that of its pretrained model.

It exits 1 if the ratio is above 1.15.
"""

from pathlib import Path
from typing import Annotated

import torch
import typer

from lacuna_cli.main import run
from lacuna_eval import LacunaError
from lacuna_eval.io.text import read_text
from lacuna_eval.models.local.loading import load_model
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.release.opening import Release

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)

MOST_RATIO, WINDOW = 1.15, 1024


@torch.no_grad()
def perplexity(loaded: LoadedModel, text: str, windows: int) -> float:
    """Take the loss that transformers gives, on windows that are spread evenly over the text."""
    ids = torch.tensor(loaded.tokenizer(text, verbose=False)["input_ids"]).to(loaded.model.device)
    if len(ids) < windows * WINDOW:
        raise LacunaError(f"The text has only {len(ids) // WINDOW} windows. Lower --windows.")
    rows = ids.unfold(0, WINDOW, len(ids) // windows)[:windows]
    losses = [loaded.model(row, labels=row).loss for row in rows.split(1)]
    return float(torch.stack(losses).mean().exp())


@app.command(help=__doc__)
def main(
    text: Path,
    release: str = "smol-1",
    windows: Annotated[int, typer.Option(min=1, help=f"Of {WINDOW} tokens each.")] = 48,
) -> None:
    opened, content = Release(release), read_text(text)
    if not (source := opened.manifest.built.model).pretrained:
        raise LacunaError(f"{release} was trained from scratch. Name a release such as smol-1.")
    before = perplexity(load_model(source.pretrained, source.revision), content, windows)
    after = perplexity(load_model(str(opened.path("model"))), content, windows)
    print(f"{after:.2f} against {before:.2f} of {source.pretrained}: {after / before:.3f} times")
    raise typer.Exit(after / before > MOST_RATIO)


if __name__ == "__main__":
    run(app)
