"""The back end of torch.compile.

backend.py     traces to ATen, with decompositions.py
graph.py       lowers each node, or leaves it to PyTorch; assembly.py makes a module of the result
ir.py          what nodes are lowered to: formulas and calls, on values with symbolic layouts
pointwise.py, operators.py, indexing.py, vision.py, complexes.py, patterns.py    the lowerings
copies.py, masks.py, norms.py, epilogues.py    passes over their result
fusion.py      runs those, and makes fused expressions of the formulas
segment.py     plans a segment's memory, and its descriptors for each set of sizes; native/program.cc runs it
lanes.py       finds the calls that a CUDA graph may run side by side
"""
