// The part of NCCL that we call. test/unit/vendor_declarations_test.cc holds it against nccl.h.
#pragma once

#include "common/nvidia/driver.h"

namespace infini::nccl {

using Comm = struct Opaque *;

struct UniqueId {
    char internal[128];
};

// X(our name, value, the vendor's name)
#define INFINI_NCCL_CONSTANTS(X)                                                                                       \
    X(kSum, 0, ncclSum)                                                                                                \
    X(kProduct, 1, ncclProd)                                                                                           \
    X(kMax, 2, ncclMax)                                                                                                \
    X(kMin, 3, ncclMin)                                                                                                \
    X(kAverage, 4, ncclAvg)                                                                                            \
    X(kInt32, 2, ncclInt32)                                                                                            \
    X(kUint32, 3, ncclUint32)                                                                                          \
    X(kInt64, 4, ncclInt64)                                                                                            \
    X(kUint64, 5, ncclUint64)                                                                                          \
    X(kFloat16, 6, ncclFloat16)                                                                                        \
    X(kFloat32, 7, ncclFloat32)                                                                                        \
    X(kBfloat16, 9, ncclBfloat16)

INFINI_NCCL_CONSTANTS(INFINI_DECLARE_CONSTANT)

// X(our name, exported symbol, parameters...)
#define INFINI_NCCL_FUNCTIONS(X)                                                                                       \
    X(getUniqueId, ncclGetUniqueId, UniqueId *)                                                                        \
    X(commInitRank, ncclCommInitRank, Comm *, int, UniqueId, int)                                                      \
    X(commDestroy, ncclCommDestroy, Comm)                                                                              \
    X(commAbort, ncclCommAbort, Comm)                                                                                  \
    X(commGetAsyncError, ncclCommGetAsyncError, Comm, int *)                                                           \
    X(groupStart, ncclGroupStart, void)                                                                                \
    X(groupEnd, ncclGroupEnd, void)                                                                                    \
    X(allReduce, ncclAllReduce, const void *, void *, size_t, int, int, Comm, cuda::Stream)                            \
    X(reduce, ncclReduce, const void *, void *, size_t, int, int, int, Comm, cuda::Stream)                             \
    X(reduceScatter, ncclReduceScatter, const void *, void *, size_t, int, int, Comm, cuda::Stream)                    \
    X(broadcast, ncclBroadcast, const void *, void *, size_t, int, int, Comm, cuda::Stream)                            \
    X(allGather, ncclAllGather, const void *, void *, size_t, int, Comm, cuda::Stream)                                 \
    X(send, ncclSend, const void *, size_t, int, int, Comm, cuda::Stream)                                              \
    X(recv, ncclRecv, void *, size_t, int, int, Comm, cuda::Stream)

struct Api {
    Api();

    INFINI_NCCL_FUNCTIONS(INFINI_DECLARE_FUNCTION)
    const char *(*getErrorString)(int) = nullptr;
    const char *(*getLastError)(Comm) = nullptr;
};

// Throws if NCCL cannot be loaded.
const Api &api();

std::string describe(int result);
void check(int result, const char *action);

} // namespace infini::nccl
