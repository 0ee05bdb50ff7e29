"""Makes a module of a lowered graph, in which a segment stands for each run of operations."""

import operator
from collections.abc import Iterator

import torch
from torch.fx import Graph, GraphModule, Node

from infiniop._compile.fusion import fuse
from infiniop._compile.graph import LoweredGraph, Run, has_complex_result
from infiniop._compile.ir import Call, Storage, live_operations
from infiniop._compile.kinds import compile_together
from infiniop._compile.segment import Segment


def _storages_behind(lowered: LoweredGraph, node: Node) -> Iterator[Storage]:
    """Those that PyTorch needs for the node's inputs."""
    for source in node.all_input_nodes:
        if source in lowered.deferred:
            yield from _storages_behind(lowered, source)
        elif source in lowered.values:
            yield lowered.values[source].storage


def _calls_of_runs(lowered: LoweredGraph) -> dict[int, tuple[list[Call], set[Storage]]]:
    """By position among the parts: a run's calls without the dead ones, and the storages that it hands on."""
    needed: set[Storage] = set()
    found = {}
    for position, part in reversed(list(enumerate(lowered.parts))):
        if not isinstance(part, Run):
            needed.update(_storages_behind(lowered, part))
            continue
        kept = set(needed)
        found[position] = fuse(live_operations(part.operations, needed), kept, part.device, lowered.hints), kept
    return found


def assemble(original: GraphModule, lowered: LoweredGraph, replays: bool) -> tuple[GraphModule, list[Call]]:
    """Also returns all its calls. Raises Error if a GPU refuses one."""
    graph = Graph()
    made: dict[Node, Node] = {}
    produced: dict[Node, Node] = {}  # By segments, in their own layout.

    def counterpart(node: Node) -> Node:
        if node not in made and node in produced:
            is_reordered = lowered.values[node].storage.is_reordered
            made[node] = graph.call_method("contiguous", (produced[node],)) if is_reordered else produced[node]
            if has_complex_result(node):
                made[node] = graph.call_function(torch.view_as_complex, (made[node],))
        elif node not in made:
            made[node] = counterpart(lowered.same[node]) if node in lowered.same else graph.node_copy(node, counterpart)
        return made[node]

    def input_for(node: Node) -> Node:
        if node in produced:
            return produced[node]
        given = counterpart(node)
        return graph.call_function(torch.view_as_real, (given,)) if has_complex_result(node) else given

    runs = _calls_of_runs(lowered)
    devices = {position: part.device for position, part in enumerate(lowered.parts) if isinstance(part, Run)}
    compile_together(
        [(x, device) for i, device in devices.items() if device != "cpu" for x in runs[i][0]], lowered.hints
    )
    for position, part in enumerate(lowered.parts):
        if not isinstance(part, Run):
            counterpart(part)
            continue
        calls, kept = runs[position]
        written = dict.fromkeys(x.storage for call in calls for x in call.writes if not x.storage.is_given)
        inputs = dict.fromkeys(
            x.storage for call in calls for x in (*call.writes, *call.reads) if x.storage not in written
        )
        outputs = [storage for storage in written if storage in kept]
        if calls:
            values = ([lowered.values[storage.node] for storage in storages] for storages in (inputs, outputs))
            segment = Segment(calls, next(values), next(values), part.device, lowered.hints, replays)
            sizes, tensors = (
                tuple(map(counterpart, lowered.symbols.values())),
                [input_for(x.node) for x in inputs],
            )
            results = graph.call_function(segment.run, (sizes, tensors))
            produced |= {x.node: graph.call_function(operator.getitem, (results, i)) for i, x in enumerate(outputs)}
    return GraphModule(original, graph), [call for calls, _ in runs.values() for call in calls]
