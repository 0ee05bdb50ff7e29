#include "device.h"

#include "program.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>

namespace infini::opencl {
namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kProgramsKept = 1024;

// As reportFault in kernels/prelude.cl writes it.
struct FaultRecord {
    void report(int device) const {
        const infiniopIndexRange_t range{least, most, 0, -1, operatorName, tensorName};
        if (isTaken != 0) host->report_fault(INFINI_DEVICE_OPENCL, device, &range, index);
    }

    int64_t isTaken, index, least, most;
    const char *operatorName, *tensorName;
};

std::atomic<bool> hasDevices = false, isForked = false;

} // namespace

void requireNoFork() {
    if (isForked)
        throw Failure(INFINI_STATUS_DEVICE_NOT_INITIALIZED,
                      "OpenCL cannot be used after a fork from a process that used it");
}

bool isComplete(const Marker &marker) {
    cl_int status = CL_COMPLETE;
    if (marker) CL_CALL(GetEventInfo, marker.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
    return status <= CL_COMPLETE; // A command that has failed is over too.
}

Stream::Stream(Device &device) : device_(device) {
    const cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    queue_.reset(CL_CREATE(CreateCommandQueueWithProperties, device.context(), device.traits.id, properties));
    faultRecord_ = device.allocate(sizeof(FaultRecord));
    fill(faultRecord_, 0, sizeof(FaultRecord));
}

Marker Stream::plainMark() const {
    cl_event event = nullptr;
    CL_CALL(EnqueueMarkerWithWaitList, queue(), 0, nullptr, &event);
    Marker marker(event, Releaser());
    CL_CALL(Flush, queue());
    return marker;
}

Marker Stream::mark() {
    const std::lock_guard lock(mutex_);
    if (!mayHaveFault_) return plainMark();
    // The host cannot see coarse-grained memory, so the record is copied out in the stream's order.
    const auto record = std::make_shared<FaultRecord>();
    CL_CALL(EnqueueSVMMemcpy, queue(), CL_FALSE, record.get(), faultRecord_, sizeof(FaultRecord), 0, nullptr, nullptr);
    try {
        fill(faultRecord_, 0, sizeof(FaultRecord));
        Marker marker = plainMark();
        device_.defer(marker, [record, number = device_.number] { record->report(number); });
        mayHaveFault_ = false;
        return marker;
    } catch (...) {
        cl().Finish(queue()); // The copy must not outlive its target.
        throw;
    }
}

void Stream::expectFault() {
    const std::lock_guard lock(mutex_);
    mayHaveFault_ = true;
}

void Stream::synchronize() {
    CL_CALL(Finish, queue());
    if (const std::lock_guard lock(mutex_); mayHaveFault_) {
        FaultRecord record{};
        CL_CALL(EnqueueSVMMemcpy, queue(), CL_TRUE, &record, faultRecord_, sizeof record, 0, nullptr, nullptr);
        if (record.isTaken != 0) fill(faultRecord_, 0, sizeof record);
        mayHaveFault_ = false;
        record.report(device_.number);
    }
    device_.collect();
}

void Stream::fill(void *memory, unsigned char value, size_t bytes) const {
    CL_CALL(EnqueueSVMMemFill, queue(), memory, &value, 1, bytes, 0, nullptr, nullptr);
}

void Stream::close() { device_.release(faultRecord_, mark()); }

// Never destroyed, since exit handlers may still use a device.
std::list<Device> &Device::all() {
    static auto *const devices = [] {
        auto found = std::make_unique<std::list<Device>>();
        for (Traits &traits : findDevices()) found->emplace_back(static_cast<int>(found->size()), std::move(traits));
        pthread_atfork(nullptr, nullptr, [] { isForked = true; });
        hasDevices = true;
        return found.release();
    }();
    return *devices;
}

int Device::count() { return static_cast<int>(all().size()); }

// A driver that is still at work while the process destroys its compiler would crash.
void Device::finishAll() {
    if (isForked) return;
    for (Device &device : all()) {
        const std::lock_guard lock(device.mutex_);
        for (const auto &stream : device.streams_) cl().Finish(stream->queue());
    }
}

Device &Device::open(int number) {
    requireNoFork();
    Device &device = *std::next(all().begin(), number);
    const Traits &traits = device.traits;
    if (!traits.obstacle.empty()) {
        throw Failure(INFINI_STATUS_DEVICE_ARCHITECTURE_NOT_SUPPORTED,
                      fmt::format("{} cannot be used: {}", traits.description, traits.obstacle));
    }
    const std::lock_guard lock(device.opening_);
    if (device.context_ == nullptr) {
        const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                    reinterpret_cast<cl_context_properties>(traits.platform), 0};
        device.context_ = CL_CREATE(CreateContext, properties, 1, &traits.id, nullptr, nullptr);
        std::atexit(finishAll);
    }
    if (device.default_ == nullptr) device.default_ = device.createStream();
    return device;
}

Device *Device::ownerOf(const void *address) {
    if (!hasDevices) return nullptr; // Asking must not load the drivers.
    for (Device &device : all()) {
        if (device.owns(address)) return &device;
    }
    return nullptr;
}

Stream *Device::createStream() {
    auto stream = std::make_shared<Stream>(*this);
    const std::lock_guard lock(mutex_);
    return streams_.emplace_back(std::move(stream)).get();
}

