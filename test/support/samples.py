"""A valid call of every operator that the library lists."""

import ctypes
from functools import cache

import torch

from scripts import capi
from support.devices import Device
from support.shapes import BOOL, CACHE, F8, F32, I8, I32, ROWS, SAMPLES, U8
from support.trials import Array, Gathered, Refused, Tensor, Trial

# Without the forms that differ from another only in their run.
NAMES = [name for name, form in capi.forms().items() if form.symbols["create"] == f"infiniopCreate{name}Descriptor"]


def _pointers(first, end=None):
    return Gathered(lambda items: capi.array(ctypes.c_void_p, items[first:end]))


def _named(first, names):
    """Fused's pairs of a name and a descriptor."""

    def pairs(items):
        texts = [ctypes.cast(name, ctypes.c_void_p).value for name in names]  # The closure keeps them alive.
        return capi.array(ctypes.c_void_p, [w for p in zip(texts, items[first:], strict=False) for w in p])

    return Gathered(pairs)


@cache
def _packed_layout():
    weight = capi.Layout(torch.uint8, SAMPLES["PackWeights"][1])
    return capi.PackedLayout(Device("cpu", capi.CPU).handle, [weight, *[None] * 4], b"Q8_0")


def _floats(*items):
    return Array(ctypes.c_float, items)


