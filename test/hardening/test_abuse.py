"""Every operator under every kind of bad argument. Each gives a status and a message, or else a sound result."""

import math
import mmap
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest
import torch

from scripts import capi
from support import strides_in_order
from support.buffers import dense_strides
from support.devices import Device
from support.restricted_layouts import ALIGNED, is_legal
from support.samples import OPERATORS, trial_of
from support.trials import Array, Refused, assert_alike

pytestmark = pytest.mark.parametrize("name", OPERATORS)

CPU = Device("cpu", capi.CPU)
ROUNDING = 2**-5  # Of the largest element, between results in BF16 that took different paths.
MAY_LEAVE_OUT = {"IndexAdd", "IndexCopy"}  # For these, NULL in a run can have a meaning.
CHOOSE_BY_POINTERS = {"AwqMarlinGemm+", "GptqMarlinGemm+", "I8Gemm+", "PerChannelQuantI8+"}  # As their headers say.
FIND_NOTHING_IN_A_BROADCAST = {"BlasAmax", "BlasAmin"}  # As in BLAS.
PACKED_BY_DEVICE = {"PackWeights", "PackedLinear"}  # Their bytes mean something else on each.
DTYPES = [*capi.DTYPE_NAMES, "INVALID", "BYTE", "C16", "C32"]
# The library has to trust these: they are the sizes of arrays that have no descriptor.
LENGTHS = {"dim_size", "pad_size", "num_inputs", "num_outputs", "num_scalars", "Conv.n"}
LENGTHS |= {"DeepseekMoe.intermediate_size", "DeepseekMoe.num_experts"}


@contextmanager
def about(*change):
    try:
        yield
    except AssertionError as error:
        raise AssertionError(f"with {change}: {error}") from error


def present(trial):
    return [(i, tensor) for i, tensor in enumerate(trial.tensors) if tensor is not None]


def refused_or_alike(device, trial, want, *change):
    with about(*change), suppress(Refused):
        if (got := trial.outcome(device)) is not None:
            assert_alike(got, want, ROUNDING)


def outcome_unless_refused(device, trial):
    try:
        return trial.outcome(device)
    except Refused:
        return None


def refused_or_sound(device, trial, *change):
    """A result must not depend on what surrounds the tensors or fills the workspace, nor on the device."""
    with about(*change):
        if (got := outcome_unless_refused(device, trial)) is not None:
            assert_alike(got, trial.outcome(device, poison=0x11))
            is_comparable = device.kind != capi.CPU and trial.name not in PACKED_BY_DEVICE
            if is_comparable and (on_cpu := trial.outcome(CPU)) is not None:
                assert_alike(got, on_cpu, ROUNDING)


def assert_refused(device, trial, status):
    with pytest.raises(Refused) as caught:
        trial.outcome(device)
    assert caught.value.status == status, caught.value


def test_null_in_each_position(real_device, name):
    trial = trial_of(name)
    want = trial.outcome(real_device)
    for step in ("create", "size", "run"):
        for position, (parameter, declared) in enumerate(trial.form.parameters.get(step, {}).items()):
            spoiled = trial.with_argument(step, parameter, None)
            if position == 0 or (position == 1 and step != "run"):
                assert_refused(real_device, spoiled, "NULL_POINTER")
            elif declared.kind in ("NUMBER", "DTYPE"):
                continue
            elif parameter != "workspace" and (step == "create" or name in MAY_LEAVE_OUT or name.endswith("+")):
                refused_or_sound(real_device, spoiled, step, parameter)
            else:
                refused_or_alike(real_device, spoiled, want, step, parameter)
    assert capi.function(trial.form.symbols["destroy"])(None) == 0


def test_a_foreign_descriptor_and_a_short_workspace(real_device, name):
    trial = trial_of(name)
    with trial_of("Tanh" if name != "Tanh" else "Relu").created(real_device) as (foreign, _):
        assert_refused(real_device, trial.with_argument("run", "desc", foreign), "BAD_PARAM")
    # Transposed tensors make more operators need one.
    for candidate in (trial, trial.with_tensors(lambda _, t: replace(t, strides=layouts_of(t)["transposed"]))):
        with suppress(Refused), candidate.created(real_device) as (_, size):
            for short in {0, size - 1} if size > 0 else ():
                assert_refused(
                    real_device, candidate.with_argument("run", "workspace_size", short), "INSUFFICIENT_WORKSPACE"
                )


def test_pointers_off_their_elements(real_device, name):
    trial = trial_of(name)
    want = trial.outcome(real_device)
    for i, tensor in present(trial):
        if tensor.dtype.itemsize > 1:
            refused_or_alike(real_device, trial.with_tensor(i, moved=lambda address: address + 1), want, i)


