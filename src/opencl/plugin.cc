// The table of <infiniop/plugin.h>.
#include "plan.h"

namespace infini::opencl {
namespace {

struct Event {
    Marker latest() {
        requireNoFork();
        const std::lock_guard lock(mutex);
        return marker;
    }

    Device &device;
    std::mutex mutex = {};
    Marker marker = {};
};

struct Kernel {
    Device &device;
    Plan plan;
};

Event &eventOf(infinirtEvent_t event) { return *static_cast<Event *>(event); }
Stream &streamOf(int device, infinirtStream_t stream) { return Device::open(device).streamOf(stream); }

// Makes an entry point of a function that throws.
template <auto kFunction, class... Args> infiniStatus_t guarded(Args... args) noexcept {
    try {
        kFunction(args...);
        return INFINI_STATUS_SUCCESS;
    } catch (const Failure &failure) {
        return host->set_error(failure.status, failure.what());
    } catch (const std::exception &error) {
        return host->set_error(INFINI_STATUS_INTERNAL_ERROR, error.what());
    }
}

int countDevices() noexcept {
    try {
        return Device::count();
    } catch (const std::exception &) {
        return 0;
    }
}

void openDevice(int device, const char **description) {
    *description = Device::open(device).traits.description.c_str();
}

void memoryInfo(int number, size_t *freeBytes, size_t *totalBytes) {
    Device &device = Device::open(number);
    *freeBytes = device.freeBytes();
    *totalBytes = device.traits.memoryBytes;
}

void synchronize(int device) { Device::open(device).synchronize(); }

void createStream(int device, infinirtStream_t *stream) { *stream = Device::open(device).createStream(); }
void destroyStream(int device, infinirtStream_t stream) {
    Device::open(device).destroyStream(static_cast<Stream *>(stream));
}
void synchronizeStream(int device, infinirtStream_t stream) { streamOf(device, stream).synchronize(); }

void waitForEvent(int device, infinirtStream_t stream, infinirtEvent_t awaited) {
    Event &event = eventOf(awaited);
    const Marker marker = event.latest();
    if (event.device.number != device) return event.device.wait(marker); // Contexts share no events.
    if (cl_event handle = marker.get())
        CL_CALL(EnqueueBarrierWithWaitList, streamOf(device, stream).queue(), 1, &handle, nullptr);
}

void createEvent(int device, infinirtEvent_t *event) { *event = new Event{Device::open(device)}; }
void destroyEvent(infinirtEvent_t event) { delete &eventOf(event); }
void synchronizeEvent(infinirtEvent_t event) { eventOf(event).device.wait(eventOf(event).latest()); }

void recordEvent(infinirtEvent_t recorded, infinirtStream_t stream) {
    Event &event = eventOf(recorded);
    Marker marker = streamOf(event.device.number, stream).mark();
    const std::lock_guard lock(event.mutex);
    event.marker = std::move(marker);
}

void queryEvent(infinirtEvent_t event, infinirtEventStatus_t *status) {
    const Marker marker = eventOf(event).latest();
    *status = isComplete(marker) ? INFINIRT_EVENT_COMPLETE : INFINIRT_EVENT_NOT_READY;
    if (*status == INFINIRT_EVENT_COMPLETE) eventOf(event).device.wait(marker);
}

void elapsedTime(float *milliseconds, infinirtEvent_t start, infinirtEvent_t end) {
    const auto nanosecondsAt = [](infinirtEvent_t event) {
        const Marker marker = eventOf(event).latest();
        if (!marker || !isComplete(marker))
            throw Failure(INFINI_STATUS_BAD_PARAM, "both events must have been recorded, and be complete");
        cl_ulong time = 0;
        CL_CALL(GetEventProfilingInfo, marker.get(), CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr);
        return time;
    };
    *milliseconds = static_cast<float>(static_cast<int64_t>(nanosecondsAt(end) - nanosecondsAt(start))) * 1e-6F;
}

void allocate(int device, void **memory, size_t bytes) { *memory = Device::open(device).allocate(bytes); }
void release(int device, void *memory, infinirtStream_t stream) {
    Device::open(device).release(memory, streamOf(device, stream).mark());
}
int owns(const void *address) noexcept { return Device::ownerOf(address) != nullptr ? 1 : 0; }

void copy(int device, void *dst, const void *src, size_t bytes, infinirtMemcpyKind_t /*kind*/,
          infinirtStream_t stream) {
    Device::open(device).copy(dst, src, bytes, streamOf(device, stream));
}

void fill(int device, void *memory, unsigned char value, size_t bytes, infinirtStream_t stream) {
    streamOf(device, stream).fill(memory, value, bytes);
}

Plan planOf(const Planner &planner, const infiniopProblem_t &problem) {
    switch (problem.kind) {
    case INFINIOP_PROBLEM_COPY: return planCopy(planner, problem);
    case INFINIOP_PROBLEM_FILL: return planFill(planner, problem);
    case INFINIOP_PROBLEM_MAP: return planMap(planner, problem);
    case INFINIOP_PROBLEM_ROWS: return planRows(planner, problem);
    case INFINIOP_PROBLEM_REDUCE: return planReduce(planner, problem);
    case INFINIOP_PROBLEM_SCAN: return planScan(planner, problem);
    case INFINIOP_PROBLEM_SORT: return planSort(planner, problem.tensors[0].shape[0], problem.tensors[0].shape[1]);
    case INFINIOP_PROBLEM_GATHER: return planGather(planner, problem);
    case INFINIOP_PROBLEM_SCATTER: return planScatter(planner, problem);
    case INFINIOP_PROBLEM_GEMM: return planGemm(planner, problem);
    case INFINIOP_PROBLEM_INT4_GEMM: return planInt4Gemm(planner, problem);
    case INFINIOP_PROBLEM_OPERATOR:
        return std::string_view(problem.name) == "NormRoPECaching" ? planRopeCaching(planner, problem)
                                                                   : planAttention(planner, problem);
    default: return {};
    }
}

// NULL if the problem is declined.
void offerKernel(int number, const infiniopProblem_t *problem, void **kernel, size_t *workspaceSize) {
    Device &device = Device::open(number);
    Plan plan = planOf({device, withFeatures(device.traits), *problem->cache}, *problem);
    *workspaceSize = plan.workspaceSize;
    *kernel = plan.run ? new Kernel{device, std::move(plan)} : nullptr;
}

infiniStatus_t createKernel(int number, const infiniopProblem_t *problem, void **kernel, size_t *workspaceSize) {
    const infiniStatus_t status = guarded<offerKernel>(number, problem, kernel, workspaceSize);
    return status == INFINI_STATUS_SUCCESS && *kernel == nullptr ? INFINI_STATUS_NOT_IMPLEMENTED : status;
}

void runKernel(void *created, void *const *data, const infiniopValue_t *scalars, void *workspace,
               infinirtStream_t given) {
    requireNoFork();
    const Kernel &kernel = *static_cast<Kernel *>(created);
    Stream &stream = kernel.device.streamOf(given);
    kernel.plan.run({data, scalars, static_cast<char *>(workspace), stream});
    // A driver may hold work back until then. NVIDIA's does not, and would spend a microsecond.
    if (!kernel.device.traits.hasPtx) CL_CALL(Flush, stream.queue());
}

void destroyKernel(void *kernel) noexcept { delete static_cast<Kernel *>(kernel); }

constexpr const char *kOperators[] = {"ROWS",
                                      "INT4_GEMM",
                                      "GeneralAttention",
                                      "FlashAttention",
                                      "PagedAttention",
                                      "PagedAttentionPrefill",
                                      "NormRoPECaching",
                                      nullptr};

constexpr infiniopPlugin_t kPlugin{.version = INFINIOP_PLUGIN_VERSION,
                                   .type = INFINI_DEVICE_OPENCL,
                                   .name = "OPENCL",
                                   .count_devices = countDevices,
                                   .open_device = guarded<openDevice>,
                                   .memory_info = guarded<memoryInfo>,
                                   .synchronize = guarded<synchronize>,
                                   .create_stream = guarded<createStream>,
                                   .destroy_stream = guarded<destroyStream>,
                                   .synchronize_stream = guarded<synchronizeStream>,
                                   .wait_for_event = guarded<waitForEvent>,
                                   .create_event = guarded<createEvent>,
                                   .destroy_event = guarded<destroyEvent>,
                                   .record_event = guarded<recordEvent>,
                                   .query_event = guarded<queryEvent>,
                                   .synchronize_event = guarded<synchronizeEvent>,
                                   .elapsed_time = guarded<elapsedTime>,
                                   .allocate = guarded<allocate>,
                                   .release = guarded<release>,
                                   .owns = owns,
                                   .copy = guarded<copy>,
                                   .fill = guarded<fill>,
                                   .create_kernel = createKernel,
                                   .run_kernel = guarded<runKernel>,
                                   .destroy_kernel = destroyKernel,
                                   .operators = kOperators};

} // namespace
} // namespace infini::opencl

const infiniopPlugin_t *infiniopPluginInit(const infiniopPluginHost_t *host) {
    infini::opencl::host = host;
    return &infini::opencl::kPlugin;
}
