"""Checks a call's arguments against its planner's annotations, so that a wrong kind is refused by its name."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from inspect import Parameter
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from infiniop._views import View


@dataclass(frozen=True)
class Scalar:
    """An argument whose value is known only at run."""

    position: int
    kind: type

    def __repr__(self) -> str:
        return (
            f"a number of type {self.kind.__name__}" if self.kind in (bool, int, float) else f"a {self.kind.__name__}"
        )


KINDS: dict[Any, str] = {
    View: "an array with DLPack",
    Scalar: "a number",
    float: "a number",
    int: "an integer",
    bool: "True or False",
    str: "a string",
    NoneType: "None",
}


def plain(value: Any) -> Any:
    """With Python's numbers for NumPy's and other libraries', and a tuple for a list."""
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    if type(value) in KINDS:
        return value
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, bool | complex):
        return value
    return (
        operator.index(value) if hasattr(value, "__index__") else float(value) if hasattr(value, "__float__") else value
    )


def _conforms(value: Any, annotation: Any) -> bool:
    if get_origin(annotation) is UnionType:
        return any(_conforms(value, option) for option in get_args(annotation))
    if get_origin(annotation) is Sequence:
        return isinstance(value, tuple) and all(_conforms(item, get_args(annotation)[0]) for item in value)
    if annotation is Scalar:
        return isinstance(value, Scalar) and value.kind in (bool, int, float)
    if annotation is int:
        return type(value) is int
    if annotation in (bool, float):
        return isinstance(value, annotation | int)
    return annotation not in KINDS or isinstance(value, annotation)


def _described(annotation: Any) -> str:
    if get_origin(annotation) is UnionType:
        return " or ".join(dict.fromkeys(map(_described, get_args(annotation))))
    if get_origin(annotation) is Sequence:
        return "a list of numbers" if float in get_args(annotation) else "a list of integers"
    return KINDS[annotation]


def checked(parameters: Sequence[Parameter], inputs: Sequence[Any]) -> list[Any]:
    """The inputs, of which each View has the name of its parameter."""
    named = list(inputs)
    for i, (parameter, value) in enumerate(zip(parameters, inputs, strict=False)):
        if parameter.kind is not parameter.POSITIONAL_OR_KEYWORD:
            break
        if not _conforms(value, parameter.annotation):
            given = "an array" if isinstance(value, View) else repr(value)
            raise TypeError(f"{parameter.name} must be {_described(parameter.annotation)}, not {given}")
        if isinstance(value, View):
            named[i] = replace(value, name=parameter.name)
    return named
