#include "infiniop/sort/radix/nvidia/sort.h"

namespace infini::sort {

// Each block adds up the counts of all spans of its list, so they must be few.
constexpr int64_t kBlocksPerMultiprocessor = 4;

GpuLists::GpuLists(const nvidia::Device &device, Dtype word, int64_t lists, int64_t length, int keyBits,
                   WorkspaceLayout &layout)
    : spans_(Spans::of(length, kBlocksPerMultiprocessor * device.traits.multiprocessors / lists,
                       int64_t{kThreads} * kItems)),
      shape_(keyBits > 0 ? lists * spans_.count : 0, kThreads), keyBits_(keyBits) {
    offsets_[0] = layout.reserve(lists * length, 2 * sizeOf(word));
    if (keyBits == 0) return;
    offsets_[1] = layout.reserve(lists * length, 2 * sizeOf(word));
    if (spans_.count > 1) countsOffset_ = layout.reserve(lists * spans_.count * kBins, sizeof(unsigned));
    kernels_ = device.load(
        {.file = "infiniop/sort/radix/cuda/radix.cuh",
         .kernels = {fmt::format("sort::countDigits<{}>", word), fmt::format("sort::moveByDigit<{}>", word)}});
}

void *GpuLists::sort(Context context) const {
    void *from = unsorted(context);
    void *to = context.from(offsets_[1]).workspace;
    for (int shift = 0; shift < keyBits_; shift += kDigitBits, std::swap(from, to)) {
        const Params params{to, from, static_cast<unsigned *>(context.from(countsOffset_).workspace), spans_, shift};
        if (spans_.count > 1) kernels_[0].launch(shape_, context.stream, &params);
        kernels_[1].launch(shape_, context.stream, &params);
    }
    return from;
}

} // namespace infini::sort
