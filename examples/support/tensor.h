// Just enough C++ around the C interface for the examples: ownership, views, and exceptions for statuses.
#pragma once

#include <infiniop.h>
#include <infinirt.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace example {

void check(infiniStatus_t status);

// "cpu", "nvidia", or a plug-in's kind, such as "opencl".
infiniDevice_t deviceNamed(const std::string &name);

// Makes a device current, with a handle and a stream.
class Device {
public:
    explicit Device(infiniDevice_t type, int id = 0);
    ~Device();
    Device(const Device &) = delete;
    Device &operator=(const Device &) = delete;

    infiniDevice_t type() const { return type_; }
    infiniopHandle_t handle() const { return handle_; }
    infinirtStream_t stream() const { return stream_; }
    std::string description() const;

private:
    infiniDevice_t type_;
    infiniopHandle_t handle_ = nullptr;
    infinirtStream_t stream_ = nullptr;
};

using Shape = std::vector<size_t>;

size_t sizeOf(infiniDtype_t dtype);
// "F32", "F16" or "BF16".
std::optional<infiniDtype_t> floatTypeNamed(const std::string &name);

// A view of memory on the current device. Copies share the memory.
class Tensor {
public:
    Tensor(infiniDtype_t dtype, Shape shape);
    // Rounds the values to a floating-point dtype.
    static Tensor fromFloats(infiniDtype_t dtype, Shape shape, std::span<const float> values);

    infiniDtype_t dtype() const { return dtype_; }
    const Shape &shape() const { return shape_; }
    const std::vector<ptrdiff_t> &strides() const { return strides_; }
    void *data() const { return data_; }
    size_t elements() const;
    size_t bytes() const { return elements() * sizeOf(dtype_); }

    Tensor permuted(const std::vector<size_t> &order) const;
    Tensor sliced(size_t dim, size_t start, size_t length) const;
    // Repeats along new leading dimensions, and along those of extent 1.
    Tensor broadcast(const Shape &shape) const;

    // Divides the last dimension, which is dense, into parts of that size.
    Tensor inParts(size_t size) const;
    // Divides the first dimension into groups of that size.
    Tensor inGroups(size_t size) const;

    // These three are for dense tensors.
    Tensor reshaped(Shape shape) const;
    void upload(const void *source) const;
    std::vector<float> toFloats() const;

private:
    infiniDtype_t dtype_;
    Shape shape_;
    std::vector<ptrdiff_t> strides_;
    std::shared_ptr<void> memory_;
    void *data_;
};

// A tensor's descriptor, for the duration of a create call.
class Layout {
public:
    explicit Layout(const Tensor &tensor);
    ~Layout() { infiniopDestroyTensorDescriptor(descriptor_); }
    Layout(const Layout &) = delete;
    Layout &operator=(const Layout &) = delete;

    operator infiniopTensorDescriptor_t() const { return descriptor_; } // NOLINT(google-explicit-constructor)

private:
    infiniopTensorDescriptor_t descriptor_ = nullptr;
};

} // namespace example
