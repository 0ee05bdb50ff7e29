"""Tensors of any layout, in memory whose every other byte is poisoned and watched."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from scripts.capi import Layout

POISON = 0xFF  # NaN in every floating-point type
GUARD_BYTES = 256


def normal(mean=0.0, deviation=1.0):
    return lambda shape: torch.randn(shape, dtype=torch.float64) * deviation + mean


STANDARD_NORMAL = normal()


def uniform(low, high):
    return lambda shape: torch.rand(shape, dtype=torch.float64) * (high - low) + low


def constant(values):
    return lambda shape: torch.as_tensor(values, dtype=torch.float64).expand(shape)


def random_bits(dtype, shape):
    count = math.prod(shape)
    return torch.randint(256, (max(count, 1) * dtype.itemsize,), dtype=torch.uint8).view(dtype)[:count].view(shape)


def dense_strides(shape):
    return tuple(torch.empty(shape, device="meta").stride())


def strides_in_order(shape, order=None, padding=0):
    """`order` lists the dimensions from the outermost in memory to the innermost, each padded by that many elements."""
    strides, stride = [0] * len(shape), 1
    for d in reversed(order or range(len(shape))):
        strides[d] = stride
        stride = stride * max(shape[d], 1) + padding
    return tuple(strides)


class Buffer:
    """`offset` moves the data off its alignment by that many elements. Without `values` it starts poisoned."""

    def __init__(self, dtype, shape, strides=None, offset=0, values=None, poison=POISON):
        self.dtype, self.shape = dtype, tuple(shape)
        self.strides = dense_strides(shape) if strides is None else tuple(strides)
        self.layout = Layout(dtype, self.shape, None if strides is None else self.strides)
        self.is_empty = 0 in self.shape
        reaches = [] if self.is_empty else [(n - 1) * s for n, s in zip(self.shape, self.strides, strict=True)]
        self._lowest = GUARD_BYTES // dtype.itemsize + offset
        self.start_byte = (self._lowest - sum(r for r in reaches if r < 0)) * dtype.itemsize
        self.end_byte = (self._lowest + sum(map(abs, reaches)) + 1) * dtype.itemsize
        self.memory = torch.full((self.end_byte + GUARD_BYTES,), poison, dtype=torch.uint8)
        if values is not None:
            self._write(values(self.shape) if callable(values) else values)

    @staticmethod
    def of(values, strides=None, offset=0):
        return Buffer(values.dtype, values.shape, strides, offset, values)

    @staticmethod
    def in_order(values, order=None, padding=0, offset=0):
        return Buffer.of(values, strides_in_order(values.shape, order, padding), offset)

    def _elements(self, memory):
        """As words in the order of memory, without the dimensions that have no stride. PyTorch's views take neither
        negative strides nor writes that overlap."""
        size = self.dtype.itemsize
        word, words = {1: torch.uint8, 2: torch.int16, 4: torch.int32}.get(size, torch.int64), max(size // 8, 1)
        shape = [n if s else 1 for n, s in zip(self.shape, self.strides, strict=True) if n != 1]
        strides = [abs(s) * words for n, s in zip(self.shape, self.strides, strict=True) if n != 1]
        return memory.view(word).as_strided((*shape, words), (*strides, 1), self._lowest * words)

    def _flipped(self, elements):
        backwards = [
            d for d, s in enumerate(s for n, s in zip(self.shape, self.strides, strict=True) if n != 1) if s < 0
        ]
        return elements.flip(backwards) if backwards else elements

    def _write(self, values):
        if not self.is_empty:
            target = self._elements(self.memory)
            flat = torch.empty(values.numel(), dtype=self.dtype).copy_(values.flatten())
            words = flat.view(torch.uint8).view(target.dtype).view(*(n for n in self.shape if n != 1), -1)
            target.copy_(self._flipped(words)[tuple(slice(-n, None) for n in target.shape)])

    def read(self):
        if self.is_empty:
            return torch.empty(self.shape, dtype=self.dtype)
        words = self._flipped(self._elements(self.memory)).expand(*(n for n in self.shape if n != 1), -1)
        return words.clone(memory_format=torch.contiguous_format).view(-1).view(self.dtype).view(self.shape)

    def double(self):
        return self.read().double()

    def assert_only_elements_differ_from(self, before):
        expected = before.clone()
        if not self.is_empty:
            self._elements(expected).copy_(self._elements(self.memory))
        assert torch.equal(expected, self.memory), "bytes outside the tensor were written"


@dataclass(frozen=True)
class Case:
    """A row of a test table: why it exists, and the layouts of the inputs and of the outputs."""

    why: str
    shape: tuple
    strides: tuple | None = None
    offset: int = 0
    out_strides: tuple | None = None
    out_offset: int = 0
    values: Callable = STANDARD_NORMAL
    in_place: bool = False
    axis: int = -1

    def __str__(self):
        return self.why

    def input(self, dtype):
        return Buffer(dtype, self.shape, self.strides, self.offset, self.values)

    def output(self, dtype):
        return Buffer(dtype, self.shape, self.out_strides, self.out_offset)

    def input_and_output(self, dtype):
        x = self.input(dtype)
        return x, x if self.in_place else self.output(dtype)
