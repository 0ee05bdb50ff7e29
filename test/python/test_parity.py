"""PyTorch's answers where its database has no sample: known values, other spellings, mixed dtypes and odd scalars."""

import inspect
import itertools
import math

import numpy
import pytest
import torch
import torch.nn.functional as F

import infiniop
from support.parity import NAMES, counterpart, judge, outcomes_of, report

F16, BF16, F32, F64 = torch.float16, torch.bfloat16, torch.float32, torch.float64
U8, I8, I32, I64, BOOL = torch.uint8, torch.int8, torch.int32, torch.int64, torch.bool


def test_known_values(real_device):
    def of(values, dtype=None):
        return torch.tensor(values, dtype=dtype, device=real_device.torch)

    assert infiniop.var(of([1.0, 2, 4]), False).item() == pytest.approx(14 / 9)
    assert infiniop.take(of([1, 2, 3]), of([-1])).tolist() == [3]
    assert infiniop.floor_divide(of([1.0]), of([0.1])).item() == infiniop.floor_divide(of([1.0]), 0.1).item() == 9
    assert infiniop.ldexp(of([1.0]), of([0.5])).item() == pytest.approx(math.sqrt(2))
    resized = infiniop.interpolate(of([[[0.0, 1, 2]]]), scale_factor=1.5, mode="linear")
    assert resized.flatten().tolist() == pytest.approx([0, 1 / 2, 7 / 6, 11 / 6])
    assert infiniop.clip(of([0, 7, 255], U8), max=-1).tolist() == [0, 7, 255]
    assert infiniop.addr(of([[0]], F64), of([1], F64), of([1], F64), alpha=0.1).item() == 0.1
    assert infiniop.cross_entropy(of([[-6e4, 6e4], [0, 0], [0, 0]], F16), of([0, 0, 0])).item() == 40000
    assert infiniop.conv2d(of([[[1.0, 2, 3]]]), of([[[[1.0, 10]]]]), padding="same").tolist() == [[[21, 32, 3]]]
    assert infiniop.sum(of([[1.0, 2], [3, 4]]), numpy.int64(0)).tolist() == [4, 6]
    assert infiniop.layer_norm(of([1, 3], BF16), [2], of([2.0, 3]), of([0.5, 1]), 0).tolist() == [-1.5, 4]
    for number in (2j, numpy.complex64(2j)):
        with pytest.raises(TypeError, match="complex"):
            infiniop.mul(of([1.0]), number)
    with pytest.raises(infiniop.Error, match="upscale_factor is 4294967296"):
        infiniop.pixel_shuffle(of([[[1.0]]]), 2**32)


def test_results_too_long_for_one_pass(real_device):
    mask = torch.rand(3, 100_001, device=real_device.torch) < 0.3
    assert torch.equal(infiniop.sum(mask, 1), mask.sum(1))
    assert torch.equal(infiniop.sum(mask), mask.sum())
    ones = torch.ones(1, dtype=F64, device=real_device.torch).expand(2**24 + 1)
    assert infiniop.histc(ones, 2, 0, 1).tolist() == [0, 2**24 + 1]


def test_a_range_that_is_not_finite_gives_no_counts(random):
    assert infiniop.histc(random(5) / 0, 3).isnan().all()


@pytest.mark.parametrize("name", [name for name in NAMES if inspect.isfunction(counterpart(name))])
def test_parameters_have_pytorchs_order_and_defaults(name):
    def positional(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD and p.name[0] != "_"]

    if theirs := positional(counterpart(name)):
        assert positional(getattr(infiniop, name)) == theirs


def call(name, *arguments, **options):
    return name, arguments, options


def values(dtype, *shape):
    if dtype.is_floating_point:
        return (3 * torch.randn(shape, dtype=F64)).to(dtype)
    return torch.randint(-100, 100, shape).to(dtype) if dtype is not BOOL else torch.rand(shape) < 0.5


