// Compiles kernels before they are asked for. A create is rehearsed on a device that only notes what its planners load,
// so they need do nothing for it.
#pragma once

#include "infiniop/devices/jit/threads.h"
#include "infiniop/devices/nvidia/device.h"

namespace infini::nvidia {

// For a new handle. If the disk cache is empty, this starts on the usual kernels of a language model, which has its
// weights to load meanwhile.
void openBackground(const Device &device);

// Compiles all the kernels of the calling thread's create at once. Those of its other sizes follow in the background,
// and after an Embedding so do the usual kernels of a language model. It acts once in a create, and never offline.
void compileAhead(const Device &device);

// The same, unless the process has seen a create that differs only in its sizes.
void compileAheadIfNew(const Device &device, const OperatorCall &call);

// For a planner on an offline device. If that is a rehearsal, `prepare` runs once in the background. It may load a
// library, but must not touch the GPU, where it could disturb a graph capture.
void prepareAhead(const Device &device, const char *name, const jit::Task &prepare);

} // namespace infini::nvidia
