"""Makes the native module use PyTorch's OpenMP runtime, whichever of the two is imported first.

The wheel has a runtime of its own, under a private name. Two runtimes would each keep a pool of spinning threads and
a thread count. So PyTorch's is loaded here as `import torch` would load it, globally, and our calls bind to that one.
"""

import ctypes
import sys
from importlib.util import find_spec
from pathlib import Path

if "torch" not in sys.modules and (_torch := find_spec("torch")) and _torch.origin:
    for _runtime in Path(_torch.origin).parent.glob("lib/libgomp*.so*"):
        ctypes.CDLL(str(_runtime), ctypes.RTLD_GLOBAL)
