#include "infiniop/devices/cpu/converter.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/gemm/scaled/cpu/multiplier.h"

#include <cstring>
#include <utility>

namespace infini::scaled {
namespace {

// Each run cuts the groups into blocks of rows. A task is one block and a range of columns, from all of K, so the
// result does not depend on the number of threads.
class CpuScheduler {
public:
    CpuScheduler(const cpu::Device &device, const Problem &problem)
        : p_(problem), ofY_(device.isa, p_.y.dtype), ofBias_(device.isa, p_.bias ? p_.bias->dtype : kF32) {
        constexpr int64_t kProductsPerThread = 1 << 18;
        const int64_t rows = p_.y.shape[0];
        const int64_t tallest = p_.rows == Rows::kChosen ? 1 : std::min(rows, kBlockRows);
        multiplier_ =
            p_.packed ? packedMultiplier(device, p_, *p_.packed, tallest) : plainMultiplier(device, p_, tallest);
        threads_ = cpu::threadsFor({std::min<int64_t>(p_.columns() * p_.sizeK(), 1 << 30) * rows, kProductsPerThread});
        layout_.reserve(threads_, static_cast<int64_t>(multiplier_->scratchBytes()));
        blocks_ = layout_.reserve(p_.rows == Rows::kChosen ? rows : rows / kBlockRows + std::min(p_.groups(), rows),
                                  sizeof(Segment));
        shares_ = layout_.reserve(threads_, sizeof(Share));
    }

    size_t workspace() const { return layout_.size(); }

    void operator()(const Args &args, Context context) const {
        if (p_.rows == Rows::kSegments) checkAndClear(args);
        auto *blocks = static_cast<Segment *>(context.from(blocks_).workspace);
        const int64_t count = listBlocks(blocks, args);
        if (count == 0) return;
        constexpr int64_t kTasksPerThread = 8;
        const int64_t wanted = ceilDiv(threads_ > 1 ? kTasksPerThread * threads_ : 1, count);
        const int64_t width = roundUp(ceilDiv(p_.columns(), wanted), linear::kStripColumns);
        const int64_t ranges = ceilDiv(p_.columns(), width);

        // A thread starts with tasks that are neighbours, so that it prepares few blocks, and then helps the others.
        auto *shares = static_cast<Share *>(context.from(shares_).workspace);
        const int threads = static_cast<int>(std::min<int64_t>(threads_, count * ranges));
        for (int i = 0; i < threads; ++i)
            shares[i] = {count * ranges * i / threads, count * ranges * (i + 1) / threads};
        cpu::parallelFor({threads}, [&](int64_t own, int64_t /*end*/, int thread) {
            const Context scratch = context.from(thread * multiplier_->scratchBytes());
            int64_t prepared = -1;
            for (int i = 0; i < threads; ++i) {
                Share &share = shares[(own + i) % threads];
                for (int64_t task = share.claim(); task < share.end; task = share.claim()) {
                    const Segment &segment = blocks[task / ranges];
                    const RowBlock block{p_, args, segment.group, segment.first, segment.count};
                    if (std::exchange(prepared, task / ranges) != task / ranges) multiplier_->prepare(block, scratch);
                    multiply(block, task % ranges * width, std::min((task % ranges + 1) * width, p_.columns()),
                             scratch);
                }
            }
        });
    }

private:
    struct Segment {
        int64_t group, first, count;
    };

    // The tasks [next, end).
    struct alignas(64) Share {
        int64_t next, end;

        int64_t claim() { return __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED); }
    };

    void multiply(const RowBlock &block, int64_t left, int64_t end, Context scratch) const {
        for (; left < end; left += multiplier_->columnsAtOnce()) {
            const int64_t columns = std::min(multiplier_->columnsAtOnce(), end - left);
            applyEpilogue(block, multiplier_->multiply(block, left, columns, scratch), left, columns);
        }
    }

    void checkAndClear(const Args &args) const {
        for (int64_t g = 0; g < p_.groups(); ++g) p_.offsets.requireSegment(args.offsets[g], args.offsets[g + 1]);
        const int64_t bytes = sizeOf(p_.y.dtype);
        const auto clear = [&](int64_t first, int64_t end) {
            for (int64_t row = first; row < end; ++row)
                std::memset(advance(args.y, row * p_.y.strides[0] * bytes), 0, p_.columns() * bytes);
        };
        clear(0, args.offsets[0]);
        clear(args.offsets[p_.groups()], p_.y.shape[0]);
    }

    // A group's blocks are about equal, in whole panels.
    int64_t listBlocks(Segment *blocks, const Args &args) const {
        constexpr int64_t kWidestPanel = 48;
        int64_t count = 0;
        if (p_.rows == Rows::kChosen) {
            for (int64_t row = 0; row < p_.y.shape[0]; ++row) {
                if (args.order[row] >= 0 && args.order[row] < p_.groups()) blocks[count++] = {args.order[row], row, 1};
            }
            return count;
        }
        for (int64_t g = 0; g < p_.groups(); ++g) {
            int64_t first = p_.rows == Rows::kAll ? 0 : args.offsets[g];
            const int64_t end = p_.rows == Rows::kAll ? p_.y.shape[0] : args.offsets[g + 1];
            for (int64_t left = ceilDiv(end - first, kBlockRows); left > 0; --left) {
                const int64_t height = std::min(roundUp(ceilDiv(end - first, left), kWidestPanel), end - first);
                blocks[count++] = {g, first, height};
                first += height;
            }
        }
        return count;
    }

    void applyEpilogue(const RowBlock &block, const Accumulators &acc, int64_t left, int64_t width) const {
        float bias[kBlockColumns] = {};
        const bool hasBias = p_.bias && block.args.bias != nullptr;
        if (hasBias)
            ofBias_.widen(bias, block.args.bias, block.group * p_.bias->strides[0] + left * p_.bias->strides[1], width,
                          p_.bias->strides[1]);
        const float factor = acc.factor;
        for (int64_t i = 0; i < block.count; ++i) {
            float *row = acc.values + i * acc.pitch;
            if (hasBias || factor != 1) {
                for (int64_t c = 0; c < width; ++c) row[c] = row[c] * factor + bias[c];
            }
            ofY_.narrow(block.args.y, block.rowOfY(i) * p_.y.strides[0] + left, row, width);
        }
    }

    Problem p_;
    cpu::Converter ofY_, ofBias_;
    std::shared_ptr<const Multiplier> multiplier_;
    int threads_;
    WorkspaceLayout layout_; // The threads' scratch memory comes first.
    size_t blocks_, shares_;
};

} // namespace

Plan<Args> planCpuScaled(const cpu::Device &device, const Problem &problem) {
    if (problem.hasEpilogue()) return planUnfused(device, problem);
    if (problem.isMxfp4()) return planDecomposed(device, problem);
    const CpuScheduler scheduler(device, problem);
    return {scheduler.workspace(), scheduler};
}

} // namespace infini::scaled

BACKEND(scaled, Problem, cpu, planCpuScaled)
