#include "infiniop/elementwise/copy/copy.h"

#include "infiniop/devices/cpu/copy_kernels.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"

namespace infini::copy {
namespace {

// Copies row by row. The loop's second operand is the source.
class RowCopy {
public:
    RowCopy(const cpu::Device &device, int elementBytes, const Loop &loop)
        : kernel_(cpu::copyKernelsFor(device.isa, elementBytes).run),
          elementBytes_(elementBytes), work_{loop.count(), cpu::grainFor(2 * elementBytes_)}, rows_(loop),
          row_(rows_.take(0)), stream_(row_.extent * elementBytes_ >= cpu::kLeastStreamedBytes &&
                                       device.shouldStream(loop.count(), loop.operands() * elementBytes_)) {}

    void operator()(const Copy::Args &args, Context /*context*/) const {
        cpu::parallelFor(work_, [&](int64_t begin, int64_t end, int /*thread*/) {
            forEachRun(rows_, row_.extent, begin, end, [&](const Cursor &row, int64_t column, int64_t count) {
                const auto bytes = [&](int k) { return (row[k] + column * row_.strides[k]) * elementBytes_; };
                kernel_(advance(args.dst, bytes(0)), row_.strides[0], advance(args.src, bytes(1)), row_.strides[1],
                        count, stream_);
            });
            cpu::finishStreaming(stream_);
        });
    }

private:
    cpu::CopyRun kernel_;
    int64_t elementBytes_;
    cpu::Work work_;
    Loop rows_;
    Loop::Dim row_;
    bool stream_;
};

PlanFor<Copy> planTranspose(const cpu::Device &device, int64_t elementBytes, const Transpose &transpose) {
    const cpu::CopyKernels kernels = cpu::copyKernelsFor(device.isa, static_cast<int>(elementBytes));
    const int64_t down = ceilDiv(transpose.rows, kernels.tileRows);
    const int64_t across = ceilDiv(transpose.columns, kernels.tileColumns);
    const int64_t tileSize =
        std::min(transpose.rows, kernels.tileRows) * std::min(transpose.columns, kernels.tileColumns);
    const cpu::Work work{transpose.batches.count() * down * across, cpu::grainFor(2 * tileSize * elementBytes)};
    const bool stream =
        device.shouldStream(transpose.batches.count() * transpose.rows * transpose.columns, 2 * elementBytes);

    return {.run = [=](const Copy::Args &args, Context /*context*/) {
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (int64_t index = begin; index < end; ++index) {
                const Offsets batch = transpose.batches.offsetsAt(index / (down * across));
                const int64_t row = index / across % down * kernels.tileRows;
                const int64_t column = index % across * kernels.tileColumns;
                kernels.transpose(
                    {.dst = advance(args.dst, (batch[0] + column * transpose.dstPitch + row) * elementBytes),
                     .src = advance(args.src, (batch[1] + row * transpose.srcPitch + column) * elementBytes),
                     .dstPitch = transpose.dstPitch,
                     .srcPitch = transpose.srcPitch,
                     .rows = std::min(kernels.tileRows, transpose.rows - row),
                     .columns = std::min(kernels.tileColumns, transpose.columns - column),
                     .isTop = row == 0,
                     .isBottom = row + kernels.tileRows >= transpose.rows},
                    stream);
            }
            cpu::finishStreaming(stream);
        });
    }};
}

PlanFor<Copy> copyOnCpu(const cpu::Device &device, const Copy &copy) {
    constexpr int64_t kLeastTransposedExtent = 8;
    if (const auto transpose = Transpose::find(copy.loop, kLeastTransposedExtent)) {
        return planTranspose(device, copy.elementBytes, *transpose);
    }
    return {.run = RowCopy(device, copy.elementBytes, copy.loop)};
}

// A fill is a copy from one element: the loop has strides of 0 for the operand that it lacks.
PlanFor<Fill> fillOnCpu(const cpu::Device &device, const Fill &fill) {
    return {.run = [rows = RowCopy(device, fill.elementBytes, fill.loop)](const Fill::Args &args, Context context) {
        rows({args.dst, &args.bits}, context);
    }};
}

} // namespace
} // namespace infini::copy

BACKEND(copy, Copy, cpu, copyOnCpu)
BACKEND(copy, Fill, cpu, fillOnCpu)
