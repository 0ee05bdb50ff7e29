"""torch.compile(backend="infiniop") on whole models."""

import copy

import pytest
import torch
from torch.utils._pytree import tree_map_only

from infiniop.torch import explain
from support.architectures import NAMES, inputs_of, model_of

SIZES = (2, 9), (4, 13)  # The batch and the length.


@pytest.fixture(autouse=True)
def _inference():
    torch.compiler.reset()
    with torch.no_grad():
        yield


def on(device, dtype, inputs):
    return tree_map_only(
        torch.Tensor, lambda x: x.to(device.torch, dtype if x.is_floating_point() else x.dtype), inputs
    )


def error_of(result, exact):
    return ((result.double() - exact).square().mean() / exact.square().mean()).sqrt().item()


def assert_as_near_as_eager(device, name, model, dtype, results):
    """`results` pairs inputs with what the compiled model made of them."""
    exact_model = copy.deepcopy(model).double()
    if hasattr(exact_model, "set_experts_implementation"):
        exact_model.set_experts_implementation("eager")  # The default has no float64.
    for inputs, result in results:
        exact = exact_model(**on(device, torch.float64, inputs))[0]
        assert result.dtype == dtype
        assert error_of(result, exact) < 2 * error_of(model(**inputs)[0], exact), name


@pytest.mark.parametrize("name", NAMES)
def test_nothing_is_left_to_pytorch(request, real_device, name):
    """Tracing is slow, so the CPU takes the second shape only with --exhaustive."""
    on_gpu = real_device.torch != "cpu"
    dtype = torch.bfloat16 if on_gpu or NAMES.index(name) % 2 else torch.float32
    model, results = model_of(name).to(real_device.torch, dtype), []
    for sizes in SIZES if on_gpu or request.config.getoption("--exhaustive") else SIZES[:1]:
        inputs = on(real_device, dtype, inputs_of(name, *sizes))
        assert not explain(lambda given: results.append((given, model(**given)[0])), inputs).left
    assert_as_near_as_eager(real_device, name, model, dtype, results)


@pytest.mark.parametrize("name", ["qwen3_moe", "bert", "resnet", "dit"])
def test_one_compilation_serves_other_shapes(real_device, name):
    model = model_of(name).to(real_device.torch)
    compiled = torch.compile(model, backend="infiniop", dynamic=True, mode="reduce-overhead")
    first, second = (on(real_device, torch.float32, inputs_of(name, *sizes)) for sizes in SIZES)
    results = [(first, compiled(**first)[0])]
    with torch.compiler.set_stance("fail_on_recompile"):
        results.append((second, compiled(**second)[0]))
        for _ in range(5):  # On a GPU, most of these are replays.
            assert torch.equal(compiled(**second)[0], results[1][1])
    assert_as_near_as_eager(real_device, name, model, torch.float32, results)


@pytest.mark.parametrize(("cache", "attention"), [("dynamic", "sdpa"), ("static", "infiniop")])
def test_generation(real_device, cache, attention):
    import infiniop.transformers  # noqa: F401

    model = model_of("llama", attn_implementation=attention).to(real_device.torch)
    inputs = {name: x.flip(1) for name, x in on(real_device, torch.float32, inputs_of("llama", 2, 6)).items()}
    options = {"cache_implementation": cache, "disable_compile": True, "min_new_tokens": 6, "max_new_tokens": 6}
    options |= {"output_logits": True, "return_dict_in_generate": True, "pad_token_id": 0}
    expected = model.generate(**inputs, **options).logits
    model.forward = torch.compile(model.forward, backend="infiniop", fullgraph=True)
    torch.testing.assert_close(model.generate(**inputs, **options).logits, expected, rtol=0, atol=1e-4)