_STATES = {"final_state": None, "initial_state_indices": I32((2,)), "final_state_indices": I32((2,))}
_GROUPED = {"b_scales": (2, 64), "b_zeros": I32((2, 8)), "g_idx": I32((32,)), "perm": I32((32,))}
# A second form of these operators has their optional tensors, and is named with a plus.
_OPTIONS = {
    "AwqMarlinGemm": _GROUPED | {"b_bias": (64,)},
    "BCEWithLogits": {"weight": ROWS, "pos_weight": (32,)},
    "BatchNorm": {"weight": (4,), "bias": (4,)},
    "CausalConv1d": {"out": (1, 4, 32), "qkv": (1, 4, 32), "bias": (32,), "cu_seqlens": I32((3,))},
    "ChunkGatedDeltaRule": _STATES,
    "Conv": {"bias": (8,)},
    "Convolution": {"bias": (8,)},
    "Experts": {
        "w1": F8((3, 16, 32)),
        "w1_scales": F32((3, 16)),
        "b1": (3, 16),
        "b2": (3, 32),
        "expert_map": I32((3,)),
    },
    "FloatPower": {"exponent": ROWS},
    "Fp8MlaRmsnormCache": {"vendor_cache": (1, 4, 576)},
    "FusedFFN": {"residual": ROWS},
    "FusedMoe": {"b1": (3, 16), "b2": (3, 32)},
    "GeneralAttention": {"lse": F32((2, 4)), "k": F8(CACHE), "v": F8(CACHE), "alibi_slopes": F32((4,)), "sinks": (4,)}
    | {"mask": (2, 4, 8), "tree_mask": BOOL((2, 2)), "k_scale": F32((2,)), "v_scale": F32(())},
    "GptqMarlinGemm": _GROUPED,
    "GptqMarlinRepack": {"perm": I32((16,))},
    "GptqQyblasGemm": {"b": U8((32, 32)), "b_zeros": (1, 32)},
    "GroupNorm": {"weight": (4,), "bias": (4,)},
    "I8Gemm": {"bias": (32,)},
    "KimiDeltaAttention": _STATES,
    "Mamba2Scan": _STATES,
    "LayerNorm": {"input_standardization": ROWS, "input_std_deviation": (4,), "weight": (32,), "bias": (32,)},
    "LinearMxfp4": {"bias": (32,)},
    "MoeTopkSigmoid": {"correction_bias": F32((32,))},
    "MoeTopkSoftmax": {"correction_bias": F32((32,))},
    "MultiMarginLoss": {"weight": (32,)},
    "NormRoPECaching": {"sin_table": None, "cos_table": None, "inv_freq": F32((8,))}
    | dict.fromkeys(("q_weight", "k_weight"), (32,))
    | dict.fromkeys(("k_cache", "v_cache"), F8(CACHE))
    | {"k_scale": F32((2,)), "v_scale": F32((1,))},
    "PackedLinear": {"bias": (32,)},
    "PagedAttention": {"alibi_slopes": F32((4,))},
    "PagedAttentionPrefill": {"alibi_slopes": F32((4,))},
    "PerChannelQuantI8": {"x_zero": F32((4, 1))},
    "PrepareMoeInput": {"blockscale_offsets": I32((4,))},
    "Quantize": {"codes": I8(ROWS), "scales": None, "static_scale": F32((1,)), "norm_weight": (32,)},
    "RMSNormGemm": {"weights": F8((32, 32)), "weight_scales": F32((32,)), "bias": (32,)},
    "RecurrentGatedDeltaRule": _STATES,
    "Reduce": {"indices": I32((4, 1))},
    "Sampler": {"logprobs": F32((4,)), "top_tokens": I32((4, 2)), "top_logprobs": F32((4, 2)), "probs": F32(ROWS)}
    | {"rng_state": None, "uniforms": F32((4,)), "penalties": F32((4, 3)), "token_counts": I32(ROWS)}
    | {"logit_bias": F32(ROWS), "bitmask": I32((4, 1))},
    "ScaledGemm": {
        "x": F8(ROWS),
        "weights": F8((32, 32)),
        "x_scales": F32((4, 1)),
        "weight_scales": F32((32,)),
        "bias": (32,),
        "residual": ROWS,
    },
}
OPERATORS = sorted(NAMES + [f"{name}+" for name in _OPTIONS])
_MARLIN = {"b_q_type_id": 0x4000000100400, "is_k_full": 1, "use_atomic_add": 0, "use_fp32_reduce": 1, "is_zp_float": 0}
_CHOICES = {"values": Gathered(lambda items: items[-2]), "indices": Gathered(lambda items: items[-1]), "topk": 2}
_RUNS = {
    "AwqMarlinGemm": _MARLIN,
    "AwqMarlinGemm+": _MARLIN | {"b_q_type_id": 0x4000000000400},
    "BlockDiag": {"x": _pointers(1)},
    "DeepseekMoe": {"gate_weights": _pointers(4, 7), "up_weights": _pointers(5, 8), "down_weights": _pointers(6, 9)},
    "Fill": {"value": _floats(1), "value_dtype": capi.dtype_number(torch.float32)},
    "Fused": {"outputs": _pointers(0, 1), "inputs": _pointers(1), "scalars": Array(ctypes.c_double, (0.5,))},
    "Gemm": {"alpha": 1.0, "beta": 0.5},
    "GptqMarlinGemm": _MARLIN,
    "GptqMarlinGemm+": _MARLIN | {"b_q_type_id": 0x4000000000400, "is_k_full": 0},
    "GptqQyblasGemm": {"quant_type": 1, "bit": 8},
    "GptqQyblasGemm+": {"quant_type": 0, "bit": 8},
    "MoeAlign": {"expert_map": None, "pad_sorted_token_ids": 1},
    "MoeAlignMapped": {"expert_map": None, "pad_sorted_token_ids": 1},
    "MulScalar": {"alpha": 1.5},
    "PerTensorQuantI8": {"is_static": False},
    "RandomSample": {"random_val": 0.5, "topp": 0.9, "topk": 5, "temperature": 1.0},
    "RandomSampleBatch": dict.fromkeys(("random_val", "topp", "temperature"), _floats(*[0.5] * 8))
    | {"topk": Array(ctypes.c_int, (5,) * 8), "batch_size": 4},
    "Topkrouter": _CHOICES | {"routed_scaling_factor": 1.0},
    "Topksoftmax": _CHOICES | {"norm": 1},
}
_CREATES = {
    "PackedLinear": {"layout": Gathered(lambda _: ctypes.byref(_packed_layout()))},
    "BlockDiag": {"x": _pointers(1), "num_inputs": 2},
    "Fused": {
        "text": b"y = a * rsqrt(mean(a * a)) + s * b",
        "outputs": _named(0, [b"y"]),
        "num_outputs": 1,
        "inputs": _named(1, [b"a", b"b"]),
        "num_inputs": 2,
        "scalar_names": Array(ctypes.c_char_p, (b"s",)),
        "num_scalars": 1,
    },
}
# Room enough for any spoiled shape that is run.
_ROOM = [Tensor(torch.float32, (1024,)), Tensor(torch.int32, (1024,))]
_UNDESCRIBED = {"Topkrouter": _ROOM, "Topksoftmax": _ROOM, "DeepseekMoe": [Tensor(torch.bfloat16, (2048,))] * 5}


