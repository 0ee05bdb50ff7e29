#pragma once

#include "common/registry.h"

#include <infinirt.h>

#include <optional>

namespace infini::rt {

struct MemoryInfo {
    size_t free, total;
};

// A stream that orders an operation, or nothing for the synchronous form.
using Order = std::optional<infinirtStream_t>;

// What a kind of device provides, as a service in the registry. Arguments are already checked, sizes are not 0, and
// failures are thrown.
class Runtime {
public:
    virtual int deviceCount() const = 0;
    virtual void select(int id) const = 0;
    virtual MemoryInfo memoryInfo(int id) const = 0;
    virtual void synchronize() const = 0;
    // Throws the first fault that kernels have reported since the last was thrown. So does all that waits for the
    // device.
    virtual void pollFaults() const = 0;

    virtual infinirtStream_t createStream() const = 0;
    virtual void destroyStream(infinirtStream_t stream) const = 0;
    virtual void synchronizeStream(infinirtStream_t stream) const = 0;
    virtual void waitForEvent(infinirtStream_t stream, infinirtEvent_t event) const = 0;

    virtual infinirtEvent_t createEvent(uint32_t flags) const = 0;
    virtual void recordEvent(infinirtEvent_t event, infinirtStream_t stream) const = 0;
    virtual bool isComplete(infinirtEvent_t event) const = 0;
    virtual void synchronizeEvent(infinirtEvent_t event) const = 0;
    virtual void destroyEvent(infinirtEvent_t event) const = 0;
    virtual float millisecondsBetween(infinirtEvent_t start, infinirtEvent_t end) const = 0;

    virtual void *allocate(size_t bytes, Order order) const = 0;
    virtual void release(void *memory, Order order) const = 0;
    virtual void *allocateHost(size_t bytes) const = 0;
    virtual void releaseHost(void *memory) const = 0;
    virtual void copy(void *dst, const void *src, size_t bytes, Order order) const = 0;
    virtual void fill(void *memory, unsigned char value, size_t bytes, Order order) const = 0;

    // Null for a device without graphs.
    virtual const class Graphs *graphs() const = 0;

protected:
    ~Runtime() = default; // Trivial, so that a runtime outlives every exit handler.
};

class Graphs {
public:
    virtual void beginCapture(infinirtStream_t stream, infinirtStreamCaptureMode_t mode) const = 0;
    virtual infinirtGraph_t endCapture(infinirtStream_t stream) const = 0;
    virtual void destroyGraph(infinirtGraph_t graph) const = 0;
    virtual infinirtGraphExec_t instantiate(infinirtGraph_t graph) const = 0;
    virtual void destroyExecutable(infinirtGraphExec_t executable) const = 0;
    virtual void launch(infinirtGraphExec_t executable, infinirtStream_t stream) const = 0;

protected:
    ~Graphs() = default;
};

// The id of the calling thread's current device.
int currentDeviceId();

} // namespace infini::rt