def kind_of(dtype):
    return None if isinstance(dtype, str) or dtype.is_complex or dtype.itemsize == 1 else dtype.is_floating_point


def test_each_dtype(real_device, name):
    trial = trial_of(name)
    want = trial.outcome(real_device)
    groups = [[i] for i, _ in present(trial)]
    groups += [[i for i, t in present(trial) if t.dtype == dtype] for dtype in {t.dtype for _, t in present(trial)}]
    for group in {tuple(group) for group in groups}:
        for dtype in DTYPES:
            spoiled = trial.with_tensors(lambda i, t, g=group, d=dtype: replace(t, dtype=d) if i in g else t)
            if (
                kind_of(dtype) is not None
                and kind_of(dtype) == kind_of(trial.tensors[group[0]].dtype)
                and not trial.undescribed
            ):
                refused_or_alike(real_device, spoiled, want, group, dtype)
            else:
                refused_or_sound(real_device, spoiled, group, dtype)


def test_each_rank_and_extent(real_device, name):
    trial = trial_of(name)
    for i, tensor in present(trial):
        shape = tensor.shape
        shapes = {(), (1, *shape), (*shape, 1), (2, *shape), (*shape, 2), shape[1:], shape[:-1], (math.prod(shape),)}
        shapes |= {
            (*shape[:d], n, *shape[d + 1 :]) for d, extent in enumerate(shape) for n in (0, 1, extent - 1, extent + 1)
        }
        for spoiled in shapes - {shape}:
            refused_or_sound(real_device, trial.with_tensor(i, shape=spoiled), i, spoiled)


def with_extent(trial, old, new):
    """In every tensor, which often keeps their shapes in agreement."""
    return trial.with_tensors(lambda _, t: replace(t, shape=tuple(new if n == old else n for n in t.shape)))


def extents_of(trial):
    return {extent for _, tensor in present(trial) for extent in tensor.shape}


def test_empty_tensors_and_rank_0(real_device, name):
    trial = trial_of(name)
    for extent in extents_of(trial):
        for other in (0, 1, extent + 1):
            refused_or_sound(real_device, with_extent(trial, extent, other), extent, other)
    for shape in ((), (0,), (1,) * 64):
        refused_or_sound(real_device, trial.with_tensors(lambda _, t, shape=shape: replace(t, shape=shape)), shape)


def layouts_of(tensor):
    dense, rank = dense_strides(tensor.shape), len(tensor.shape)
    layouts = {f"dimension {d} reversed": tuple(-s if i == d else s for i, s in enumerate(dense)) for d in range(rank)}
    layouts["transposed"] = strides_in_order(tensor.shape, range(rank)[::-1])
    layouts["padded"] = strides_in_order(tensor.shape, padding=3)
    return layouts | {"stepped backwards": tuple(-2 * stride for stride in dense)}


def parameters_of(trial):
    """The name of each described tensor. Those of a list have none."""
    return dict(enumerate(trial.form.tensors))


def test_negative_and_other_strides(real_device, name):
    trial = trial_of(name)
    want, parameters = trial.outcome(real_device), parameters_of(trial)
    for i, tensor in present(trial):
        with about(i, "off its alignment"):
            if (trial.name, parameters.get(i)) in ALIGNED:
                assert_refused(real_device, trial.with_tensor(i, offset=1), "BAD_PARAM")
            else:
                assert_alike(trial.with_tensor(i, offset=1).outcome(real_device), want, ROUNDING)
        for why, strides in layouts_of(tensor).items():
            with about(i, why):
                if is_legal(trial.name, parameters.get(i), tensor.shape, strides):
                    assert_alike(trial.with_tensor(i, strides=strides).outcome(real_device), want, ROUNDING)
                else:
                    assert_refused(real_device, trial.with_tensor(i, strides=strides), "BAD_TENSOR_STRIDES")


def test_broadcast_inputs(real_device, name):
    """A stride of 0 must give what a dense tensor of the same values gives. An output with one is refused."""
    trial = trial_of(name)
    parameters = parameters_of(trial)
    for i, tensor in present(trial) if name not in FIND_NOTHING_IN_A_BROADCAST else ():
        for d in (d for d, extent in enumerate(tensor.shape) if extent > 1):
            strides = tuple(0 if k == d else s for k, s in enumerate(dense_strides(tensor.shape)))
            repeated = trial.with_tensor(i, repeated_along=d)
            if (want := outcome_unless_refused(real_device, repeated)) is None:
                continue  # Equal indices may be invalid.
            with about(i, d):
                try:
                    got = repeated.with_tensor(i, described_strides=strides).outcome(real_device)
                except Refused as error:
                    is_output = "overlap" in str(error)
                    if not is_output and is_legal(trial.name, parameters.get(i), tensor.shape, strides):
                        raise
                else:
                    assert_alike(got, want, ROUNDING)


