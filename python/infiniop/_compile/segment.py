"""A run of calls that needs no PyTorch: its memory, and its descriptors for each set of sizes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any, TypeVar

import torch

from infiniop import _core
from infiniop._compile.ir import Call, Storage, Value
from infiniop._compile.kinds import Kind, Layout
from infiniop._compile.lanes import Calls, Lanes
from infiniop._compile.sizes import Size, Symbols, resolved, resolver
from infiniop._plan import ALIGNMENT

T = TypeVar("T", bound=Hashable)
LANES = 3
RECENT_CALLS, LARGE_BYTES = 64, 16 << 20


def _numbered(items: Sequence[T]) -> tuple[list[T], list[int]]:
    """The distinct items, and where each item is among them."""
    numbers: dict[T, int] = {}
    positions = [numbers.setdefault(item, len(numbers)) for item in items]
    return list(numbers), positions


def _replaces_first_argument(call: Call, placed: dict[Storage, int]) -> bool:
    """Whether the two are temporaries of one layout, and nothing else that the call reads is in that argument."""
    (new,), (old, *others) = call.writes, call.reads
    are_temporaries = old.storage not in placed and new.storage not in placed
    return (
        are_temporaries
        and replace(old, storage=new.storage) == new
        and all(x.storage is not old.storage for x in others)
    )


@dataclass
class Slot:
    """Memory for temporaries whose lifetimes are disjoint."""

    number: int
    sizes: set[Size] = field(default_factory=set)
    capacity: int = 0  # For the traced sizes.
    users: Calls = 0  # Of its last temporary.


def _assign_slots(
    calls: Sequence[Call], placed: dict[Storage, int], hints: Symbols, lanes: Lanes
) -> tuple[dict[Storage, Slot], list[Slot]]:
    """Also adds the calls to the lanes. A small temporary takes more memory rather than wait for a recent call."""
    uses = [[x.storage for x in (*call.writes, *call.reads) if x.storage not in placed] for call in calls]
    last_use = {storage: position for position, storages in enumerate(uses) for storage in storages}
    assigned: dict[Storage, Slot] = {}
    slots: list[Slot] = []
    free: dict[int, Slot] = {}
    for position, (call, storages) in enumerate(zip(calls, uses, strict=True)):
        lanes.add(call)
        if (
            call.may_update
            and _replaces_first_argument(call, placed)
            and last_use[old := call.reads[0].storage] == position
        ):
            assigned[call.writes[0].storage] = assigned[old]
            lanes.wait_for(lanes.users_of(old))
            storages.remove(old)
        for storage in storages:
            if storage in assigned:
                continue
            need = resolved(storage.bytes, hints)
            oldest_recent = max(position - RECENT_CALLS, 0) if need < LARGE_BYTES else position
            usable = [slot for slot in free.values() if not (slot.users & ~lanes.done) >> oldest_recent]
            if usable:
                slot = free.pop(min(usable, key=lambda x: (x.capacity < need, abs(x.capacity - need))).number)
            else:
                slots.append(slot := Slot(len(slots)))
            lanes.wait_for(slot.users)
            slot.sizes.add(storage.bytes)
            assigned[storage], slot.capacity = slot, max(slot.capacity, need)
        for storage in storages:
            if last_use[storage] == position:
                slot = free[assigned[storage].number] = assigned[storage]
                slot.users = lanes.users_of(storage)
    return assigned, slots


@lru_cache(maxsize=256)
def _allocator(device: str, layout: Layout) -> Callable[[], Any]:
    dtype = getattr(torch, layout.dtype)
    return partial(torch.empty_strided, layout.shape, layout.strides, dtype=dtype, device=torch.device(device))


class Segment:
    """Runs on the value of each symbol of `hints`, and on the inputs. On a GPU it may replay CUDA graphs."""

    def __init__(
        self,
        calls: Sequence[Call],
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        device: str,
        hints: Symbols,
        replays: bool,
    ) -> None:
        self._device, self._symbols = device, list(hints)
        buffers = {value.storage: number for number, value in enumerate((*inputs, *outputs))}
        replays = replays and device != "cpu"
        assigned, slots = _assign_slots(calls, buffers, hints, lanes := Lanes(LANES if replays else 1))
        buffers |= {storage: len(buffers) + slot.number for storage, slot in assigned.items()}

        kinds = [Kind(call) for call in calls]
        keys, kind_numbers = _numbered([kind.key for kind in kinds])
        self._kinds = [kinds[kind_numbers.index(number)] for number in range(len(keys))]
        given, self._input_numbers = _numbered(list(map(Layout.of, inputs)))
        made, output_numbers = _numbered(list(map(Layout.of, outputs)))
        self._resolve = resolver((tuple(given), tuple(made), tuple(tuple(slot.sizes) for slot in slots)))
        operands = [[buffers[x.storage] for x in (*call.writes, *call.reads)] for call in calls]
        allocate = partial(torch.empty, dtype=torch.uint8, device=device)
        self._program = _core.Program(
            list(zip(kind_numbers, operands, strict=True)),
            self._input_numbers,
            output_numbers,
            device,
            allocate,
            lanes.places if replays else [],
        )
        self._binding = lru_cache(maxsize=256)(self._bind)

    def _bind(self, values: tuple[int, ...]) -> _core.Binding:
        symbols = dict(zip(self._symbols, values, strict=True))
        given, made, slots = self._resolve(symbols)
        kinds = [kind.bound(self._device, symbols) for kind in self._kinds]
        starts = accumulate((-(-max(sizes) // ALIGNMENT) * ALIGNMENT for sizes in slots), initial=0)
        return _core.Binding(kinds, given, [_allocator(self._device, layout) for layout in made], list(starts))

    def run(self, values: tuple[int, ...], inputs: list[Any]) -> list[Any]:
        binding = self._binding(values)
        while isinstance(result := self._program(binding, inputs), int):
            inputs[result] = self._restrided(inputs[result], result, values)
        return result

    def _restrided(self, tensor: Any, position: int, values: tuple[int, ...]) -> Any:
        """For the result of an operator of PyTorch whose strides or dtype are not what its tracing predicted."""
        given, _, _ = self._resolve(dict(zip(self._symbols, values, strict=True)))
        return _allocator(self._device, given[self._input_numbers[position]])().copy_(tensor)
