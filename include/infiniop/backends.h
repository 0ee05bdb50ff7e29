#ifndef INFINIOP_BACKENDS_H
#define INFINIOP_BACKENDS_H

#include "handle.h"

#include <stdbool.h>

/*
 * Tells tuned kernels from decompositions. An operator describes its work as problems, such as "norm::Rows". A device
 * has a back end for a problem, or else decomposes it into simpler ones, down to those that start with "primitives::".
 * The names may change between versions.
 */

/**
 * The problems that the calling thread's last create planned, each once and in order, with spaces between them. Those
 * of a decomposition follow its own. The text lasts until the thread calls this again.
 */
__INFINI_C __export infiniStatus_t infiniopGetPlannedProblems(const char **problems);

/**
 * Whether the device has a back end for the problem of that name, or its plug-in takes the operator of that name.
 * Either may still leave unusual arguments to the decomposition. An unknown name gives false.
 */
__INFINI_C __export infiniStatus_t infiniopHasBackend(infiniopHandle_t handle, const char *name, bool *has_backend);

#endif
