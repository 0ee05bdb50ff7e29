// Raw kernels and fused expressions for C++17: ownership, typed arguments, and exceptions for statuses.
#ifndef INFINIOP_KERNEL_HPP
#define INFINIOP_KERNEL_HPP

#include "kernel.h"
#include "ops/fused.h"

#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace infiniop {

class Error : public std::runtime_error {
public:
    Error(infiniStatus_t status, const std::string &message) : std::runtime_error(message), status_(status) {}
    infiniStatus_t status() const { return status_; }

private:
    infiniStatus_t status_;
};

inline void check(infiniStatus_t status) {
    if (status != INFINI_STATUS_SUCCESS) throw Error(status, infiniGetLastError());
}

namespace detail {

template <class T, class Create> std::shared_ptr<T> own(infiniStatus_t (*destroy)(T *), const Create &create) {
    T *created = nullptr;
    check(create(&created));
    return {created, destroy};
}

inline const char *cString(const std::string &text) {
    if (text.find('\0') != std::string::npos) throw Error(INFINI_STATUS_BAD_PARAM, "a string has a NUL character");
    return text.c_str();
}

inline std::vector<const char *> cStrings(const std::vector<std::string> &strings) {
    std::vector<const char *> pointers;
    pointers.reserve(strings.size());
    for (const std::string &text : strings) pointers.push_back(cString(text));
    return pointers;
}

inline void requireCount(const char *what, size_t given, size_t needed) {
    if (given == needed) return;
    throw Error(INFINI_STATUS_BAD_PARAM,
                "got " + std::to_string(given) + " " + what + "; need " + std::to_string(needed));
}

} // namespace detail

// For the calling thread's current device. Copies of this and of the classes below share their object.
class Handle {
public:
    Handle() : handle_(detail::own(infiniopDestroyHandle, infiniopCreateHandle)) {}
    operator infiniopHandle_t() const { return handle_.get(); }

private:
    std::shared_ptr<InfiniopHandle> handle_;
};

// A layout, and memory that the caller owns. Without strides it is dense.
class Tensor {
public:
    Tensor(void *data, infiniDtype_t dtype, const std::vector<size_t> &shape,
           const std::vector<ptrdiff_t> &strides = {})
        : data_(data) {
        if (!strides.empty()) detail::requireCount("strides", strides.size(), shape.size());
        descriptor_ = detail::own(infiniopDestroyTensorDescriptor, [&](infiniopTensorDescriptor_t *created) {
            return infiniopCreateTensorDescriptor(created, shape.size(), shape.data(),
                                                  strides.empty() ? nullptr : strides.data(), dtype);
        });
    }
    void *data() const { return data_; }
    infiniopTensorDescriptor_t descriptor() const { return descriptor_.get(); }

private:
    void *data_;
    std::shared_ptr<InfiniopTensorDescriptor> descriptor_;
};

// A tensor for a pointer parameter, and for a TensorView parameter.
inline infiniopKernelArgument_t in(const Tensor &t) { return {INFINIOP_ARGUMENT_TENSOR, t.data(), 0, t.descriptor()}; }
inline infiniopKernelArgument_t out(const Tensor &t) {
    return {INFINIOP_ARGUMENT_WRITABLE_TENSOR, t.data(), 0, t.descriptor()};
}
inline infiniopKernelArgument_t inView(const Tensor &t) {
    return {INFINIOP_ARGUMENT_VIEW, t.data(), 0, t.descriptor()};
}
inline infiniopKernelArgument_t outView(const Tensor &t) {
    return {INFINIOP_ARGUMENT_WRITABLE_VIEW, t.data(), 0, t.descriptor()};
}

// The bytes of a scalar, a plain struct or a device pointer, which must outlive the result.
template <class T> infiniopKernelArgument_t argument(const T &value) {
    static_assert(std::is_trivially_copyable_v<T>, "pass a Tensor through in(), out(), inView() or outView()");
    constexpr infiniopArgumentKind_t kKind = std::is_integral_v<T>         ? INFINIOP_ARGUMENT_INTEGER
                                             : std::is_floating_point_v<T> ? INFINIOP_ARGUMENT_FLOAT
                                                                           : INFINIOP_ARGUMENT_VALUE;
    return {kKind, &value, sizeof(T), nullptr};
}
inline infiniopKernelArgument_t argument(const infiniopKernelArgument_t &ready) { return ready; }

struct Dim3 {
    Dim3(size_t x, size_t y = 1, size_t z = 1) : x(x), y(y), z(z) {}
    size_t x, y, z;
};

struct Launch {
    Dim3 grid, block;
    size_t sharedBytes = 0;
    void *stream = nullptr;
    Dim3 cluster{0, 0, 0};
};

class Kernel {
public:
    Kernel(infiniopModule_t module, const std::string &name)
        : kernel_(detail::own(infiniopDestroyKernel, [&](infiniopKernel_t *created) {
              return infiniopCreateKernel(module, created, detail::cString(name));
          })) {}

