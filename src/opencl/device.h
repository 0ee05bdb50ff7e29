// A device's context, its memory in coarse-grained SVM, and its streams, which are in-order queues.
#pragma once

#include "traits.h"

#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <unordered_map>

namespace infini::opencl {

class Device;
class Program;

// A point in a stream. The empty one is complete.
using Marker = std::shared_ptr<std::remove_pointer_t<cl_event>>;
bool isComplete(const Marker &marker);

class Stream {
public:
    explicit Stream(Device &device);

    cl_command_queue queue() const { return queue_.get(); }
    // Once it is complete, Device::collect reports the faults of the work before it.
    Marker mark();
    void synchronize();
    void fill(void *memory, unsigned char value, size_t bytes) const;
    // Its work still runs.
    void close();

    // Where kernels record the first bad index. Call expectFault() after launching one that may.
    void *faultRecord() const { return faultRecord_; }
    void expectFault();

private:
    Marker plainMark() const;

    Device &device_;
    Owned<cl_command_queue> queue_;
    void *faultRecord_;
    std::mutex mutex_;
    bool mayHaveFault_ = false;
};

class Device {
public:
    static int count();
    // Throws with the reason if it cannot be used.
    static Device &open(int number);
    // NULL for the host's memory.
    static Device *ownerOf(const void *address);

    Device(int number, Traits traits) : number(number), traits(std::move(traits)) {}

    cl_context context() const { return context_; }

    Stream *createStream();
    void destroyStream(const Stream *stream);
    Stream &streamOf(infinirtStream_t stream) const {
        return stream != nullptr ? *static_cast<Stream *>(stream) : *default_;
    }
    void synchronize();
    void wait(const Marker &marker);

    void *allocate(size_t bytes);
    void release(void *memory, const Marker &lastUse);
    size_t freeBytes();
    // The starts of all allocations, as the driver knows them.
    std::vector<void *> allocations();
    void copy(void *dst, const void *src, size_t bytes, Stream &stream);

    // The action is run by the first collect() that finds the marker complete. Every wait ends with one.
    void defer(Marker marker, std::function<void()> action);
    void collect();

    // The one of this source, which may not be built yet.
    std::shared_ptr<Program> programOf(const std::string &source);

    const int number;
    const Traits traits;

private:
    struct Allocation {
        void *start;
        size_t bytes;
    };
    struct Deferred {
        Marker marker;
        std::function<void()> action;
    };

    static std::list<Device> &all();
    static void finishAll();
    bool owns(const void *address);
    void *tryToAllocate(size_t bytes);

    std::mutex opening_;
    cl_context context_ = nullptr;
    Stream *default_ = nullptr;

    std::mutex mutex_; // Of the next four.
    std::vector<std::shared_ptr<Stream>> streams_;
    std::map<uintptr_t, Allocation> allocations_; // By their aligned addresses.
    size_t usedBytes_ = 0;
    std::unordered_map<std::string, std::shared_ptr<Program>> programs_;

    std::mutex collecting_;
    std::list<Deferred> deferred_;
};

// A driver's threads do not survive fork, so its calls would hang.
void requireNoFork();

} // namespace infini::opencl
