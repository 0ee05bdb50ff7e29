"""Fast tensor operators for CPUs and NVIDIA GPUs, on the arrays of PyTorch, NumPy, CuPy and anything with DLPack.

Arrays are never copied on the way in. A result is an array of the first input's library, or `out` if that is given.
GPU work is queued on that library's current stream. Nothing computes gradients.
"""

from infiniop._arrays import Array
from infiniop._elementwise import (
    add,
    clone,
    copy_,
    fill_,
    full_like,
    gelu,
    mul,
    ones_like,
    silu,
    silu_and_mul,
    sub,
    swiglu,
    tanh,
    zeros_like,
)
from infiniop._error import Error
from infiniop._fuse import Expression, fuse
from infiniop._linear import embedding, linear, matmul
from infiniop._normalization import add_rms_norm, causal_softmax, layer_norm, log_softmax, rms_norm, softmax
from infiniop._operator import Operator
from infiniop._raw import RawKernel
from infiniop._transformer import (
    attention,
    flash_attention,
    fused_ffn,
    kv_caching,
    mrope,
    paged_attention,
    paged_attention_prefill,
    paged_caching,
    random_sample,
    rope,
    scaled_dot_product_attention,
    select_last_token_hidden,
)

__all__ = [
    "Array",
    "Error",
    "Expression",
    "Operator",
    "RawKernel",
    "add",
    "add_rms_norm",
    "attention",
    "causal_softmax",
    "clone",
    "copy_",
    "embedding",
    "fill_",
    "flash_attention",
    "full_like",
    "fuse",
    "fused_ffn",
    "gelu",
    "kv_caching",
    "layer_norm",
    "linear",
    "log_softmax",
    "matmul",
    "mrope",
    "mul",
    "ones_like",
    "paged_attention",
    "paged_attention_prefill",
    "paged_caching",
    "random_sample",
    "rms_norm",
    "rope",
    "scaled_dot_product_attention",
    "select_last_token_hidden",
    "silu",
    "silu_and_mul",
    "softmax",
    "sub",
    "swiglu",
    "tanh",
    "zeros_like",
]
