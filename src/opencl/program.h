// Builds and launches kernels. Each program has one.
#pragma once

#include "device.h"

#include <span>

namespace infini::opencl {

// Constants of a plan in the device's memory, such as strides. The driver keeps them while a launch needs them.
class Table {
public:
    Table(const Device &device, std::vector<int64_t> words);
    cl_mem buffer() const { return buffer_.get(); }

private:
    Owned<cl_mem> buffer_;
};

// An argument that stands for no parameter: it lets the kernel reach every allocation.
struct AllMemory {};

class Program {
public:
    explicit Program(Device &device) : device_(device) {}

    // Does nothing if it is built.
    void build(const std::string &source, const char *name, int group, const infiniopKernelCache_t &cache);

    // At least `items` work-items, in whole work-groups. Pointers are to SVM, and a span of them is so many arguments.
    template <class... Args> void launch(const Stream &stream, int64_t items, const Args &...args) {
        const std::lock_guard lock(mutex_); // The arguments are state of the kernel until it is enqueued.
        next_ = 0;
        (pass(args), ...);
        enqueue(stream, items);
    }

private:
    template <class Value> void pass(const Value &value) {
        if constexpr (std::is_pointer_v<Value>) {
            passPointer(value);
        } else {
            static_assert(std::is_trivially_copyable_v<Value>);
            passBytes(&value, sizeof value);
        }
    }
    void pass(const Table &table);
    void pass(std::span<void *const> pointers);
    void pass(std::span<const int64_t> words) { passBytes(words.data(), words.size_bytes()); }
    void pass(AllMemory);
    void passPointer(const void *pointer);
    void passBytes(const void *bytes, size_t size);
    void enqueue(const Stream &stream, int64_t items);

    Owned<cl_program> loaded(const void *binary, size_t size) const;
    Owned<cl_program> compiled(const std::string &source, const char *name) const;

    Device &device_;
    std::mutex mutex_;
    Owned<cl_kernel> kernel_;
    size_t group_ = 1;
    cl_uint next_ = 0;
};

} // namespace infini::opencl
