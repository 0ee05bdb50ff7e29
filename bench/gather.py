"""The rows for padding, shuffles, windows, pooling, resampling and convolution."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.work import Case, Random, Work
from scripts import capi

ints, longs = partial(capi.array, ctypes.c_int), partial(capi.array, ctypes.c_int64)
Shape = tuple[int, ...]
IMAGES = (16, 64, 112, 112)


def mapped(name: str, peer: Callable[[Tensor], Tensor], create: Sequence[Any], random: Random, shape: Shape) -> Work:
    x = random(shape)
    return Work(name, [random(peer(x.float()).shape), x], peer, [x], create)


def in_f32_on_cpu(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """For what PyTorch's CPU kernels lack in 16 bits."""
    return function(x) if x.is_cuda else function(x.float()).to(x.dtype)


def block_diag(random: Random, shape: Shape) -> Work:
    count, rows, columns = shape
    blocks = [random((rows, columns)) for _ in range(count)]
    return Work("BlockDiag", [random((count * rows, count * columns)), *blocks], torch.block_diag, blocks)


def take(random: Random, shape: Shape) -> Work:
    x = random(shape)
    inputs = [x, torch.randint(x.numel(), (x.numel() // 4,), device=x.device)]
    return Work("Take", [random(inputs[1].shape), *inputs], torch.take, inputs)


def gather(of_rows: bool, random: Random, shape: Shape) -> Work:
    x = random(shape)
    indices = torch.randint(min(shape), (shape[0], 1) if of_rows else shape, device=x.device)
    peer: Callable[..., Tensor] = (lambda x, i: x.index_select(0, i[:, 0])) if of_rows else lambda x, i: x.gather(1, i)
    return Work("Gather", [random(shape), x, indices], peer, [x, indices], [0 if of_rows else 1])


def conv(filters: int, kernel: int, stride: int, random: Random, shape: Shape) -> Work:
    axes = len(shape) - 2

    def peer(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        allowed, torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.allow_tf32, False
        y = getattr(F, f"conv{axes}d")(x, w, bias, stride, kernel // 2)
        torch.backends.cudnn.allow_tf32 = allowed
        return y

    depth = shape[1] * kernel**axes
    inputs = [random(shape), random((filters, shape[1], *[kernel] * axes)) / depth**0.5, random((filters,))]
    y = random((shape[0], filters, *((extent - 1) // stride + 1 for extent in shape[2:])))
    create = [longs([kernel // 2] * axes), longs([stride] * axes), None, axes]
    return Work("Conv", [y, *inputs], peer, inputs, create, flops=2 * y.numel() * depth)


def convolution(
    filters: int, kernel: int, stride: int, groups: int, transposed: bool, random: Random, shape: Shape
) -> Work:
    """With the channels last."""

    def peer(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        allowed, torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.allow_tf32, False
        y = (F.conv_transpose2d if transposed else F.conv2d)(x, w, bias, stride, 1, groups=groups)
        torch.backends.cudnn.allow_tf32 = allowed
        return y

    channels = (shape[1], filters // groups) if transposed else (filters, shape[1] // groups)
    depth = shape[1] // groups * kernel**2 // (stride**2 if transposed else 1)
    x, w = (random(s).contiguous(memory_format=torch.channels_last) for s in (shape, (*channels, kernel, kernel)))
    inputs = [x, w / depth**0.5, random((filters,))]
    y = torch.empty_like(peer(*inputs))
    options = longs([120, groups, transposed, stride, stride, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0])
    return Work("Convolution", [y, *inputs], peer, inputs, [options], flops=2 * y.numel() * depth)


def case(operator: str, variant: str, shape: Shape, name: str, peer: Callable[..., Tensor], *create: Any) -> Case:
    return Case(operator, variant, shape, partial(mapped, name, peer, create))


def rearranging_cases() -> Iterator[Case]:
    yield Case("block_diag", "", (4, 1024, 1024), block_diag)
    yield case("broadcast_to", "", (64, 1, 4096), "BroadcastTo", lambda x: x.expand(-1, 128, -1).contiguous())
    yield case("flipud", "", (4096, 4096), "Flipud", torch.flipud)
    yield Case("gather", "rows", (4096, 4096), partial(gather, True))
    yield Case("gather", "elements", (4096, 4096), partial(gather, False))
    for mode in ("constant", "reflect"):
        padded = partial(F.pad, pad=[1] * 4, mode=mode)
        yield case("pad", mode, IMAGES, "Pad", padded, ints([1] * 4), 16, mode.encode(), 0)
    yield case("pixel_shuffle", "by 2", IMAGES, "PixelShuffle", lambda x: F.pixel_shuffle(x, 2), 2)
    yield Case("take", "", (4096, 4096), take)
    window = [ints([setting] * 2) for setting in (3, 1, 1, 1)]
    yield case("unfold", "3x3", (16, 64, 56, 56), "Unfold", lambda x: F.unfold(x, 3, padding=1), *window)


def resampling_cases() -> Iterator[Case]:
    sequences, clips = (32, 256, 2048), (4, 64, 16, 56, 56)
    for size in (300, 1):
        pooled = partial(F.adaptive_avg_pool1d, output_size=size)
        yield case("adaptive_avg_pool1d", f"to {size}", sequences, "AdaptiveAvgPool1d", pooled)
    for box in ((4, 7, 7), (1, 1, 1)):
        pooled = partial(F.adaptive_avg_pool3d, output_size=box)
        yield case("adaptive_avg_pool3d", f"to {box[1]}", clips, "AdaptiveAvgPool3D", pooled, longs(box))
    yield case("adaptive_max_pool1d", "", sequences, "AdaptiveMaxPool1d", lambda x: F.adaptive_max_pool1d(x, 300), 300)
    yield case("affine_grid", "", (32, 2, 3), "AffineGrid", lambda x: F.affine_grid(x, [32, 3, 512, 512], False), 0)
    yield case("avg_pool1d", "3 by 2", sequences, "AvgPool1d", lambda x: F.avg_pool1d(x, 3, 2, 1), 3, 2, 1)
    halved = partial(in_f32_on_cpu, lambda x: F.avg_pool3d(x, 2))
    yield case("avg_pool3d", "2 by 2", clips, "AvgPool3d", halved, longs([2] * 3), None, None)
    maxima = longs([136, 1, 3, 3, 0, 2, 2, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0])
    yield case("pool", "maxima, 3 by 2", IMAGES, "Pool", lambda x: F.max_pool2d(x, 3, 2, 1), maxima)

    features = (8, 64, 96, 96)
    for mode, shape, extents in (("trilinear", (2, 32, 16, 48, 48), (32, 96, 96)), ("area", IMAGES, (48, 48))):
        resized = partial(F.interpolate, size=extents, mode=mode)
        yield case("interpolate", mode, shape, "Interpolate", resized, mode.encode(), longs(extents), None, 0)
    doubled = partial(F.interpolate, scale_factor=2)
    yield case("resize", "cubic, by 2", features, "Resize", partial(doubled, mode="bicubic"), b"cubic", None, 0)
    yield case("upsample_bilinear", "by 2", features, "UpsampleBilinear", partial(doubled, mode="bilinear"), 0)
    yield case("upsample_nearest", "by 2", features, "UpsampleNearest", doubled)


def convolution_cases() -> Iterator[Case]:
    yield Case("conv", "3x3", (16, 64, 56, 56), partial(conv, 64, 3, 1))
    yield Case("conv", "7x7 by 2", (16, 3, 224, 224), partial(conv, 64, 7, 2))
    yield Case("conv", "1x1", (16, 256, 56, 56), partial(conv, 64, 1, 1))
    yield Case("conv", "3", (4, 80, 3000), partial(conv, 384, 3, 1))
    yield Case("convolution", "depthwise 3x3", (16, 144, 56, 56), partial(convolution, 144, 3, 1, 144, False))
    yield Case("convolution", "32 groups", (16, 128, 56, 56), partial(convolution, 128, 3, 1, 32, False))
    yield Case("convolution", "transposed 4x4 by 2", (16, 128, 28, 28), partial(convolution, 64, 4, 2, 1, True))
