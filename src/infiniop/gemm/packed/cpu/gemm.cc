#include "infiniop/devices/cpu/amx.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/elementwise/check/check.h"
#include "infiniop/gemm/dense/cpu/kernels.h"
#include "infiniop/gemm/packed/cpu/kernels.h"
#include "infiniop/gemm/packed/permuted.h"

#include <cmath>
#include <utility>

namespace infini::packed {
namespace {

static_assert(kWidestRegion == gemm::kBlockWidth);

// A task is some rows of one expert, and a range of columns. Weights are decoded a region at a time, into the cache.
class CpuGemm {
public:
    CpuGemm(const cpu::Device &device, const Problem &problem)
        : p_(problem), kernels_(kernelsFor(device.isa, outputTypeOf(p_))),
          ofFloats_(gemm::kernelsFor(device.isa, kF32)),
          ofInputs_(gemm::kernelsFor(device.isa, p_.xType == INFINI_DTYPE_I8 ? kF32 : p_.xType)),
          rowPitch_(roundUp(p_.format.sizeK, 16)), pairs_(device.multipliesBf16 && p_.xType == kBF16),
          usesAmx_(pairs_ && cpu::mayUseAmx()) {
        constexpr int64_t kTallest = 384;
        if (p_.experts == 0) p_.tileRows = static_cast<int>(ceilDiv(p_.rows, ceilDiv(p_.rows, kTallest)));
        const int64_t weightCount = int64_t{p_.format.sizeK} * p_.format.columns;
        threads_ =
            cpu::threadsFor({std::min<int64_t>(weightCount, 1 << 30) * std::min<int64_t>(p_.rows, 1 << 20), 1 << 17});
        while (width_ > 64 && threads_ > 1 && p_.tiles() * ceilDiv(p_.format.columns, width_) < int64_t{4} * threads_)
            width_ /= 2;

        const int64_t height = roundUp(p_.tileRows, ofFloats_.tileRows);
        const int64_t few = std::min(p_.tileRows, kGemvRows);
        accApart_ = height * kWidestRegion;
        layout_.reserve(p_.projections() * accApart_, sizeof(float));
        inputs_ = layout_.reserve(std::max(p_.tileRows > kGemvRows ? height * gemm::kPackedPitch : 0, few * rowPitch_),
                                  sizeof(float));
        const int64_t spread = p_.format.isCommonMarlin() ? few * spreadSize(p_.format.sizeK) : 0;
        decoded_ =
            layout_.reserve(p_.format.packing == Packing::kPlain ? 0 : std::max(spread, kRegionFloats), sizeof(float));
        packed_ = layout_.reserve(p_.tileRows > kGemvRows ? kRegionFloats : 0, sizeof(float));
        lists_ = layout_.reserve(int64_t{2} * p_.tileRows, sizeof(int64_t));
        lastTile_ = layout_.reserve(1, sizeof(int64_t));
    }

    size_t workspace() const { return layout_.size() * threads_; }

    void operator()(const Args &args, Context context) const {
        const int64_t ranges = ceilDiv(p_.format.columns, width_);
        const int64_t tiles = p_.experts > 0 && !p_.unsorted ? *args.routes.length / p_.tileRows : p_.tiles();
        const auto lastTileOf = [&](int thread) {
            return static_cast<int64_t *>(context.from(thread * layout_.size() + lastTile_).workspace);
        };
        for (int thread = 0; thread < threads_; ++thread) *lastTileOf(thread) = -1;
        cpu::forEachTask(tiles * ranges, threads_, [&](int64_t task, int thread) {
            const bool hasRows = std::exchange(*lastTileOf(thread), task / ranges) == task / ranges;
            multiply(args, p_.tileAt(args, task / ranges), static_cast<int>(task % ranges) * width_, hasRows,
                     context.from(thread * layout_.size()));
        });
    }

private:
    static constexpr int kGemvRows = 2 * gemm::kMaxGemvRows;
    static constexpr int64_t kRegionFloats = gemm::kBlockK * kWidestRegion;

    struct Task {
        const void *const *rows; // Of x
        int count;
        bool hasRows; // Whether few rows are still there from the thread's last task, widened and spread.
        Region region;
        float *acc, *inputs, *decoded, *packed;
    };

