import inspect

import numpy as np
import pytest
import torch

import infiniop
from support.samples import NAMES, sample_of, supports, trial_in


def test_every_c_operator_is_reached():
    assert set(infiniop.Operator.names()) == set(NAMES) - {
        "Fused",
        "GeneralAttention",
        "Convolution",
        "Pool",
        "Experts",
        "GroupedGemm",
        "ScaledGemm",
        "RMSNormGemm",
        "PackedLinear",
        "Argwhere",
        "MaskedSelect",
        "DeepseekMoe",
        "MoeAlign",
        "MoeAlignMapped",
        "Topkrouter",
        "Topksoftmax",
    }


@pytest.mark.parametrize("name", infiniop.Operator.names())
def test_every_operator_runs(real_device, name):
    """On arrays of ones, with indices of 0 and a first array of 7, something must change."""
    dtype = next(d for d in (torch.float32, torch.bfloat16, torch.int32, torch.uint8) if supports(name, d, real_device))
    _, settings = sample_of(name)
    tensors = [
        t
        and torch.full(t.shape, float(t.dtype not in (torch.int32, torch.int64)), device=real_device.torch).to(t.dtype)
        for t in trial_in(name, dtype).tensors
    ]
    if name == "PagedAttentionPrefill":
        tensors[6].copy_(torch.arange(3))
    if name in ("All", "Equal"):
        tensors[1].fill_(0)
    if name in ("SelectLastTokenHidden", "NsaCompressPagedCache"):
        tensors[-1].fill_(1)
    scalars = {
        "Gemm": [1, 0],
        "Fill": [2],
        "AwqMarlinGemm": [0x4000000100400, True, False, True, False],
        "GptqMarlinGemm": [0x4000000100400, True, False, True, False],
        "GptqQyblasGemm": [1, 8],
        "PerTensorQuantI8": [True],
        "MulScalar": [2],
        "TopK": [1, 1, True, True],
        "RandomSample": [0.5, 1, 0, 1],
        "RandomSampleBatch": [[0.5] * 4, [1] * 4, [0] * 4, [1] * 4, 4],
    }
    scalars |= dict.fromkeys(("All", "Sum", "Var", "VarMean"), settings)
    tensors[0].fill_(7)
    before = [tensor.double().clone() for tensor in tensors if tensor is not None]
    infiniop.Operator(name, *settings)(*tensors, *scalars.get(name, []))
    assert not all(map(torch.equal, before, (tensor.double() for tensor in tensors if tensor is not None)))


def test_an_operator_takes_the_names_of_its_header():
    a, c = np.eye(2, dtype=np.float32), np.ones((2, 2), np.float32)
    infiniop.Operator("Gemm")(c, a, b=a, beta=1, alpha=2)
    assert c.tolist() == [[3, 1], [1, 3]]
    assert str(inspect.signature(infiniop.Operator("FusedFFN", epsilon=0))).startswith("(out, in_, residual,")
    with pytest.raises(TypeError, match="epsilon"):
        infiniop.Operator("RMSNorm")
    with pytest.raises(TypeError, match="beta"):
        infiniop.Operator("Gemm")(c, a, a, 1)
    with pytest.raises(infiniop.Error, match=r"there is no operator Nope; there are .*Add, "):
        infiniop.Operator("Nope")


def test_fuse_finds_its_inputs_and_outputs(real_device):
    gate = infiniop.fuse(
        "t = a * x + 1e-3 * b; y = t * sigmoid(t); positive = t >= 0 && t != inf", dtypes={"positive": torch.bool}
    )
    assert (gate.inputs, gate.outputs) == (["a", "x", "b"], ["y", "positive"])
    x, b = torch.randn(5, 7, device=real_device.torch), torch.randn(7, device=real_device.torch).half()
    t = 0.5 * x + 1e-3 * b.float()
    torch.testing.assert_close(gate(0.5, x, b), (t * t.sigmoid(), t >= 0))
    torch.testing.assert_close(gate(b=b, x=x, a=torch.full_like(x, 0.5), out=(x, None))[0], t * t.sigmoid())


def test_fuse_gives_a_reduction_through_out():
    x, mean = np.arange(6.0).reshape(2, 3), np.empty((2, 1))
    centred, _ = infiniop.fuse("m = mean(x); y = x - m", outputs=["y", "m"])(x, out=(None, mean))
    assert (centred.tolist(), mean.tolist()) == ([[-1, 0, 1]] * 2, [[1], [4]])
    assert infiniop.fuse("y = x * x", dtypes={"y": np.int32})(np.arange(3)).tolist() == [0, 1, 4]


def test_fuse_explains_mistakes():
    x = np.ones(3)
    with pytest.raises(infiniop.Error, match="column 8: expected a value"):
        infiniop.fuse("y = x +")(x)
    with pytest.raises(TypeError, match="the expression takes x, w"):
        infiniop.fuse("y = x * w")(x)
    with pytest.raises(infiniop.Error, match="y needs an entry in dtypes"):
        infiniop.fuse("y = x / 2")(np.arange(3))
    with pytest.raises(infiniop.Error, match="the limit is 16"):
        infiniop.fuse("y = " + " + ".join(f"x{i}" for i in range(20)))(*[x] * 20)


def test_fuse_keeps_integers_exact(real_device):
    add = infiniop.fuse("y = x + n", dtypes={"y": "int64"})
    x = torch.tensor([2**24 + 1, 2**62 + 1], device=real_device.torch)
    for n in (2, True, np.int64(-(2**62) - 2), 2**61 + 1):
        assert add(x, n).tolist() == [value + int(n) for value in x.tolist()]
    assert add(x[:1], 2.0).tolist() == [2**24 + 3]
    with pytest.raises(OverflowError):
        add(x, 2**63)
    assert infiniop.fuse("y = x * n")(x[:1].double(), 2**70).tolist() == [(2**24 + 1) * 2**70]


def test_fuse_takes_comments_and_reassignment():
    x = np.ones(1)
    assert infiniop.fuse("y = x  # note: z = w")(x).tolist() == [1]
    twice = infiniop.fuse("y = x; t = y; y = y + 1\ny = y + t")
    assert (twice.inputs, twice.outputs, twice(x).tolist()) == (["x"], ["y"], [3])
    with pytest.raises(infiniop.Error, match="x is used before it is assigned"):
        infiniop.fuse("x = x + 1")


def test_a_nul_does_not_end_a_string():
    with pytest.raises(infiniop.Error, match="NUL character at index 3"):
        infiniop.fuse("y=x\0+1")(np.ones(1))
    with pytest.raises(infiniop.Error, match="NUL character at index 1"):
        infiniop.fuse("y=x", outputs=["y\0z"])(np.ones(1))
