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
    struct Source {
        std::string text, options;
    };

    explicit Program(Device &device) : device_(device) {}

    // Does nothing if it is built.
    void build(const Source &source, const char *name, int group, const infiniopKernelCache_t &cache);

    // At least `items` work-items, in whole work-groups. Pointers are to SVM, and a span of them is so many arguments.
    template <class... Args> void launch(const Stream &stream, int64_t items, const Args &...args) {
        const std::lock_guard lock(mutex_); // The arguments are state of the kernel until it is enqueued.
        uint64_t nulls = 0;
        (markNulls(nulls, args), ...);
        begin(nulls);
        (pass(args), ...);
        enqueue(stream, items);
    }

private:
    // Appends a bit for each pointer.
    template <class Value> static void markNulls(uint64_t &nulls, const Value &value) {
        if constexpr (std::is_pointer_v<Value>) {
            nulls = nulls << 1 | (value == nullptr ? 1 : 0);
        } else if constexpr (std::is_same_v<Value, std::span<void *const>>) {
            for (const void *pointer : value) markNulls(nulls, pointer);
        }
    }
    void begin(uint64_t nulls);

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

    Owned<cl_program> loaded(const void *binary, size_t size, const std::string &options) const;
    Owned<cl_program> compiled(const Source &source, const char *name) const;

    Device &device_;
    std::mutex mutex_;
    Owned<cl_program> program_;
    const char *name_ = nullptr;
    // By which pointers are NULL, since NVIDIA's driver refuses NULL for an argument that has pointed to SVM.
    std::unordered_map<uint64_t, Owned<cl_kernel>> kernels_;
    cl_kernel kernel_ = nullptr; // Of the launch.
    size_t group_ = 1;
    cl_uint next_ = 0;
};

} // namespace infini::opencl