    void multiply(const Args &args, const RowTile &tile, int first, bool hasRows, Context scratch) const {
        if (tile.expert < 0) return;
        const auto floatsAt = [&](size_t offset) { return static_cast<float *>(scratch.from(offset).workspace); };
        auto *outputs = static_cast<int64_t *>(scratch.from(lists_).workspace);
        auto *rows = reinterpret_cast<const void **>(outputs + p_.tileRows);
        int count = 0;
        for (; count < p_.tileRows && (outputs[count] = p_.rowAt(args, tile, count)) >= 0; ++count)
            rows[count] = advance(args.x, p_.inputOf(outputs[count]) * sizeOf(p_.xType));

        const Format &format = args.format != nullptr ? *args.format : p_.format;
        const int width = std::min(width_, format.columns - first);
        float columnScales[2 * kWidestRegion] = {};
        float biases[2 * kWidestRegion] = {};
        for (int projection = 0; projection < p_.projections(); ++projection) {
            const Weights weights = p_.weightsOf(args, tile.expert, projection);
            add({rows,
                 count,
                 hasRows,
                 {format, weights, 0, format.sizeK, first, width},
                 floatsAt(0) + projection * accApart_,
                 floatsAt(inputs_),
                 floatsAt(decoded_),
                 floatsAt(packed_)});
            for (int n = 0; n < width; ++n) {
                columnScales[projection * kWidestRegion + n] =
                    args.columnScales != nullptr ? args.columnScales[first + n] : p_.alpha;
                if (args.bias != nullptr)
                    biases[projection * kWidestRegion + n] =
                        readReal(args.bias, p_.biasOf(tile.expert, projection, first + n), realTypeOf(p_.dtype));
            }
        }
        for (int r = 0; r < count; ++r) {
            kernels_.epilogue(advance(args.y, (outputs[r] * p_.yPitch + first) * sizeOf(outputTypeOf(p_))),
                              {floatsAt(0) + r * kWidestRegion, columnScales, biases, accApart_,
                               args.rowScales != nullptr ? args.rowScales[outputs[r]] : 1.0F, p_.activation, width});
        }
    }

    void add(const Task &task) const {
        if (p_.xType == INFINI_DTYPE_I8) return kernels_.multiplyBytes(task.acc, task.rows, task.count, task.region);
        const Region &all = task.region;
        const bool isCommonMarlin = all.format.isCommonMarlin() && all.weights.groups == nullptr;
        if (isCommonMarlin && pairs_ && task.count > 2) {
            kernels_.multiplyPairs(task.acc, task.rows, task.count, all, usesAmx_);
            if (isFinite(task)) return;
            // It scales after the sums, which may overflow where the result does not.
            if (task.count > kGemvRows) return addGemm(task);
            widenRows(task, rowPitch_, 0, all.sizeK);
            return addGemv(task);
        }
        if (task.count > kGemvRows) return addGemm(task);
        if (!task.hasRows) widenRows(task, rowPitch_, 0, all.sizeK);
        if (!isCommonMarlin) return addGemv(task);
        if (!task.hasRows) spreadRows(task);
        kernels_.multiplySpread(task.acc, task.decoded, task.count, all);
        // That subtracts the zero points after the sums, which makes NaN of an infinite x.
        for (int r = 0; r < task.count; ++r) {
            if (std::isfinite(task.acc[r * kWidestRegion])) continue;
            addGemv(task);
            return spreadRows(task);
        }
    }

    static bool isFinite(const Task &task) {
        constexpr uint32_t kExponent = 0x7F80'0000;
        uint32_t carries = 0; // Only an exponent of all ones carries into the sign.
        for (int r = 0; r < task.count; ++r) {
#pragma omp simd reduction(| : carries)
            for (int n = 0; n < task.region.width; ++n)
                carries |= (bitsOfFloat(task.acc[r * kWidestRegion + n]) & kExponent) + (1U << 23);
        }
        return carries >> 31 == 0;
    }

    void spreadRows(const Task &task) const {
        const int sizeK = task.region.sizeK;
        for (int r = 0; r < task.count; ++r)
            kernels_.spreadRow(task.decoded + r * spreadSize(sizeK), task.inputs + r * rowPitch_, sizeK);
    }

    void widenRows(const Task &task, int64_t pitch, int first, int sizeK) const {
        for (int r = 0; r < task.count; ++r)
            ofInputs_.widen(task.inputs + r * pitch, 0,
                            {advance(task.rows[r], int64_t{first} * sizeOf(p_.xType)), {true, 0, 0}, 1, sizeK});
    }

    // A region as a matrix of the dtype of kernelsOf().
    gemm::Panel panelOf(const Region &region, float *decoded) const {
        const Format &format = region.format;
        if (format.packing == Packing::kPlain) {
            const int64_t offset = region.n * format.columnStride + region.k;
            return {advance(region.weights.codes, offset * sizeOf(p_.xType)),
                    {false, format.columnStride, 0},
                    region.sizeK,
                    region.width};
        }
        const int64_t pitch = format.isByColumns() ? region.sizeK : kWidestRegion;
        kernels_.decode(decoded, pitch, region);
        return {decoded, {!format.isByColumns(), pitch, 0}, region.sizeK, region.width};
    }
    const gemm::CpuKernels &kernelsOf(const Format &format) const {
        return format.packing == Packing::kPlain ? ofInputs_ : ofFloats_;
    }

