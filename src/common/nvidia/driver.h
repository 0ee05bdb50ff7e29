// The part of the CUDA driver API that we call, declared here so that the build needs no toolkit.
// test/unit/vendor_declarations_test.cc holds it against cuda.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

// The driver's own tags, so that the handles have the same types as in cuda.h.
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUmod_st;
struct CUstream_st;
struct CUuserObject_st;

namespace infini::cuda {

using Result = int;
using Address = unsigned long long;
using Context = CUctx_st *;
using Event = CUevent_st *;
using Function = CUfunc_st *;
using Graph = CUgraph_st *;
using GraphExec = CUgraphExec_st *;
using Module = CUmod_st *;
using Stream = CUstream_st *;
using UserObject = CUuserObject_st *;

// X(our name, value, the vendor's name)
#define INFINI_CUDA_CONSTANTS(X)                                                                                       \
    X(kSuccess, 0, CUDA_SUCCESS)                                                                                       \
    X(kErrorDeinitialized, 4, CUDA_ERROR_DEINITIALIZED)                                                                \
    X(kErrorNotFound, 500, CUDA_ERROR_NOT_FOUND)                                                                       \
    X(kErrorNotReady, 600, CUDA_ERROR_NOT_READY)                                                                       \
    X(kEventBlockingSync, 1, CU_EVENT_BLOCKING_SYNC)                                                                   \
    X(kEventDisableTiming, 2, CU_EVENT_DISABLE_TIMING)                                                                 \
    X(kCaptureGlobal, 0, CU_STREAM_CAPTURE_MODE_GLOBAL)                                                                \
    X(kCaptureThreadLocal, 1, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)                                                     \
    X(kCaptureRelaxed, 2, CU_STREAM_CAPTURE_MODE_RELAXED)                                                              \
    X(kCaptureActive, 1, CU_STREAM_CAPTURE_STATUS_ACTIVE)                                                              \
    X(kUserObjectNoSync, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)                                                         \
    X(kUserObjectMove, 1, CU_GRAPH_USER_OBJECT_MOVE)                                                                   \
    X(kDeviceMultiprocessors, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)                                            \
    X(kDeviceL2Bytes, 38, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)                                                           \
    X(kDeviceMajor, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)                                                  \
    X(kDeviceMinor, 76, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)                                                  \
    X(kDeviceSharedBytesOptIn, 97, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)                              \
    X(kDeviceClusterLaunch, 120, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)                                                   \
    X(kJitErrorLog, 5, CU_JIT_ERROR_LOG_BUFFER)                                                                        \
    X(kJitErrorLogBytes, 6, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)                                                        \
    X(kPointerMemoryType, 2, CU_POINTER_ATTRIBUTE_MEMORY_TYPE)                                                         \
    X(kPointerIsManaged, 8, CU_POINTER_ATTRIBUTE_IS_MANAGED)                                                           \
    X(kPointerDevice, 9, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)                                                          \
    X(kDeviceMemory, 2, CU_MEMORYTYPE_DEVICE)                                                                          \
    X(kFunctionMaxThreads, 0, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)                                                 \
    X(kFunctionLocalBytes, 3, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)                                                      \
    X(kFunctionRegisters, 4, CU_FUNC_ATTRIBUTE_NUM_REGS)                                                               \
    X(kFunctionStaticSharedBytes, 1, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)                                              \
    X(kFunctionMaxDynamicSharedBytes, 8, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)                              \
    X(kFunctionLargeClusters, 14, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)                                 \
    X(kTensorMapWords8, 0, CU_TENSOR_MAP_DATA_TYPE_UINT8)                                                              \
    X(kTensorMapWords16, 1, CU_TENSOR_MAP_DATA_TYPE_UINT16)                                                            \
    X(kTensorMapWords32, 2, CU_TENSOR_MAP_DATA_TYPE_UINT32)                                                            \
    X(kTensorMapNotInterleaved, 0, CU_TENSOR_MAP_INTERLEAVE_NONE)                                                      \
    X(kTensorMapNotSwizzled, 0, CU_TENSOR_MAP_SWIZZLE_NONE)                                                            \
    X(kTensorMapSwizzle128, 3, CU_TENSOR_MAP_SWIZZLE_128B)                                                             \
    X(kTensorMapFetch128, 2, CU_TENSOR_MAP_L2_PROMOTION_L2_128B)                                                       \
    X(kTensorMapZeroFill, 0, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)                                                        \
    X(kLaunchClusterDimension, 4, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)                                               \
    X(kLaunchProgrammaticSerialization, 6, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)

#define INFINI_DECLARE_CONSTANT(name, value, vendorName) inline constexpr int name = value;
INFINI_CUDA_CONSTANTS(INFINI_DECLARE_CONSTANT)

struct LaunchAttribute {
    int id;
    alignas(8) unsigned value[16];
};

struct LaunchConfig {
    unsigned grid[3];
    unsigned block[3];
    unsigned sharedBytes;
    Stream stream;
    LaunchAttribute *attributes;
    unsigned attributeCount;
};

// X(our name, exported symbol, parameters...)
#define INFINI_CUDA_FUNCTIONS(X)                                                                                       \
    X(init, cuInit, unsigned)                                                                                          \
    X(driverGetVersion, cuDriverGetVersion, int *)                                                                     \
    X(getErrorName, cuGetErrorName, Result, const char **)                                                             \
    X(getErrorString, cuGetErrorString, Result, const char **)                                                         \
    X(deviceGet, cuDeviceGet, int *, int)                                                                              \
    X(deviceGetCount, cuDeviceGetCount, int *)                                                                         \
    X(deviceGetName, cuDeviceGetName, char *, int, int)                                                                \
    X(deviceGetAttribute, cuDeviceGetAttribute, int *, int, int)                                                       \
    X(primaryCtxRetain, cuDevicePrimaryCtxRetain, Context *, int)                                                      \
    X(ctxGetCurrent, cuCtxGetCurrent, Context *)                                                                       \
    X(ctxSetCurrent, cuCtxSetCurrent, Context)                                                                         \
    X(ctxPushCurrent, cuCtxPushCurrent_v2, Context)                                                                    \
    X(ctxPopCurrent, cuCtxPopCurrent_v2, Context *)                                                                    \
    X(ctxSynchronize, cuCtxSynchronize, void)                                                                          \
    X(streamCreate, cuStreamCreate, Stream *, unsigned)                                                                \
    X(streamDestroy, cuStreamDestroy_v2, Stream)                                                                       \
    X(streamSynchronize, cuStreamSynchronize, Stream)                                                                  \
    X(streamWaitEvent, cuStreamWaitEvent, Stream, Event, unsigned)                                                     \
    X(streamWriteValue, cuStreamWriteValue32_v2, Stream, Address, uint32_t, unsigned)                                  \
    X(streamBeginCapture, cuStreamBeginCapture_v2, Stream, int)                                                        \
    X(streamEndCapture, cuStreamEndCapture, Stream, Graph *)                                                           \
    X(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode, int *)                                                   \
    X(eventCreate, cuEventCreate, Event *, unsigned)                                                                   \
    X(eventRecord, cuEventRecord, Event, Stream)                                                                       \
    X(eventQuery, cuEventQuery, Event)                                                                                 \
    X(eventSynchronize, cuEventSynchronize, Event)                                                                     \
    X(eventDestroy, cuEventDestroy_v2, Event)                                                                          \
    X(eventElapsedTime, cuEventElapsedTime, float *, Event, Event)                                                     \
    X(memGetInfo, cuMemGetInfo_v2, size_t *, size_t *)                                                                 \
    X(memAlloc, cuMemAlloc_v2, Address *, size_t)                                                                      \
    X(memFree, cuMemFree_v2, Address)                                                                                  \
    X(memAllocHost, cuMemAllocHost_v2, void **, size_t)                                                                \
    X(memFreeHost, cuMemFreeHost, void *)                                                                              \
    X(memAllocAsync, cuMemAllocAsync, Address *, size_t, Stream)                                                       \
    X(memFreeAsync, cuMemFreeAsync, Address, Stream)                                                                   \
    X(memcpy, cuMemcpy, Address, Address, size_t)                                                                      \
    X(memcpyAsync, cuMemcpyAsync, Address, Address, size_t, Stream)                                                    \
    X(memset, cuMemsetD8_v2, Address, unsigned char, size_t)                                                           \
    X(memsetAsync, cuMemsetD8Async, Address, unsigned char, size_t, Stream)                                            \
    X(graphInstantiate, cuGraphInstantiateWithFlags, GraphExec *, Graph, unsigned long long)                           \
    X(graphLaunch, cuGraphLaunch, GraphExec, Stream)                                                                   \
    X(graphDestroy, cuGraphDestroy, Graph)                                                                             \
    X(graphExecDestroy, cuGraphExecDestroy, GraphExec)                                                                 \
    X(userObjectCreate, cuUserObjectCreate, UserObject *, void *, void (*)(void *), unsigned, unsigned)                \
    X(graphRetainUserObject, cuGraphRetainUserObject, Graph, UserObject, unsigned, unsigned)                           \
    X(moduleLoadData, cuModuleLoadData, Module *, const void *)                                                        \
    X(moduleLoadDataEx, cuModuleLoadDataEx, Module *, const void *, unsigned, int *, void **)                          \
    X(moduleUnload, cuModuleUnload, Module)                                                                            \
    X(pointerGetAttributes, cuPointerGetAttributes, unsigned, int *, void **, Address)                                 \
    X(suggestBlockSize, cuOccupancyMaxPotentialBlockSize, int *, int *, Function, size_t (*)(int), size_t, int)        \
    X(largestCluster, cuOccupancyMaxPotentialClusterSize, int *, Function, const LaunchConfig *)                       \
    X(moduleGetFunction, cuModuleGetFunction, Function *, Module, const char *)                                        \
    X(funcGetAttribute, cuFuncGetAttribute, int *, int, Function)                                                      \
    X(funcSetAttribute, cuFuncSetAttribute, Function, int, int)                                                        \
    X(tensorMapEncodeTiled, cuTensorMapEncodeTiled, void *, int, uint32_t, void *, const uint64_t *, const uint64_t *, \
      const uint32_t *, const uint32_t *, int, int, int, int)                                                          \
    X(launchKernelEx, cuLaunchKernelEx, const LaunchConfig *, Function, void **, void **)

// Null with a driver older than CUDA 12.4.
#define INFINI_CUDA_RECENT_FUNCTIONS(X)                                                                                \
    X(funcGetParamInfo, cuFuncGetParamInfo, Function, size_t, size_t *, size_t *)                                      \
    X(streamGetCaptureInfo, cuStreamGetCaptureInfo_v3, Stream, int *, uint64_t *, Graph *, void ***, void **, size_t *)

#define INFINI_DECLARE_FUNCTION(name, symbol, ...) int (*name)(__VA_ARGS__) = nullptr;
#define INFINI_BIND_FUNCTION(name, symbol, ...) library.bind(name, #symbol);

struct Driver {
    Driver();

    INFINI_CUDA_FUNCTIONS(INFINI_DECLARE_FUNCTION)
    INFINI_CUDA_RECENT_FUNCTIONS(INFINI_DECLARE_FUNCTION)
    int version = 0; // 13000 for CUDA 13.0
    int deviceCount = 0;
};

// The loaded and initialised driver. Throws DEVICE_NOT_FOUND, with the reason, if there is none.
const Driver &driver();
// The same, or null.
const Driver *findDriver();

// The most blocks that a cluster of this launch can have, on the part of the GPU that its stream may use.
unsigned largestCluster(Function function, const LaunchConfig &config);

std::string describe(Result result);
[[noreturn]] void throwDriverError(Result result, const char *action);

inline void check(Result result, const char *action) {
    if (result != kSuccess) throwDriverError(result, action);
}

} // namespace infini::cuda
