"""Which nodes of a functional graph share memory, and which updates of its inputs need no copy."""

import operator
from collections.abc import Iterator

import torch
from torch.fx import Graph, Node

from infiniop._compile.indexing import IN_PLACE
from infiniop._compile.lowering import aten


def viewed_by(node: Node) -> Node | None:
    """The tensor that a node is a view of, or a list of views of."""
    if node.op != "call_function":
        return None
    if node.target is operator.getitem:
        return viewed_by(node.args[0])
    is_view = isinstance(node.target, torch._ops.OpOverload) and node.target.is_view
    return node.args[0] if is_view or node.target is aten._unsafe_view.default else None


def _with_views(node: Node) -> Iterator[Node]:
    yield node
    for user in node.users:
        if viewed_by(user):
            yield from _with_views(user)


def is_restrided(node: Node) -> bool:
    """Whether anything looks at its storage, and not only at its elements."""
    return any("as_strided" in str(user.target) for view in _with_views(node) for user in view.users)


def updates_in_place(graph: Graph) -> dict[Node, Node]:
    """A cache's update is traced as a changed copy, and at the end a copy back. Maps the first to the second where
    nothing can tell that the input itself was changed."""
    positions = {node: position for position, node in enumerate(graph.nodes)}
    found = {}
    for copy in graph.find_nodes(op="call_function", target=aten.copy_.default):
        target, update = copy.args[:2]
        if update.target not in IN_PLACE or update.args[0] is not target:
            continue
        old = set(_with_views(target))
        readers = {user for node in old for user in node.users} - old - {copy, update}
        others: list[Node] = []
        torch.fx.map_arg((update.args[1:], update.kwargs), others.append)
        if (
            all(positions[reader] < positions[update] for reader in readers)
            and old.isdisjoint(others)
            and not is_restrided(target)
            and not any(
                user.op == "output" or (user.target is aten.copy_.default and user is not copy)
                for node in _with_views(update)
                for user in node.users
            )
        ):
            found[update] = copy
    return found
