"""Judges a call of a function that has a name of PyTorch's: it gives PyTorch's answer, or says what it refuses.

PyTorch always runs on the CPU, so both devices have one oracle, and its assertions cannot spoil the GPU's context.
"""

import inspect
import re
import warnings
from collections import Counter

import torch
import torch.nn.functional as F

import infiniop

# Relative, and absolute for the errors of terms that cancel. That of float64 notices a scalar that was a C float.
TOLERANCES = {
    torch.float16: (2**-10, 1e-5),
    torch.bfloat16: (2**-7, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-13, 1e-13),
}


def counterpart(name):
    return getattr(F, name, None) or getattr(torch, name, None) or getattr(torch.Tensor, name, None)


NAMES = [name for name in infiniop.__all__ if inspect.isfunction(getattr(infiniop, name)) and counterpart(name)]


def _tensors(call):
    lists = [value if type(value) is list else [value] for value in (*call[0], *call[1].values())]
    return [item for items in lists for item in items if isinstance(item, torch.Tensor)]


def _with_tensors(change, call):
    def changed(value):
        if type(value) in (tuple, list):
            return type(value)(map(changed, value))
        return change(value) if isinstance(value, torch.Tensor) else value

    return changed(tuple(call[0])), {name: changed(value) for name, value in call[1].items()}


def _copied(call, device):
    """With the same strides, and the same overlaps between its tensors."""
    storages = {}

    def copy(tensor):
        old = tensor.untyped_storage()
        if old.data_ptr() not in storages:
            whole = torch.empty(0, dtype=torch.uint8).set_(old)
            storages[old.data_ptr()] = whole.to(device, copy=True).untyped_storage()
        made = torch.empty(0, dtype=tensor.dtype, device=device)
        return made.set_(storages[old.data_ptr()], tensor.storage_offset(), tensor.shape, tensor.stride())

    arguments, options = _with_tensors(copy, call)
    return arguments, options | ({"device": device} if "device" in options else {})


def _from_pytorch(name, call):
    arguments, options = _copied(call, "cpu")
    if "sorted" in options:  # Any order is right otherwise, so this one is.
        options["sorted"] = True
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = counterpart(name)(*arguments, **options)
    return tuple(result) if isinstance(result, tuple) else (result,)


def _in_float64(call, largest=torch.inf):
    """Integers beside floats may be indices, so they stay."""
    has_floats = any(tensor.is_floating_point() for tensor in _tensors(call))

    def widen(tensor):
        if tensor.is_floating_point() or not has_floats:
            return torch.where(tensor.isinf(), tensor.double().sign() * largest, tensor.double())
        return tensor

    return _with_tensors(widen, call)


def _with_floats(change, call):
    return _with_tensors(lambda tensor: change(tensor) if tensor.is_floating_point() else tensor, call)


def _pytorchs_error(name, call, position):
    """What PyTorch's float32 loses before its last rounding, in epsilons of 1 + |result|, at its worst element."""
    call, epsilon = _with_floats(torch.Tensor.float, call), torch.finfo(torch.float32).eps
    rounded, exact = (_from_pytorch(name, form)[position] for form in (call, _in_float64(call)))
    errors = ((rounded - exact).abs() / epsilon - exact.abs() / 2) / (1 + exact.abs())
    return errors.where(errors < epsilon**-0.5, 0).max().item()  # More is an overflow, or the other side of a jump.


def _sensitivity(name, call, position, exact):
    """How far each element moves for a relative change of the inputs: for a sum, the magnitude of its terms."""
    step, largest = 2.0**-36, torch.zeros_like(exact)

    def change(seed, size):
        generator = torch.Generator().manual_seed(seed)
        moved = _with_floats(lambda x: x * (1 + size * torch.randn(x.shape, generator=generator).double()), call)
        return _from_pytorch(name, moved)[position] - exact

    for seed in range(4):
        up, down = change(seed, step), change(seed, -step)
        is_smooth = (up + down).abs() < up.abs() / 100
        largest = largest.maximum(up.abs().where(is_smooth, 0) / step)
    return largest


def _rounding_bound(name, call, position, exact, dtype):
    """Where PyTorch itself rounds intermediates, another order of the same steps errs by a few times as much."""
    call, bound = _in_float64(call), torch.zeros_like(exact)
    if (error := _pytorchs_error(name, call, position)) > 0:
        epsilon = torch.finfo(torch.promote_types(dtype, torch.float32)).eps
        bound += 4 * epsilon * (error * (1 + exact.abs()) + _sensitivity(name, call, position, exact))
    if name == "scaled_dot_product_attention":  # Tensor cores take its probabilities in the dtype of the values.
        query, key, value, *others = call[0]
        bound += torch.finfo(dtype).eps / 2 * _from_pytorch(name, ((query, key, value.abs(), *others), call[1]))[0]
    return bound.nan_to_num(0, 0, 0)


def _is_close(got, want, slack=0):
    relative, absolute = TOLERANCES[got.dtype]
    got, want = (x.to(torch.promote_types(got.dtype, torch.float32)) for x in (got, want.to(got.dtype)))
    close = (got - want).abs_() - relative * want.abs() <= absolute + slack
    return close if close.all() else close | (got == want) | (got.isnan() & want.isnan())


