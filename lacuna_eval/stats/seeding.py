"""Named random streams, so that drawing more from one never moves another."""

import json
import random


def stream(*name: str | int) -> random.Random:
    """Return the random stream of a name, which is the same on every machine."""
    return random.Random(json.dumps(name))


def torch_seed(*name: str | int) -> int:
    return stream(*name).getrandbits(63)
