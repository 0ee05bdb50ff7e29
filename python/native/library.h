// The C interface as the bindings use it: exceptions, handles, dtypes, operators and tensor descriptors.
#pragma once

#include "dlpack.h"

#include <infiniop.h>
#include <infinirt.h>
#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace infini::python {

namespace nb = nanobind;

// Becomes infiniop.Error.
struct Failure {
    infiniStatus_t status;
    std::string message;
};

inline void check(infiniStatus_t status) {
    if (status != INFINI_STATUS_SUCCESS) throw Failure{status, infiniGetLastError()};
}

struct Place {
    infiniDevice_t type = INFINI_DEVICE_CPU;
    int id = 0;

    bool isCpu() const { return type == INFINI_DEVICE_CPU; }
    std::string name() const;
    // From "cpu", "cuda", "cuda:1" or "opencl".
    static Place named(const std::string &name);
    // The names of all that are present.
    static std::vector<std::string> names();

    bool operator==(const Place &) const = default;
};

// Runs `work` with the device current. It takes a thread of its own, so that the caller's device stays as it was.
void onDevice(Place place, const std::function<void()> &work);

// Made on first use, and kept.
infiniopHandle_t handleOf(Place place);

using OwnedHandle = std::unique_ptr<InfiniopHandle, infiniStatus_t (*)(infiniopHandle_t)>;

// Compiles for an architecture such as "sm_90", without a GPU.
OwnedHandle makeOfflineHandle(const std::string &architecture);

// While there is one, every new descriptor is also made on it, which fills the disk cache.
inline infiniopHandle_t warmedHandle = nullptr;

struct Dtype {
    const char *name;    // As in PyTorch and NumPy.
    infiniDtype_t value; // INVALID for the parts of MXFP4, which C takes as bytes where it takes them at all.
    dlpack::Type dlpack;

    int bytes() const { return dlpack.bits * dlpack.lanes / 8; }
    static std::span<const Dtype> all();
    static const Dtype &named(std::string_view name);
    static const Dtype &of(dlpack::Type type);
};

inline std::span<const infiniopParameterInfo_t> parametersOf(const infiniopFunctionInfo_t &function) {
    return {function.parameters, function.num_parameters};
}

const infiniopOperatorInfo_t &operatorNamed(const std::string &name);

using Layout = std::unique_ptr<InfiniopTensorDescriptor, infiniStatus_t (*)(infiniopTensorDescriptor_t)>;

// `strides` may be null.
Layout makeLayout(const Dtype &dtype, std::span<const int64_t> shape, const int64_t *strides);

// Of a View of infiniop._views, or null for None.
Layout layoutOfView(nb::handle view);

} // namespace infini::python
