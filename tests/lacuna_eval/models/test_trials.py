import pytest
import torch

from lacuna_eval.models.trials import agrees


def raising(error):
    raise error


@pytest.mark.parametrize(
    "shortcut",
    [
        lambda: torch.empty(2**60, dtype=torch.uint8),
        lambda: raising(torch.OutOfMemoryError()),
        lambda: raising(MemoryError()),
    ],
)
def test_running_out_of_memory_is_no_verdict_on_a_shortcut(shortcut):
    with pytest.raises((RuntimeError, MemoryError)):
        agrees(shortcut, torch.zeros(1, 4))


def test_a_shortcut_that_the_model_refuses_is_not_taken():
    assert not agrees(lambda: torch.zeros(1, 4) @ torch.zeros(3), torch.zeros(1, 4))
