#include "infiniop/index/rows/rows.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/index/rows/cuda/params.h"

namespace infini::rows {
namespace {

bool hasPackedRows(const IndexedCopy &copy) {
    const int64_t packSize = kPackBytes / copy.elementBytes;
    return copy.row.strides[0] == 1 && copy.row.strides[1] == 1 &&
           (copy.row.extent | copy.addressing.pageStride | copy.addressing.rowStride) % packSize == 0 &&
           nvidia::keepsAlignment(copy.points, 0, packSize) && nvidia::keepsAlignment(copy.points, 1, packSize);
}

struct Variant {
    std::string kernel;
    IndexedParams params;
    nvidia::LaunchShape shape;
};

bool gathersElements(const IndexedCopy &copy) {
    const Addressing &addressing = copy.addressing;
    return copy.row.extent == 1 && !copy.hasTwin && !addressing.scatters && addressing.pageSize == 1 &&
           addressing.type.isSigned && addressing.type.bytes >= 4;
}

Variant variantOf(const IndexedCopy &copy, int capacity, bool aligned) {
    if (gathersElements(copy)) {
        return {fmt::format("rows::gatherElements<{}, {}>", wordOfSize(copy.elementBytes), capacity),
                {.addressing = copy.addressing, .threads = copy.points.count()},
                {ceilDiv(copy.points.count(), kIndexedThreads * kElementsPerThread), kIndexedThreads}};
    }
    const bool scatters = copy.addressing.scatters;
    const int slotsPerThread = aligned ? 2 : 1;
    const int64_t packSize = kPackBytes / copy.elementBytes;
    // A row that starts inside a pack may need one more slot.
    const int64_t threadsPerRow = ceilDiv(copy.row.extent + (aligned ? 0 : packSize - 1), packSize * slotsPerThread);
    const int64_t threads = threadsPerRow * copy.points.count();
    return {fmt::format("rows::copyIndexed<{word}, {scatters}, {slot}, {slots}, {capacity}>",
                        fmt::arg("word", wordOfSize(copy.elementBytes)), fmt::arg("scatters", scatters),
                        fmt::arg("slot", aligned ? "AlignedSlot" : "Slot"), fmt::arg("slots", slotsPerThread),
                        fmt::arg("capacity", capacity)),
            {.twins = copy.hasTwin,
             .addressing = copy.addressing,
             .pageSize = nvidia::divisorOf(copy.addressing.pageSize),
             .width = copy.row.extent,
             .dstStride = copy.row.strides[scatters ? 1 : 0],
             .srcStride = copy.row.strides[scatters ? 0 : 1],
             .threadsPerRow = nvidia::divisorOf(threadsPerRow),
             .threads = threads},
            {ceilDiv(threads, kIndexedThreads) * (copy.hasTwin ? 2 : 1), kIndexedThreads}};
}

PlanFor<IndexedCopy> planIndexedCopyNvidia(const nvidia::Device &device, const IndexedCopy &copy) {
    const nvidia::Nest points(copy.points);
    const std::array variants{variantOf(copy, points.capacity(), hasPackedRows(copy)),
                              variantOf(copy, points.capacity(), false)};
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/index/rows/cuda/rows.cuh", .kernels = {variants[0].kernel, variants[1].kernel}});

    return {.run = [=](const IndexedCopy::Args &args, Context context) {
        const size_t which = nvidia::startPacks(args.dst, args.src, args.twinDst, args.twinSrc) ? 0 : 1;
        IndexedParams params = variants[which].params;
        params.dst[0] = args.dst;
        params.dst[1] = args.twinDst;
        params.src[0] = args.src;
        params.src[1] = args.twinSrc;
        params.indices = args.indices;
        kernels[which].launch(variants[which].shape, context.stream, &params, points.data());
    }};
}

PlanFor<PaddingFill> planPaddingFillNvidia(const nvidia::Device &device, const PaddingFill &fill) {
    constexpr int kThreads = 512;
    const int64_t blocks = ceilDiv(fill.rows.most * fill.rowBytes, kThreads * kPackBytes);
    const nvidia::LaunchShape shape(std::min<int64_t>(blocks, device.traits.multiprocessors), kThreads);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/index/rows/cuda/padding.cuh", .kernels = {"rows::zeroPadding"}})[0];
    return {.run = [=](const PaddingFill::Args &args, Context context) {
        kernel.launch(shape, context.stream, &fill, &args);
    }};
}

} // namespace
} // namespace infini::rows

BACKEND(rows, IndexedCopy, nvidia, planIndexedCopyNvidia)
BACKEND(rows, PaddingFill, nvidia, planPaddingFillNvidia)
