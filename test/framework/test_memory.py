"""Sizes and addresses that the operators' own tables do not reach."""

import ctypes
import mmap

import pytest
import torch

from scripts import capi
from support import assert_same_bits, each
from support.attention import assert_attends

# The inputs of each, as shapes for x of [rows, width], then its scalars at create and at run.
OPERATORS = {
    "Add": (lambda r, w: [(r, w), (r, w)], [], []),
    "RMSNorm": (lambda r, w: [(r, w), (w,)], [1e-5], []),
    "AddRMSNorm": (lambda r, w: [(r, w), (r, w), (r, w), (w,)], [1e-5], []),
    "Softmax": (lambda r, w: [(r, w)], [-1], []),
    "Rearrange": (lambda r, w: [(r, w)], [], []),
    "Gemm": (lambda r, w: [(r, w), (w, w)], [], [1, 0]),
}


def run(device, name, *tensors):
    capi.TorchOperator(device.handle, name, tensors, *OPERATORS[name][1:])()


def before_a_locked_page(shape, dtype):
    count = torch.Size(shape).numel()
    size = -(-count * dtype.itemsize // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = mmap.mmap(-1, size + mmap.PAGESIZE)
    tensor = torch.frombuffer(memory, dtype=dtype, count=count, offset=size - count * dtype.itemsize)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(tensor.data_ptr() + tensor.nbytes), mmap.PAGESIZE, 0) == 0
    return tensor.view(shape).normal_()


@each(dtypes=[torch.bfloat16, torch.float32])
@pytest.mark.parametrize("name", OPERATORS)
def test_the_cpu_reads_nothing_beyond_a_buffer(cpu, name, dtype):
    for rows, width in [(1, 1), (2, 5), (1, 37), (20, 70)]:
        tensors = [before_a_locked_page(shape, dtype) for shape in [(rows, width), *OPERATORS[name][0](rows, width)]]
        elsewhere = [tensor.clone() for tensor in tensors]
        run(cpu, name, *tensors)
        run(cpu, name, *elsewhere)
        assert_same_bits(tensors[0], elsewhere[0])


@each(dtypes=[torch.bfloat16, torch.float32])
@pytest.mark.parametrize("size", [6, 38, 70])
def test_the_cpu_reads_nothing_beyond_heads_and_logits(cpu, dtype, size):
    def check(name, shapes, indices, create=(), run=()):
        tensors = [before_a_locked_page(shape, dtype) for shape in shapes]
        for position, index in indices.items():
            tensors.insert(position, index)
        elsewhere = [tensor.clone() for tensor in tensors]
        for operands in (tensors, elsewhere):
            capi.TorchOperator(cpu.handle, name, operands, create, run)()
        assert_same_bits(tensors[0], elsewhere[0])

    for queries in (1, 51):
        check("FlashAttention", [(1, 1, queries, size)] * 2 + [(1, 1, 53, size)] * 2, {4: torch.tensor([53])}, [0.1, 1])
    for algo in (0, 1):
        check("RoPE", [(2, 3, size)] * 2 + [(2, size // 2)] * 2, {2: torch.arange(2)}, [algo])
    check("RandomSample", [(size,)], {0: torch.tensor(0)}, run=[0.9, 0.9, 5, 1])


@each(dtypes=[torch.bfloat16, torch.float32])
@pytest.mark.parametrize("name", sorted(OPERATORS.keys() - {"Gemm"}))
def test_tensors_beyond_the_cache_equal_their_parts(device, name, dtype):
    """On the CPU, only the large run writes around the cache."""
    if device.offline:
        pytest.skip("needs a GPU")
    rows, width, part = 2400, 4099, 100
    inputs = [torch.randn(shape, device=device.torch).to(dtype) for shape in OPERATORS[name][0](rows, width)]
    whole, pieces = (torch.zeros(rows, width + 2, dtype=dtype, device=device.torch) for _ in range(2))
    run(device, name, whole[:, 1:-1], *inputs)
    for first in range(0, rows, part):
        run(device, name, *(t[first : first + part] if t.dim() == 2 else t for t in [pieces[:, 1:-1], *inputs]))
    assert torch.equal(whole, pieces)


@each(dtypes=[torch.uint8, torch.bfloat16, torch.float32])
def test_a_large_transpose_and_fill(real_device, dtype):
    x = torch.randint(100, (4099, 9001), device=real_device.torch).to(dtype)
    y = torch.zeros(9001, 4101, dtype=dtype, device=real_device.torch)
    run(real_device, "Rearrange", y[:, 1:-1], x.t())
    assert torch.equal(y, torch.nn.functional.pad(x.t(), (1, 1)))
    capi.TorchOperator(real_device.handle, "Ones", [y[:, 1:-1], None])()
    assert torch.equal(y, torch.nn.functional.pad(torch.ones_like(x.t()), (1, 1)))


def test_a_cache_beyond_2_to_the_32_bytes(real_device):
    """Only its last block is ever touched."""
    blocks, where = 2**20 + 1, real_device.torch
    k_cache, v_cache = torch.empty(blocks, 1, 16, 128, dtype=torch.float16, device=where).chunk(2, -1)
    q, k, v = torch.randn(3, 16, 1, 64, device=where).half()
    slots = torch.arange(16, device=where) + 16 * (blocks - 1)
    capi.TorchOperator(real_device.handle, "PagedCaching", [k_cache, v_cache, k, v, slots])()
    table, length, starts = (torch.tensor(values, device=where) for values in ([[blocks - 1]], [16], [0, 16]))
    prefilled, decoded = torch.empty_like(q), torch.empty_like(q[:1])
    for name, tensors in {
        "PagedAttentionPrefill": [prefilled, q, k_cache, v_cache, table, length, starts, None],
        "PagedAttention": [decoded, q[-1:], k_cache, v_cache, table, length, None],
    }.items():
        capi.TorchOperator(real_device.handle, name, tensors, [0.125])()
    q, k, v, prefilled, decoded = (t.cpu().transpose(0, 1) for t in (q, k, v, prefilled, decoded))
    assert_attends(prefilled, q, k, v, 0.125)
    assert_attends(decoded, q[:, -1:], k, v, 0.125)


@each(dtypes=[torch.bfloat16, torch.float32])
def test_a_large_rotation_and_cache_write(real_device, dtype):
    """On the CPU these write around the cache. A quarter turn is exact."""
    tokens, where = 9000, real_device.torch
    x = torch.randn(tokens, 8, 128, device=where).to(dtype)
    y, one = torch.empty_like(x), torch.ones(1, 64, dtype=dtype, device=where)
    positions = torch.zeros(tokens, dtype=torch.int32, device=where)
    capi.TorchOperator(real_device.handle, "RoPE", [y, x, positions, one, 0 * one], [1])()
    assert torch.equal(y, torch.cat([-x[..., 64:], x[..., :64]], -1))
    caches, slots = torch.empty(2, tokens, 8, 1, 128, dtype=dtype, device=where), torch.randperm(tokens, device=where)
    capi.TorchOperator(real_device.handle, "PagedCaching", [*caches, x, y, slots])()
    assert torch.equal(caches[:, slots, :, 0], torch.stack([x, y]))
