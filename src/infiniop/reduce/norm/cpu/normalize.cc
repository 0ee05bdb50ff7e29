// Shares rows, the segments of long rows, or tiles of columns among the threads.
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"
#include "infiniop/reduce/norm/cpu/kernels.h"

#include <bit>

namespace infini::norm {
namespace {

class CpuRows {
public:
    CpuRows(const cpu::Device &device, const Rows &rows)
        : rows_(rows), kernels_(rowKernelsFor(device.isa, rows)), elementBytes_(sizeOf(rows.dtype)),
          weightBytes_(sizeOf(rows.weightDtype)), segments_(ceilDiv(rows.width, kSegmentLength)) {
        const int64_t bytesPerElement = elementBytes_ * std::popcount(rows.roles & ((1U << kDeviation) - 1));
        const int64_t count = rows.loop.count();
        stream_ = rows.width * elementBytes_ >= cpu::kLeastStreamedBytes &&
                  device.shouldStream(count * rows.width, bytesPerElement);
        // A norm does a few times the work of a copy, and a row has a fixed cost, so fewer bytes justify a thread.
        constexpr int64_t kRowOverheadBytes = 1024;
        work_ = {count,
                 cpu::grainFor(2 * std::min(rows.width, cpu::kBytesPerThread) * bytesPerElement + kRowOverheadBytes)};
        work_.maxThreads = cpu::threadsFor(work_);
        if (segments_ > 1) {
            constexpr int64_t kRowsToBalance = 8;
            if (count < kRowsToBalance * cpu::threadCount()) work_.maxThreads = 1;
            scratchBytes_ = segments_ * static_cast<int64_t>(sizeof(Statistics));
        } else if (kernels_.keepsTerms) {
            scratchBytes_ = rows.width * sizeOf(computeTypeOf(rows.dtype));
        }
        scratchBytes_ = roundUp(scratchBytes_, kWorkspaceAlignment);
    }

    size_t workspace() const { return scratchBytes_ * work_.maxThreads; }

    void operator()(const Args &args, Context context) const {
        const bool stream = stream_ && args.of[kY] != args.of[kX] && args.of[kY] != args.of[kAddend];
        // Only one of the two loops is parallel: this one, or that over a row's segments.
        cpu::parallelFor(work_, [&](int64_t begin, int64_t end, int thread) {
            void *scratch = scratchBytes_ > 0 ? advance(context.workspace, thread * scratchBytes_) : nullptr;
            for (Cursor row(rows_.loop, begin); begin < end; row.next(), ++begin) {
                segments_ == 1 ? runShortRow(args, row, scratch, stream) : runLongRow(args, row, scratch, stream);
            }
            cpu::finishStreaming(stream);
        });
    }

private:
    // A segment, its terms and the next segment fit in the second-level cache.
    static constexpr int64_t kSegmentLength = 32768;

    Segment segmentOf(const Args &args, const Cursor &row, int64_t index, bool stream) const {
        const int64_t begin = index * kSegmentLength;
        const int64_t length = std::min(kSegmentLength, rows_.width - begin);
        const auto at = [&](Role role, int64_t bytes) {
            return rows_.has(role) ? advance(args.of[role], bytes) : nullptr;
        };
        const auto inRow = [&](Role role) { return at(role, (row[role] + begin) * elementBytes_); };
        const bool wholeRow = segments_ == 1 && rows_.loop.rank() > 0;
        return {.data = {{inRow(kY), inRow(kX), inRow(kAddend), inRow(kSide),
                          index == 0 ? at(kDeviation, row[kDeviation] * elementBytes_) : nullptr,
                          at(kWeight, begin * weightBytes_), at(kBias, begin * weightBytes_)}},
                .length = length,
                .visible = std::clamp<int64_t>(rows_.firstVisible + row[kMoreVisible] - begin, 0, length),
                .terms = nullptr,
                .nextBytes = (wholeRow ? rows_.loop.dims()[0].strides[kX] : length) * elementBytes_,
                .epsilon = rows_.epsilon,
                .stream = stream};
    }

    void runShortRow(const Args &args, const Cursor &row, void *terms, bool stream) const {
        Segment segment = segmentOf(args, row, 0, stream);
        segment.terms = terms;
        kernels_.apply(segment, kernels_.measure(segment));
    }

    void runLongRow(const Args &args, const Cursor &row, void *scratch, bool stream) const {
        const std::span partials(static_cast<Statistics *>(scratch), segments_);
        cpu::parallelFor({segments_}, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (int64_t i = begin; i < end; ++i) partials[i] = kernels_.measure(segmentOf(args, row, i, stream));
        });
        const Statistics whole = kernels_.merge(partials);
        cpu::parallelFor({segments_}, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (int64_t i = begin; i < end; ++i) kernels_.apply(segmentOf(args, row, i, stream), whole);
            cpu::finishStreaming(stream);
        });
    }

    Rows rows_;
    RowKernels kernels_;
    int64_t elementBytes_, weightBytes_;
    int64_t segments_;
    cpu::Work work_{};
    int64_t scratchBytes_ = 0; // For each thread.
    bool stream_;
};

Plan<Args> planCpuRows(const cpu::Device &device, const Rows &rows) {
    CpuRows plan(device, rows);
    const size_t workspace = plan.workspace();
    return {workspace, std::move(plan)};
}

Plan<Args> planCpuColumns(const cpu::Device &device, const Columns &problem) {
    const ColumnKernel kernel = columnKernelFor(device.isa, problem.kind, problem.dtype);
    const int64_t elementBytes = sizeOf(problem.dtype);
    const int64_t tiles = ceilDiv(problem.columns, kColumnsPerTile);
    const int64_t tileBytes = std::min(problem.columns, kColumnsPerTile) * problem.row.extent * elementBytes;
    const cpu::Work work{problem.batches.count() * tiles, cpu::grainFor(4 * tileBytes)};

    return {.run = [=](const Args &args, Context /*context*/) {
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (int64_t index = begin; index < end; ++index) {
                const Offsets batch = problem.batches.offsetsAt(index / tiles);
                const int64_t column = index % tiles * kColumnsPerTile;
                const auto at = [&](Role role) {
                    return advance(args.of[role], (batch[role] + column) * elementBytes);
                };
                kernel(at(kY), at(kX), std::min(kColumnsPerTile, problem.columns - column), problem.row,
                       problem.epsilon);
            }
        });
    }};
}

} // namespace
} // namespace infini::norm

BACKEND(norm, Rows, cpu, planCpuRows)
BACKEND(norm, Columns, cpu, planCpuColumns)
