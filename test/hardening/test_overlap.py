"""An output that overlaps another tensor gives the right result or an error. Interleaved tensors do not overlap."""

import itertools
import math

import pytest
import torch

from scripts import capi
from support import fails
from support.buffers import dense_strides
from support.devices import Device
from support.samples import OPERATORS, trial_of
from support.trials import RETURN_ARRAYS, Refused, assert_alike

CPU = Device("cpu", capi.CPU)


def run_in_one_array(device, trial, starts, contents):
    """Some tensors start at these bytes of one array, which at first has those contents. Returns them afterwards."""
    memory = torch.zeros(1 << 17, dtype=torch.uint8, device=device.torch)

    def view(i):
        dtype, shape = contents[i].dtype, contents[i].shape
        return memory[starts[i] :][: math.prod(shape) * dtype.itemsize].view(dtype).view(shape)

    for i in starts:
        view(i).copy_(contents[i])
        trial = trial.with_tensor(i, moved=lambda _, i=i: view(i).data_ptr())
    return [view(i).cpu() if i in starts else t for i, t in enumerate(trial.outcome(device))]


@pytest.mark.parametrize("name", sorted({*OPERATORS} - RETURN_ARRAYS))
def test_each_written_tensor_on_each_other(real_device, name):
    trial = trial_of(name)
    before, want = [b and b.read() for b in trial.buffers()], trial.outcome(real_device)
    present = [i for i, tensor in enumerate(trial.tensors) if tensor is not None]
    written = [i for i in present if not torch.equal(*(t[i].flatten().view(torch.uint8) for t in (before, want)))]
    assert written or trial.undescribed
    for output, other in itertools.product(written, present):
        if output == other or name in ("Zeros", "Ones"):  # These never touch their input.
            continue
        # The output starts at the other's last aligned byte. Only the same elements may be shared.
        size = before[output].dtype.itemsize
        last = (before[other].nbytes - 1) // size * size
        for start in {0, last}:
            is_twin = start == 0 and trial.tensors[output] == trial.tensors[other] and other not in written
            contents = {output: before[other] if is_twin else before[output], other: before[other]}
            try:
                got = run_in_one_array(real_device, trial, {output: start, other: 0}, contents)
            except Refused as refusal:
                assert "overlap in memory" in str(refusal) or "the same buffer" in str(refusal), (output, other)  # noqa: PT017
                continue
            assert is_twin, (output, other)
            apart = {output: 0, other: 1 << 16}
            assert_alike([got[output]], [run_in_one_array(real_device, trial, apart, contents)[output]])


def copy_between(memory, target, source):
    """Views are an offset, a shape and strides."""
    layouts = [capi.Layout(memory.dtype, shape, strides) for _, shape, strides in (target, source)]
    addresses = [memory[offset:].data_ptr() for offset, _, _ in (target, source)]
    CPU.create("Rearrange", *layouts).bind(addresses, None, None)()


def test_interleaved_slices_of_a_projection():
    tokens, heads, size = 1000, 4, 16
    memory = torch.arange(tokens * 3 * heads * size)
    qkv = memory.clone().view(tokens, 3, heads, size)
    shape, strides = (tokens, heads, size), (3 * heads * size, size, 1)
    copy_between(memory, (0, shape, strides), (2 * heads * size, shape, strides))
    qkv[:, 0] = qkv[:, 2]
    assert torch.equal(memory, qkv.flatten())
    with fails("BAD_PARAM", "dst and src overlap in memory"):
        copy_between(memory, (0, shape, strides), (2 * heads * size + 1, shape, strides))


def test_a_reversed_view():
    memory = torch.arange(6)
    with fails("BAD_PARAM", "dst and src overlap in memory"):
        copy_between(memory, (0, (6,), (1,)), (5, (6,), (-1,)))
    assert memory.tolist() == [0, 1, 2, 3, 4, 5]


def test_a_workspace_on_a_tensor():
    x = capi.Layout(torch.float32, (8, 8), dense_strides((8, 8))[::-1])
    softmax = CPU.create("CausalSoftmax", x, x)
    memory = torch.zeros(softmax.workspace_size + 512, dtype=torch.uint8)
    assert softmax.workspace_size > 0
    with fails("BAD_PARAM", "the workspace and x overlap in memory"):
        softmax.bind([memory[-256:].data_ptr(), memory[16:].data_ptr()], memory.data_ptr(), None)()


@pytest.mark.parametrize("name", ["Topkrouter", "Topksoftmax"])
def test_outputs_without_descriptors(name):
    trial, logits = trial_of(name), torch.zeros(4, 256)
    trial = trial.with_tensor(0, moved=lambda _: logits.data_ptr())
    with pytest.raises(Refused, match="values and x overlap in memory"):
        trial.with_argument("run", "values", logits.data_ptr() + 8).outcome(CPU)
