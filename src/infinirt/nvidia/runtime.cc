#include "infinirt/runtime.h"

#include "common/error.h"
#include "common/faults.h"
#include "common/immortal.h"
#include "common/nvidia/context.h"

#include <mutex>
#include <vector>

namespace infini::rt {
namespace {

using cuda::check;

// The driver, with the thread's current device made current until the end of the statement.
cuda::ScopedContext device() { return cuda::ScopedContext(cuda::primaryContext(currentDeviceId())); }

// Once the driver has shut down at exit, everything that it owned is already released.
void checkRelease(cuda::Result result, const char *action) {
    if (result != cuda::kErrorDeinitialized) check(result, action);
}

// Null until the first handle of that GPU opens it.
std::atomic<FaultRecord *> &faultRecordOf(int gpu) {
    cuda::primaryContext(gpu); // Throws if there is no such GPU.
    static auto &records = immortal<std::vector<std::atomic<FaultRecord *>>>(cuda::driver().deviceCount);
    return records[gpu];
}

FaultRecord *openFaultRecord(int gpu) {
    static auto &opening = immortal<std::mutex>();
    const std::scoped_lock lock(opening);
    std::atomic<FaultRecord *> &record = faultRecordOf(gpu);
    if (record == nullptr) {
        const cuda::ScopedContext driver(cuda::primaryContext(gpu));
        const cuda::RelaxedCapture relaxed;
        void *memory = nullptr;
        check(driver->memAllocHost(&memory, sizeof(FaultRecord)), "allocate page-locked memory");
        record = new (memory) FaultRecord{};
    }
    return record;
}

void pollCurrentDevice() { pollFaults(faultRecordOf(currentDeviceId())); }

// After a wait, the faults of the work that it waited for are known.
void checkWait(cuda::Result result, const char *action) {
    checkRelease(result, action);
    if (result == cuda::kSuccess) pollCurrentDevice();
}

cuda::Stream asStream(void *stream) { return static_cast<cuda::Stream>(stream); }
cuda::Event asEvent(void *event) { return static_cast<cuda::Event>(event); }
cuda::Address asAddress(const void *pointer) { return reinterpret_cast<cuda::Address>(pointer); }

int captureModeOf(infinirtStreamCaptureMode_t mode) {
    switch (mode) {
    case INFINIRT_STREAM_CAPTURE_MODE_GLOBAL: return cuda::kCaptureGlobal;
    case INFINIRT_STREAM_CAPTURE_MODE_THREAD_LOCAL: return cuda::kCaptureThreadLocal;
    case INFINIRT_STREAM_CAPTURE_MODE_RELAXED: return cuda::kCaptureRelaxed;
    }
    fail(kBadParam, "{} is not a capture mode", static_cast<int>(mode));
}

class NvidiaRuntime final : public Runtime, public Graphs {
public:
    int deviceCount() const override {
        const cuda::Driver *driver = cuda::findDriver();
        return driver != nullptr ? driver->deviceCount : 0;
    }
    void select(int id) const override {
        checkRelease(cuda::driver().ctxSetCurrent(cuda::primaryContext(id)), "make the device current");
    }
    MemoryInfo memoryInfo(int id) const override {
        MemoryInfo memory{};
        check(cuda::ScopedContext(cuda::primaryContext(id))->memGetInfo(&memory.free, &memory.total),
              "query the device's memory");
        return memory;
    }
    void synchronize() const override { checkWait(device()->ctxSynchronize(), "synchronise the device"); }
    void pollFaults() const override { pollCurrentDevice(); }

    infinirtStream_t createStream() const override {
        cuda::Stream stream = nullptr;
        check(device()->streamCreate(&stream, 0), "create a stream");
        return stream;
    }
    void destroyStream(infinirtStream_t stream) const override {
        checkRelease(device()->streamDestroy(asStream(stream)), "destroy the stream");
    }
    void synchronizeStream(infinirtStream_t stream) const override {
        checkWait(device()->streamSynchronize(asStream(stream)), "synchronise the stream");
    }
    void waitForEvent(infinirtStream_t stream, infinirtEvent_t event) const override {
        check(device()->streamWaitEvent(asStream(stream), asEvent(event), 0), "wait for the event");
    }

