"""The types of planned functions. Each takes its outputs or None, and returns arrays like its first input."""

from typing import Protocol

from infiniop._arrays import A


class NoResult(Protocol):
    def __call__(self, *inputs: object) -> None: ...


class OneResult(Protocol):
    def __call__(self, out: A | None, first: A, /, *inputs: object) -> A: ...


class TwoResults(Protocol):
    def __call__(self, a: A | None, b: A | None, first: A, /, *inputs: object) -> tuple[A, A]: ...


class ThreeResults(Protocol):
    def __call__(self, a: A | None, b: A | None, c: A | None, first: A, /, *inputs: object) -> tuple[A, A, A]: ...


class SixResults(Protocol):
    def __call__(
        self, a: None, b: None, c: None, d: None, e: None, f: None, first: A, /, *inputs: object
    ) -> tuple[A, A, A, A, A, A]: ...
