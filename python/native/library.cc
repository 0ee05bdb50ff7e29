#include "library.h"

#include "plain.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <charconv>
#include <future>
#include <map>

namespace infini::python {

namespace {

std::span<const infinirtDeviceTypeInfo_t> deviceTypes() {
    const infinirtDeviceTypeInfo_t *types = nullptr;
    size_t count = 0;
    check(infinirtListDeviceTypes(&types, &count));
    return {types, count};
}

// Those that are built in do not wait for the plug-ins to load.
std::string nameOfType(infiniDevice_t type) {
    if (type <= INFINI_DEVICE_NVIDIA) return type == INFINI_DEVICE_CPU ? "cpu" : "cuda";
    const auto found = std::ranges::find(deviceTypes(), type, &infinirtDeviceTypeInfo_t::type);
    std::string name = found != deviceTypes().end() ? found->name : "unknown";
    for (char &letter : name) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
    return name;
}

} // namespace

std::string Place::name() const { return isCpu() ? "cpu" : nameOfType(type) + ":" + std::to_string(id); }

Place Place::named(const std::string &name) {
    if (name == "cpu") return {};
    const std::string kind = name.substr(0, name.find(':'));
    const char *end = name.data() + name.size();
    int id = 0;
    const bool isWellFormed =
        kind == name || (name.size() > kind.size() + 1 && std::from_chars(&name[kind.size() + 1], end, id).ptr == end);
    if (isWellFormed && kind == "cuda") return {INFINI_DEVICE_NVIDIA, id};
    std::string known;
    for (const infinirtDeviceTypeInfo_t &info : deviceTypes()) {
        if (isWellFormed && info.type != INFINI_DEVICE_CPU && kind == nameOfType(info.type)) return {info.type, id};
        known += nameOfType(info.type) + ", ";
    }
    throw Failure{INFINI_STATUS_BAD_PARAM, "the device is " + name + "; need one of " + known + "or such as cuda:1"};
}

std::vector<std::string> Place::names() {
    std::vector<std::string> names;
    for (const infinirtDeviceTypeInfo_t &info : deviceTypes()) {
        int count = 0;
        check(infinirtGetDeviceCount(info.type, &count));
        for (int id = 0; id < count; ++id) names.push_back(Place{info.type, id}.name());
    }
    return names;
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
