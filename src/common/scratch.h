// Memory for one run, ordered by its stream, on any device. It leaves the calling thread's device and context as they
// are.
#pragma once

#include <infinicore.h>

#include <cstddef>

// Between our libraries alone.
extern "C" __export infiniStatus_t infinirtBorrowScratch(infiniDevice_t type, int id, void **memory, size_t bytes,
                                                         void *stream);
extern "C" __export infiniStatus_t infinirtReturnScratch(infiniDevice_t type, int id, void *memory, void *stream);
