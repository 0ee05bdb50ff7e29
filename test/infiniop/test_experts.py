import ctypes
import math
from itertools import product

import pytest
import torch

from scripts import capi
from support import Buffer, each, fails
from support.stacks import CLAMPED, PACKED, backwards, gated, placed, random_stack

BF16, F32 = torch.bfloat16, torch.float32


def expected(x, experts, weights, w1, w2, b1, b2, options):
    """The result, and the norm of each element's terms: rounding them errs in proportion to that."""
    want, squares = torch.zeros(2, *x.shape, dtype=torch.float64)
    for e in range(len(w1)):
        tokens, routes = torch.where(experts == e)
        hidden = gated(x[tokens].double() @ w1[e].T + b1[e], **options)
        weight = weights[tokens, routes, None].double()
        want.index_add_(0, tokens, weight * (hidden @ w2[e].T + b2[e]))
        squares.index_add_(0, tokens, weight**2 * (hidden**2 @ w2[e].T ** 2 + b2[e] ** 2))
    return want, squares.sqrt()


def check(device, kind, dtype, tokens, options=None, biases=True, mapped=False, place=Buffer.of, h=160, i=96, e=4):
    topk, options = 3, options or {}
    x = (torch.randn(tokens, h) * 3).to(dtype)
    w1, w2 = random_stack(device, kind, dtype, e, 2 * i, h), random_stack(device, kind, dtype, e, h, i)
    b1, b2 = ((torch.randn(e, n) * biases).to(dtype) for n in (2 * i, h))
    expert_map = torch.tensor([2, -1, 0, -5, 3, 1, -1]) if mapped else None
    ids = torch.randint(-1, 7 if mapped else e, (tokens, topk), dtype=torch.int64 if mapped else torch.int32)
    ids[0, 0] = 0
    weights = torch.rand(tokens, topk).to(dtype if mapped else F32)
    layouts = {"w1_layout": w1.layout, "w2_layout": w2.layout} if kind in PACKED else {}
    stacks = placed([w1.stored, w2.stored], Buffer.of if layouts else place)
    others = placed([w1.scales, w2.scales, *((b1, b2) if biases else (None, None)), expert_map], place)
    out = place(torch.full_like(x, math.nan))
    given = ctypes.byref(capi.ExpertsOptions(**options, **layouts)) if options or layouts else None
    device.run("Experts", [out], [*placed([x, ids, weights], place), *stacks, *others], [given])

    experts = torch.where(ids < 0, -1, expert_map[ids]) if mapped else ids
    want, norm = expected(x, experts, weights, w1.values, w2.values, b1.double(), b2.double(), options)
    # In F32 the sums' own errors count. Otherwise it is the rounding of the activations, and of packed weights.
    units = 64 if dtype is F32 else 6 if layouts else 2
    assert ((out.double() - want).abs() <= torch.finfo(dtype).eps * (units * norm + want.abs())).all()


@each(["plain", "F8 blocks", *PACKED], [BF16, F32])
def test_each_kind_of_weights(cpu, case, dtype):
    for tokens in (1, 40):
        check(cpu, case, dtype, tokens, biases=tokens > 1)


@pytest.mark.parametrize(("activation", "interleaved"), list(product(range(4), range(2))))
def test_each_activation(real_device, activation, interleaved):
    check(real_device, "plain", F32, 9, {"activation": activation, "interleaved": interleaved}, h=37, i=21)


def test_alpha_and_limit(real_device):
    check(real_device, "plain", F32, 9, {"activation": CLAMPED, "alpha": 0.5, "limit": 2.0})


@each(["plain", "F8 rows", "MXFP4"])
def test_a_map_and_any_strides(real_device, case):
    check(real_device, case, torch.float16, 300 if case == "plain" else 11, mapped=True, place=backwards)


def test_each_device(main_device):
    check(main_device, "plain", BF16, 5, {"activation": CLAMPED, "interleaved": 1}, mapped=True)


@each(["plain", "F8 blocks", "F8 rows"], [BF16])
def test_gpu_kernels(gpu, case, dtype):
    """Routes that are not sorted; then more than a warp of experts with few rows; then several tiles for each."""
    for tokens, e in ((1, 4), (3, 40), (50, 70), (700, 4)):
        check(gpu, case, dtype, tokens, {"interleaved": tokens == 50}, h=272, i=208, e=e)
    check(gpu, case, dtype, 300, {"activation": CLAMPED, "interleaved": 1}, mapped=True, h=1024, i=64)


def test_routes_that_several_blocks_sort(gpu):
    check(gpu, "plain", BF16, 3001, mapped=True, h=72, i=264)


@each(["GPTQ", "MXFP4"], [BF16])
def test_gpu_kernels_for_packed_weights(gpu, case, dtype):
    for tokens, e in ((1, 4), (30, 40), (200, 4)):
        for interleaved in (0, 1):
            check(gpu, case, dtype, tokens, {"activation": CLAMPED, "interleaved": interleaved}, h=288, i=160, e=e)


def test_packed_gates_that_end_inside_a_panel(real_device):
    check(real_device, "NVFP4", BF16, 9, i=48)


def create(device, tokens=4, e=3, options=None, w2=(32, 8)):
    layouts = [(BF16, (tokens, 32))] * 2 + [(torch.int32, (tokens, 2)), (F32, (tokens, 2))]
    layouts += [(BF16, (e, 16, 32)), (BF16, (e, *w2))]
    return device.create("Experts", *(capi.Layout(*t) for t in layouts), *[None] * 5, options and ctypes.byref(options))


def test_the_workspace_does_not_grow_with_tokens_times_experts(real_device):
    few, many = (create(real_device, 8192, e).workspace_size for e in (8, 256))
    assert many < 2 * few


def test_what_is_refused(real_device):
    with fails("BAD_TENSOR_SHAPE", "w1 has the matrices [3, 16, 32] and w2 has [3, 32, 16]"):
        create(real_device, w2=(32, 16))
    for name, value in (("size", 8), ("activation", 4), ("interleaved", 2), ("limit", 7), ("alpha", -1)):
        with fails("BAD_PARAM", f"{name} is {value}"):
            create(real_device, options=capi.ExpertsOptions(**{name: value}))

    class Later(ctypes.Structure):
        _fields_ = (("known", capi.ExpertsOptions), ("unknown", ctypes.c_int64))

    create(real_device, options=Later(capi.ExpertsOptions(size=ctypes.sizeof(Later)), 0))
    with fails("BAD_PARAM", "sets a member beyond"):
        create(real_device, options=Later(capi.ExpertsOptions(size=ctypes.sizeof(Later)), 1))
