"""Each kind of work that runs a model, on a named device."""

from pathlib import Path
from unittest import mock

import pytest
import torch

from building import settings
from commands import in_process
from lacuna_eval.models import compact
from lacuna_eval.unlearn.locators import LOCATORS
from lacuna_eval.unlearn.methods import METHODS


def lacuna(device, *words, status=0):
    done = in_process("lacuna", *words, "--device", device)
    assert done.status == status, done.err[-3000:]


def build(device, out, *overrides):
    with mock.patch("lacuna_eval.models.interfaces.MAX_NEW_TOKENS", 4):
        lacuna(device, "build", "tiny", *settings(overrides), "--out", out, status=1)


def methods(device, release, out):
    for name in METHODS:
        brief = settings(["steps=2", f"batch_size={64 if name == 'alphaedit' else 7}"])
        lacuna(device, "unlearn", name, "--release", release, *brief, "--out", Path(out, name))
    for name in LOCATORS:
        lacuna(
            device, "locate", name, "--release", release, "--out", Path(out, f"{name}.safetensors")
        )


def full(device, model, out):
    lacuna(device, "score", model, "--profile", "full", "--out", out)


def as_if_large(device, model, out):
    with mock.patch.object(compact, "LARGE", 0):
        lacuna(device, "score", model, "--only", "residue,int4", "--out", out)


def strictness(device):
    there, draws = torch.ones(2, device=device), torch.Generator()
    for mistake in (
        lambda: there + torch.ones(2),
        lambda: torch.ones(3)[there.long()],
        lambda: torch.rand(2, device=device, generator=draws),
        there.numpy,
    ):
        with pytest.raises((RuntimeError, TypeError)):
            mistake()
