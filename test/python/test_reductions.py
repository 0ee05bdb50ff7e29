"""Reductions, losses and BLAS against PyTorch, on the rules that the Python layer adds to the operators."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import infiniop
from infiniop import blas


@pytest.fixture
def normal(real_device):
    return lambda *shape: torch.randn(shape, device=real_device.torch)


def agrees(name, *arguments, **options):
    """Also with an `out` whose dimensions cannot be merged."""
    want = (getattr(F, name, None) or getattr(torch, name))(*arguments, **options)
    torch.testing.assert_close(getattr(infiniop, name)(*arguments, **options), want)
    out = want.new_empty([n + 1 for n in want.shape])[tuple(map(slice, want.shape))]
    assert getattr(infiniop, name)(*arguments, **options, out=out) is out
    torch.testing.assert_close(out, want)


@pytest.mark.parametrize("dim", [None, 0, -1, (0, 2), [-1, 1], ()], ids=str)
@pytest.mark.parametrize("keepdim", [False, True])
def test_dimensions(normal, dim, keepdim):
    x = normal(4, 4, 4)
    agrees("sum", x, dim, keepdim)
    agrees("var", x, dim, keepdim=keepdim)
    agrees("var", x, dim, keepdim=keepdim, correction=0)
    agrees("all", x > -1, dim, keepdim)
    agrees("all", x.clamp(min=-1) + 1, dim, keepdim)
    torch.testing.assert_close(infiniop.var_mean(x, dim, False, keepdim), torch.var_mean(x, dim, False, keepdim))


def test_norms_and_distances(normal):
    agrees("sum", normal(), -1)
    agrees("normalize", normal(3, 4, 5))
    agrees("normalize", normal(3, 4, 5), 3.0, -1)
    agrees("dist", normal(3, 1, 5), normal(4, 5), 1.5)
    agrees("dot", normal(9), normal(1).expand(9))
    agrees("cdist", normal(6, 5), normal(7, 5))
    agrees("cdist", normal(2, 1, 6, 5), normal(3, 7, 5), 1)


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_losses(normal, reduction):
    x, target, row = normal(2, 3, 5), normal(2, 3, 5), normal(5).sigmoid()
    agrees("huber_loss", x, row, reduction, 0.5)
    agrees("smooth_l1_loss", x, target, reduction=reduction, beta=0.5)
    agrees("hinge_embedding_loss", x, target.sign(), 0.5, reduction=reduction)
    for var in (target.exp(), normal(2, 3).exp(), normal(2, 3, 1).exp(), 0.5):
        agrees("gaussian_nll_loss", x, target, var, True, reduction=reduction)
    agrees("binary_cross_entropy_with_logits", x, target.sigmoid(), row, reduction=reduction, pos_weight=row + 1)
    agrees("triplet_margin_loss", x, target, normal(1, 3, 5), 0.5, 1, swap=True, reduction=reduction)
    agrees("triplet_margin_with_distance_loss", x, target, normal(2, 3, 5), margin=0.5, reduction=reduction)
    agrees("multi_margin_loss", x[0], target[0].argmax(1), 2, 0.5, row, reduction=reduction)
    agrees("multi_margin_loss", x[0, 0], row.argmax(), reduction=reduction)


@pytest.mark.parametrize("shape", [(5,), (9, 5), (3, 5, 2, 4)], ids=str)
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("ignore_index", [-100, 2])
def test_cross_entropy(normal, shape, reduction, ignore_index):
    target = normal(*shape).argmax(min(len(shape) - 1, 1))
    target.view(-1)[1::4] = ignore_index
    agrees("cross_entropy", normal(*shape), target, ignore_index=ignore_index, reduction=reduction)


def test_blas(normal):
    x, y = normal(50), normal(100)[::2]
    old_x, old_y = x.clone(), y.clone()
    torch.testing.assert_close([blas.asum(x), blas.nrm2(y), blas.dot(x, y)], [x.abs().sum(), y.norm(), x @ y])
    assert [blas.amax(x), blas.amin(x)] == [x.abs().argmax() + 1, x.abs().argmin() + 1]
    blas.swap(x, y)
    blas.scal(x.new_tensor(2), x)
    blas.axpy(x.new_tensor(3), x, y)
    torch.testing.assert_close([x, y], [2 * old_y, 6 * old_y + old_x])
    blas.copy(x, y)
    assert torch.equal(y, 2 * old_y)


def test_constructed_rotations_zero_y(normal):
    x, y, c, s, param = normal(1), normal(1), normal(), normal(), normal(5)
    other_x, other_y = x.clone(), y.clone()
    blas.rotg(x.clone(), y.clone(), c, s)
    blas.rot(x, y, c, s)
    blas.rotmg(x.new_tensor(2), x.new_tensor(3), other_x.clone(), other_y, param)
    blas.rotm(other_x, other_y, param)
    torch.testing.assert_close(torch.cat([y, other_y]), x.new_zeros(2))


def test_reversed_vectors():
    x, y = np.arange(5.0)[::-1], np.arange(5.0) ** 2
    assert (blas.nrm2(x), blas.dot(x, y)) == pytest.approx((np.linalg.norm(x), x @ y))
    want = [x + 2 * y, y - 2 * x]
    blas.rot(x, y, np.array(1.0), np.array(2.0))
    np.testing.assert_array_equal([x, y], want)


def test_mistakes_get_a_message(normal):
    x = normal(3, 4)
    for call, message in [
        (lambda: infiniop.sum(x, 2), "dim is 2"),
        (lambda: infiniop.sum(x, (0, -2)), "twice"),
        (lambda: infiniop.var(x, correction=2), "correction is 2"),
        (lambda: infiniop.normalize(x, 1.5), "p is 1.5"),
        (lambda: infiniop.huber_loss(x, x, "max"), "reduction is 'max'"),
        (lambda: infiniop.Operator("Sum", [1], 2, False)(x[:, 0].clone(), x, [1], 1, False), "needs 2 numbers"),
    ]:
        with pytest.raises(infiniop.Error, match=message):
            call()
