"""PyTorch's own database of samples."""

import hypothesis
import torch

# Importing it freezes PyTorch's flags and loads a profile of Hypothesis, which other tests must not inherit.
with torch.backends.__allow_nonbracketed_mutation():
    profile = hypothesis.settings.get_current_profile_name()
    from torch.testing._internal.common_methods_invocations import op_db as op_db
    from torch.testing._internal.opinfo.core import SampleInput as SampleInput

    hypothesis.settings.load_profile(profile)
