"""Importing this lets the models of transformers take "infiniop" as attn_implementation and experts_implementation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers.integrations import moe
from transformers.masking_utils import AttentionMaskInterface, sdpa_mask

from infiniop._error import Error, refuse
from infiniop.torch import experts, flash_attention


class _ForwardOnly(torch.autograd.Function):  # type: ignore[misc]
    """Lets a model run outside no_grad(), and fails only if a gradient is asked for."""

    @staticmethod
    def forward(_context: Any, function: Callable[..., Any], *tensors: Tensor | None) -> Any:
        return function(*tensors)

    @staticmethod
    def backward(_context: Any, *_gradients: Tensor) -> None:
        raise Error("a backward pass is not supported; train with another implementation", "NOT_IMPLEMENTED")


def _forward_only(function: Callable[..., Any], *tensors: Tensor | None) -> Any:
    return _ForwardOnly.apply(function, *tensors) if torch.is_grad_enabled() else function(*tensors)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _takes_no_mask_as_causal(config: type) -> bool:
    """Other models add the mask to their own scores, and would see the future without one."""
    if config not in transformers.MODEL_MAPPING:
        return False
    models = transformers.MODEL_MAPPING[config]
    return all(m._supports_sdpa or m._supports_flash_attn for m in (models if isinstance(models, tuple) else [models]))


def _mask(*, dtype: torch.dtype = torch.float32, allow_is_causal_skip: bool = True, **options: Any) -> Tensor | None:
    """Additive, as for eager attention: models take any implementation that they do not know for that."""
    may_skip = allow_is_causal_skip and _takes_no_mask_as_causal(type(options.get("config")))
    visible = sdpa_mask(allow_is_causal_skip=may_skip, **options)
    return None if visible is None else torch.where(visible, visible.new_zeros((), dtype=dtype), torch.finfo(dtype).min)


def _with_bias(mask: Tensor | None, bias: Tensor | None) -> Tensor | None:
    if mask is None or bias is None:
        return bias if mask is None else mask
    return torch.where(mask, bias, torch.finfo(bias.dtype).min) if mask.dtype == torch.bool else bias + mask


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    position_bias: Tensor | None = None,
    softcap: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    refuse(dropout != 0, "dropout, which model.eval() turns off,")
    refuse(any(options.get(name) is not None for name in ("indices", "block_indices")), "attention by lists of keys")
    if torch.is_autocast_enabled(query.device.type):
        dtype = torch.get_autocast_dtype(query.device.type)
        query, key, value = query.to(dtype), key.to(dtype), value.to(dtype)

    rows = query.shape[2]
    is_causal = getattr(module, "is_causal", True) if is_causal is None else is_causal
    is_causal = bool(is_causal and attention_mask is None and rows > 1)
    mask = _with_bias(attention_mask, position_bias)
    if is_causal and key.shape[2] > rows:  # The others are the empty end of a static cache.
        key, value = key[:, :, :rows], value[:, :, :rows]
        mask = None if mask is None else mask[..., :rows]
    sinks = options.get("s_aux", options.get("sinks"))

    def attend(query: Tensor, key: Tensor, value: Tensor, sinks: Tensor | None, mask: Tensor | None) -> Any:
        return flash_attention(
            query, key, value, None, is_causal, scaling, softcap=softcap, sinks=sinks, attn_mask=mask
        )

    return _forward_only(attend, query, key, value, sinks, mask).transpose(1, 2).contiguous(), None


_GATES = {"SiLU": "swiglu", "SiLUActivation": "swiglu", "GELUActivation": "geglu", "GELUTanh": "geglu_tanh"}


def _gate_of(module: Any) -> dict[str, Any]:
    if type(module).__name__ == "GptOssExperts":
        return {"activation": "clamped_swiglu", "interleaved": True, "alpha": module.alpha, "limit": module.limit}
    is_usual = module.has_gate and type(module)._apply_gate is moe._default_apply_gate
    name = type(getattr(module, "act_fn", None)).__name__
    refuse(not is_usual or getattr(module, "has_post_expert_norm", False), f"the gating of {type(module).__name__}")
    refuse(name not in _GATES, f"{name} in experts")
    return {"activation": _GATES[name]}


def _mix(module: Any, states: Tensor, ids: Tensor, weights: Tensor) -> Any:
    gate = _gate_of(module)
    w1, w2 = (w.mT if module.is_transposed else w for w in (module.gate_up_proj, module.down_proj))
    biases = (module.gate_up_proj_bias, module.down_proj_bias) if module.has_bias else (None, None)
    if getattr(module, "_is_expert_parallel", False):  # Another rank's experts have ids beyond ours.
        ids = torch.where(ids < module.num_experts, ids, -1)
    return _forward_only(partial(experts, **gate), states.to(w1.dtype), ids, weights, w1, w2, *biases).to(states.dtype)


moe.ExpertsInterface.register("infiniop", _mix)
transformers.AttentionInterface.register("infiniop", _attend)
AttentionMaskInterface.register("infiniop", _mask)
