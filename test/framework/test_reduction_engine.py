"""The reduction and BLAS-1 engines as a whole: random layouts, every formula in every dtype, and repeatable bits."""

import math
from dataclasses import replace

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from framework.test_random_layouts import draw_buffer, seeded
from scripts import capi
from scripts.capi import Layout
from support import FLOATS, Buffer, Case, assert_same_bits, each, normal, uniform
from support.blas import check_axpy, check_position, check_rotation, check_swap, scalar
from support.reduction import (
    MEAN,
    NONE,
    SUM,
    axis_list,
    check_all,
    check_bce,
    check_cross_entropy,
    check_dist,
    check_gaussian,
    check_hinge,
    check_huber,
    check_lp_norm,
    check_moments,
    check_multi_margin,
    check_sum,
    check_triplet,
    kept_shape,
    random_targets,
    run_over_axes,
)

AXES = ("Sum", "VarMean", "All", "LPNorm")


def draw_shape(data, ranks):
    extents = st.sampled_from([0, 1, 1, 2, 3, 8, 17, 17, 40, 40, 130, 300, 300, 4500])
    return data.draw(
        st.lists(extents, min_size=ranks[0], max_size=ranks[1]).filter(lambda s: math.prod(filter(None, s)) < 60_000)
    )


def draw_input(data, dtype, shape, values=None):
    x = draw_buffer(data, dtype, shape, True)
    return x if values is None else Buffer(dtype, shape, x.strides, x.start_byte % 3, values)


def check_drawn(device, data):
    name = data.draw(st.sampled_from([*AXES, "CrossEntropy", "BCEWithLogits", "HuberLoss", "Triplet", "Dist"]))
    dtype, shape = data.draw(st.sampled_from(FLOATS)), draw_shape(data, (1, 6))
    x, reduction = draw_input(data, dtype, shape), data.draw(st.sampled_from([NONE, MEAN, SUM]))
    axes = data.draw(st.lists(st.integers(0, len(shape) - 1), unique=True))
    keepdim = data.draw(st.booleans())

    def make_output(dtype, shape):
        return draw_buffer(data, dtype, shape, False)

    if name == "Sum":
        check_sum(device, x, axes, keepdim, make_output)
    elif name == "VarMean":
        check_moments(device, name, x, axes, data.draw(st.booleans()), keepdim, make_output)
    elif name == "All":
        check_all(device, draw_input(data, torch.uint8, shape, uniform(0, 256)), axes, keepdim)
    elif name == "LPNorm":
        y = make_output(dtype, shape)
        x = y = Buffer(dtype, shape, y.strides, values=normal()) if keepdim else y
        check_lp_norm(
            device, y, x if keepdim else draw_input(data, dtype, shape), axes[0] if axes else -1, 1 + reduction
        )
    elif name == "CrossEntropy":
        check_cross_entropy(
            device, x, draw_input(data, torch.int32, shape[:-1], random_targets(x, torch.int32)), make_output
        )
    elif name == "BCEWithLogits":
        target, weight = (draw_input(data, dtype, s, uniform(0, 1)) for s in (shape, shape[-1:]))
        check_bce(device, x, target, weight, None, reduction, make_output=make_output)
    elif name == "HuberLoss":
        check_huber(device, x, x if keepdim else draw_input(data, dtype, shape), reduction, make_output=make_output)
    elif name == "Triplet":
        check_triplet(
            device, [x, draw_input(data, dtype, shape), draw_input(data, dtype, shape)], reduction, swap=keepdim
        )
    else:
        check_dist(device, x, draw_input(data, dtype, shape), 1 + reduction)


@settings(seeded, max_examples=400)
@given(data=st.data())
def test_random_layouts(cpu, data):
    check_drawn(cpu, data)


