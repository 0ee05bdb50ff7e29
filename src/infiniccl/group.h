// Each thread's open group of calls.
#pragma once

#include "infiniccl/communicator.h"

namespace infini::ccl {

void startGroup();
// The outermost end issues the calls.
void endGroup();

// Adds a call to the open group, or else issues it.
void submit(const std::shared_ptr<Communicator> &communicator, Call call);

} // namespace infini::ccl
