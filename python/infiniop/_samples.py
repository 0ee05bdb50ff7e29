"""Small valid arguments for each operator's create function."""

from typing import Any

ROWS, HEADS, CACHE = (4, 32), (2, 4, 32), (2, 2, 8, 32)


class Indices(tuple[int, ...]):
    """The shape of a tensor of I32."""


class LongIndices(tuple[int, ...]):
    """The shape of a tensor of I64."""


class Truths(tuple[int, ...]):
    """The shape of a tensor of BOOL."""


class Counts(tuple[int, ...]):
    """The shape of a tensor of F32."""


class Codes(tuple[int, ...]):
    """The shape of a tensor of I8."""


class Bytes(tuple[int, ...]):
    """The shape of a tensor of U8."""


class Eighths(tuple[int, ...]):
    """The shape of a tensor of F8."""


FIXED_DTYPES: dict[type, str] = {
    Indices: "int32",
    LongIndices: "int64",
    Truths: "bool",
    Counts: "float32",
    Codes: "int8",
    Bytes: "uint8",
    Eighths: "float8_e4m3fn",
}
CHOICES, ROUTED = [Counts((4, 2)), Indices((4, 2))], [ROWS, ROWS, Indices((4, 2)), Counts((4, 2))]
TABLES, MARLIN = [Indices((32,)), Indices((8,)), Indices((1,))], [(4, 64), ROWS, Indices((2, 128))]
DELTA = [(2, 1, 2, 8), (2, 2, 8, 8), (2, 2, 8, 8), *[(2, 1, 2, 8)] * 3]
INDEXED = [Eighths((4, 2, 128)), Counts((4, 2))]
BLOCKS = [*[(4, 1, 128)] * 2, *[(2, 1, 4, 128)] * 2, Indices((2, 1)), Indices((2,))]
VECTOR = (32,)
PAGED = [HEADS, HEADS, CACHE, CACHE, Indices((2, 1)), Indices((2,))]