def _in_order(at):
    return at


def _whole_rows(at):
    return at + 4


# Of the integer tensors for which zeros and ones at random are not valid, or would leave most of the work out.
_INTEGERS = {
    "total_kv_len": _whole_rows,
    "seq_lens": lambda at: at + 3,
    "cum_seq_lens_q": _in_order,
    "slot_mapping": _in_order,
    "block_tables": _in_order,
    "initial_state_indices": _in_order,
    "final_state_indices": _in_order,
    "cu_seqlens": lambda at: 2 * at,
    "g_idx": lambda at: at * 2 // len(at) * (len(at) > 4),
    "request_ids": lambda at: at * 0,
    "perm": lambda at: at.flip(0),
    "input_offsets": lambda at: 2 * at,
    "offsets": lambda at: 2 * at,
    "topk_ids": lambda at: at % 3,
    "topk_indices": lambda at: at % 3,
    "top_k": lambda at: 3 * at,
    "bitmask": lambda at: -2 - at,
    "topk_lens": lambda at: at * 0 + 2,
    "sorted_token_ids": lambda at: at.clamp(max=8),
    "num_tokens_post_padded": lambda at: at + 8,
}


def _bytes_for(name):
    """As scales in F32 or as powers of two, these are of ordinary size."""
    return lambda at: at * 5 % 8 + (120 if "Mxfp4" in name else 56)


def _scalar(value, holds_ints):
    if isinstance(value, str):
        return value.encode()
    if not isinstance(value, tuple | list):
        return value
    return Array(ctypes.c_int if holds_ints else ctypes.c_int64, tuple(value))


def sample_of(name):
    """The shapes of its tensors by their names, and the list of its scalars at create."""
    tensors = {"BlockDiag": ["y", "x0", "x1"], "Fused": ["y", "a", "b"]}.get(name, capi.forms()[name].tensors)
    sample = SAMPLES.get(name, [ROWS] * len(tensors))
    return dict(zip(tensors, sample, strict=False)), sample[len(tensors) :]


def trial_in(form, dtype):
    name = form.removesuffix("+")

    def tensor(parameter, shape):
        fixed = getattr(shape, "dtype", None)
        integers = _bytes_for(name) if fixed is torch.uint8 else _INTEGERS.get(parameter)
        return Tensor(fixed or dtype, tuple(shape), integers=integers)

    shapes, scalars = sample_of(name)
    shapes |= _OPTIONS[name] if form != name else {}
    tensors = [None if shape is None else tensor(parameter, shape) for parameter, shape in shapes.items()]
    _, _, *declared = capi.forms()[name].parameters["create"].items()
    others = [(key, parameter) for key, parameter in declared if parameter.kind != "TENSOR_DESCRIPTOR"]
    create = _CREATES.get(name) or {
        key: _scalar(value, key == "pad" or parameter.dtype == "I32")
        for (key, parameter), value in zip(others, scalars, strict=True)
    }
    return Trial(name, tuple(tensors), create, _RUNS.get(form, _RUNS.get(name, {})), tuple(_UNDESCRIBED.get(name, ())))


def supports(name, dtype, device):
    try:
        with trial_in(name, dtype).created(device):
            return True
    except Refused as refusal:
        if refusal.status != "BAD_TENSOR_DTYPE":
            raise
        return False


@cache
def trial_of(name):
    """In BF16 if the operator takes that."""
    for dtype in (torch.bfloat16, torch.float32, torch.int32, torch.bool, torch.uint8):
        if supports(name, dtype, Device("cpu", capi.CPU)):
            return trial_in(name, dtype)
    raise AssertionError(f"{name} refuses its sample in every dtype")