def scalars_that_c_takes_as_floats(x):
    small, target = x(4, 6) / 1000, torch.tensor([0, 5, 2, 2])
    yield call("addr", x(3, 4), x(3), x(4), alpha=0.1, beta=0.3)
    yield call("addbmm", x(3, 4), x(2, 3, 5), x(2, 5, 4), alpha=0.1, beta=0.3)
    yield call("addbmm", x(3, 4) * math.nan, x(2, 3, 5), x(2, 5, 4), alpha=0.1, beta=0)
    yield call("addcmul", x(9), x(9), x(9), value=0.1)
    yield call("add", x(9), x(9), alpha=0.1)
    yield call("index_add", x(6, 3), 0, target, x(4, 3), alpha=0.1)
    yield call("lerp", x(9), x(9), 0.1)
    yield call("float_power", x(9).abs(), 0.1)
    yield call("hardtanh", x(9), -0.1, 0.3)
    yield call("clip", x(9), -0.1, 0.3)
    yield call("softplus", x(30), 0.1, 0.3)
    yield call("pad", x(3), (1, 2), value=0.1)
    yield call("scatter", x(6), 0, target[:2], value=0.1)
    yield call("full_like", x(3), 0.1)
    yield call("histc", x(200), 7, -0.7, 2.1)
    yield call("layer_norm", small, (6,), x(6), x(6), 1e-5)
    yield call("layer_norm", x(2, 6, 4).transpose(1, 2), (4, 6), x(4, 6), None, 0.1)
    yield call("rms_norm", small, (4, 6), x(4, 6), 1e-5)
    yield call("dist", x(9), x(9), 1.1)
    yield call("cdist", x(3, 4), x(5, 4), 1.1)
    for p in (0, 0.7, 1, 2, 3, math.inf, -math.inf, -1):
        yield call("normalize", x(4, 6), p, 0, 3.3)
        yield call("triplet_margin_loss", x(4, 6), x(4, 6), x(1, 6), 0.1, p, 0.3, True, reduction="none")
    for reduction in ("none", "mean", "sum"):
        yield call("huber_loss", x(40), x(40), reduction, 1.1)
        yield call("smooth_l1_loss", x(40), x(40), None, None, reduction, 1.1)
        yield call("hinge_embedding_loss", x(9), x(9).sign(), 0.1, reduction=reduction)
        yield call("gaussian_nll_loss", x(9), x(9), x(9).abs(), eps=1.1, reduction=reduction)
        yield call("multi_margin_loss", x(4, 6), target, 2, 0.1, x(6), reduction=reduction)
        yield call("triplet_margin_with_distance_loss", x(4, 6), x(4, 6), x(4, 6), margin=0.1, reduction=reduction)
        for labels, weight in itertools.product((target, x(4, 6).softmax(1)), (None, x(6).abs())):
            yield call("cross_entropy", x(4, 6), labels, weight, label_smoothing=0.1, reduction=reduction)


def other_spellings(x):
    zero, two = numpy.int64(0), numpy.int32(2)
    yield call("sum", x(3, 4), [zero, -1])
    yield call("sum", x(3, 4), axis=1, keepdims=True, dtype=F64)
    yield call("sum", x(3, 4, 5).long(), (0, 2), True)
    yield call("all", x(3, 4), axis=zero)
    yield call("var", x(3, 4), True)
    yield call("var", x(3, 4), zero, False, True)
    yield call("var_mean", x(3, 4), False)
    yield call("var_mean", x(3, 4), axis=1, correction=1.5)
    yield call("softmax", x(3, 4))
    yield call("log_softmax", x(3, 4, 5), dtype=F64)
    yield call("normalize", x(3, 4, 5), numpy.float32(2), (0, 2))
    yield call("topk", x(3, 4), two, zero)
    yield call("add", x(3), numpy.float32(0.5), alpha=two)
    yield call("mul", 2, x(3))
    yield call("float_power", 2, x(3))
    yield call("zeros_like", x(3), dtype=int, device="cpu")
    yield call("fill_", x(3), x())
    yield call("copy_", x(3), x(3), True)
    yield call("pad", x(3, 4), (two, zero, -1, 1))
    yield call("embedding", torch.tensor([2, 0]), x(3, 4), 0)
    yield call("layer_norm", x(3, 4), [numpy.int64(4)])
    yield call("block_diag", *(x(1, 2) for _ in range(70)))
    yield call("matmul", x(2, 1, 3, 4), x(5, 4, 2))
    yield call("vander", x(3), 4, True)
    yield call("vander", x(3))
    yield call("histc", x(300))
    yield call("huber_loss", x(9), x(9), "mean", 1.0, x(9))
    yield call("smooth_l1_loss", x(9), x(9), False)
    yield call("hinge_embedding_loss", x(9), torch.tensor([1, -1, 1] * 3), 1.0, True, False)
    yield call("cross_entropy", x(4, 6), torch.tensor([0, 5, 2, 2]), x(6).abs(), None, 2)
    yield call("cross_entropy", x(6), torch.tensor([4]), reduction="none")
    yield call("gaussian_nll_loss", x(9), x(9), 0.3)
    yield call("dist", torch.tensor([1e-11, math.nan, 0]).to(x().dtype), x(3) * 0, 0)


