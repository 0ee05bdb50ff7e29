// The entry points of infinirt.h: they check arguments and hand over to the current device's runtime.
#include "common/error.h"
#include "common/immortal.h"
#include "common/scratch.h"
#include "infinirt/plugin/plugins.h"

#include <array>
#include <utility>
#include <vector>

using namespace infini;
using namespace infini::rt;

namespace {

thread_local infiniDevice_t currentType = INFINI_DEVICE_CPU;
thread_local int currentId = 0;

// Every call needs it, so each type's is looked up once.
const Runtime *findRuntime(infiniDevice_t type) {
    static constinit std::array<std::atomic<const Runtime *>, kDeviceTypeLimit> known{};
    if (static_cast<unsigned>(type) >= known.size()) return nullptr;
    if (known[type] != nullptr) return known[type];
    if (type > INFINI_DEVICE_NVIDIA) loadPlugins();
    const bool isNew = type >= INFINI_DEVICE_TYPE_COUNT;
    return known[type] = isNew && findPlugin(type) == nullptr ? nullptr : findService<Runtime>(toString(type));
}

const Runtime &runtimeOf(infiniDevice_t type) {
    const Runtime *runtime = findRuntime(type);
    REQUIRE(runtime != nullptr, kUnsupportedDevice, "{} is not supported; this library runs on {}", type,
            Registration::devicesWith(nameOf<Runtime>()));
    return *runtime;
}

const Runtime &current() { return runtimeOf(currentType); }

const Graphs &currentGraphs() {
    const Graphs *graphs = current().graphs();
    REQUIRE(graphs != nullptr, kUnsupportedDevice, "the current device, {}, has no graphs", currentType);
    return *graphs;
}

int countOf(infiniDevice_t type) {
    const Runtime *runtime = findRuntime(type);
    return runtime != nullptr ? runtime->deviceCount() : 0;
}

std::vector<infinirtDeviceTypeInfo_t> listTypes() {
    std::vector<infinirtDeviceTypeInfo_t> types;
    for (int number = 0; number < kDeviceTypeLimit; ++number) {
        const auto type = static_cast<infiniDevice_t>(number);
        if (findRuntime(type) != nullptr) types.push_back({type, toString(type)});
    }
    return types;
}

void createEvent(infinirtEvent_t *event_ptr, uint32_t flags) {
    REQUIRE_NOT_NULL(event_ptr);
    *event_ptr = current().createEvent(flags);
}

void allocate(void **p_ptr, size_t size, Order order) {
    REQUIRE_NOT_NULL(p_ptr);
    const Runtime &runtime = current();
    *p_ptr = size > 0 ? runtime.allocate(size, order) : nullptr;
}

void release(void *ptr, Order order) {
    if (ptr != nullptr) current().release(ptr, order);
}

void copy(void *dst, const void *src, size_t size, infinirtMemcpyKind_t kind, Order order) {
    REQUIRE(static_cast<unsigned>(kind) <= INFINIRT_MEMCPY_D2D, kBadParam, "kind {} is not a direction of copy",
            static_cast<int>(kind));
    if (size == 0) return;
    REQUIRE_NOT_NULL(dst);
    REQUIRE_NOT_NULL(src);
    current().copy(dst, src, size, order);
}

void fill(void *ptr, int value, size_t count, Order order) {
    if (count == 0) return;
    REQUIRE_NOT_NULL(ptr);
    current().fill(ptr, static_cast<unsigned char>(value), count, order);
}

// Unlike infinirtSetDevice, this selects nothing in the driver.
class ScopedDevice {
public:
    ScopedDevice(infiniDevice_t type, int id)
        : type_(std::exchange(currentType, type)), id_(std::exchange(currentId, id)) {}
    ~ScopedDevice() { currentType = type_, currentId = id_; }
    ScopedDevice(const ScopedDevice &) = delete;
    ScopedDevice &operator=(const ScopedDevice &) = delete;

private:
    infiniDevice_t type_;
    int id_;
};

} // namespace

int rt::currentDeviceId() { return currentId; }

infiniStatus_t infinirtBorrowScratch(infiniDevice_t type, int id, void **memory, size_t bytes, void *stream) {
    const ScopedDevice device(type, id);
    return guard(__func__, [&] { allocate(memory, bytes, stream); });
}

infiniStatus_t infinirtReturnScratch(infiniDevice_t type, int id, void *memory, void *stream) {
    const ScopedDevice device(type, id);
    return guard(__func__, [&] { release(memory, stream); });
}

