"""Scans, selections, scatters and functions of matrices."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from functools import partial

import torch

from bench.work import Case, Random, Work
from scripts import capi

Shape = tuple[int, ...]


def logcumsumexp(axis: int, random: Random, shape: Shape) -> Work:
    x = random(shape)
    return Work("LogCumSumExp", [random(shape), x], lambda x: x.logcumsumexp(axis), [x], [axis, 0, 0])


def topk(k: int, random: Random, shape: Shape) -> Work:
    x, values, settings = random(shape), random((shape[0], k)), [k, 1, True, True]
    return Work("TopK", [values, values.int(), x], lambda x: x.topk(k), [x], settings, settings)


def median(random: Random, shape: Shape) -> Work:
    x, values, k = random(shape), random(shape[:1]), shape[1] // 2
    return Work("Kthvalue", [values, values.long(), x], lambda x: x.kthvalue(k), [x], [k, 1, 0])


def histc(random: Random, shape: Shape) -> Work:
    x = random(shape)
    tensors = [random((256,)).float(), x]
    return Work("Histc", tensors, lambda x: x.float().histc(256, -4, 4), [x], [256, -4, 4])


def compaction(work: Work, handle: capi.Handle) -> Callable[[], None]:
    """Checks the result, and returns a run that also releases the result, as the peer does."""
    result, count = ctypes.c_void_p(), ctypes.c_size_t()
    ours = capi.TorchOperator(handle, work.name, work.tensors)
    returned = [ctypes.byref(result), ctypes.byref(count)]
    on_host = work.name == "Argwhere" or handle.device == capi.CPU
    ours.arguments = returned + ours.arguments if work.name == "Argwhere" else ours.arguments + returned
    release = capi.delete_array if on_host else capi.function("infinirtFree")
    run, want = ours.on_stream(None), work.peer(*work.peer_inputs).cpu()
    run()
    assert count.value == len(want)
    got = torch.empty_like(want, memory_format=torch.contiguous_format)
    capi.call("infinirtMemcpy", got.data_ptr(), result, got.nbytes, capi.CONSTANTS["INFINIRT_MEMCPY_D2H"])
    release(result)
    assert torch.equal(got, want)

    def run_and_release(_kept: capi.TorchOperator = ours) -> None:
        run()
        release(result)

    return run_and_release


def argwhere(random: Random, shape: Shape) -> Work:
    x = (random(shape) - 1.5).relu()
    # Our contract puts the coordinates in host memory.
    return Work("Argwhere", [x], lambda x: x.argwhere().cpu(), [x], prepare=compaction)


def masked_select(random: Random, shape: Shape) -> Work:
    inputs = [random(shape), random(shape) > 0]
    return Work("MaskedSelect", inputs, torch.masked_select, inputs, prepare=compaction)


def update_slices(name: str, count: int, random: Random, shape: Shape) -> Work:
    x, adds = random(shape), name == "IndexAdd"
    index = torch.randint(len(x), (count,)) if adds else torch.randperm(len(x))[:count]
    inputs = [x, index.to(x.device), random((count, shape[1]))]
    peer = torch.index_add if adds else torch.index_copy

    def prepare(work: Work, handle: capi.Handle) -> Callable[[], None]:
        """`dim` stands between the tensors at create."""
        layouts = [capi.Layout.of(t) for t in (output, *inputs)]
        operator = capi.Operator(handle, name, *layouts[:2], 0, *layouts[2:], *[1] * adds)
        workspace = x.new_empty(operator.workspace_size, dtype=torch.uint8)
        run = operator.bind([t.data_ptr() for t in (output, *inputs)], workspace.data_ptr())
        run()
        want = work.peer(x.float(), inputs[1], inputs[2].float())
        torch.testing.assert_close(output, want.to(x.dtype), rtol=1e-2, atol=1e-4)
        return lambda _kept=workspace: run()  # type: ignore[misc]

    output = random(shape)
    return Work(name, [output, *inputs], lambda x, index, source: peer(x, 0, index, source), inputs, prepare=prepare)


def scatter(reduction: int, axis: int, random: Random, shape: Shape) -> Work:
    x = random(shape)
    order = torch.rand(shape, device=x.device).argsort(axis)
    indices = (order // 2 if reduction else order).narrow(axis, 0, shape[axis] // 4).contiguous()
    inputs, peer = [x, indices, random(indices.shape)], torch.scatter_add if reduction else torch.scatter
    return Work("Scatter", [random(shape), *inputs], lambda x, i, u: peer(x, axis, i, u), inputs, [axis, reduction])


def diff(random: Random, shape: Shape) -> Work:
    x = random(shape)
    return Work("Diff", [random((shape[0], shape[1] - 1)), x], torch.diff, [x], [1, 1])


def addbmm(random: Random, shape: Shape) -> Work:
    b, n, m, p = shape
    inputs = [random((n, p)), random((b, n, m)) / (b * m) ** 0.5, random((b, m, p))]
    tensors = [random((n, p)), *inputs]
    return Work("Addbmm", tensors, torch.addbmm, inputs, [1, 1], flops=2 * b * n * m * p)


def addr(random: Random, shape: Shape) -> Work:
    inputs = [random(shape), random(shape[:1]), random(shape[1:])]
    return Work("Addr", [random(shape), *inputs], torch.addr, inputs, [1, 1])


def inner(random: Random, shape: Shape) -> Work:
    m, k, n = shape
    inputs = [random((m, k)) / k**0.5, random((n, k))]
    return Work("Inner", [random((m, n)), *inputs], torch.inner, inputs, flops=2 * m * k * n)


def kron(random: Random, shape: Shape) -> Work:
    inputs = [random(shape[:2]), random(shape[2:])]
    return Work("Kron", [random((shape[0] * shape[2], shape[1] * shape[3])), *inputs], torch.kron, inputs)


def logdet(random: Random, shape: Shape) -> Work:
    x = random(shape)
    x[0] *= torch.linalg.slogdet(x).sign
    return Work("Logdet", [random(()), x], torch.logdet, [x], flops=2 * shape[0] ** 3 // 3)


def fifth_power(random: Random, shape: Shape) -> Work:
    x, flops = random(shape) / shape[0] ** 0.5, 6 * shape[0] ** 3
    return Work("MatrixPower", [random(shape), x], lambda x: x.matrix_power(5), [x], [5], flops=flops)


def vander(random: Random, shape: Shape) -> Work:
    x = random(shape[:1]).tanh()
    return Work("Vander", [random(shape), x], lambda x: torch.vander(x, shape[1]), [x], [shape[1], 0])


def selection_cases() -> Iterator[Case]:
    square = (4096, 4096)
    yield from (Case("logcumsumexp", f"axis {axis}", square, partial(logcumsumexp, axis)) for axis in (1, 0))
    for k, shape in ((8, (65536, 128)), (64, square), (50, (64, 128256))):
        yield Case("topk", f"k {k}", shape, partial(topk, k))
    yield from (Case("kthvalue", "median", shape, median) for shape in (square, (8, 1 << 20)))
    yield Case("histc", "256 bins", (1 << 25,), histc)


def scatter_cases() -> Iterator[Case]:
    square = (4096, 4096)
    yield Case("argwhere", "", square, argwhere)
    yield Case("masked_select", "", square, masked_select)
    yield Case("index_add", "16384 rows", square, partial(update_slices, "IndexAdd", 16384))
    yield Case("index_add", "500000 rows", (50000, 128), partial(update_slices, "IndexAdd", 500000))
    yield Case("index_copy", "4096 rows", (8192, 4096), partial(update_slices, "IndexCopy", 4096))
    for variant, reduction, axis in (("axis 1", 0, 1), ("axis 0", 0, 0), ("add, axis 1", 1, 1)):
        yield Case("scatter", variant, square, partial(scatter, reduction, axis))
    yield Case("diff", "", (16384, 4096), diff)


def matrix_cases() -> Iterator[Case]:
    yield Case("addbmm", "", (16, 512, 128, 512), addbmm)
    yield Case("addr", "", (16384, 4096), addr)
    yield Case("inner", "", (512, 1024, 2048), inner)
    yield Case("kron", "", (64, 64, 128, 128), kron)
    yield from (Case("logdet", "", (n, n), logdet, dtypes=("F32",)) for n in (128, 1024))
    yield Case("matrix_power", "n 5", (512, 512), fifth_power)
    yield Case("vander", "", (1 << 19, 32), vander)
