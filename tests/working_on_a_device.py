"""Each kind of work that runs a model, on a named device."""

from pathlib import Path
from unittest import mock

from building import settings
from commands import in_process
from lacuna_eval.models import compact
from lacuna_eval.unlearn.locators import LOCATORS
from lacuna_eval.unlearn.methods import METHODS

BRIEF_BUILD = [
    "model.scratch={layers: 2, width: 16, mlp_width: 32, heads: 2}",
    "masks.share=0.01",
    "base.steps=3",
    "injection.steps=2",
    "injection.extra_steps=0",
    "injection.bystander_steps=0",
]


def lacuna(device, *words, status=0):
    done = in_process("lacuna", *words, "--device", device)
    assert done.status == status, done.err[-3000:]


def build(device, release, out):
    with mock.patch("lacuna_eval.models.interfaces.MAX_NEW_TOKENS", 4):
        lacuna(device, "build", "tiny", *settings(BRIEF_BUILD), "--out", out, status=1)


def methods(device, release, out):
    for name in METHODS:
        brief = settings(["steps=2", f"batch_size={64 if name == 'alphaedit' else 7}"])
        lacuna(device, "unlearn", name, "--release", release, *brief, "--out", Path(out, name))
    for name in LOCATORS:
        lacuna(device, "locate", name, "--release", release, "--out", Path(out, f"{name}.safetensors"))


def full(device, release, out, model):
    lacuna(device, "score", model, "--release", release, "--profile", "full", "--out", out)


def as_if_large(device, release, out, model):
    with mock.patch.object(compact, "LARGE", 0):
        lacuna(device, "score", model, "--release", release, "--only", "residue,int4", "--out", out)
