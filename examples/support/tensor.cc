#include "examples/support/tensor.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace example {
namespace {

std::vector<ptrdiff_t> denseStrides(const Shape &shape) {
    std::vector<ptrdiff_t> strides(shape.size());
    std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), ptrdiff_t{1}, std::multiplies<ptrdiff_t>());
    return strides;
}

// F16 has F32's layout with 5 bits of exponent, so scaling by 2^112 converts between their exponents.
uint16_t narrow(infiniDtype_t dtype, float value) {
    const bool isF16 = dtype == INFINI_DTYPE_F16;
    const int dropped = isF16 ? 13 : 16;
    const auto magnitude = std::bit_cast<uint32_t>(std::fabs(value) * (isF16 ? 0x1p-112F : 1));
    const uint32_t rounded = (magnitude + (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped;
    const uint32_t infinity = isF16 ? 0x7C00 : 0x7F80;
    return (std::signbit(value) ? 0x8000 : 0) | (std::isnan(value) ? 0x7FFF : std::min(rounded, infinity));
}

float widen(infiniDtype_t dtype, uint16_t bits) {
    if (dtype == INFINI_DTYPE_BF16) return std::bit_cast<float>(uint32_t{bits} << 16);
    const uint32_t shifted = (bits & 0x7FFFU) << 13;
    const bool finite = (bits & 0x7C00) != 0x7C00;
    const float magnitude =
        finite ? std::bit_cast<float>(shifted) * 0x1p112F : std::bit_cast<float>(shifted | 0x7F800000);
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

} // namespace

void check(infiniStatus_t status) {
    if (status != INFINI_STATUS_SUCCESS) throw std::runtime_error(infiniGetLastError());
}

infiniDevice_t deviceNamed(const std::string &name) {
    if (name == "cpu") return INFINI_DEVICE_CPU;
    const infinirtDeviceTypeInfo_t *types = nullptr;
    size_t count = 0;
    check(infinirtListDeviceTypes(&types, &count));
    std::string names;
    for (size_t i = 0; i < count; ++i) {
        std::string known = types[i].name;
        for (char &letter : known) letter = static_cast<char>(std::tolower(letter));
        if (known == name) return types[i].type;
        names += (i > 0 ? ", " : "") + known;
    }
    throw std::runtime_error("the device is " + name + "; need one of " + names);
}

Device::Device(infiniDevice_t type, int id) : type_(type) {
    check(infinirtSetDevice(type, id));
    check(infiniopCreateHandle(&handle_));
    check(infinirtStreamCreate(&stream_));
}

Device::~Device() {
    infinirtStreamDestroy(stream_);
    infiniopDestroyHandle(handle_);
}

std::string Device::description() const {
    const char *text = nullptr;
    check(infiniopGetHandleDescription(handle_, &text));
    return text;
}

size_t sizeOf(infiniDtype_t dtype) {
    switch (dtype) {
    case INFINI_DTYPE_I8:
    case INFINI_DTYPE_F8:
    case INFINI_DTYPE_U8: return 1;
    case INFINI_DTYPE_F16:
    case INFINI_DTYPE_BF16: return 2;
    case INFINI_DTYPE_I32:
    case INFINI_DTYPE_F32: return 4;
    case INFINI_DTYPE_I64: return 8;
    default: throw std::runtime_error("the examples do not use dtype " + std::to_string(dtype));
    }
}

std::optional<infiniDtype_t> floatTypeNamed(const std::string &name) {
    if (name == "F32") return INFINI_DTYPE_F32;
    if (name == "F16") return INFINI_DTYPE_F16;
    return name == "BF16" ? std::optional(INFINI_DTYPE_BF16) : std::nullopt;
}

Tensor::Tensor(infiniDtype_t dtype, Shape shape)
    : dtype_(dtype), shape_(std::move(shape)), strides_(denseStrides(shape_)) {
    check(infinirtMalloc(&data_, bytes()));
    memory_.reset(data_, infinirtFree);
}

Tensor Tensor::fromFloats(infiniDtype_t dtype, Shape shape, std::span<const float> values) {
    Tensor tensor(dtype, std::move(shape));
    std::vector<uint16_t> halves(dtype == INFINI_DTYPE_F32 ? 0 : values.size());
    for (size_t i = 0; i < halves.size(); ++i) halves[i] = narrow(dtype, values[i]);
    tensor.upload(dtype == INFINI_DTYPE_F32 ? static_cast<const void *>(values.data()) : halves.data());
    return tensor;
}

size_t Tensor::elements() const {
    return std::accumulate(shape_.begin(), shape_.end(), size_t{1}, std::multiplies<>());
}

Tensor Tensor::permuted(const std::vector<size_t> &order) const {
    Tensor view = *this;
    for (size_t d = 0; d < order.size(); ++d) {
        view.shape_[d] = shape_[order[d]];
        view.strides_[d] = strides_[order[d]];
    }
    return view;
}

Tensor Tensor::sliced(size_t dim, size_t start, size_t length) const {
    if (start + length > shape_.at(dim)) throw std::out_of_range("a slice is out of range");
    Tensor view = *this;
    view.shape_[dim] = length;
    view.data_ = static_cast<char *>(data_) + start * strides_[dim] * sizeOf(dtype_);
    return view;
}

Tensor Tensor::broadcast(const Shape &shape) const {
    const auto fits = [](size_t from, size_t to) { return from == to || from == 1; };
    if (shape_.size() > shape.size() || !std::equal(shape_.rbegin(), shape_.rend(), shape.rbegin(), fits))
        throw std::invalid_argument("a tensor's shape does not fit the model");
    Tensor view = *this;
    for (size_t d = 0; d < shape_.size(); ++d) view.strides_[d] = shape_[d] == 1 ? 0 : strides_[d];
    view.strides_.insert(view.strides_.begin(), shape.size() - shape_.size(), 0);
    view.shape_ = shape;
    return view;
}

Tensor Tensor::inParts(size_t size) const {
    Tensor view = *this;
    view.shape_.back() /= size;
    view.strides_.back() = static_cast<ptrdiff_t>(size);
    view.shape_.push_back(size);
    view.strides_.push_back(1);
    return view;
}

Tensor Tensor::inGroups(size_t size) const {
    Tensor view = *this;
    view.shape_[0] = size;
    view.shape_.insert(view.shape_.begin(), shape_[0] / size);
    view.strides_.insert(view.strides_.begin(), strides_[0] * static_cast<ptrdiff_t>(size));
    return view;
}

Tensor Tensor::reshaped(Shape shape) const {
    Tensor view = *this;
    view.strides_ = denseStrides(shape);
    view.shape_ = std::move(shape);
    if (view.elements() != elements()) throw std::invalid_argument("a tensor's size does not fit the model");
    return view;
}

void Tensor::upload(const void *source) const { check(infinirtMemcpy(data_, source, bytes(), INFINIRT_MEMCPY_H2D)); }

std::vector<float> Tensor::toFloats() const {
    std::vector<float> values(elements());
    std::vector<uint16_t> halves(dtype_ == INFINI_DTYPE_F32 ? 0 : values.size());
    void *target = dtype_ == INFINI_DTYPE_F32 ? static_cast<void *>(values.data()) : halves.data();
    check(infinirtMemcpy(target, data_, bytes(), INFINIRT_MEMCPY_D2H));
    for (size_t i = 0; i < halves.size(); ++i) values[i] = widen(dtype_, halves[i]);
    return values;
}

Layout::Layout(const Tensor &tensor) {
    check(infiniopCreateTensorDescriptor(&descriptor_, tensor.shape().size(), tensor.shape().data(),
                                         tensor.strides().data(), tensor.dtype()));
}

} // namespace example
