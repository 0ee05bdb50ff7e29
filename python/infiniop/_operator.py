"""Any C operator, by the names in its header."""

import inspect
import keyword
from functools import partial
from typing import Any

from infiniop import _core
from infiniop._error import Error
from infiniop._introspection import parameters_of
from infiniop._plan import Plan, Scalar, planned


def _signature(names: list[str]) -> inspect.Signature:
    # "in" is a parameter in C, and a keyword in Python.
    spelled = (f"{name}_" if keyword.iskeyword(name) else name for name in names)
    return inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in spelled])


def _call(name: str, settings: tuple[Any, ...], count: int, plan: Plan, *arguments: Any) -> None:
    if not all(isinstance(scalar, Scalar) for scalar in arguments[count:]):
        raise TypeError(f"the scalars of {name} must be numbers or lists")
    plan.call(name, *arguments[:count], create=settings, run=arguments[count:])


class Operator:
    """A C operator, such as Operator("RMSNorm", epsilon=1e-5), which is then called as operator(y, x, w).

    The constructor takes the scalars of the create function. A call takes the tensors, outputs included and None for
    an absent one, and then the scalars of the run. Both go by position, or by their names in the header.
    """

    def __init__(self, name: str, /, *settings: Any, **named_settings: Any) -> None:
        if name not in _core.operator_names():
            raise Error(f"there is no operator {name}; there are {', '.join(self.names())}")
        parameters = parameters_of(name)
        if not parameters.is_checked:
            raise Error(f"{name} takes arrays without descriptors; use its function", "NOT_IMPLEMENTED")
        tensors, run = parameters.tensors, parameters.run
        settings = _signature(parameters.create).bind(*settings, **named_settings).args
        if parameters.has_tensor_list:
            tensors = [*tensors[:-1], *(f"{tensors[-1]}{i}" for i in range(settings[-1]))]
        self.name = name
        self.__signature__ = _signature(tensors + run)
        self._count = len(tensors + run)
        self._function = planned(0, len(run))(partial(_call, name, settings, len(tensors)))

    @staticmethod
    def names() -> list[str]:
        """Every operator, and every further form of one."""
        return [name for name in _core.operator_names() if parameters_of(name).is_checked]

    def __call__(self, /, *arguments: Any, **named_arguments: Any) -> None:
        if named_arguments or len(arguments) != self._count:
            arguments = self.__signature__.bind(*arguments, **named_arguments).args
        self._function(*arguments)

    def __repr__(self) -> str:
        return f"<infiniop.Operator {self.name}{self.__signature__}>"