def test_the_pointers_of_absent_tensors_are_not_used(real_device, name):
    trial = trial_of(name)
    for i, _ in present(trial) if name not in CHOOSE_BY_POINTERS else ():
        without = trial.with_tensors(lambda k, tensor, i=i: None if k == i else tensor)
        if (want := outcome_unless_refused(real_device, without)) is not None:
            refused_or_alike(real_device, trial.with_tensor(i, is_described=False), want, i)


def untouched_memory(device, size):
    if device.kind != capi.CPU:
        return torch.empty(size, dtype=torch.uint8, device=device.torch)
    no_reserve = 0x4000
    return torch.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | no_reserve), dtype=torch.uint8)


@pytest.mark.large
def test_offsets_beyond_2_to_the_31(real_device, name):
    """Each tensor in turn is spread out along its first dimension. Only the pages of its elements are touched."""
    trial = trial_of(name)
    want, initial = trial.outcome(real_device), trial.buffers()
    for i, tensor in present(trial):
        if (d := next((d for d, extent in enumerate(tensor.shape) if extent > 1), None)) is None:
            continue
        strides = [*dense_strides(tensor.shape)]
        strides[d] = (2**31 // (tensor.shape[d] - 1) // 64 + 1) * 64
        memory = untouched_memory(real_device, (2**31 + 2**20) * tensor.dtype.itemsize)
        spread = memory.view(tensor.dtype).as_strided(tensor.shape, strides).copy_(initial[i].read())
        far = trial.with_tensor(i, moved=lambda _, t=spread: t.data_ptr(), described_strides=tuple(strides))
        with about(i), suppress(Refused):
            if (got := far.outcome(real_device)) is not None:
                assert_alike([*got[:i], spread.cpu(), *got[i + 1 :]], want, ROUNDING)


def test_overflowing_sizes(real_device, name):
    """There is no memory to run these on. A sanitizer sees any overflow in planning them."""
    trial = trial_of(name)
    spoiled = [
        with_extent(trial, extent, huge) for extent in extents_of(trial) for huge in (2**31, 2**32 + 4, 2**53, 2**63)
    ]
    for i, tensor in present(trial):
        for d in range(len(tensor.shape)):
            spoiled += [
                trial.with_tensor(i, shape=(*tensor.shape[:d], n, *tensor.shape[d + 1 :]))
                for n in (2**32 + tensor.shape[d], 2**50)
            ]
        spoiled.append(trial.with_tensor(i, strides=tuple(s << 44 for s in dense_strides(tensor.shape))))
    for candidate in spoiled:
        with about(candidate.tensors), suppress(Refused), candidate.created(real_device) as (_, size):
            assert size < 2**63


def test_indices_out_of_range(real_device, name):
    trial = trial_of(name)
    trial.outcome(real_device)
    for i, tensor in present(trial):
        if tensor.dtype not in (torch.int32, torch.int64):
            continue
        limits = torch.iinfo(tensor.dtype)
        for bad in {-1, -33, 33, 2**31 - 1, -(2**31), limits.max, limits.min}:
            for every in (1, 2):
                spoiled = trial.with_tensor(i, integers=lambda at, b=bad, e=every: torch.where(at % e == e - 1, b, at))
                with about(i, bad, every), suppress(Refused):
                    assert_alike(spoiled.outcome(real_device), spoiled.outcome(real_device, poison=0x11))


def test_extreme_scalars(real_device, name):
    trial = trial_of(name)
    for step, given in (("create", trial.create), ("run", trial.run)):
        for parameter, value in given.items():
            integers = (0, -1, 65, 2**31 - 1, -(2**31), 2**62, 2**63)
            if {parameter, f"{trial.name}.{parameter}"} & LENGTHS:
                values = [0]
            elif isinstance(value, Array) and isinstance(value.items[0], int):
                values = [replace(value, items=(n,) * len(value.items)) for n in integers]
            else:
                values = {float: (0.0, -1.0, math.nan, math.inf, 1e30), int: integers, bytes: (b"", b"\xff")}.get(
                    type(value), ()
                )
            for extreme in values:
                spoiled = replace(trial, **{step: given | {parameter: extreme}})
                with about(parameter, extreme), suppress(Refused):
                    if (got := spoiled.outcome(real_device)) is not None:
                        assert_alike(got, spoiled.outcome(real_device, poison=0x11))