def _wrong_elements(name, call, position, got, want):
    """PyTorch rounds its intermediates, so its answer in float64 is right too. Where that is NaN at an infinite input,
    so is the limit."""
    if got.dtype not in TOLERANCES:
        return (got != want) & ((got == got) | (want == want))
    wrong = ~_is_close(got, want)
    if wrong.any():
        exact = _from_pytorch(name, _in_float64(call))[position]
        wrong &= ~_is_close(got, exact)
        if (wrong & exact.isnan()).any():
            limit = _from_pytorch(name, _in_float64(call, 1e300))[position]
            wrong &= ~(exact.isnan() & _is_close(got, torch.where(limit.abs() > 1e200, limit * torch.inf, limit)))
        if wrong.any():
            wrong &= ~_is_close(got, exact, _rounding_bound(name, call, position, exact.double(), got.dtype))
    return wrong


def _check_indices(name, call, values, indices):
    """Any of several equal elements may be named, but none twice."""
    bound = inspect.signature(getattr(infiniop, name)).bind(*call[0], **call[1])
    bound.apply_defaults()
    x, dim = torch.atleast_1d(bound.arguments["input"]), bound.arguments["dim"]
    if values.dim() < x.dim():
        values, indices = values.unsqueeze(dim), indices.unsqueeze(dim)
    torch.testing.assert_close(x.gather(dim, indices), values, rtol=0, atol=0, equal_nan=True)
    assert indices.sort(dim).values.diff(dim=dim).all(), "an index is repeated"


def _check_answer(name, call, result, wanted):
    results = [part.cpu() for part in (result if isinstance(result, tuple) else [result])]
    layouts = [[(part.dtype, list(part.shape)) for part in parts] for parts in (results, wanted)]
    assert layouts[0] == layouts[1], f"gives {layouts[0]}, and PyTorch {layouts[1]}"
    if getattr(result, "_fields", ()) == ("values", "indices"):
        _check_indices(name, call, *results)
        results.pop()
    for position, (got, want) in enumerate(zip(results, wanted, strict=False)):
        if got.is_complex():  # PyTorch cannot compare complex32.
            got, want = got.cdouble(), want.cdouble()
        if torch.equal(got, want):
            continue
        wrong = _wrong_elements(name, call, position, got, want)
        assert not wrong.any(), f"gives {got[wrong][:4].tolist()}, and PyTorch {want[wrong][:4].tolist()}"


def _parameters(name):
    return set(inspect.signature(getattr(infiniop, name)).parameters)


def _check_refusal(name, call, error):
    """The message is in the caller's terms: its arguments by their names, shapes or dtypes, and no other operator."""
    message = str(error)
    assert isinstance(error, infiniop.Error | TypeError), f"raises {error!r}"
    known = _parameters(name) | call[1].keys()
    subjects = set(re.findall(r"(\w+) (?:is|has|must) (?!not)", message)) - {"result", "which", "tensors"}
    assert subjects <= known, f"names {subjects - known} in {message!r}"
    assert re.match(rf"{name}: |(?!\w+: )", message), f"names another operator in {message!r}"
    assert not re.search(r"std::|\bobject\b|NoneType|\w\(\w+=|line \d", message), f"leaks {message!r}"
    described = [text for t in _tensors(call) for text in (str(list(t.shape)), str(t.dtype).removeprefix("torch."))]
    described += [repr(value) for value in (*call[0], *call[1].values()) if isinstance(value, complex)]
    names_cause = (known | {name}) & set(re.findall(r"\w+", message)) or any(text in message for text in described)
    assert names_cause or (not _tensors(call) and "array" in message), f"names no argument in {message!r}"


def _is_real(arguments, options):
    """Whether it has an array, and no complex number."""
    leaves, tensors = (*arguments, *options.values()), _tensors((arguments, options))
    return tensors and not any(t.is_complex() for t in tensors) and not any(isinstance(x, complex) for x in leaves)


def _from_infiniop(name, call, device):
    arguments, options = _copied(call, device)
    try:
        return getattr(infiniop, name)(*arguments, **options)
    finally:
        if device != "cpu":  # Raises this call's bad index, which the next must not inherit.
            infiniop.synchronize(device)


def judge(name, arguments, options, device):
    """Returns "answered", "invalid" if PyTorch raises too, or else the status of the refusal."""
    call = tuple(arguments), dict(options)
    try:
        wanted = _from_pytorch(name, call)
    except (RuntimeError, TypeError, ValueError, IndexError, AssertionError) as error:
        wanted = error
    try:
        result = _from_infiniop(name, call, device)
    except Exception as error:
        _check_refusal(name, call, error)
        return "invalid" if isinstance(wanted, Exception) else getattr(error, "status", "TypeError")
    assert not isinstance(wanted, Exception), f"answers where PyTorch raises {wanted!r}"
    _check_answer(name, call, result, wanted)
    return "answered"


def _described(name, arguments, options):
    def text(x):
        return f"{str(x.dtype).removeprefix('torch.')}{list(x.shape)}{'' if x.is_contiguous() else ' strided'}"

    return f"{name}{_with_tensors(text, (arguments, options))}"


def outcomes_of(calls, device, failures):
    """Counts the calls that PyTorch answers and that have real arrays. Each is (name, arguments, options)."""
    outcomes = Counter()
    for name, arguments, options in calls:
        try:
            outcome = judge(name, arguments, options, device.torch)
            outcomes[outcome] += outcome != "invalid" and bool(_is_real(arguments, options))
        except AssertionError as error:
            failures.append(f"{_described(name, arguments, options)} {str(error).splitlines()[0]}")
    return +outcomes


def report(failures):
    assert not failures, "\n".join([f"{len(failures)} calls differ", *failures[:: len(failures) // 30 + 1]])
