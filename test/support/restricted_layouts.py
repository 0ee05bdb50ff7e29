"""The tensors whose headers restrict their layout. Every other tensor of every operator must take any strides."""

import math

from support.buffers import dense_strides

EVERY = "*"
MARLIN = "b b_bias b_scales b_zeros g_idx perm"
SLOTS = "cu_seqlens initial_state_indices final_state_indices"
ROUTER = "topk_weights topk_indices bias correction_bias"
CACHES = "k_cache v_cache"

# Those that are dense, and those whose last stride is 1.
RESTRICTED = {
    "AwqMarlinGemm": (MARLIN, ""),
    "AwqMarlinRepack": (EVERY, ""),
    "CausalConv1d": (SLOTS, "out qkv"),
    "ChunkGatedDeltaRule": (SLOTS, "out q k v"),
    "DeepseekMoe": ("topk_indices topk_weights", "out hidden"),
    "DequantizeAWQ": (EVERY, ""),
    "DequantizeGPTQ": (EVERY, ""),
    "Dot": ("a b", ""),
    "Fp8IndexerLogits": (EVERY, ""),
    "Fp8IndexerQuant": (EVERY, ""),
    "Fp8MlaRmsnormCache": (EVERY, ""),
    "Fp8PagedCaching": ("", f"k v {CACHES}"),
    "Fp8SparseMla": (EVERY, ""),
    "FusedFp8Indexer": (EVERY, ""),
    "FusedMoe": ("token_selected_experts token_final_scales w1 w2 b1 b2", "out input"),
    "FusedMoeMxfp4": ("selected_experts routing_weights w13_packed w13_scale w2_packed w2_scale", "output input"),
    "GeneralAttention": ("", "out k v"),  # Its sample is packed and paged.
    "GptqMarlinGemm": (MARLIN, ""),
    "GptqMarlinRepack": (EVERY, ""),
    "I8Gemm": ("bias x_scale weights_scale", ""),
    "KimiDeltaAttention": (SLOTS, "out q k v g dt_bias"),
    "LinearMxfp4": (EVERY, ""),
    "Mamba2Scan": (f"{SLOTS} A_log d dt_bias", "out x b c"),
    "MambaSelectiveScan": ("", EVERY),
    "MoeAlign": (EVERY, ""),
    "MoeAlignMapped": (EVERY, ""),
    "MoeFusedDense": ("w13 w2 topk_weights topk_ids sorted_token_ids expert_ids", "output hidden_states"),
    "MoeFusedGate": (ROUTER, "input"),
    "MoeTopkSigmoid": (ROUTER, "gating_output"),
    "MoeTopkSoftmax": (ROUTER, "gating_output"),
    "Mxfp4Dequantize": (EVERY, ""),
    "NormRoPECaching": ("inv_freq q_weight k_weight", f"q_out q k v {CACHES} sin_table cos_table"),
    "NsaCompressPagedCache": ("", f"k_cmp v_cmp {CACHES}"),
    "NsaPagedAttention": ("", f"k_cmp v_cmp {CACHES}"),
    "PackWeights": ("packed", ""),
    "PackedLinear": ("packed", ""),
    "PagedAttention": ("", f"out {CACHES}"),
    "PagedAttentionPrefill": ("", f"out {CACHES}"),
    "PerChannelQuantI8": ("x_scale x_zero", "x_packed x"),
    "PrepareMoeInput": (EVERY, ""),
    "RecurrentGatedDeltaRule": (SLOTS, "out q k v"),
    "Rotm": ("param", ""),
    "Rotmg": ("param", ""),
    "Rwkv5Wkv": ("", "out receptance key value time_decay time_faaaa"),
    "Topkrouter": ("correction_bias", "x"),
    "Topksoftmax": ("", "x"),
    "ZeroPadding": ("y", ""),
}
# Caches of bytes that hold F32 scales, and so are aligned to 4 bytes.
ALIGNED = {
    ("Fp8IndexerLogits", "kv_cache"),
    ("Fp8MlaRmsnormCache", "cache"),
    ("Fp8SparseMla", "kv_cache"),
    ("FusedFp8Indexer", "k_cache"),
    ("PackWeights", "packed"),
    ("PackedLinear", "packed"),
}


def is_legal(operator, parameter, shape, strides):
    dense, rows = (EVERY in names or parameter in names.split() for names in RESTRICTED.get(operator, ("", "")))
    agrees = [extent == 1 or a == b for extent, a, b in zip(shape, strides, dense_strides(shape), strict=True)]
    if (operator, parameter) == ("Gemm", "c"):
        return min(strides) == 1
    return math.prod(shape) <= 1 or (all(agrees) if dense else agrees[-1] or not rows)
