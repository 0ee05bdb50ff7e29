"""The layouts that reach each path of the reduction engine, and its operators beside their references in float64."""

import ctypes
import math

import torch
import torch.nn.functional as F

from scripts import capi
from support.buffers import STANDARD_NORMAL, Buffer, Case
from support.checks import assert_within_ulps

# Each dtype is another set of GPU kernels. F16 and F64 are left to test/framework/test_reduction_engine.py.
USUAL = [torch.bfloat16, torch.float32]
NONE, MEAN, SUM = range(3)

ROWS = [
    Case("rows of whole packs", (37, 768)),
    Case("odd rows off alignment", (7, 771), offset=1),
    Case("padded rows", (2, 5, 100), strides=(640, 104, 1)),
    Case("a row for a whole block", (3, 9000)),
    Case("few huge rows", (2, 70001)),
    Case("stepped rows", (5, 300), strides=(700, 2)),
    Case("reversed rows", (5, 300), strides=(300, -1)),
    Case("rows shorter than a vector", (3, 5)),
    Case("no rows", (0, 8)),
]
COLUMNS = [
    Case("columns of whole packs", (300, 264), axis=0),
    Case("columns off alignment", (300, 264), offset=1, axis=0),
    Case("odd columns", (67, 1031), axis=0),
    Case("few long columns", (20000, 3), axis=0),
    Case("long odd columns, with rows left over", (1031, 67), axis=0),
    Case("long odd columns off alignment", (1029, 10), offset=1, axis=0),
    Case("short columns", (3, 6000), axis=0),
    Case("a middle axis", (3, 50, 40), axis=1),
    Case("many tiny rows", (1000, 3)),
]
WALKS = [*ROWS, *COLUMNS, Case("broadcast", (9, 300), strides=(1, 0)), Case("empty rows", (3, 0))]

# For operators that reduce everything. The other inputs are dense and aligned.
WHOLES = [
    Case("dense", (16, 520)),
    Case("inputs aligned differently", (3, 1001), offset=3),
    Case("padded rows", (9, 296), strides=(304, 1)),
    Case("short padded rows", (200, 5), strides=(7, 1)),
    Case("transposed", (40, 50), strides=(1, 40)),
    Case("overlapping itself", (30, 40), strides=(1, 1)),
    Case("many parts", (5, 30011)),
    Case("rank 0", ()),
    Case("empty", (3, 0)),
]
VECTORS = [
    Case("three elements", (3,)),
    Case("one element", (1,)),
    Case("a tail off alignment", (1003,), offset=1),
    Case("strided", (700,), strides=(3,)),
    Case("many parts", (150_001,)),
    Case("empty", (0,)),
]


def axis_list(axes):
    return [capi.array(ctypes.c_size_t, axes), len(axes)]


def kept_shape(shape, axes, keepdim=False):
    return tuple(1 if d in axes else n for d, n in enumerate(shape) if keepdim or d not in axes)


def total(values, axes, keepdim=False):
    return values.sum(axes, keepdim) if axes else values


def run_over_axes(device, name, outputs, x, axes, *flags):
    settings = [*axis_list(axes), *flags]
    device.run(name, outputs, [x], settings, settings)


def check_sum(device, x, axes, keepdim=False, make_output=Buffer):
    y = make_output(x.dtype, kept_shape(x.shape, axes, keepdim))
    run_over_axes(device, "Sum", [y], x, axes, keepdim)
    assert_within_ulps(y, total(x.double(), axes, keepdim), 16, scale=total(x.double().abs(), axes, keepdim))


def check_moments(device, name, x, axes, unbiased=True, keepdim=False, make_output=Buffer):
    outputs = [make_output(x.dtype, kept_shape(x.shape, axes, keepdim)) for _ in range(1 + (name == "VarMean"))]
    run_over_axes(device, name, outputs, x, axes, unbiased, keepdim)
    values, count = x.double(), math.prod(x.shape[d] for d in axes)
    # About the first element, so that the reference is also good enough for F64 with a large mean.
    centred = values - values[tuple(slice(1 if d in axes else None) for d in range(values.dim()))]
    squares = total((centred - total(centred, axes, True) / count) ** 2, axes, keepdim)
    assert_within_ulps(outputs[0], squares / max(count - unbiased, 0), 32, scale=0)
    for mean in outputs[1:]:
        assert_within_ulps(mean, total(values, axes, keepdim) / count, 16, total(values.abs(), axes, keepdim) / count)


def check_all(device, x, axes, keepdim=False):
    y = Buffer(torch.bool, kept_shape(x.shape, axes, keepdim))
    run_over_axes(device, "All", [y], x, axes, keepdim)
    assert torch.equal(y.read().view(torch.uint8), (total((x.read() == 0).int(), axes, keepdim) == 0).byte())


def norm(values, p, axes, keepdim=False):
    if p == 0 or math.isinf(p):
        return torch.linalg.vector_norm(values, p, axes, keepdim)
    # PyTorch's norms add one term after another, which is too rough to judge F64 by. Its sums do not.
    return (values.abs() ** p).sum(axes, keepdim) ** (1 / p)


