"""The back end of torch.compile.

backend.py     traces to ATen with PyTorch's decompositions
graph.py       lowers each node, or leaves it to PyTorch; assembly.py makes a module of the result
ir.py          what nodes are lowered to: formulas and calls, on values with symbolic layouts
pointwise.py, operators.py, indexing.py, patterns.py     the lowerings
fusion.py      makes fused expressions of the formulas; epilogues.py first gives some of them to the GEMMs
segment.py     plans a segment's memory, and its descriptors for each set of sizes; native/program.cc runs it
"""
