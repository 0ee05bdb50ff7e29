#include "fake_driver.h"

#include "common/nvidia/driver.h"

#include <array>
#include <cstdlib>
#include <deque>
#include <span>
#include <utility>

using namespace infini::cuda;

struct CUfunc_st {
    Context context;
    unsigned sharedLimit = 48 << 10;
};

struct CUuserObject_st {
    void *data;
    void (*destroy)(void *);
};

int fakeDriverVersion = 13000;
bool fakeIsHopper = false;
std::vector<FakeLaunch> fakeLaunches;
int fakeUnloads = 0;

namespace {

constexpr Result kInvalidValue = 1;
std::array<CUctx_st, 2> contexts{{{0}, {1}}};
std::deque<CUfunc_st> functions;
std::deque<CUuserObject_st> userObjects;
std::vector<UserObject> ofGraph;
thread_local std::vector<Context> stack{nullptr};

template <class T> Result give(T *out, T value) {
    *out = value;
    return kSuccess;
}

unsigned largestClusterOn(Stream stream) { return stream != nullptr ? stream->largestCluster : 16; }

} // namespace

int fakeCurrentDevice() { return stack.back() != nullptr ? stack.back()->device : -1; }

void destroyFakeGraph() {
    for (UserObject object : std::exchange(ofGraph, {})) object->destroy(object->data);
}

extern "C" {

int cuDriverGetVersion(int *version) { return give(version, fakeDriverVersion); }
int cuGetErrorName(Result /*result*/, const char **name) { return give(name, "FAKE_ERROR"); }
int cuGetErrorString(Result /*result*/, const char **text) { return give(text, "refused"); }
// NVRTC asks the driver for its own cache.
int cuGetExportTable(const void ** /*table*/, const void * /*id*/) { return kInvalidValue; }
int cuDeviceGetCount(int *count) { return give(count, 2); }
int cuDeviceGet(int *device, int ordinal) { return give(device, ordinal); }
int cuDevicePrimaryCtxRetain(Context *context, int device) { return give(context, &contexts.at(device)); }
int cuCtxGetCurrent(Context *context) { return give(context, stack.back()); }
int cuCtxSetCurrent(Context context) { return give(&stack.back(), context); }
int cuCtxPushCurrent_v2(Context context) { return give(&stack.emplace_back(), context); }
int cuFuncGetAttribute(int *value, int attribute, Function /*function*/) {
    return give(value, attribute == kFunctionMaxThreads ? 1024 : 0);
}

int cuMemAllocHost_v2(void **memory, size_t bytes) { return give(memory, std::malloc(bytes)); }

int cuCtxPopCurrent_v2(Context *context) {
    *context = stack.back();
    stack.pop_back();
    return kSuccess;
}

int cuDeviceGetAttribute(int *value, int attribute, int /*device*/) {
    switch (attribute) {
    case kDeviceMajor: return give(value, fakeIsHopper ? 9 : 8);
    case kDeviceMultiprocessors: return give(value, 108);
    case kDeviceSharedBytesOptIn: return give(value, (fakeIsHopper ? 227 : 163) << 10);
    case kDeviceClusterLaunch: return give<int>(value, fakeIsHopper ? 1 : 0);
    default: return give(value, 0);
    }
}

int cuModuleLoadDataEx(Module *module, const void * /*image*/, unsigned /*count*/, int * /*options*/,
                       void ** /*values*/) {
    return give(module, reinterpret_cast<Module>(&functions));
}

int cuModuleUnload(Module /*module*/) { return give(&fakeUnloads, fakeUnloads + 1); }

int cuStreamGetCaptureInfo_v3(Stream stream, int *status, uint64_t * /*id*/, Graph * /*graph*/, void *** /*nodes*/,
                              void ** /*edges*/, size_t * /*count*/) {
    return give(status, stream->isCapturing ? kCaptureActive : 0);
}

int cuUserObjectCreate(UserObject *object, void *data, void (*destroy)(void *), unsigned /*count*/,
                       unsigned /*flags*/) {
    return give(object, &userObjects.emplace_back(CUuserObject_st{data, destroy}));
}

int cuGraphRetainUserObject(Graph /*graph*/, UserObject object, unsigned /*count*/, unsigned /*flags*/) {
    return give(&ofGraph.emplace_back(), object);
}

int cuModuleGetFunction(Function *function, Module /*module*/, const char * /*name*/) {
    return give(function, &functions.emplace_back(CUfunc_st{stack.back()}));
}

// Every kernel takes one pointer, and all memory is on the second GPU.
int cuFuncGetParamInfo(Function /*function*/, size_t index, size_t * /*offset*/, size_t *size) {
    return index == 0 ? give(size, sizeof(void *)) : kInvalidValue;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **values, Address /*address*/) {
    for (unsigned i = 0; i < count; ++i)
        *static_cast<int *>(values[i]) =
            attributes[i] == kPointerMemoryType ? kDeviceMemory : attributes[i] == kPointerDevice;
    return kSuccess;
}

int cuFuncSetAttribute(Function function, int attribute, int value) {
    return attribute == kFunctionMaxDynamicSharedBytes ? give<unsigned>(&function->sharedLimit, value) : kSuccess;
}

int cuOccupancyMaxPotentialClusterSize(int *blocks, Function /*function*/, const LaunchConfig *config) {
    return give(blocks, static_cast<int>(largestClusterOn(config->stream)));
}

int cuLaunchKernelEx(const LaunchConfig *config, Function function, void ** /*parameters*/, void ** /*extra*/) {
    if (function->context != stack.back() || config->sharedBytes > function->sharedLimit) return kInvalidValue;
    unsigned cluster = 1;
    for (const LaunchAttribute &attribute : std::span(config->attributes, config->attributeCount)) {
        if (attribute.id == kLaunchClusterDimension) cluster = attribute.value[0];
    }
    if (cluster > largestClusterOn(config->stream)) return kInvalidValue;
    fakeLaunches.push_back({function->context->device, config->sharedBytes, cluster});
    return kSuccess;
}

} // extern "C"