    template <class... Arguments> void operator()(const Launch &launch, const Arguments &...arguments) const {
        const std::array<infiniopKernelArgument_t, sizeof...(Arguments)> list{argument(arguments)...};
        launchWith(launch, list.data(), list.size());
    }

    void launchWith(const Launch &launch, const infiniopKernelArgument_t *arguments, size_t count) const {
        const auto &[grid, block, sharedBytes, stream, cluster] = launch;
        const infiniopLaunchConfig_t config{
            {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, sharedBytes, {cluster.x, cluster.y, cluster.z}};
        check(infiniopLaunchKernel(kernel_.get(), &config, arguments, count, stream));
    }

    size_t attribute(infiniopKernelAttribute_t which) const {
        size_t value = 0;
        check(infiniopGetKernelAttribute(kernel_.get(), which, &value));
        return value;
    }

    size_t suggestedBlockSize(size_t sharedBytes = 0) const {
        size_t threads = 0;
        check(infiniopSuggestKernelBlockSize(kernel_.get(), sharedBytes, &threads));
        return threads;
    }

private:
    std::shared_ptr<InfiniopKernel> kernel_;
};

// See infiniopModuleSource_t.
struct Source {
    std::string text;
    std::vector<std::string> nameExpressions{}, defines{}, options{};
    std::vector<std::pair<std::string, std::string>> headers{}; // Names and texts.
    std::string fileName{};
};

class Module {
public:
    static Module fromSource(infiniopHandle_t handle, const Source &source) {
        const auto options = detail::cStrings(source.options);
        const auto defines = detail::cStrings(source.defines);
        const auto names = detail::cStrings(source.nameExpressions);
        std::vector<infiniopSourceHeader_t> headers;
        headers.reserve(source.headers.size());
        for (const auto &[name, text] : source.headers)
            headers.push_back({detail::cString(name), detail::cString(text)});
        const infiniopModuleSource_t described{detail::cString(source.text),
                                               detail::cString(source.fileName),
                                               options.data(),
                                               options.size(),
                                               defines.data(),
                                               defines.size(),
                                               headers.data(),
                                               headers.size(),
                                               names.data(),
                                               names.size()};
        return make(
            [&](infiniopModule_t *created) { return infiniopCreateModuleFromSource(handle, created, &described); });
    }
    static Module fromPtx(infiniopHandle_t handle, const std::string &ptx) {
        return make(
            [&](infiniopModule_t *created) { return infiniopCreateModuleFromPtx(handle, created, ptx.c_str()); });
    }
    static Module fromCubin(infiniopHandle_t handle, const void *cubin, size_t size) {
        return make(
            [&](infiniopModule_t *created) { return infiniopCreateModuleFromCubin(handle, created, cubin, size); });
    }

    Kernel kernel(const std::string &name) const { return {module_.get(), name}; }

private:
    template <class Create> static Module make(const Create &create) {
        Module made;
        made.module_ = detail::own(infiniopDestroyModule, create);
        return made;
    }

    std::shared_ptr<InfiniopModule> module_;
};

// A fused expression. Only the tensors' layouts matter here; each run brings its own data.
class Expression {
public:
    using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

    Expression(infiniopHandle_t handle, const std::string &text, const NamedTensors &outputs,
               const NamedTensors &inputs, const std::vector<std::string> &scalars = {})
        : outputs_(outputs.size()), inputs_(inputs.size()), scalars_(scalars.size()) {
        std::vector<infiniopNamedTensor_t> tensors;
        for (const NamedTensors *group : {&outputs, &inputs}) {
            for (const auto &[name, tensor] : *group) tensors.push_back({detail::cString(name), tensor.descriptor()});
        }
        descriptor_ = detail::own(infiniopDestroyFusedDescriptor, [&](infiniopFusedDescriptor_t *created) {
            return infiniopCreateFusedDescriptor(handle, created, detail::cString(text), tensors.data(), outputs_,
                                                 tensors.data() + outputs_, inputs_, detail::cStrings(scalars).data(),
                                                 scalars_);
        });
        check(infiniopGetFusedWorkspaceSize(descriptor_.get(), &workspaceSize_));
    }

    size_t workspaceSize() const { return workspaceSize_; }

    // `workspace` has workspaceSize() bytes.
    void operator()(const std::vector<void *> &outputs, const std::vector<const void *> &inputs,
                    const std::vector<double> &scalars, void *workspace, void *stream = nullptr) const {
        detail::requireCount("outputs", outputs.size(), outputs_);
        detail::requireCount("inputs", inputs.size(), inputs_);
        detail::requireCount("scalars", scalars.size(), scalars_);
        check(infiniopFused(descriptor_.get(), workspace, workspaceSize_, outputs.data(), inputs.data(), scalars.data(),
                            stream));
    }

private:
    size_t outputs_, inputs_, scalars_;
    size_t workspaceSize_ = 0;
    std::shared_ptr<InfiniopDescriptor> descriptor_;
};

} // namespace infiniop

#endif
