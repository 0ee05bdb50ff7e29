"""What an array or a number means beyond its bytes is honoured, or refused by name."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.flop_counter import FlopCounterMode

import infiniop
import infiniop.torch as ops

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


class Block(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


TRACERS = {
    "jit": torch.jit.trace,
    "make_fx": lambda f, x: make_fx(f)(x),
    "fake": lambda f, x: make_fx(f, tracing_mode="fake")(x),
    "symbolic": lambda f, x: make_fx(f, tracing_mode="symbolic")(x),
    "pre-dispatch": lambda f, x: make_fx(f, pre_dispatch=True)(x),
    "export": lambda f, x: torch.export.export(Block(f), (x,)).module(),
}


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_tracer_records_the_operators_and_is_refused_the_functions(real_device, tracer):
    x, other = torch.randn(2, 5, device=real_device.torch)
    for function in (lambda t: infiniop.add(t, 1), lambda t: infiniop.fill_(t, 1), infiniop.argwhere):
        with pytest.raises(infiniop.Error, match="cannot trace this call"):
            TRACERS[tracer](lambda t: function(t), x)  # noqa: B023
    torch.testing.assert_close(TRACERS[tracer](lambda t: ops.silu(t + 1), x)(other), F.silu(other + 1))


def test_compilation_calls_a_function_between_its_graphs():
    compiled = torch.compile(lambda t: infiniop.add(2 * t, 1) * 3, backend="aot_eager")
    assert [compiled(torch.tensor([value])).item() for value in (1.0, 2.0)] == [9, 15]


def test_modes_that_leave_the_values_real_are_no_obstacle():
    x = torch.ones(2)
    for mode in (FlopCounterMode(display=False), torch.device("meta"), torch.autocast("cpu"), forward_ad.dual_level()):
        with mode:
            results = infiniop.add(x, 1), infiniop.sum(x), ops.softmax(x, 0)
        assert [result.tolist() for result in results] == [[2, 2], 2, [0.5, 0.5]]
    with FakeTensorMode(allow_non_fake_inputs=True), pytest.raises(infiniop.Error, match="FakeTensorMode"):
        infiniop.add(x, 1)


class Doubled(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, function, types, arguments=(), options=None):
        raise NotImplementedError


def freed(x):
    view = x[1:]
    x.untyped_storage().resize_(0)
    return view


UNUSUAL = {
    "negated": torch._neg_view,
    "negated or": lambda x: torch.complex(x, x).conj().imag[:1],
    "conjugated": lambda x: torch.complex(x, x).conj(),
    "ZeroTensor": lambda x: torch._efficientzerotensor(4, device=x.device),
    "is a ZeroTensor": lambda x: torch._efficientzerotensor(4, device=x.device)[1:],
    "freed": freed,
    "meta device": lambda x: x.to("meta"),
    "sparse_coo": lambda x: x.to_sparse(),
    "sparse_csr": lambda x: x.view(2, 2).to_sparse_csr(),
    "mkldnn": lambda x: x.cpu().to_mkldnn(),
    "quantized": lambda x: torch.quantize_per_tensor(x.cpu(), 0.1, 3, torch.quint8),
    "nested": lambda x: torch.nested.nested_tensor([x, x]),
    "NestedTensor": lambda x: torch.nested.nested_tensor([x, x[1:]], layout=torch.jagged),
    "MaskedTensor": lambda x: torch.masked.masked_tensor(x, x > 0),
    "FakeTensor": lambda x: FakeTensorMode().from_tensor(x),
    "Doubled": lambda x: torch.Tensor._make_subclass(Doubled, x),
    "functionalize": torch._to_functional_tensor,
}


@pytest.mark.parametrize("cause", UNUSUAL)
def test_a_tensor_that_is_not_its_memory_is_refused(real_device, cause):
    plain = torch.ones(4, device=real_device.torch)
    tensor = UNUSUAL[cause](plain.clone())
    for call in (infiniop.clone, lambda t: infiniop.add(plain, t), lambda t: infiniop.tanh(plain, out=t)):
        with pytest.raises(infiniop.Error, match=cause):
            call(tensor)


def test_the_operators_resolve_lazy_values():
    x = torch.tensor([1.0, 2.0])
    torch.testing.assert_close(ops.tanh(torch._neg_view(x)), -x.tanh())
    assert ops.softmax(torch._efficientzerotensor(2), 0).tolist() == [0.5, 0.5]


def test_a_subclass_with_real_values_is_taken():
    class Tagged(torch.Tensor):
        pass

    assert infiniop.add(torch.ones(2).as_subclass(Tagged), 1).tolist() == [2, 2]
    assert infiniop.add(np.ones(2).view(np.recarray), 1).tolist() == [2, 2]


@pytest.mark.parametrize("library", [infiniop, ops], ids=["functions", "operators"])
def test_no_derivative_is_taken_as_zero(library):
    x = torch.ones(3)
    with forward_ad.dual_level(), pytest.raises(infiniop.Error, match="tangent"):
        library.silu(forward_ad.make_dual(x, x))
    with pytest.raises(infiniop.Error, match="tangent"):
        torch.func.jvp(library.silu, (x,), (x,))
    with pytest.raises(infiniop.Error, match="requires gradients"):
        torch.func.grad(lambda t: (library.silu(t) + t).sum())(x)
    compiled = torch.compile(lambda t: (library.silu(2 * t) + t).sum(), backend="aot_eager")
    with pytest.raises(RuntimeError, match="requires gradients"):
        compiled(x.requires_grad_()).backward()
    with torch.no_grad():
        torch.testing.assert_close(compiled(x), (F.silu(2 * x) + x).sum())


@pytest.mark.parametrize("transform", [torch.vmap, torch.func.functionalize])
def test_transforms_reach_only_the_operators(transform):
    x = torch.randn(2, 3)
    with pytest.raises(infiniop.Error, match="vmap, grad or functionalize"):
        transform(lambda t: infiniop.silu(t[1:]))(x)
    torch.testing.assert_close(transform(lambda t: ops.silu(t))(x), F.silu(x))


def test_a_model_with_parameters_is_exported_and_then_refuses_gradients():
    model, x = torch.nn.Sequential(torch.nn.Linear(3, 3), Block(ops.silu)), torch.randn(3)
    exported = torch.export.export(model, (x,)).run_decompositions().module()
    with pytest.raises(infiniop.Error, match="requires gradients"):
        exported(x)
    with torch.no_grad():
        torch.testing.assert_close(exported(x), F.silu(model[0](x)))


def test_a_function_of_the_user_s_may_supply_the_derivatives():
    class Tanh(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.slope = 1 - x.tanh() ** 2
            return infiniop.tanh(x)

        backward = jvp = staticmethod(lambda context, change: change * context.slope)

    x = torch.tensor(1.0, requires_grad=True)
    with forward_ad.dual_level():
        y, tangent = forward_ad.unpack_dual(Tanh.apply(forward_ad.make_dual(x, torch.tensor(1.0))))
        assert tangent.item() == pytest.approx(math.cosh(1) ** -2)
    assert torch.autograd.grad(y, x)[0].item() == pytest.approx(math.cosh(1) ** -2)


def test_numpy_s_masks_and_units_are_not_dropped():
    class Metres(np.ndarray):
        def __array_ufunc__(self, *arguments, **options):
            return NotImplemented

    x = np.ma.array([1.0, 2.0], mask=False)
    assert infiniop.sum(x) == 3
    x[1] = np.ma.masked
    for call in (infiniop.sum, lambda m: infiniop.add(np.ones(2), m[1]), lambda m: infiniop.tanh(np.ones(2), out=m)):
        with pytest.raises(infiniop.Error, match="masked elements"):
            call(x)
    with pytest.raises(infiniop.Error, match="Metres has arithmetic of its own"):
        infiniop.sum(np.ones(2).view(Metres))


@pytest.mark.parametrize(
    "value", [2j, np.complex64(2j), np.complex128(1 + 2j), np.timedelta64(2), np.bytes_(b"2")], ids=repr
)
def test_what_is_not_a_real_number_is_refused(value):
    x = np.ones((2, 2), np.float32)
    for call in (
        lambda: infiniop.mul(x, value),
        lambda: infiniop.mul(x.astype(int), value),
        lambda: infiniop.add(x, x, alpha=value),
        lambda: infiniop.fill_(x, value),
        lambda: infiniop.rms_norm(x, [2], eps=value),
        lambda: infiniop.fuse("y = x * a")(x, value),
        lambda: infiniop.Operator("Gemm")(x.copy(), x, x, value, 0),
    ):
        with pytest.raises(TypeError, match=r"complex numbers are not supported|need a real number"):
            call()


def test_numpy_s_scalars_count_as_python_s():
    whole = np.array([2**53 + 1])
    for scalar in (np.True_, np.uint8(1), np.int64(1)):
        assert infiniop.mul(whole, scalar).tolist() == [2**53 + 1]
    assert infiniop.mul(np.array([3]), np.float16(0.5)).tolist() == [1.5]
    assert infiniop.fill_(np.zeros(1, np.uint64), np.uint64(2**64 - 1)).tolist() == [2**64 - 1]
    assert infiniop.layer_norm(np.array([1.0, 3.0]), (np.int32(2),), eps=np.float32(0)).tolist() == [-1, 1]


def test_a_string_does_not_end_at_a_nul():
    x = np.ones((1, 1, 2), np.float32)
    assert infiniop.pad(x, (1, 0), "reflect").size == 3
    for call in (
        lambda: infiniop.Operator("Pad", (1, 0), 8, "reflect\0ion", 0.0)(np.ones((1, 1, 3), np.float32), x),
        lambda: infiniop.RawKernel("__global__ void k() {}\0 nonsense", "k"),
        lambda: infiniop.RawKernel("", "k\0x"),
        lambda: infiniop.RawKernel("", "k", defines={"N": "1\0 + 1"}),
        lambda: infiniop.RawKernel("", "k", headers={"a.h": "\0"}),
        lambda: infiniop.RawKernel("", "k").compile("sm_90\0a"),
    ):
        with pytest.raises(infiniop.Error, match="NUL character"):
            call()


@pytest.mark.parametrize("huge", [2**32, 2**63, 10**30])
def test_a_huge_integer_is_explained(huge):
    x = np.ones((1, 4, 2, 2), np.float32)
    for call in (
        lambda: infiniop.pixel_shuffle(x, huge),
        lambda: infiniop.softmax(x, huge),
        lambda: infiniop.interpolate(x, size=(huge, huge)),
        lambda: infiniop.pad(x, (huge, huge, huge, huge)),
        lambda: infiniop.Operator("Softmax", huge)(x, x),
    ):
        with pytest.raises((infiniop.Error, IndexError, OverflowError), match=r"\d{10}"):
            call()


def test_pytorch_s_mxfp4_dtypes_are_taken_where_their_bytes_are(real_device):
    def weights(*shape):
        codes = torch.randint(256, (*shape[:-1], shape[-1] // 2), dtype=torch.uint8, device=real_device.torch)
        return codes, torch.randint_like(codes[..., ::16], 120, 130).contiguous()

    def typed(codes, scales):
        return codes.view(torch.float4_e2m1fn_x2), scales.view(torch.float8_e8m0fnu)

    codes = torch.full((1, 16), 0x7B, dtype=torch.uint8, device=real_device.torch)
    parts = typed(codes, torch.full_like(codes[:, :1], 128))
    assert infiniop.mxfp4_dequantize(*parts, dtype="float32").tolist() == [[-3, 12] * 16]

    x, matrix = torch.randn(3, 64, device=real_device.torch).bfloat16(), weights(32, 64)
    assert torch.equal(infiniop.linear_mxfp4(x, *typed(*matrix)), infiniop.linear_mxfp4(x, *matrix))
    routes = torch.tensor([[0], [1], [0]], device=x.device).int(), torch.ones(3, 1, device=x.device)
    first, second = weights(2, 64, 64), weights(2, 64, 32)
    assert torch.equal(
        infiniop.fused_moe_mxfp4(x, *routes, *typed(*first), *typed(*second)),
        infiniop.fused_moe_mxfp4(x, *routes, *first, *second),
    )
    with pytest.raises(infiniop.Error, match="input is float8_e8m0fnu; need"):
        infiniop.add(parts[1], 1)
    with pytest.raises(infiniop.Error, match="input is float4_e2m1fn_x2; need"):
        infiniop.sum(parts[0])
    with pytest.raises(infiniop.Error, match="only as its part of the MXFP4"):
        infiniop.mxfp4_dequantize(codes.view(torch.float8_e8m0fnu), parts[1], dtype="float32")
