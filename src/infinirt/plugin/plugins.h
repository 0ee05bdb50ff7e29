#pragma once

#include "common/plugin.h"
#include "infinirt/runtime.h"

namespace infini::rt {

// Registers every plug-in that works, and says on standard error why any other does not. Only the first call acts.
void loadPlugins();

// It is never destroyed.
const Runtime &makeRuntime(const Plugin &plugin);

} // namespace infini::rt
