"""Small random models of many architectures, and inputs of any batch and length for them."""

import torch
import transformers
from torch import nn
from torch.nn import functional as F

VOCABULARY = 97
_SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "initializer_range": 0.2}
_DECODER = _SIZES | {"vocab_size": VOCABULARY, "num_hidden_layers": 1, "num_key_value_heads": 2, "head_dim": 8}
_WINDOWED = {"num_hidden_layers": 2, "layer_types": ["sliding_attention", "full_attention"], "sliding_window": 4}
_EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 16}
DECODERS = {
    "llama": _DECODER,
    "qwen3": _DECODER,
    "qwen3_moe": _DECODER | _EXPERTS | {"num_experts": 4},
    "qwen3_next": _DECODER
    | _EXPERTS
    | {"num_experts": 4, "num_hidden_layers": 2, "layer_types": ["linear_attention", "full_attention"]}
    | {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 4}
    | {"shared_expert_intermediate_size": 16},
    "gemma2": _DECODER | _WINDOWED | {"attn_logit_softcapping": 2.0},
    "gemma3_text": _DECODER | _WINDOWED,
    "gpt_oss": _DECODER | _WINDOWED | {"num_local_experts": 4, "num_experts_per_tok": 2},
    "deepseek_v3": _SIZES
    | _EXPERTS
    | {"vocab_size": VOCABULARY, "num_hidden_layers": 1, "first_k_dense_replace": 0, "num_key_value_heads": 4}
    | {"n_routed_experts": 8, "n_group": 2, "topk_group": 1, "q_lora_rank": 16, "kv_lora_rank": 16}
    | {"qk_rope_head_dim": 4, "qk_nope_head_dim": 8, "v_head_dim": 8},
}
_LAYERS = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in (("layers", 1), ("ffn_dim", 48))}
_OTHERS = {
    "bert": _SIZES | {"vocab_size": VOCABULARY, "num_hidden_layers": 1},
    "t5": {"vocab_size": VOCABULARY, "d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 1, "num_heads": 4},
    "whisper": _LAYERS
    | {"vocab_size": VOCABULARY, "d_model": 24, "num_mel_bins": 8, "max_source_positions": 10, "pad_token_id": 0}
    | {"init_std": 0.2},
    "vit": _SIZES | {"num_hidden_layers": 1, "image_size": 16, "patch_size": 4},
    "resnet": {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 1]},
    "mobilenet_v2": {"depth_multiplier": 0.25, "initializer_range": 0.3},
}
NAMES = [*DECODERS, *_OTHERS, "dit"]


class DiT(nn.Module):
    """A diffusion transformer of one block, with adaptive norms, from patches back to an image."""

    def __init__(self, width=32, layers=1, heads=4):
        super().__init__()
        self.heads, self.patches, self.labels = heads, nn.Conv2d(3, width, 2, 2), nn.Embedding(10, width)
        self.time = nn.Sequential(nn.Linear(16, width), nn.SiLU(), nn.Linear(width, width))
        sizes = {"modulation": (1, 6), "qkv": (1, 3), "out": (1, 1), "up": (1, 4), "down": (4, 1)}
        self.blocks = nn.ModuleList(
            nn.ModuleDict({name: nn.Linear(m * width, n * width) for name, (m, n) in sizes.items()})
            for _ in range(layers)
        )
        self.last = nn.Linear(width, 12)

    def forward(self, pixel_values, steps, labels):
        angles = steps[:, None] * torch.exp(-torch.arange(8, device=steps.device, dtype=steps.dtype) / 2)
        condition = F.silu(self.time(torch.cat([angles.cos(), angles.sin()], -1)) + self.labels(labels))
        grid = self.patches(pixel_values)
        x = grid.flatten(2).transpose(1, 2)
        for block in self.blocks:
            shift, scale, gate, shift2, scale2, gate2 = block.modulation(condition)[:, None].chunk(6, -1)
            qkv = block.qkv(F.layer_norm(x, x.shape[-1:]) * (1 + scale) + shift)
            attended = F.scaled_dot_product_attention(*qkv.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4))
            x = x + gate * block.out(attended.transpose(1, 2).flatten(2))
            hidden = block.up(F.layer_norm(x, x.shape[-1:]) * (1 + scale2) + shift2)
            x = x + gate2 * block.down(F.gelu(hidden, approximate="tanh"))
        return (F.pixel_shuffle(self.last(x).transpose(1, 2).unflatten(2, grid.shape[2:]), 2),)


def model_of(name, **options):
    if name == "dit":
        return DiT().eval()
    config = transformers.AutoConfig.for_model(name, **(DECODERS | _OTHERS)[name])
    model = (transformers.AutoModelForCausalLM if name in DECODERS else transformers.AutoModel).from_config(
        config, **options
    )
    for module in model.modules():  # Their defaults would hide a norm that ignored them.
        if "Norm" in type(module).__name__:
            for tensor in (*module.parameters(), *module.buffers()):
                tensor.data += torch.rand_like(tensor) / 4 if tensor.is_floating_point() else 0
    return model.eval()


def inputs_of(name, batch, length):
    """Every sequence but the first is padded at its end."""
    ids = torch.randint(1, VOCABULARY, (batch, length))
    mask = (torch.arange(length) < length - torch.arange(batch)[:, None]).long()
    if name in (*DECODERS, "bert", "t5"):
        return {"input_ids": ids, "attention_mask": mask} | (
            {"decoder_input_ids": ids[:, 2:] + 0} if name == "t5" else {}
        )
    if name == "whisper":
        return {"input_features": torch.randn(batch, 8, 20), "decoder_input_ids": ids}
    images = {"pixel_values": torch.randn(batch, 3, *[16 if name == "vit" else 4 * length] * 2)}
    return images | ({"steps": torch.rand(batch) * 9, "labels": torch.arange(batch)} if name == "dit" else {})
