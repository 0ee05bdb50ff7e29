"""Reductions, losses and BLAS against PyTorch, on the rules that the Python layer adds to the operators."""

import numpy as np
import pytest
import torch

import infiniop
from infiniop import blas
from support.calls import same_call


@pytest.mark.parametrize("dim", [None, 0, -1, (0, 2), [-1, 1], ()], ids=str)
@pytest.mark.parametrize("keepdim", [False, True])
def test_dimensions(random, dim, keepdim):
    x = random(4, 4, 4)
    same_call("sum", x, dim, keepdim)
    same_call("var", x, dim, keepdim=keepdim)
    same_call("var", x, dim, keepdim=keepdim, correction=0)
    same_call("all", x > -1, dim, keepdim)
    same_call("all", x.clamp(min=-1) + 1, dim, keepdim)
    torch.testing.assert_close(infiniop.var_mean(x, dim, False, keepdim), torch.var_mean(x, dim, False, keepdim))


def test_norms_and_distances(random):
    same_call("sum", random(), -1)
    same_call("normalize", random(3, 4, 5))
    same_call("normalize", random(3, 4, 5), 3.0, -1)
    same_call("dist", random(3, 1, 5), random(4, 5), 1.5)
    same_call("dot", random(9), random(1).expand(9))
    same_call("cdist", random(6, 5), random(7, 5))
    same_call("cdist", random(2, 1, 6, 5), random(3, 7, 5), 1)


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_losses(random, reduction):
    x, target, row = random(2, 3, 5), random(2, 3, 5), random(5).sigmoid()
    same_call("huber_loss", x, row, reduction, 0.5)
    same_call("smooth_l1_loss", x, target, reduction=reduction, beta=0.5)
    same_call("hinge_embedding_loss", x, target.sign(), 0.5, reduction=reduction)
    for var in (target.exp(), random(2, 3).exp(), random(2, 3, 1).exp(), 0.5):
        same_call("gaussian_nll_loss", x, target, var, True, reduction=reduction)
    same_call("binary_cross_entropy_with_logits", x, target.sigmoid(), row, reduction=reduction, pos_weight=row + 1)
    same_call("triplet_margin_loss", x, target, random(1, 3, 5), 0.5, 1, swap=True, reduction=reduction)
    same_call("triplet_margin_with_distance_loss", x, target, random(2, 3, 5), margin=0.5, reduction=reduction)
    same_call("multi_margin_loss", x[0], target[0].argmax(1), 2, 0.5, row, reduction=reduction)
    same_call("multi_margin_loss", x[0, 0], row.argmax(), reduction=reduction)


@pytest.mark.parametrize("shape", [(5,), (9, 5), (3, 5, 2, 4)], ids=str)
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("ignore_index", [-100, 2])
def test_cross_entropy(random, shape, reduction, ignore_index):
    target = random(*shape).argmax(min(len(shape) - 1, 1))
    target.view(-1)[1::4] = ignore_index
    same_call("cross_entropy", random(*shape), target, ignore_index=ignore_index, reduction=reduction)


def test_blas(random):
    x, y = random(50), random(100)[::2]
    old_x, old_y = x.clone(), y.clone()
    torch.testing.assert_close([blas.asum(x), blas.nrm2(y), blas.dot(x, y)], [x.abs().sum(), y.norm(), x @ y])
    assert [blas.amax(x), blas.amin(x)] == [x.abs().argmax() + 1, x.abs().argmin() + 1]
    blas.swap(x, y)
    blas.scal(x.new_tensor(2), x)
    blas.axpy(x.new_tensor(3), x, y)
    torch.testing.assert_close([x, y], [2 * old_y, 6 * old_y + old_x])
    blas.copy(x, y)
    assert torch.equal(y, 2 * old_y)


def test_constructed_rotations_zero_y(random):
    x, y, c, s, param = random(1), random(1), random(), random(), random(5)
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


def test_mistakes_get_a_message(random):
    x = random(3, 4)
    for call, message in [
        (lambda: infiniop.sum(x, 2), "dim is 2"),
        (lambda: infiniop.sum(x, (0, -2)), "twice"),
        (lambda: infiniop.var(x, (1, 1)), "twice"),
        (lambda: infiniop.cdist(x, x, -1.5), "p is -1.5"),
        (lambda: infiniop.huber_loss(x, x, "max"), "reduction is 'max'"),
        (lambda: infiniop.Operator("Sum", [1], 2, False)(x[:, 0].clone(), x, [1], 1, False), "needs 2 numbers"),
    ]:
        with pytest.raises(infiniop.Error, match=message):
            call()