@settings(seeded, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_random_layouts_on_the_gpu(gpu, data):
    check_drawn(gpu, data)


@seeded
@given(data=st.data())
def test_random_vectors(real_device, data):
    dtype, shape = data.draw(st.sampled_from(FLOATS)), draw_shape(data, (1, 1))
    x, y = (
        Buffer(dtype, shape, draw_buffer(data, dtype, shape, False).strides, data.draw(st.integers(0, 7)), normal())
        for _ in range(2)
    )
    check_axpy(real_device, data.draw(st.sampled_from([x, y])), y)
    check_swap(real_device, x, y)
    check_rotation(real_device, "Rot", x, y, [scalar(dtype, 0.5), scalar(dtype, 2)], [(0.5, 2), (-2, 0.5)])


# Each takes a device, and a function that makes an input from a way to draw its values.
FORMULAS = {
    "sum": lambda device, new: check_sum(device, new(), [1]),
    "moments": lambda device, new: check_moments(device, "VarMean", new(), [1]),
    "cross entropy": lambda device, new: check_cross_entropy(device, x := new(), Buffer.of(random_targets(x))),
    "multi-margin": lambda device, new: check_multi_margin(
        device, x := new(), Buffer.of(random_targets(x, ignores=False)), None, NONE
    ),
    "huber": lambda device, new: check_huber(device, new(), new(), SUM),
    "hinge": lambda device, new: check_hinge(device, new(), new(), SUM),
    "gaussian": lambda device, new: check_gaussian(device, new(), new(), new(uniform(0.1, 2)), MEAN),
    "logistic": lambda device, new: check_bce(device, new(), *(new(uniform(0, 1)) for _ in range(3)), MEAN),
    "triplet": lambda device, new: check_triplet(device, [new(), new(), new()], NONE, 3, True),
    "hamming": lambda device, new: check_dist(device, new(), new(), 0),
    "chebyshev": lambda device, new: check_dist(device, new(), new(), -math.inf),
    "position": lambda device, new: check_position(device, "BlasAmin", Buffer.of(new().read().flatten())),
}


def check_formula(device, name, dtype, layout):
    FORMULAS[name](device, lambda values=layout.values: replace(layout, values=values).input(dtype))


@each(FORMULAS, [torch.float16, torch.float64])
def test_the_other_dtypes(main_device, case, dtype):
    check_formula(main_device, case, dtype, Case("", (20, 301)))


@each(FORMULAS, FLOATS)
@pytest.mark.parametrize("strides", [None, (1, 140)], ids=["rows", "columns"])
def test_every_simd_target(cpu, case, dtype, strides):
    check_formula(cpu, case, dtype, Case("", (140, 301), strides))


@each(FORMULAS)
@pytest.mark.parametrize("shape", [(2, 2**20 + 3), (7001, 301)], ids=["of terms", "of outputs"])
def test_more_than_a_decompositions_tile(real_device, case, shape):
    check_formula(real_device, case, torch.float32, Case("", shape, (shape[1] + 1, 1)))


@pytest.mark.parametrize("axes", [[0], [1], [0, 1]], ids=str)
def test_bits_do_not_depend_on_threads_or_timing(real_device, axes):
    x, results, usual = Case("", (700, 900)).input(torch.float32), [], torch.get_num_threads()
    try:
        for threads in (1, 2, 3):
            torch.set_num_threads(threads)
            results.append(Buffer(x.dtype, kept_shape(x.shape, axes)))
            run_over_axes(real_device, "Var", results[-1:], x, axes, True, False)
    finally:
        torch.set_num_threads(usual)
    for result in results[1:]:
        assert_same_bits(result, results[0])


def test_counts_beyond_32_bits(real_device):
    """Rows that overlap make 2^32 terms of little memory. The only zero is the last of them."""
    values = torch.ones(2**17 - 1, dtype=torch.bool, device=real_device.torch)
    x, y = values.as_strided((2**16, 2**16), (1, 1)), values.new_empty(())
    settings = [*axis_list([0, 1]), False]
    operator = capi.TorchOperator(real_device.handle, "All", [y, x], settings, settings)
    operator()
    assert y
    values[-1] = False
    operator()
    assert not y


@pytest.mark.parametrize("shape", [(1 << 30, 1), (1 << 18, 1 << 12), (1 << 12, 1 << 18)], ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_the_workspace_is_small_beside_the_input(main_device, shape, axis):
    layouts = (Layout(torch.float32, s) for s in (kept_shape(shape, [axis]), shape))
    assert (
        main_device.create("Var", *layouts, *axis_list([axis]), True, False).workspace_size < 4 * math.prod(shape) / 32
    )