    // Regions follow the order of memory, and fit the first-level cache.
    void addGemv(const Task &task) const {
        const Region &all = task.region;
        const bool isPlain = all.format.packing == Packing::kPlain;
        const bool byColumns = all.format.isByColumns();
        const int blockK = isPlain ? all.sizeK : (byColumns ? 1024 : 32);
        const int widest = byColumns && !isPlain ? 4 : all.width;
        const auto kernel = byColumns ? kernelsOf(all.format).gemvByColumns : ofFloats_.gemvByRows;
        float acc[gemm::kMaxGemvRows][kWidestRegion];
        for (int n = 0; n < all.width; n += widest) {
            for (int k = 0; k < all.sizeK; k += blockK) {
                const gemm::Panel panel = panelOf({all.format, all.weights, k, std::min(blockK, all.sizeK - k),
                                                   all.n + n, std::min(widest, all.width - n)},
                                                  task.decoded);
                for (int top = 0; top < task.count; top += gemm::kMaxGemvRows) {
                    const int rows = std::min(gemm::kMaxGemvRows, task.count - top);
                    kernel({acc[0], task.inputs + top * rowPitch_ + k, panel.data, kWidestRegion, rowPitch_,
                            panel.layout.pitch, rows, panel.columns, panel.rows});
                    for (int r = 0; r < rows; ++r)
                        ofFloats_.epilogue(task.acc + (top + r) * kWidestRegion + n, acc[r], panel.columns, 1, 0, 1,
                                           k > 0 ? 1 : 0);
                }
            }
        }
    }

    void addGemm(const Task &task) const {
        const Region &all = task.region;
        const int64_t strip = ofFloats_.tileRows;
        std::fill(task.inputs + task.count * gemm::kPackedPitch,
                  task.inputs + roundUp(task.count, strip) * gemm::kPackedPitch, 0.0F);
        for (int k = 0; k < all.sizeK; k += gemm::kBlockK) {
            const int sizeK = std::min<int>(gemm::kBlockK, all.sizeK - k);
            widenRows(task, gemm::kPackedPitch, k, sizeK);
            kernelsOf(all.format)
                .packB(task.packed, panelOf({all.format, all.weights, k, sizeK, all.n, all.width}, task.decoded));
            for (int64_t r = 0; r < task.count; r += strip)
                ofFloats_.multiplyStrip(task.acc + r * kWidestRegion, task.inputs + r * gemm::kPackedPitch, task.packed,
                                        all.width, sizeK, k > 0);
        }
    }

    Problem p_;
    CpuKernels kernels_;
    gemm::CpuKernels ofFloats_, ofInputs_;
    int64_t rowPitch_, accApart_;
    bool pairs_, usesAmx_;
    int threads_;
    int width_ = kWidestRegion;
    WorkspaceLayout layout_; // Of one thread. The accumulators come first.
    size_t inputs_, decoded_, packed_, lists_, lastTile_;
};

Plan<PermuteArgs> planCpuPermute(const cpu::Device &device, const Problem &p, const IndexRange &range) {
    const int sizeK = p.format.sizeK;
    const auto check = indices::planCheck(device, range, indices::kInt32, sizeK);
    const cpu::Work work{p.rows, cpu::grainFor(int64_t{8} * sizeK)};
    return {.run = [=, xPitch = p.xPitch](const PermuteArgs &args, Context context) {
        check.run(args.permutation, context);
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (int64_t row = begin; row < end; ++row) {
                const uint16_t *x = static_cast<const uint16_t *>(args.x) + row * xPitch;
                std::transform(args.permutation, args.permutation + sizeK,
                               static_cast<uint16_t *>(args.y) + row * sizeK, [&](int column) { return x[column]; });
            }
        });
    }};
}

Plan<Args> planCpuGemm(const cpu::Device &device, const Problem &p) {
    const auto planInOrder = [&](const Problem &problem) {
        const CpuGemm gemm(device, problem);
        return Plan<Args>{gemm.workspace(), gemm};
    };
    if (!p.permutationRange) return planInOrder(p);
    return planPermuted(device, p, planCpuPermute(device, p, *p.permutationRange), planInOrder);
}

} // namespace
} // namespace infini::packed

BACKEND(packed, Problem, cpu, planCpuGemm)
