// Divides attention into tasks for the threads.
#include "infiniop/attention/cpu/kernels.h"
#include "infiniop/devices/cpu/parallel.h"

#include <cmath>
#include <cstring>

namespace infini::attention {
namespace {

// Refuses lengths, pages and offsets that are out of range. Returns the number of pairs of a query and a key.
double inspectIndices(const Problem &p, const Args &args) {
    double pairs = 0;
    for (int s = 0; s < p.sequences; ++s) {
        const Sequence sequence = p.sequenceAt<kAnyVariant, true>(args, s);
        p.checkPages<kAnyVariant>(args, sequence);
        pairs += static_cast<double>(sequence.queries) * (sequence.keys + 1);
    }
    return pairs;
}

// A task is one tile of rows, one KV head, and one of `splits_` ranges of the keys (split-KV).
class CpuAttention {
public:
    CpuAttention(const cpu::Device &device, const Problem &problem)
        : p_(problem), prefill_(prefillKernelFor(device, problem)), decode_(decodeKernelFor(device.isa, problem)),
          epilogue_(epilogueKernelsFor(device.isa, problem.dtype)), threads_(cpu::threadCount()),
          pitch_(Partials::pitchFor(problem.valueDim)) {
        // Smaller tiles, and then ranges of keys, make up for tasks that are too few to keep the threads evenly busy.
        constexpr int kLeastRows = 48;
        const int64_t wanted = threads_ > 1 ? 8 * threads_ : 1;
        const int rows = p_.queries * p_.group;
        tiles_ = {prefill_.mostRows};
        while (tiles_.rowsPerTile > kLeastRows && tiles_.count(p_) * p_.kvHeads < wanted) tiles_.rowsPerTile /= 2;
        tiles_.rowsPerTile = std::min(tiles_.rowsPerTile, rows);
        wholeTasks_ = tiles_.count(p_) * p_.kvHeads;
        splits_ = static_cast<int>(ceilDiv(wanted, wholeTasks_));

        threadLayout_.reserve(
            static_cast<int64_t>(std::max(rows > decode_.mostRows ? prefill_.scratchBytes : 0, decode_.scratchBytes)));
        threadPartials_ = threadLayout_.reserve(tiles_.rowsPerTile, pitch_);
        threadSums_ = threadLayout_.reserve(tiles_.rowsPerTile, WidePartial::pitchFor(p_.valueDim));
        if (p_.has(kScoreModifier)) {
            prefillModifier_.emplace(device, p_, prefill_.scores);
            decodeModifier_.emplace(device, p_, decode_.scores);
            threadModifier_ = threadLayout_.reserve(
                static_cast<int64_t>(std::max(prefillModifier_->workspace(), decodeModifier_->workspace())));
        }
        layout_.reserve(threads_, static_cast<int64_t>(threadLayout_.size()));
        splitPartials_ = layout_.reserve(splits_ > 1 ? wholeTasks_ * tiles_.rowsPerTile * splits_ : 0, pitch_);
    }

    size_t workspace() const { return layout_.size(); }

    void operator()(const Args &args, Context context) const {
        constexpr double kMultipliesPerThread = 1 << 16;
        const double multiplies = inspectIndices(p_, args) * p_.kvHeads * p_.group * (p_.headDim + p_.valueDim);
        const int threads = static_cast<int>(std::clamp<double>(multiplies / kMultipliesPerThread, 1, threads_));
        cpu::forEachTask(wholeTasks_ * splits_, threads, [&](int64_t task, int thread) {
            attend(args, context, task / splits_, static_cast<int>(task % splits_),
                   context.from(thread * threadLayout_.size()));
        });
        for (int64_t task = 0; task < wholeTasks_ && splits_ > 1; ++task) {
            const KvSplits splits = splitKeys(args, task);
            if (splits.ranges > 1) combineSplits(args, context, task, splits);
        }
    }

private:
    struct KvSplits {
        RowTile tile;
        int kvHead;
        KeyRange keys;
        int rangeSize, ranges;
    };

    KvSplits splitKeys(const Args &args, int64_t task) const {
        constexpr int kLeastKeys = 256;
        const int64_t tiles = wholeTasks_ / p_.kvHeads;
        const auto bisect = [](uint64_t value, int count, const auto &keyAt) {
            int first = 0;
            for (; count > 1; count -= count / 2) first += keyAt(first + count / 2) <= value ? count / 2 : 0;
            return first;
        };
        auto number = static_cast<uint64_t>(task % tiles);
        const Sequence sequence = p_.sequenceAt<kAnyVariant>(args, tiles_.ownerOf(p_, args, number, bisect));
        number -= tiles_.firstNumberOf<uint64_t>(p_, sequence.index, sequence.firstQuery);
        if (number >= static_cast<uint64_t>(tiles_.tilesFor(sequence.queries * p_.group))) return {};
        const RowTile tile = tiles_.of(p_, sequence, static_cast<int>(number));
        const KeyRange range = p_.rangeOf<kAnyVariant>(tile);
        const int keys = range.end - range.first;
        const int rangeSize = static_cast<int>(roundUp(std::max<int64_t>(ceilDiv(keys, splits_), 1), kLeastKeys));
        return {tile, static_cast<int>(task / tiles), range, rangeSize,
                std::max(static_cast<int>(ceilDiv(keys, rangeSize)), 1)};
    }