void Device::destroyStream(const Stream *stream) {
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find(streams_, stream, &std::shared_ptr<Stream>::get);
    if (found == streams_.end()) throw Failure(INFINI_STATUS_BAD_PARAM, "the stream is not one of this device");
    const std::shared_ptr<Stream> closing = *found;
    streams_.erase(found);
    lock.unlock();
    closing->close();
}

void Device::synchronize() {
    std::unique_lock lock(mutex_);
    const auto streams = streams_;
    lock.unlock();
    for (const auto &stream : streams) stream->synchronize();
    // These include the last work of the streams that are gone.
    std::vector<Marker> markers;
    {
        const std::lock_guard listing(collecting_);
        for (const Deferred &deferred : deferred_) markers.push_back(deferred.marker);
    }
    for (const Marker &marker : markers) wait(marker);
}

void Device::wait(const Marker &marker) {
    if (cl_event event = marker.get()) CL_CALL(WaitForEvents, 1, &event);
    collect();
}

void Device::defer(Marker marker, std::function<void()> action) {
    const std::lock_guard lock(collecting_);
    deferred_.push_back({std::move(marker), std::move(action)});
}

void Device::collect() {
    const std::lock_guard lock(collecting_);
    deferred_.remove_if([](const Deferred &deferred) {
        if (!isComplete(deferred.marker)) return false;
        deferred.action();
        return true;
    });
}

void *Device::tryToAllocate(size_t bytes) {
    // Drivers may refuse an alignment beyond that of their largest type.
    void *start = cl().SVMAlloc(context_, CL_MEM_READ_WRITE, bytes + kAlignment, 0);
    if (start == nullptr) return nullptr;
    char *aligned = static_cast<char *>(start) + -reinterpret_cast<uintptr_t>(start) % kAlignment;
    const std::lock_guard lock(mutex_);
    allocations_[reinterpret_cast<uintptr_t>(aligned)] = {start, bytes};
    usedBytes_ += bytes;
    return aligned;
}

void *Device::allocate(size_t bytes) {
    const size_t largest = traits.largestAllocation - kAlignment;
    if (bytes <= largest) {
        collect();
        if (void *memory = tryToAllocate(bytes)) return memory;
        synchronize(); // Memory may be waiting to be released.
        if (void *memory = tryToAllocate(bytes)) return memory;
    }
    throw Failure(INFINI_STATUS_INTERNAL_ERROR,
                  fmt::format("out of memory: cannot allocate {} bytes; {} are free, and the driver allows {} at once",
                              bytes, freeBytes(), largest));
}

void Device::release(void *memory, const Marker &lastUse) {
    std::unique_lock lock(mutex_);
    const auto entry = allocations_.extract(reinterpret_cast<uintptr_t>(memory));
    if (entry.empty())
        throw Failure(INFINI_STATUS_BAD_PARAM, fmt::format("{} is not an allocation of this device", memory));
    usedBytes_ -= entry.mapped().bytes;
    lock.unlock();
    defer(lastUse, [this, start = entry.mapped().start] { cl().SVMFree(context_, start); });
    collect();
}

// OpenCL does not tell what other processes use.
size_t Device::freeBytes() {
    const std::lock_guard lock(mutex_);
    return traits.memoryBytes - std::min(usedBytes_, traits.memoryBytes);
}

std::vector<void *> Device::allocations() {
    const std::lock_guard lock(mutex_);
    std::vector<void *> starts;
    starts.reserve(allocations_.size());
    for (const auto &entry : allocations_) starts.push_back(entry.second.start);
    return starts;
}

bool Device::owns(const void *address) {
    const auto place = reinterpret_cast<uintptr_t>(address);
    const std::lock_guard lock(mutex_);
    auto entry = allocations_.upper_bound(place);
    if (entry == allocations_.begin()) return false;
    --entry;
    return place - entry->first < entry->second.bytes;
}

void Device::copy(void *dst, const void *src, size_t bytes, Stream &stream) {
    Device *const target = ownerOf(dst), *const source = ownerOf(src);
    if ((target != nullptr && target != this) || (source != nullptr && source != this)) {
        // Contexts share no memory, so the bytes pass through the host's.
        stream.synchronize();
        std::vector<char> staged(bytes);
        const auto move = [&](const Device *owner, void *to, const void *from) {
            cl_command_queue queue = (owner != nullptr ? owner : this)->default_->queue();
            CL_CALL(EnqueueSVMMemcpy, queue, CL_TRUE, to, from, bytes, 0, nullptr, nullptr);
        };
        move(source, staged.data(), src);
        return move(target, dst, staged.data());
    }
    const bool involvesHost = target == nullptr || source == nullptr;
    if (involvesHost) CL_CALL(Finish, stream.queue()); // It waits anyway, and a driver may copy directly if it is idle.
    CL_CALL(EnqueueSVMMemcpy, stream.queue(), involvesHost ? CL_TRUE : CL_FALSE, dst, src, bytes, 0, nullptr, nullptr);
    if (involvesHost) stream.synchronize();
}

std::shared_ptr<Program> Device::programOf(const std::string &source) {
    const std::lock_guard lock(mutex_);
    if (const auto found = programs_.find(source); found != programs_.end()) return found->second;
    if (programs_.size() >= kProgramsKept)
        std::erase_if(programs_, [](const auto &entry) { return entry.second.use_count() == 1; });
    return programs_.emplace(source, std::make_shared<Program>(*this)).first->second;
}

} // namespace infini::opencl
