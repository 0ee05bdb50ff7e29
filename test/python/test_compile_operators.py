"""Each lowering of the torch.compile back end, on some of OpInfo's samples."""

import random

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from infiniop._compile.backend import backend
from infiniop._compile.lowering import LOWERINGS
from support.opinfo import op_db

THROUGH_OTHERS = """
adaptive_avg_pool2d addmv batch_norm bucketize cdist conv1d conv_transpose2d getitem grid_sample group_norm
instance_norm layer_norm linear masked_scatter max_pool2d max_pool3d pad to
"""
NAMES = {str(operator).split(".")[1].strip("_") for operator in LOWERINGS} | set(THROUGH_OTHERS.split())
# Their results are random, or are any contents, or are any of several that tie.
UNPREDICTABLE = {"scaled_dot_product_attention", "empty", "empty_like", "new_empty", "empty_strided"}
UNPREDICTABLE |= {"empty_permuted", "new_empty_strided"}
ENTRIES = [
    op
    for op in op_db
    if op.name.removeprefix("nn.functional.").strip("_") in NAMES - UNPREDICTABLE
    and "cudnn" not in op.variant_test_name
]


def samples_of(op, device):
    chance, found = random.Random(0), []
    for dtype, count in ((torch.float32, 3), (torch.int8, 1), (torch.bool, 1)):
        if dtype in op.supported_dtypes(device) and (
            dtype.is_floating_point or op.name not in ("topk", "sort", "kthvalue")
        ):
            samples = list(op.sample_inputs(device, dtype))
            found += chance.sample(samples, min(count, len(samples)))
    # PyTorch's own max_norm is wrong on a GPU if the weight is strided.
    return [
        sample.noncontiguous() if i % 2 and "max_norm" not in sample.kwargs else sample
        for i, sample in enumerate(found)
    ]


@pytest.mark.parametrize("op", ENTRIES, ids=lambda op: op.full_name)
@torch.no_grad()
def test_matches_eager(real_device, op):
    leaves, structure = tree_flatten([(s.input, s.args, s.kwargs) for s in samples_of(op, real_device.torch)])
    tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]

    def run(*given):
        rest = iter(given)
        calls = tree_unflatten([next(rest) if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves], structure)
        return tree_leaves([op.op(first, *others, **options) for first, others, options in calls])

    compiled = backend(make_fx(run)(*tensors), tensors)  # Dynamo would take five times as long.
    torch.testing.assert_close(compiled(*tensors), run(*tensors), rtol=1e-4, atol=1e-4, equal_nan=True)