    bool decodes(const RowTile &tile) const { return tile.rows <= decode_.mostRows; }

    // The ranges of one row are neighbours.
    Partials partialsOf(Context context, int64_t task, int range) const {
        return {advance(context.from(splitPartials_).workspace, (task * tiles_.rowsPerTile * splits_ + range) * pitch_),
                splits_ * pitch_};
    }

    void attend(const Args &args, Context context, int64_t task, int range, Context scratch) const {
        const KvSplits d = splitKeys(args, task);
        if (range >= d.ranges) return;
        const Partials partials =
            d.ranges > 1 ? partialsOf(context, task, range) : Partials{scratch.from(threadPartials_).workspace, pitch_};
        const int firstKey = d.keys.first + range * d.rangeSize;
        const std::optional<TileModifier> &modifier = decodes(d.tile) ? decodeModifier_ : prefillModifier_;
        attendInSegments({p_, args, d.tile, d.kvHead, firstKey, firstKey + std::min(d.rangeSize, d.keys.end - firstKey),
                          partials, scratch.workspace, modifier ? &*modifier : nullptr,
                          scratch.from(threadModifier_).workspace},
                         scratch);
        for (int row = 0; row < d.tile.rows && d.ranges == 1; ++row) finishRow(args, d, row, partials[row]);
    }

    // A kernel's F32 sums drift with their length, so a long range is cut into segments that add up in F64.
    void attendInSegments(const Task &whole, Context scratch) const {
        const CpuKernel &kernel = decodes(whole.tile) ? decode_ : prefill_;
        const int segmentKeys = kernel.blockKeys * (isHalf(p_.dtype) ? 1024 : 16);
        if (whole.endKey - whole.firstKey <= segmentKeys) return kernel.attend(whole);
        for (Task segment = whole; segment.firstKey < whole.endKey; segment.firstKey += segmentKeys) {
            segment.endKey = std::min(segment.firstKey + segmentKeys, whole.endKey);
            kernel.attend(segment);
            for (int row = 0; row < whole.tile.rows; ++row)
                epilogue_.absorb(sumOf(scratch, row), whole.partials[row], p_.valueDim,
                                 segment.firstKey == whole.firstKey);
        }
        for (int row = 0; row < whole.tile.rows; ++row) narrow(whole.partials[row], sumOf(scratch, row));
    }

    void combineSplits(const Args &args, Context context, int64_t task, const KvSplits &d) const {
        WidePartial &sum = sumOf(context, 0);
        for (int row = 0; row < d.tile.rows; ++row) {
            for (int range = 0; range < d.ranges; ++range)
                epilogue_.absorb(sum, partialsOf(context, task, range)[row], p_.valueDim, range == 0);
            Partial &partial = partialsOf(context, task, 0)[row];
            narrow(partial, sum);
            finishRow(args, d, row, partial);
        }
    }

    WidePartial &sumOf(Context scratch, int row) const {
        return *static_cast<WidePartial *>(
            scratch.from(threadSums_ + row * WidePartial::pitchFor(p_.valueDim)).workspace);
    }

    void narrow(Partial &partial, WidePartial &sum) const {
        partial = {static_cast<float>(sum.maximum), static_cast<float>(sum.total)};
        std::transform(sum.values(), sum.values() + p_.valueDim, partial.values(),
                       [](double value) { return static_cast<float>(value); });
    }

    void finishRow(const Args &args, const KvSplits &d, int rowOfTile, Partial &partial) const {
        const int row = d.tile.firstRow + rowOfTile;
        float maximum = partial.maximum, total = partial.total, decay = 1;
        if (p_.has(kSinks)) {
            const float sink = p_.sinkOf<kSinks>(args, d.kvHead, row);
            maximum = std::max(maximum, sink);
            decay = std::exp(partial.maximum - maximum);
            total = total * decay + std::exp(sink - maximum);
        }
        if (p_.has(kLse)) p_.lseOf(args, d.tile.sequence, d.kvHead, row) = maximum + std::log(total);
        void *out = advance(args.out, p_.offsetOfRow(p_.out, d.tile.sequence, d.kvHead, row) * sizeOf(p_.dtype));
        if (partial.total == 0) {
            std::memset(out, 0, static_cast<size_t>(p_.valueDim) * sizeOf(p_.dtype));
        } else {
            epilogue_.store(out, partial.values(), decay / total * p_.vScaleOf<kKvScales>(args, d.kvHead), p_.valueDim);
        }
    }

    Problem p_;
    CpuKernel prefill_, decode_;
    std::optional<TileModifier> prefillModifier_, decodeModifier_;
    EpilogueKernels epilogue_;
    int threads_;
    int64_t pitch_;
    RowTiles tiles_{};
    int64_t wholeTasks_;
    int splits_;
    WorkspaceLayout threadLayout_, layout_;
    size_t threadPartials_, threadSums_, threadModifier_ = 0, splitPartials_;
};

Plan<Args> planCpu(const cpu::Device &device, const Problem &problem) {
    const CpuAttention attention(device, problem);
    return {attention.workspace(), attention};
}

} // namespace
} // namespace infini::attention

BACKEND(attention, Problem, cpu, planCpu)