def check_dist(device, a, b, p):
    y = Buffer(a.dtype, ())
    device.run("Dist", [y], [a, b], [p])
    assert_within_ulps(y, norm((a.double() - b.double()).flatten(), p, 0), 16 if p in (0, 1, 2) else 64, scale=0)


def check_cdist(device, y, a, b, p):
    device.run("Cdist", [y], [a, b], [p])
    want = norm(a.double().unsqueeze(-2) - b.double().unsqueeze(-3), p, -1).expand(y.shape)
    assert_within_ulps(y, want, 16 if p in (0, 1, 2) else 64, scale=0)


def check_lp_norm(device, y, x, axis, p):
    want = x.double() / norm(x.double(), p, axis, True).clamp(min=1e-12)
    device.run("LPNorm", [y], [x], [axis, p, 1e-12])
    assert_within_ulps(y, want, 16, scale=0)


def check_loss(device, name, inputs, settings, reduction, losses, scale=0, make_output=Buffer):
    """`losses` are the reference's, and `scale` the size of any terms that cancel in each."""
    y = make_output(inputs[0].dtype, losses.shape if reduction == NONE else ())
    device.run(name, [y], inputs, [*settings, reduction])
    reduce = [torch.clone, torch.mean, torch.sum][reduction]
    assert_within_ulps(y, reduce(losses), 16, scale=reduce(losses.abs() + scale))


def check_huber(device, x, target, reduction, delta=0.75, **options):
    losses = F.huber_loss(x.double(), target.double(), "none", delta)
    check_loss(device, "HuberLoss", [x, target], [delta], reduction, losses, **options)


def check_hinge(device, x, target, reduction, margin=0.5):
    losses = F.hinge_embedding_loss(x.double(), target.double(), margin, reduction="none")
    check_loss(device, "HingeEmbeddingLoss", [x, target], [margin], reduction, losses, scale=margin)


def check_gaussian(device, x, target, var, reduction, full=False, eps=2**-10):
    clamped = var.double().clamp(min=eps)
    losses = F.gaussian_nll_loss(x.double(), target.double(), clamped, full, eps, "none")
    check_loss(device, "GaussianNllLoss", [x, target, var], [full, eps], reduction, losses, clamped.log().abs() + full)


def check_bce(device, x, target, weight, pos_weight, reduction, **options):
    logits, t = x.double(), target.double()
    w, q = (1 if factor is None else factor.double() for factor in (weight, pos_weight))
    losses = -w * ((1 - t) * F.logsigmoid(-logits) + q * t * F.logsigmoid(logits))
    check_loss(device, "BCEWithLogits", [x, target, weight, pos_weight], [], reduction, losses, **options)


def with_classes_last(case, dtype):
    x = case.input(dtype)
    order = [d for d in range(len(x.shape)) if d != case.axis % len(x.shape)] + [case.axis]
    return Buffer(dtype, [x.shape[d] for d in order], [x.strides[d] for d in order], case.offset, case.values)


def random_targets(x, dtype=torch.int64, ignores=True):
    targets = torch.randint(max(x.shape[-1], 1), x.shape[:-1], dtype=dtype)
    if ignores:
        targets.view(-1)[slice(2, None, 3) if x.shape[-1] else slice(None)] = -100
    return targets


def _labelled(x, target):
    """The scores, a mask of the labelled ones, and whether each row has one."""
    chosen = torch.arange(x.shape[-1]) == target.read()[..., None]
    return x.double(), chosen, chosen.any(-1)


def check_cross_entropy(device, x, target, make_output=Buffer):
    y = make_output(x.dtype, target.shape)
    device.run("CrossEntropy", [y], [x, target])
    scores, chosen, _ = _labelled(x, target)
    assert_within_ulps(y, torch.where(chosen, -scores.log_softmax(-1), 0).sum(-1), 16, scale=1)


def check_multi_margin(device, x, target, weight, reduction, p=1, margin=0.75):
    scores, chosen, valid = _labelled(x, target)
    excess = (margin - torch.where(chosen, scores, 0).sum(-1, True) + scores).clamp(min=0)
    factors = 1 if weight is None else (chosen * weight.double()).sum(-1)
    losses = torch.where(valid, factors * torch.where(chosen, 0, excess**p).mean(-1), 0)
    check_loss(device, "MultiMarginLoss", [x, target, weight], [p, margin], reduction, losses, scale=1)


def triplet_losses(inputs, p, eps, swap, margin):
    """Over the last axis; and the size of the distances."""
    losses = F.triplet_margin_loss(*inputs, margin, p, eps, swap, reduction="none")
    return losses, sum(norm(inputs[0] - other, p, -1) for other in inputs[1:])


def check_triplet(device, inputs, reduction, p=2, swap=False, eps=2**-10, margin=0.75):
    rows = [x.double().reshape(x.shape[0], math.prod(x.shape[1:])) for x in inputs]
    losses, scale = triplet_losses(rows, p, eps, swap, margin)
    check_loss(device, "TripletMarginLoss", inputs, [margin, p, eps, swap], reduction, losses, scale)


def companion(x, values=STANDARD_NORMAL):
    """A dense, aligned input beside x."""
    return Buffer(x.dtype, x.shape, values=values)