infiniStatus_t infinirtInit() { return INFINI_STATUS_SUCCESS; }

infiniStatus_t infinirtGetAllDeviceCount(int *count_array) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(count_array);
        for (int type = 0; type < INFINI_DEVICE_TYPE_COUNT; ++type) {
            count_array[type] = countOf(static_cast<infiniDevice_t>(type));
        }
    });
}

infiniStatus_t infinirtGetDeviceCount(infiniDevice_t device, int *count) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(count);
        const bool isListed =
            static_cast<unsigned>(device) < INFINI_DEVICE_TYPE_COUNT || device == INFINI_DEVICE_OPENCL;
        REQUIRE(isListed || findRuntime(device) != nullptr, kUnsupportedDevice, "{} is not a device type",
                static_cast<int>(device));
        *count = countOf(device);
    });
}

infiniStatus_t infinirtListDeviceTypes(const infinirtDeviceTypeInfo_t **types, size_t *count) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(types);
        REQUIRE_NOT_NULL(count);
        static const auto &kListed = immortal<std::vector<infinirtDeviceTypeInfo_t>>(listTypes());
        *types = kListed.data();
        *count = kListed.size();
    });
}

infiniStatus_t infinirtSetDevice(infiniDevice_t device, int device_id) {
    // Recorded first: a caller that ignores a failure must not go on to hand GPU pointers to the CPU.
    currentType = device;
    currentId = device_id;
    return guard(__func__, [&] { runtimeOf(device).select(device_id); });
}

infiniStatus_t infinirtGetDevice(infiniDevice_t *device_ptr, int *device_id_ptr) {
    return guard(__func__, [&] {
        REQUIRE(device_ptr != nullptr || device_id_ptr != nullptr, kNullPointer, "both pointers are NULL");
        if (device_ptr != nullptr) *device_ptr = currentType;
        if (device_id_ptr != nullptr) *device_id_ptr = currentId;
    });
}

infiniStatus_t infinirtGetMemInfo(infiniDevice_t device, int device_id, size_t *free_bytes, size_t *total_bytes) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(free_bytes);
        REQUIRE_NOT_NULL(total_bytes);
        const MemoryInfo memory = runtimeOf(device).memoryInfo(device_id);
        *free_bytes = memory.free;
        *total_bytes = memory.total;
    });
}

infiniStatus_t infinirtGetDeviceResourceSnapshot(infiniDevice_t device, int device_id,
                                                 infinirtDeviceResourceSnapshot_t *snapshot) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(snapshot);
        const MemoryInfo memory = runtimeOf(device).memoryInfo(device_id);
        *snapshot = {.device_type = device,
                     .device_id = device_id,
                     .valid_fields = INFINIRT_RESOURCE_FIELD_MEMORY_CAPACITY,
                     .free_bytes = memory.free,
                     .total_bytes = memory.total,
                     .used_bytes = memory.total - memory.free};
    });
}

infiniStatus_t infinirtDeviceSynchronize() {
    return guard(__func__, [] { current().synchronize(); });
}

infiniStatus_t infinirtPollAsyncError() {
    return guard(__func__, [] { current().pollFaults(); });
}

infiniStatus_t infinirtStreamCreate(infinirtStream_t *stream_ptr) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(stream_ptr);
        *stream_ptr = current().createStream();
    });
}

infiniStatus_t infinirtStreamDestroy(infinirtStream_t stream) {
    return guard(__func__, [&] {
        if (stream != nullptr) current().destroyStream(stream);
    });
}

infiniStatus_t infinirtStreamSynchronize(infinirtStream_t stream) {
    return guard(__func__, [&] { current().synchronizeStream(stream); });
}

infiniStatus_t infinirtStreamWaitEvent(infinirtStream_t stream, infinirtEvent_t event) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(event);
        current().waitForEvent(stream, event);
    });
}

infiniStatus_t infinirtEventCreate(infinirtEvent_t *event_ptr) {
    return guard(__func__, [&] { createEvent(event_ptr, INFINIRT_EVENT_DEFAULT); });
}

infiniStatus_t infinirtEventCreateWithFlags(infinirtEvent_t *event_ptr, uint32_t flags) {
    return guard(__func__, [&] { createEvent(event_ptr, flags); });
}

infiniStatus_t infinirtEventRecord(infinirtEvent_t event, infinirtStream_t stream) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(event);
        current().recordEvent(event, stream);
    });
}

infiniStatus_t infinirtEventQuery(infinirtEvent_t event, infinirtEventStatus_t *status_ptr) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(event);
        REQUIRE_NOT_NULL(status_ptr);
        *status_ptr = current().isComplete(event) ? INFINIRT_EVENT_COMPLETE : INFINIRT_EVENT_NOT_READY;
    });
}

