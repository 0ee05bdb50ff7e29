#include "library.h"

#include "plain.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <charconv>
#include <future>
#include <map>

namespace infini::python {

Place Place::named(const std::string &name) {
    if (name == "cpu") return {};
    Place place{INFINI_DEVICE_NVIDIA};
    const char *end = name.data() + name.size();
    const bool numbered =
        name.starts_with("cuda:") && name.size() > 5 && std::from_chars(name.data() + 5, end, place.id).ptr == end;
    if (name != "cuda" && !numbered)
        throw Failure{INFINI_STATUS_BAD_PARAM, "the device is " + name + "; need cpu, cuda or cuda:N"};
    return place;
}

void onDevice(Place place, const std::function<void()> &work) {
    std::async(std::launch::async, [&] {
        check(infinirtSetDevice(place.type, place.id));
        work();
    }).get();
}

infiniopHandle_t handleOf(Place place) {
    static std::map<std::pair<int, int>, infiniopHandle_t> handles; // Guarded by the GIL.
    infiniopHandle_t &handle = handles[{place.type, place.id}];
    if (handle == nullptr) onDevice(place, [&] { check(infiniopCreateHandle(&handle)); });
    return handle;
}

std::span<const Dtype> Dtype::all() {
    using dlpack::kComplex;
    constexpr uint8_t kInt = 0, kUnsigned = 1, kFloat = 2, kBfloat = 4, kBool = 6, kFloat8 = 10;
    constexpr uint8_t kExponent8 = 14, kFloat4 = 17;
    static constexpr Dtype kAll[] = {
        {"float32", INFINI_DTYPE_F32, {kFloat, 32, 1}},
        {"bfloat16", INFINI_DTYPE_BF16, {kBfloat, 16, 1}},
        {"float16", INFINI_DTYPE_F16, {kFloat, 16, 1}},
        {"float64", INFINI_DTYPE_F64, {kFloat, 64, 1}},
        {"int64", INFINI_DTYPE_I64, {kInt, 64, 1}},
        {"int32", INFINI_DTYPE_I32, {kInt, 32, 1}},
        {"int16", INFINI_DTYPE_I16, {kInt, 16, 1}},
        {"int8", INFINI_DTYPE_I8, {kInt, 8, 1}},
        {"uint64", INFINI_DTYPE_U64, {kUnsigned, 64, 1}},
        {"uint32", INFINI_DTYPE_U32, {kUnsigned, 32, 1}},
        {"uint16", INFINI_DTYPE_U16, {kUnsigned, 16, 1}},
        {"uint8", INFINI_DTYPE_U8, {kUnsigned, 8, 1}},
        {"bool", INFINI_DTYPE_BOOL, {kBool, 8, 1}},
        {"float8_e4m3fn", INFINI_DTYPE_F8, {kFloat8, 8, 1}},
        {"complex32", INFINI_DTYPE_C32, {kComplex, 32, 1}},
        {"complex64", INFINI_DTYPE_C64, {kComplex, 64, 1}},
        {"complex128", INFINI_DTYPE_C128, {kComplex, 128, 1}},
        {"float4_e2m1fn_x2", INFINI_DTYPE_INVALID, {kFloat4, 4, 2}},
        {"float8_e8m0fnu", INFINI_DTYPE_INVALID, {kExponent8, 8, 1}},
    };
    return kAll;
}

const Dtype &Dtype::named(std::string_view name) {
    const auto found = std::ranges::find(all(), name, &Dtype::name);
    if (found == all().end()) throw Failure{INFINI_STATUS_BAD_TENSOR_DTYPE, "there is no dtype " + std::string(name)};
    return *found;
}

const Dtype &Dtype::of(dlpack::Type type) {
    const auto found = std::ranges::find(all(), type, &Dtype::dlpack);
    if (found != all().end()) return *found;
    throw Failure{INFINI_STATUS_BAD_TENSOR_DTYPE,
                  "an array has an unknown dtype: DLPack's code " + std::to_string(type.code) + " with " +
                      std::to_string(type.lanes) + " x " + std::to_string(type.bits) + " bits"};
}

OwnedHandle makeOfflineHandle(const std::string &architecture) {
    requireNoNul("the architecture", architecture);
    infiniopHandle_t handle = nullptr;
    check(infiniopCreateOfflineHandle(&handle, INFINI_DEVICE_NVIDIA, architecture.c_str()));
    return {handle, infiniopDestroyHandle};
}

const infiniopOperatorInfo_t &operatorNamed(const std::string &name) {
    const infiniopOperatorInfo_t *info = nullptr;
    check(infiniopFindOperator(name.c_str(), &info));
    return *info;
}

Layout makeLayout(const Dtype &dtype, std::span<const int64_t> shape, const int64_t *strides) {
    if (dtype.value == INFINI_DTYPE_INVALID) {
        throw Failure{INFINI_STATUS_BAD_TENSOR_DTYPE,
                      std::string(dtype.name) + " is supported only as its part of the MXFP4 functions' weights"};
    }
    infiniopTensorDescriptor_t descriptor = nullptr;
    check(infiniopCreateTensorDescriptor(&descriptor, shape.size(), reinterpret_cast<const size_t *>(shape.data()),
                                         strides, dtype.value));
    return {descriptor, infiniopDestroyTensorDescriptor};
}

Layout layoutOfView(nb::handle view) {
    if (view.is_none()) return {nullptr, infiniopDestroyTensorDescriptor};
    return makeLayout(Dtype::named(nb::cast<std::string>(view.attr("dtype"))),
                      nb::cast<std::vector<int64_t>>(view.attr("shape")),
                      nb::cast<std::vector<int64_t>>(view.attr("strides")).data());
}

} // namespace infini::python