    infinirtEvent_t createEvent(uint32_t flags) const override {
        REQUIRE(flags <= (INFINIRT_EVENT_DISABLE_TIMING | INFINIRT_EVENT_BLOCKING_SYNC), kBadParam,
                "flags {:#x} has unknown bits", flags);
        const unsigned translated = ((flags & INFINIRT_EVENT_DISABLE_TIMING) != 0 ? cuda::kEventDisableTiming : 0) |
                                    ((flags & INFINIRT_EVENT_BLOCKING_SYNC) != 0 ? cuda::kEventBlockingSync : 0);
        cuda::Event event = nullptr;
        check(device()->eventCreate(&event, translated), "create an event");
        return event;
    }
    void recordEvent(infinirtEvent_t event, infinirtStream_t stream) const override {
        check(device()->eventRecord(asEvent(event), asStream(stream)), "record the event");
    }
    bool isComplete(infinirtEvent_t event) const override {
        const cuda::Result result = device()->eventQuery(asEvent(event));
        if (result != cuda::kErrorNotReady) check(result, "query the event");
        return result == cuda::kSuccess;
    }
    void synchronizeEvent(infinirtEvent_t event) const override {
        checkWait(device()->eventSynchronize(asEvent(event)), "synchronise the event");
    }
    void destroyEvent(infinirtEvent_t event) const override {
        checkRelease(device()->eventDestroy(asEvent(event)), "destroy the event");
    }
    float millisecondsBetween(infinirtEvent_t start, infinirtEvent_t end) const override {
        float milliseconds = 0;
        check(device()->eventElapsedTime(&milliseconds, asEvent(start), asEvent(end)), "time the events");
        return milliseconds;
    }

    void *allocate(size_t bytes, Order order) const override {
        cuda::Address address = 0;
        const cuda::Result result =
            order ? device()->memAllocAsync(&address, bytes, asStream(*order)) : device()->memAlloc(&address, bytes);
        if (result != cuda::kSuccess) cuda::throwDriverError(result, fmt::format("allocate {} bytes", bytes).c_str());
        return reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr): the driver's type is an integer
    }
    void release(void *memory, Order order) const override {
        const cuda::Address address = asAddress(memory);
        checkRelease(order ? device()->memFreeAsync(address, asStream(*order)) : device()->memFree(address),
                     "free device memory");
    }
    void *allocateHost(size_t bytes) const override {
        void *memory = nullptr;
        check(device()->memAllocHost(&memory, bytes), "allocate page-locked memory");
        return memory;
    }
    void releaseHost(void *memory) const override {
        checkRelease(device()->memFreeHost(memory), "free page-locked memory");
    }

    // With unified addressing the driver knows the direction from the pointers.
    void copy(void *dst, const void *src, size_t bytes, Order order) const override {
        check(order ? device()->memcpyAsync(asAddress(dst), asAddress(src), bytes, asStream(*order))
                    : device()->memcpy(asAddress(dst), asAddress(src), bytes),
              "copy");
        if (!order) pollFaults();
    }
    void fill(void *memory, unsigned char value, size_t bytes, Order order) const override {
        check(order ? device()->memsetAsync(asAddress(memory), value, bytes, asStream(*order))
                    : device()->memset(asAddress(memory), value, bytes),
              "fill device memory");
    }

    const Graphs *graphs() const override { return this; }

    void beginCapture(infinirtStream_t stream, infinirtStreamCaptureMode_t mode) const override {
        check(device()->streamBeginCapture(asStream(stream), captureModeOf(mode)), "begin the capture");
    }
    infinirtGraph_t endCapture(infinirtStream_t stream) const override {
        cuda::Graph graph = nullptr;
        check(device()->streamEndCapture(asStream(stream), &graph), "end the capture");
        return graph;
    }
    void destroyGraph(infinirtGraph_t graph) const override {
        if (graph != nullptr)
            checkRelease(device()->graphDestroy(static_cast<cuda::Graph>(graph)), "destroy the graph");
    }
    infinirtGraphExec_t instantiate(infinirtGraph_t graph) const override {
        cuda::GraphExec executable = nullptr;
        check(device()->graphInstantiate(&executable, static_cast<cuda::Graph>(graph), 0), "instantiate the graph");
        return executable;
    }
    void destroyExecutable(infinirtGraphExec_t executable) const override {
        if (executable == nullptr) return;
        checkRelease(device()->graphExecDestroy(static_cast<cuda::GraphExec>(executable)), "destroy the graph");
    }
    void launch(infinirtGraphExec_t executable, infinirtStream_t stream) const override {
        pollFaults();
        check(device()->graphLaunch(static_cast<cuda::GraphExec>(executable), asStream(stream)), "launch the graph");
    }
};

constinit const NvidiaRuntime kRuntime;
const Registration kRegistration(toString(INFINI_DEVICE_NVIDIA), static_cast<const Runtime &>(kRuntime));

} // namespace

} // namespace infini::rt

infiniStatus_t infinirtOpenFaultRecord(int gpu, infini::FaultRecord **record) {
    return infini::guard(__func__, [&] { *record = infini::rt::openFaultRecord(gpu); });
}
