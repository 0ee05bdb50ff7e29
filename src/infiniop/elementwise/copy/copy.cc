#include "infiniop/elementwise/copy/copy.h"

namespace infini::copy {
namespace {

// The same memory, with each element as a row of two halves.
Tensor inHalves(Tensor tensor) {
    tensor.dtype = wordOfSize(sizeOf(tensor.dtype) / 2);
    for (int64_t &stride : tensor.strides) stride *= 2;
    tensor.shape.push_back(2);
    tensor.strides.push_back(1);
    return tensor;
}

PlanFor<Copy> planWords(const Device &device, const Tensor &dst, const Tensor &src) {
    return planOn(device, Copy{sizeOf(dst.dtype), Loop(dst.shape, {dst.strides, src.strides})});
}

} // namespace

std::optional<Transpose> Transpose::find(const Loop &loop, int64_t leastExtent) {
    const auto &dims = loop.dims();
    if (dims.empty() || dims[0].strides[0] != 1 || dims[0].strides[1] == 1 || dims[0].strides[1] == 0) return {};
    const auto across = std::ranges::find_if(dims, [](const Loop::Dim &dim) { return dim.strides[1] == 1; });
    if (across == dims.end() || std::min(dims[0].extent, across->extent) < leastExtent) return {};

    Transpose transpose{dims[0].extent, across->extent, dims[0].strides[1], across->strides[0], loop};
    transpose.batches.take(static_cast<int>(across - dims.begin()));
    transpose.batches.take(0);
    return transpose;
}

PlanFor<Copy> planCopy(const Device &device, const Tensor &dst, const Tensor &src) {
    if (dst.empty()) return {};
    return dst.dtype == INFINI_DTYPE_C128 ? planWords(device, inHalves(dst), inHalves(src))
                                          : planWords(device, dst, src);
}

PlanFor<Fill> planFill(const Device &device, const Tensor &dst) {
    if (dst.empty()) return {};
    return planOn(device, Fill{sizeOf(dst.dtype), Loop(dst.shape, {dst.strides})});
}

} // namespace infini::copy