infiniStatus_t infinirtEventSynchronize(infinirtEvent_t event) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(event);
        current().synchronizeEvent(event);
    });
}

infiniStatus_t infinirtEventDestroy(infinirtEvent_t event) {
    return guard(__func__, [&] {
        if (event != nullptr) current().destroyEvent(event);
    });
}

infiniStatus_t infinirtEventElapsedTime(float *ms_ptr, infinirtEvent_t start, infinirtEvent_t end) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(ms_ptr);
        REQUIRE_NOT_NULL(start);
        REQUIRE_NOT_NULL(end);
        *ms_ptr = current().millisecondsBetween(start, end);
    });
}

infiniStatus_t infinirtMalloc(void **p_ptr, size_t size) {
    return guard(__func__, [&] { allocate(p_ptr, size, std::nullopt); });
}

infiniStatus_t infinirtMallocAsync(void **p_ptr, size_t size, infinirtStream_t stream) {
    return guard(__func__, [&] { allocate(p_ptr, size, stream); });
}

infiniStatus_t infinirtMallocHost(void **p_ptr, size_t size) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(p_ptr);
        const Runtime &runtime = current();
        *p_ptr = size > 0 ? runtime.allocateHost(size) : nullptr;
    });
}

infiniStatus_t infinirtFree(void *ptr) {
    return guard(__func__, [&] { release(ptr, std::nullopt); });
}

infiniStatus_t infinirtFreeAsync(void *ptr, infinirtStream_t stream) {
    return guard(__func__, [&] { release(ptr, stream); });
}

infiniStatus_t infinirtFreeHost(void *ptr) {
    return guard(__func__, [&] {
        if (ptr != nullptr) current().releaseHost(ptr);
    });
}

infiniStatus_t infinirtMemcpy(void *dst, const void *src, size_t size, infinirtMemcpyKind_t kind) {
    return guard(__func__, [&] { copy(dst, src, size, kind, std::nullopt); });
}

infiniStatus_t infinirtMemcpyAsync(void *dst, const void *src, size_t size, infinirtMemcpyKind_t kind,
                                   infinirtStream_t stream) {
    return guard(__func__, [&] { copy(dst, src, size, kind, stream); });
}

infiniStatus_t infinirtMemset(void *ptr, int value, size_t count) {
    return guard(__func__, [&] { fill(ptr, value, count, std::nullopt); });
}

infiniStatus_t infinirtMemsetAsync(void *ptr, int value, size_t count, infinirtStream_t stream) {
    return guard(__func__, [&] { fill(ptr, value, count, stream); });
}

infiniStatus_t infinirtStreamBeginCapture(infinirtStream_t stream, infinirtStreamCaptureMode_t mode) {
    return guard(__func__, [&] { currentGraphs().beginCapture(stream, mode); });
}

infiniStatus_t infinirtStreamEndCapture(infinirtStream_t stream, infinirtGraph_t *graph_ptr) {
    return guard(__func__, [&] {
        const Graphs &graphs = currentGraphs();
        REQUIRE_NOT_NULL(graph_ptr);
        *graph_ptr = graphs.endCapture(stream);
    });
}

infiniStatus_t infinirtGraphDestroy(infinirtGraph_t graph) {
    return guard(__func__, [&] { currentGraphs().destroyGraph(graph); });
}

infiniStatus_t infinirtGraphInstantiate(infinirtGraphExec_t *graph_exec_ptr, infinirtGraph_t graph,
                                        infinirtGraphNode_t * /*node_ptr*/, char * /*log_buffer*/,
                                        size_t /*buffer_size*/) {
    return guard(__func__, [&] {
        const Graphs &graphs = currentGraphs();
        REQUIRE_NOT_NULL(graph_exec_ptr);
        REQUIRE_NOT_NULL(graph);
        *graph_exec_ptr = graphs.instantiate(graph);
    });
}

infiniStatus_t infinirtGraphExecDestroy(infinirtGraphExec_t graph_exec) {
    return guard(__func__, [&] { currentGraphs().destroyExecutable(graph_exec); });
}

infiniStatus_t infinirtGraphLuanch(infinirtGraphExec_t graph_exec, infinirtStream_t stream) {
    return guard(__func__, [&] {
        const Graphs &graphs = currentGraphs();
        REQUIRE_NOT_NULL(graph_exec);
        graphs.launch(graph_exec, stream);
    });
}