def windows(x):
    for size, kernel, stride, padding in itertools.product((4, 7), (2, 3, 5), (1, 3), (0, 1)):
        for flags in itertools.product((False, True), repeat=2):
            yield call("avg_pool1d", x(2, size), kernel, stride, padding, *flags)
    yield call("avg_pool3d", x(2, 5, 6, 7), (2, 3, 4), None, (1, 0, 2), True, False)
    yield call("avg_pool3d", x(1, 2, 5, 6, 7), 3, 2, 1, True, divisor_override=-5)
    for mode, amounts in itertools.product(("reflect", "replicate", "circular"), [(-1, 3), (2, -2, -1, 1)]):
        yield call("pad", x(2, 4, 6), amounts, mode)
    for factor, mode in itertools.product((0.6, 1.1, 2.1, math.pi), ("nearest", "nearest-exact", "linear", "area")):
        yield call("interpolate", x(2, 2, 7), None, factor, mode)
        yield call("interpolate", x(1, 2, 3, 7, 5), None, (1.5, factor, 0.7), mode.replace("linear", "trilinear"))


def convolutions(x):
    yield call("conv1d", x(2, 6, 9), x(4, 3, 4), x(4), 1, "same", 3, 2)
    yield call("conv2d", x(3, 7, 8), x(6, 1, 2, 3), None, 2, "valid", groups=3)
    yield call("scaled_dot_product_attention", x(2, 1, 5, 8) / 3, x(3, 6, 8) / 3, x(6, 4))


def maker(dtype):
    return lambda *shape: values(dtype, *shape)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("calls", "dtype"),
    [(convolutions, F32), *itertools.product((scalars_that_c_takes_as_floats, other_spellings, windows), (F32, F64))],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_ordinary_calls_are_answered(real_device, calls, dtype):
    failures, listed = [], list(calls(maker(dtype)))
    outcomes = outcomes_of(listed, real_device, failures)
    report(failures)
    assert outcomes.keys() == {"answered"}
    assert outcomes["answered"] > 0.9 * len(listed)


def mixtures(a, b):
    for name in ("add", "sub", "mul", "eq", "fmin", "floor_divide", "fmod", "ldexp", "bitwise_right_shift", "clip"):
        divisors = (b(9) % 7 + 1) if b().dtype is not BOOL else b(9) | True
        yield call(name, a(9), divisors)
        yield call(name, a(9), divisors[0])
    yield call("kron", a(2, 3), b(2))
    yield call("dist", a(9), b(9))
    yield call("block_diag", a(2, 3), b(2))
    yield call("diff", a(5), 2, 0, b(2))
    yield call("addr", a(2, 3), b(2), b(3), beta=2, alpha=3)
    yield call("copy_", a(9), b(9) % 7 if b().dtype is not BOOL else b(9))
    yield call("sum", a(3, 4).abs() if a().is_floating_point() else a(3, 4), 0, dtype=b().dtype)
    if a().is_floating_point():
        yield call("layer_norm", a(3, 8), (8,), b(8), b(8))
        yield call("rms_norm", a(3, 8), (8,), b(8), 1e-3)
        for name in ("huber_loss", "smooth_l1_loss", "hinge_embedding_loss", "binary_cross_entropy_with_logits"):
            yield call(name, a(9), b(9), reduction="none")
            yield call(name, a(9), b(9))
        yield call("gaussian_nll_loss", a(9), b(9), a(9).abs(), reduction="none")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "dtypes", [(BF16, F32), (F32, F64), (F64, F16), (F16, I64), (I32, F16), (U8, I8), (I8, I64), (BOOL, U8)], ids=str
)
def test_mixed_dtypes(real_device, dtypes):
    failures = []
    outcomes = outcomes_of(mixtures(*map(maker, dtypes)), real_device, failures)
    # PyTorch's kernels lack some mixtures that have an obvious meaning.
    report([failure for failure in failures if "answers where PyTorch raises" not in failure])
    assert outcomes["answered"] > 0.8 * outcomes.total()


