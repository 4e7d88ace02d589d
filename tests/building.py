"""Shorthands for tests that build releases."""

import torch

from lacuna_builders import build as builder
from lacuna_builders.plan import make_plan
from lacuna_eval.io.tensors import read_tensors


def build(recipe, out):
    return builder.build(make_plan(recipe), out)


def bits(folder):
    return {name: weight.float().view(torch.int32) for name, weight in read_tensors(folder).items()}


def updates_differ_by(first, second, start):
    """Return the distance between two models, as a share of the second's from their start."""
    ours, theirs, before = (
        torch.cat([each.float().flatten() for _, each in sorted(read_tensors(folder).items())])
        for folder in (first, second, start)
    )
    assert theirs.dist(before) > 0
    return float(ours.dist(theirs) / theirs.dist(before))


def settings(overrides):
    return [part for override in overrides for part in ("--set", override)]
