"""Spreads a segment's calls over the branches of a CUDA graph, so that small independent kernels run side by side."""

from collections.abc import Iterator

from infiniop._compile.ir import Call, Storage, Value

Calls = int  # A set, with a bit for each position.


def _latest_first(calls: Calls) -> Iterator[int]:
    while calls:
        yield (position := calls.bit_length() - 1)
        calls ^= 1 << position


def _memory_of(x: Value) -> Storage:
    return x.storage.base or x.storage


class Lanes:
    """Calls are added in their order. A lane runs its own in that order, and may wait for those of the others."""

    def __init__(self, count: int) -> None:
        self.places: list[tuple[int, list[int]]] = []  # Each call's lane, and the calls that it waits for.
        self._done: list[Calls] = []  # Once each has ended, itself included.
        self._ends: list[int] = []  # When that is, if every call takes the same time.
        self._tails = [-1] * count
        self._writers: dict[Storage, Calls] = {}
        self._users: dict[Storage, Calls] = {}

    @property
    def done(self) -> Calls:
        """Those that precede the last call, and that call."""
        return self._done[-1]

    def users_of(self, storage: Storage) -> Calls:
        return self._users[storage]

    def add(self, call: Call) -> None:
        position, needed = len(self.places), 0
        for table, values in ((self._writers, call.reads), (self._users, call.writes)):
            for value in values:
                needed |= table.get(_memory_of(value), 0)
        lane = self._lane_after(needed)
        self.places.append((lane, []))
        self._done.append(1 << position | (self._done[tail] if (tail := self._tails[lane]) >= 0 else 0))
        self._ends.append(1 + (self._ends[tail] if tail >= 0 else 0))
        self._tails[lane] = position
        self.wait_for(needed)
        for table, values in ((self._writers, call.writes), (self._users, (*call.reads, *call.writes))):
            for value in values:
                table[_memory_of(value)] = table.get(_memory_of(value), 0) | 1 << position

    def wait_for(self, calls: Calls) -> None:
        """Delays the last call."""
        while missing := calls & ~self.done:
            self.places[-1][1].append(latest := self._last_ended(missing.bit_length() - 1))
            self._done[-1] |= self._done[latest]
            self._ends[-1] = max(self._ends[-1], self._ends[latest] + 1)

    def _last_ended(self, position: int) -> int:
        """Each wait takes about as long as a call, so it is for all of that call's lane that should be over by then."""
        lane = self.places[position][0]
        for later in range(position + 1, len(self.places) - 1):
            if self.places[later][0] == lane:
                if self._ends[later] >= self._ends[-1]:
                    break
                position = later
        return position

    def _lane_after(self, needed: Calls) -> int:
        """That of the longest chain which the call continues, or else the one that will be free first."""
        done = 0
        for position in _latest_first(needed):
            done |= self._done[position]
        ends = [self._ends[tail] if tail >= 0 else 0 for tail in self._tails]
        idle = [lane for lane, tail in enumerate(self._tails) if tail >= 0 and done >> tail & 1]
        if idle:
            return max(idle, key=ends.__getitem__)
        # Work on weights alone leaves the first lane to the chain that began there.
        return min(range(len(ends) > 1 and not needed and bool(self.places), len(ends)), key=ends.__getitem__)
