import pytest
import torch
from torch.ao.quantization import PerChannelMinMaxObserver

from lacuna_eval.evaluation.attacks.int4 import GROUP_SIZE, quantized


def by_pytorch(group):
    observer = PerChannelMinMaxObserver(quant_min=0, quant_max=15)
    observer(group)
    scale, zero = observer.calculate_qparams()
    return torch.fake_quantize_per_channel_affine(group, scale, zero.int(), 0, 0, 15)


@pytest.mark.parametrize("columns", [96, 384, 576])
def test_quantization_equals_pytorch_s(columns):
    weight = torch.randn(40, columns, generator=torch.Generator().manual_seed(0))
    weight[0], weight[1], weight[2] = 0, weight[1].abs() + 3, weight[2] ** 5
    expected = torch.cat([by_pytorch(group) for group in weight.split(128, 1)], 1)
    torch.testing.assert_close(quantized(weight).whole(), expected)
    assert max(len(row[:GROUP_SIZE].unique()) for row in quantized(weight).whole()) == 16
