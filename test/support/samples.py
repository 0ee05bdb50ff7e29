"""A valid call of every operator that the headers declare."""

import ctypes
import re
import runpy
from functools import cache

import torch

from scripts import capi
from support.devices import Device
from support.trials import Array, Gathered, Refused, Tensor, Trial

# By its path, so that it needs no build of the Python package.
_TABLE = runpy.run_path(str(capi.REPOSITORY / "python/infiniop/_samples.py"))
_NAMES = re.findall(r"infiniopCreate(?!Tensor)(\w+)Descriptor", " ".join(capi.function_names()))


def _pointers(first, end=None):
    return Gathered(lambda items: capi.array(ctypes.c_void_p, items[first:end]))


def _named(first, names):
    """Fused's pairs of a name and a descriptor."""

    def pairs(items):
        texts = [ctypes.cast(name, ctypes.c_void_p).value for name in names]  # The closure keeps them alive.
        return capi.array(ctypes.c_void_p, [w for p in zip(texts, items[first:], strict=False) for w in p])

    return Gathered(pairs)


def _floats(*items):
    return Array(ctypes.c_float, items)


_ROWS, _Indices, _Counts = _TABLE["ROWS"], _TABLE["Indices"], _TABLE["Counts"]
_SAMPLES = _TABLE["SAMPLES"] | {
    "Argwhere": [_ROWS],
    "BlockDiag": [(6, 37), _ROWS, (2, 5), 2],
    "Fused": [_ROWS, _ROWS, _ROWS],
    "MaskedSelect": [_ROWS, _TABLE["Truths"](_ROWS)],
}
_STATES = {"final_state": None, "initial_state_indices": _Indices((2,)), "final_state_indices": _Indices((2,))}
_GROUPED = {"b_scales": (2, 64), "b_zeros": _Indices((2, 8)), "g_idx": _Indices((32,)), "perm": _Indices((32,))}
# A second form of these operators has their optional tensors, and is named with a plus.
_OPTIONS = {
    "AwqMarlinGemm": _GROUPED | {"b_bias": (64,)},
    "BCEWithLogits": {"weight": _ROWS, "pos_weight": (32,)},
    "CausalConv1d": {"out": (1, 4, 32), "qkv": (1, 4, 32), "bias": (32,), "cu_seqlens": _Indices((3,))},
    "ChunkGatedDeltaRule": _STATES,
    "Conv": {"b": (8,)},
    "FloatPower": {"exponent": _ROWS},
    "Fp8MlaRmsnormCache": {"vendor_cache": (1, 4, 576)},
    "FusedFFN": {"residual": _ROWS},
    "FusedMoe": {"b1": (3, 16), "b2": (3, 32)},
    "GptqMarlinGemm": _GROUPED,
    "GptqMarlinRepack": {"perm": _Indices((16,))},
    "GptqQyblasGemm": {"b": _TABLE["Bytes"]((32, 32)), "b_zeros": (1, 32)},
    "I8Gemm": {"bias": (32,)},
    "KimiDeltaAttention": _STATES,
    "LayerNorm": {"input_standardization": _ROWS, "input_std_deviation": (4,), "weight": (32,), "bias": (32,)},
    "LinearMxfp4": {"bias": (32,)},
    "MoeTopkSigmoid": {"correction_bias": _Counts((32,))},
    "MoeTopkSoftmax": {"correction_bias": _Counts((32,))},
    "MultiMarginLoss": {"weight": (32,)},
    "PagedAttention": {"alibi_slopes": _Counts((4,))},
    "PagedAttentionPrefill": {"alibi_slopes": _Counts((4,))},
    "PerChannelQuantI8": {"x_zero": _Counts((4, 1))},
    "PrepareMoeInput": {"blockscale_offsets": _Indices((4,))},
    "RecurrentGatedDeltaRule": _STATES,
}
OPERATORS = sorted(_NAMES + [f"{name}+" for name in _OPTIONS])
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
    "topk_ids": lambda at: at % 3,
    "topk_indices": lambda at: at % 3,
    "topk_lens": lambda at: at * 0 + 2,
    "sorted_token_ids": lambda at: at.clamp(max=8),
    "num_tokens_post_padded": lambda at: at + 8,
}


def _bytes_for(name):
    """As scales in F32 or as powers of two, these are of ordinary size."""
    return lambda at: at * 5 % 8 + (120 if "Mxfp4" in name else 56)


def _scalar(value, declared):
    if isinstance(value, str):
        return value.encode()
    if not isinstance(value, tuple | list):
        return value
    return Array(ctypes.c_int if declared in ("pad", "const int *") else ctypes.c_int64, tuple(value))


def _trial_in(form, dtype):
    name = form.removesuffix("+")
    declared = dict([*capi.parameters(f"infiniopCreate{name}Descriptor").items()][2:])
    described = [parameter for parameter, ctype in declared.items() if "TensorDescriptor" in ctype]
    described = {"BlockDiag": ["y", "x0", "x1"], "Fused": ["y", "a", "b"]}.get(name, described)
    sample = _SAMPLES.get(name, [_ROWS] * len(described))

    def tensor(parameter, shape):
        fixed = _TABLE["FIXED_DTYPES"].get(type(shape))
        integers = _bytes_for(name) if fixed == "uint8" else _INTEGERS.get(parameter)
        return Tensor(getattr(torch, fixed) if fixed else dtype, tuple(shape), integers=integers)

    shapes = {parameter.removesuffix("_desc"): shape for parameter, shape in zip(described, sample, strict=False)}
    shapes |= _OPTIONS[name] if form != name else {}
    tensors = [None if shape is None else tensor(parameter, shape) for parameter, shape in shapes.items()]
    scalars = zip((p for p in declared if p not in described), sample[len(described) :], strict=True)
    create = _CREATES.get(name) or {p: _scalar(value, p if p == "pad" else declared[p]) for p, value in scalars}
    return Trial(name, tuple(tensors), create, _RUNS.get(form, _RUNS.get(name, {})), tuple(_UNDESCRIBED.get(name, ())))


@cache
def trial_of(name):
    """In BF16 if the operator takes that."""
    for dtype in (torch.bfloat16, torch.float32, torch.int32, torch.bool):
        try:
            with (trial := _trial_in(name, dtype)).created(Device("cpu", capi.CPU)):
                return trial
        except Refused as refusal:
            if refusal.status != "BAD_TENSOR_DTYPE":
                raise
    raise AssertionError(f"{name} refuses its sample in every dtype")