# Valid shapes, and then scalars. An operator that is missing here has tensors of one shape, and no scalar.
SAMPLES: dict[str, list[Any]] = {
    "AdaptiveAvgPool1d": [(2, 4, 5), HEADS],
    "AdaptiveAvgPool3D": [(1, 2, 1, 3, 5), (1, *CACHE), (1, 3, 5)],
    "AdaptiveMaxPool1d": [(2, 4, 5), HEADS, 5],
    "AddRMSNorm": [*[ROWS] * 4, (32,), 1e-5],
    "Addbmm": [ROWS, ROWS, (2, 4, 8), (2, 8, 32), 1.0, 1.0],
    "Addcmul": [*[ROWS] * 4, 1.0],
    "Addr": [ROWS, ROWS, (4,), (32,), 1.0, 1.0],
    "AffineGrid": [(2, 4, 8, 2), (2, 2, 3), 0],
    "All": [Truths((4,)), ROWS, [1], 1, False],
    "Asum": [VECTOR, ()],
    "Attention": [*[(2, 2, 32)] * 4, *[(2, 8, 32)] * 2, 0],
    "AvgPool1d": [(2, 4, 16), HEADS, 2, 2, 0],
    "AvgPool3d": [(1, 2, 1, 4, 16), (1, *CACHE), (2, 2, 2), None, None],
    "AwqMarlinGemm": [*MARLIN, None, (1, 64), *[None] * 5],
    "AwqMarlinRepack": [(1, 128), (16, 8), 4, False],
    "Axpy": [(), VECTOR, VECTOR],
    "BCEWithLogits": [(), ROWS, ROWS, None, None, 1],
    "BlasAmax": [VECTOR, Indices()],
    "BlasAmin": [VECTOR, Indices()],
    "BlasCopy": [VECTOR, VECTOR],
    "BlasDot": [VECTOR, VECTOR, ()],
    "BlockDiag": [ROWS, ROWS, 1],
    "CausalConv1d": [HEADS, (2, 32, 3), (2, 32, 3), HEADS, (32, 1, 4), *[None] * 4],
    "Cdist": [(4, 4), ROWS, ROWS, 2.0],
    "ChunkGatedDeltaRule": [*DELTA, *[(2, 1, 2)] * 2, *[None] * 3, True, 64],
    "Conv": [(2, 8, 30), HEADS, (8, 4, 3), None, None, None, None, 1],
    "CrossEntropy": [(4,), ROWS, Indices((4,))],
    "DeepseekMoe": [*ROUTED, 8, 3],
    "DequantizeAWQ": [ROWS, Indices((4, 4)), (1, 32), Indices((1, 4))],
    "DequantizeGPTQ": [ROWS, Indices((1, 32)), (1, 32), Indices((1, 4)), Indices((4,))],
    "Diff": [(4, 31), ROWS, -1, 1],
    "Dist": [(), ROWS, ROWS, 2.0],
    "Dot": [(), VECTOR, VECTOR],
    "Embedding": [ROWS, Indices((4,)), ROWS],
    "Equal": [Truths(ROWS), ROWS, ROWS],
    "FlashAttention": [*[CACHE] * 4, Indices((2,)), 1.0, 1],
    "FloatPower": [ROWS, ROWS, None, 2.5],
    "Fp8IndexerLogits": [
        ROWS,
        INDEXED[0],
        Bytes((1, 64, 132)),
        Indices((1, 1)),
        INDEXED[1],
        LongIndices((4,)),
        Indices((4,)),
    ],
    "Fp8IndexerQuant": [*INDEXED, (4, 2, 128), (4, 2)],
    "Fp8MlaRmsnormCache": [Bytes((1, 4, 656)), None, (4, 512), (512,), (4, 64), LongIndices((4,)), 1e-6],
    "Fp8SparseMla": [(4, 2, 512), (4, 2, 576), Bytes((4, 1, 656)), Indices((4, 1, 2)), Indices((4,)), 0.04],
    "FusedFFN": [ROWS, ROWS, None, (32,), (16, 32), (32, 8), 1e-5],
    "FusedFp8Indexer": [
        *INDEXED,
        Bytes((1, 4, 132)),
        (4, 2, 128),
        (4, 130),
        (128,),
        (128,),
        LongIndices((4,)),
        ROWS,
        LongIndices((4,)),
        32,
        1e-6,
        1.0,
    ],
    "FusedGatedDeltaNetGating": [Counts(HEADS), Counts(HEADS), VECTOR, HEADS, HEADS, VECTOR, 1.0, 20.0],
    "FusedMoe": [*ROUTED, (3, 16, 32), (3, 32, 8), None, None, 1],
    "FusedMoeMxfp4": [*ROUTED, Bytes((3, 64, 16)), Bytes((3, 64, 1)), Bytes((3, 32, 16)), Bytes((3, 32, 1)), 1],
    "GaussianNllLoss": [(), ROWS, ROWS, ROWS, 0, 1e-6, 1],
    "Gemm": [ROWS, ROWS, (32, 32)],
    "GptqMarlinGemm": [*MARLIN, (1, 64), *[None] * 4],
    "GptqMarlinRepack": [(1, 128), (2, 64), None, 4, False],
    "GptqQyblasGemm": [ROWS, ROWS, Codes((32, 32)), (1, 32), None],
    "HardTanh": [ROWS, ROWS, -1.0, 1.0],
    "HingeEmbeddingLoss": [(), ROWS, ROWS, 1.0, 1],
    "Histc": [Counts((4,)), (32,), 4, 0.0, 1.0],
    "HuberLoss": [(), ROWS, ROWS, 1.0, 1],
    "I8Gemm": [ROWS, None, Codes(ROWS), Counts((4,)), Codes((32, 32)), Counts(VECTOR)],
    "IndexAdd": [ROWS, ROWS, Indices((4,)), ROWS, 0, 1.0],
    "IndexCopy": [ROWS, ROWS, Indices((4,)), ROWS, 0],
    "Inner": [(4, 4), ROWS, ROWS],
    "Interpolate": [(2, 4, 5), HEADS, "linear", (5,), None, 0],
    "KVCaching": [*[CACHE] * 4, Indices((2,))],
    "KimiDeltaAttention": [*DELTA, DELTA[0], (2, 1, 2), Counts((2,)), Counts((2, 8)), *[None] * 3, 1.0, -5.0, True],
    "Kron": [ROWS, (2, 4), (2, 8)],
    "Kthvalue": [(4,), Indices((4,)), ROWS, 1, -1, 0],
    "LPNorm": [ROWS, ROWS, -1, 2, 1e-12],
    "LayerNorm": [ROWS, None, None, ROWS, None, None, 1e-5],
    "LayerNormFromAxis": [ROWS, None, None, ROWS, None, None, 0, 1e-5],
    "Lerp": [*[ROWS] * 4, 0.0],
    "LinearMxfp4": [ROWS, ROWS, Bytes((32, 16)), Bytes((32, 1)), None, 1.0],
    "LogCumSumExp": [ROWS, ROWS, -1, 0, 0],
    "LogSoftmax": [ROWS, ROWS, -1],
    "Logdet": [(), (4, 4)],
    "MRoPE": [*[ROWS] * 4, *[(4, 16)] * 2, Indices((4,)), 32, 32, 4, 6, 6, False],
    "MambaSelectiveScan": [*[HEADS] * 3, *[(2, 4, 8)] * 2, (32, 8), VECTOR, HEADS, VECTOR, Counts((2, 32, 8))],
    "MatrixPower": [(4, 4), (4, 4), 2],
    "MoeAlign": [*TABLES, (4, 2), 3, 4],
    "MoeAlignMapped": [*TABLES, (4, 2), 3, 4, 8],
    "MoeFusedDense": [ROWS, ROWS, (3, 16, 32), (3, 32, 8), *CHOICES, *TABLES],
    "MoeFusedGate": [*CHOICES, ROWS, Counts(VECTOR), 4, 2, 0, 1.0, False],
    "MoeSum": [(2, 32), HEADS],
    "MoeTopkSigmoid": [*CHOICES, ROWS, None, False],
    "MoeTopkSoftmax": [*CHOICES, ROWS, None, False, 0.0],
    "MultiMarginLoss": [(4,), ROWS, LongIndices((4,)), None, 1, 1.0, 0],
    "Mxfp4Dequantize": [ROWS, Bytes((4, 16)), Bytes((4, 1))],
    "Nrm2": [VECTOR, ()],
    "NsaCompressPagedCache": [*BLOCKS, 2, 0],
    "NsaPagedAttention": [*[(2, 1, 128)] * 2, *BLOCKS, (2, 3, 1), 1.0, 2, 2, 1],
    "Pad": [(4, 35), ROWS, (1, 2), 8, "reflect", 0.0],
    "PagedAttention": [*PAGED, None, 1.0],
    "PagedAttentionPrefill": [*PAGED, Indices((3,)), None, 1.0],
    "PagedCaching": [CACHE, CACHE, (4, 2, 32), (4, 2, 32), Indices((4,))],
    "PerChannelQuantI8": [Codes(ROWS), Counts((4, 1)), None, ROWS],
    "PerTensorDequantI8": [ROWS, Codes(ROWS), Counts((1,)), None],
    "PerTensorQuantI8": [Codes(ROWS), Counts((1,)), None, ROWS],
    "PixelShuffle": [(1, 1, 8, 64), (1, 4, *ROWS), 2],
    "PrepareMoeInput": [Indices((4,)), None, *[Indices((3, 3))] * 2, *[Indices((8,))] * 2, (4, 2), 3, 8, 32],
    "RMSNorm": [ROWS, ROWS, (32,), 1e-5],
    "RandomSample": [Indices(), (32,)],
    "RandomSampleBatch": [Indices((4,)), ROWS],
    "RecurrentGatedDeltaRule": [*DELTA, *[(2, 1, 2)] * 2, None, None, True],
    "RoPE": [HEADS, HEADS, Indices((2,)), (4, 16), (4, 16), 0],
    "Rot": [VECTOR, VECTOR, (), ()],
    "Rotg": [(), (), (), ()],
    "Rotm": [VECTOR, VECTOR, (5,)],
    "Rotmg": [(), (), (), (), (5,)],
    "Rwkv5Wkv": [*[HEADS] * 4, (4, 8), (4, 8), Counts((2, 4, 8, 8))],
    "Scal": [(), VECTOR],
    "Scatter": [ROWS, ROWS, Indices(ROWS), ROWS, 0, 0],
    "SelectLastTokenHidden": [(1, 4, 32), HEADS, Indices((5,))],
    "SiluAndMul": [(4, 16), ROWS],
    "SmoothL1Loss": [(), ROWS, ROWS, 1.0, 1],
    "Softmax": [ROWS, ROWS, -1],
    "Softplus": [ROWS, ROWS, 1.0, 20.0],
    "Sum": [(4,), ROWS, [1], 1, False],
    "Swap": [VECTOR, VECTOR],
    "Take": [(4,), ROWS, Indices((4,))],
    "TopK": [(4, 1), Indices((4, 1)), ROWS, 1, 1, True, True],
    "Topkrouter": [(4, 256), Counts((256,))],
    "Topksoftmax": [ROWS],
    "TripletMarginLoss": [(4,), ROWS, ROWS, ROWS, 1.0, 2, 1e-6, 0, 0],
    "TripletMarginWithDistanceLoss": [(4,), ROWS, ROWS, ROWS, 1.0, 0, 0],
    "Unfold": [(2, 8, 64), CACHE, (2, 2), (2, 2), (0, 0), (1, 1)],
    "UpsampleBilinear": [(8, 64), ROWS, 0],
    "UpsampleNearest": [(8, 64), ROWS],
    "Vander": [ROWS, (4,), 32, 0],
    "Var": [(4,), ROWS, [1], 1, True, False],
    "VarMean": [(4,), (4,), ROWS, [1], 1, True, False],
    "ZeroPadding": [ROWS, Indices((2,))],
}