@pytest.mark.parametrize("dtype", [U8, I8, I32, I64, F16], ids=str)
def test_numbers_outside_the_dtype(real_device, dtype):
    x, failures = torch.tensor([0, 1, 44, 127, -1, -128, 2**40 + 1]).to(dtype), []
    names = "add", "mul", "eq", "floor_divide", "fmod"
    calls = [call(name, x, number) for name in names for number in (-1, 300, 2**24 + 1, 0.1, True)]
    if not dtype.is_floating_point:
        calls += [call("clip", x, *bounds) for bounds in [(None, -1), (-5, 5), (300, None), (-300, 0.5), (2**31, None)]]
        calls += [call("pad", x, (1, 0), value=value) for value in (-1, 1.9, 300, math.nan)]
        calls += [call("hardtanh", x, *bounds) for bounds in [(0.5, 50.5), (-1, 1)]]
        calls += [call("index_add", x, 0, torch.tensor([1, 1]), x[2:4], alpha=alpha) for alpha in (3, 2**24 + 1)]
        calls += [call("bitwise_right_shift", x, count) for count in (1, 9, 257)]
    assert outcomes_of(calls, real_device, failures).keys() == {"answered"}
    report(failures)


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        call("sum", torch.ones(2, 3), True),
        call("sum", torch.ones(2, 3), 0.5),
        call("softmax", torch.ones(2, 3), 2**32),
        call("topk", torch.ones(3), 1.5),
        call("pad", torch.ones(3), 1),
        call("pad", torch.ones(3), (2**40, 0), "reflect"),
        call("broadcast_to", torch.ones(3), (2**40, 2**40, 2)),
        call("unfold", torch.ones(1, 3, 3), -(2**40)),
        call("interpolate", torch.ones(1, 1, 3), None, math.nan),
        call("interpolate", torch.ones(1, 1, 3), 2.5),
        call("hardtanh", torch.ones(3), None),
        call("linear", torch.ones(3), torch.ones(2, 3).double()),
        call("prelu", torch.ones(2, 3), 0.5),
        call("cross_entropy", torch.ones(2, 3), torch.tensor([0, 3])),
        call("cross_entropy", torch.ones(2, 3), torch.tensor([0, -100]), ignore_index=1),
        call("take", torch.ones(3), torch.ones(2)),
    ],
)
def test_mistakes_are_named(real_device, name, arguments, options):
    assert judge(name, arguments, options, real_device.torch) == "invalid"


def test_add_rms_norm_keeps_the_digits_of_eps(random):
    x, residual, weight = random(3, 8).double(), random(3, 8).double(), random(8).double()
    want = F.rms_norm(x + residual, (8,), weight, 0.1), x + residual
    torch.testing.assert_close(infiniop.add_rms_norm(x, residual, weight, 0.1), want, rtol=1e-14, atol=0)


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        (lambda input: torch.tanh(input.float()).double(), "gives"),
        (lambda input: torch.tanh(input).float(), "float32"),
        (lambda input: input.no_such_method(), "raises AttributeError"),
        (lambda input: infiniop.Operator("Tanh")(input, input.int()), "names"),
    ],
)
def test_the_judge_can_fail(monkeypatch, wrong, reason):
    monkeypatch.setattr(infiniop, "tanh", wrong)
    with pytest.raises(AssertionError, match=reason):
        judge("tanh", [values(F64, 9)], {}, "cpu")


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("matmul", lambda input, other: input[:, 1:] @ other[1:]),
        ("matmul", lambda input, other: input.half().float() @ other),
        ("fmod", lambda input, other: input - other * (input / other).trunc()),
        ("floor_divide", lambda input, other: (input / other).floor()),
    ],
)
def test_rounding_excuses_no_other_error(monkeypatch, name, wrong):
    a, b = 100 * values(F32, 64, 64), values(F32, 64, 64)
    a[0, 0], b[0, 0] = 1, 0.1
    assert judge(name, [a, b], {}, "cpu") == "answered"
    monkeypatch.setattr(infiniop, name, wrong)
    with pytest.raises(AssertionError, match="gives"):
        judge(name, [a, b], {}, "cpu")
