"""The shapes and rules that the Python layer adds to scans, selections, scatters and functions of matrices."""

import numpy
import pytest
import torch

import infiniop
from support.calls import same_call


def test_scans(random):
    x = random(4, 5, 6).permute(2, 0, 1)
    same_call("logcumsumexp", x, -2)
    torch.testing.assert_close(infiniop.logcumsumexp(x, 0, reverse=True), x.flip(0).logcumsumexp(0).flip(0))
    for n in (0, 2, 4, 9):
        same_call("diff", x, n, 1)
    for columns in (None, 0, 3):
        same_call("vander", random(5), columns, increasing=columns is None)


def test_selections(random):
    for x, k, dim in ((random(7, 30), 4, -1), (random(7, 30), 2, 0), (random(), 1, 0)):
        same_call("topk", x, k, dim, largest=dim < 0)
        same_call("kthvalue", x, k, dim, keepdim=dim == 0)
    same_call("histc", random(30, 20)[:, :9], 10, -2, 2)


def test_results_whose_size_depends_on_the_data(random):
    x = random(4, 1, 6)
    for mask in (random(5, 6) > 0, random(1) > 100):
        torch.testing.assert_close(infiniop.masked_select(x, mask), torch.masked_select(x, mask))
        torch.testing.assert_close(infiniop.argwhere(mask.t()), torch.argwhere(mask.t()))
    assert infiniop.argwhere(numpy.eye(2)).tolist() == [[0, 0], [1, 1]]


def test_scatters(random):
    x = random(6, 9)
    index = torch.tensor([4, 0, 2], device=x.device)
    same_call("index_add", x, 0, index, random(3, 9), alpha=2)
    same_call("index_copy", x, -1, index, random(6, 3))
    same_call("scatter", x, 1, index.expand(5, 3), random(6, 4))
    same_call("scatter", x, 0, index[:, None], 1.5, reduce="multiply")


def test_products(random):
    same_call("addbmm", random(5), random(3, 4, 2), random(3, 2, 5), beta=0.5, alpha=2)
    same_call("addr", random(4, 1), random(4), random(5), beta=0.5, alpha=2)
    for shapes in (((2, 3, 4), (5, 4)), ((4,), (4,)), ((), (2, 3))):
        same_call("inner", *(random(*shape) for shape in shapes))
        same_call("kron", *(random(*shape) for shape in shapes))
    square = random(5, 5) / 4
    same_call("matrix_power", square, 3)
    same_call("logdet", square + 3 * torch.eye(5, device=square.device))


def test_mistakes_get_a_message(random):
    x = random(3, 4)
    for call, reason in [
        (lambda: infiniop.topk(x, 5), "k is 5"),
        (lambda: infiniop.kthvalue(x, 1, 2), "dim is 2"),
        (lambda: infiniop.masked_select(x, random(5) > 0), "do not broadcast"),
        (lambda: infiniop.masked_select(x, x), "mask is F32"),
        (lambda: infiniop.scatter(x, 0, x.long(), x[:1]), "does not fit in src"),
        (lambda: infiniop.histc(x, 10, 1, 0), "min is 1"),
    ]:
        with pytest.raises(infiniop.Error, match=reason):
            call()


def test_joins_more_arrays_than_one_call_takes(random):
    parts = [random(2, n % 4).to(torch.float16 if n % 7 else torch.float32) for n in range(70)]
    same_call("cat", parts, 1)


def test_results_of_any_layout(random):
    x = (3 * random(4, 5, 6)).round()  # With ties
    index = x.abs().long() % 5
    for name in ("mean", "amax", "amin", "argmax", "argmin", "max", "min", "cumsum"):
        same_call(name, x, 1)
    same_call("sort", x, dim=1, descending=True, stable=True)
    same_call("gather", x, 1, index)
    same_call("index_select", x, 1, index[0, 0])
