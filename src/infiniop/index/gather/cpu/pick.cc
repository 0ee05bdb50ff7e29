#include "infiniop/index/gather/cpu/tiles.h"
#include "infiniop/index/gather/walk.h"

#include <hwy/highway.h>

#include <cstring>

namespace infini::gathering {
namespace {

// Bytes are shuffled within 16, which the baseline instruction set does as fast as memory takes them.
namespace hn = hwy::HWY_NAMESPACE;
constexpr int64_t kGroupBytes = 16;
using Group = hn::Full128<int8_t>;

// At least one group; the last overlaps the one before it. For runs so short that a call of memcpy takes longer.
void copyGroups(void *to, const void *from, int64_t bytes) {
    int64_t at = 0;
    for (; at + cpu::kCacheLine <= bytes; at += cpu::kCacheLine) {
        __builtin_prefetch(advance(from, at + kPrefetchBytes));
        std::memcpy(advance(to, at), advance(from, at), cpu::kCacheLine);
    }
    for (; at + kGroupBytes < bytes; at += kGroupBytes) std::memcpy(advance(to, at), advance(from, at), kGroupBytes);
    std::memcpy(advance(to, bytes - kGroupBytes), advance(from, bytes - kGroupBytes), kGroupBytes);
}

// The elements that a tile's columns take from a row of x, as loads of 16 bytes and shuffles of those.
class Shuffles {
public:
    // `offsets` count bytes, and are used up. The columns [skipFrom, skipTo) are left to the caller, to write
    // afterwards.
    void build(std::span<int64_t> offsets, int64_t elementBytes, int64_t skipFrom, int64_t skipTo) {
        const auto [lowest, highest] = std::ranges::minmax(offsets);
        lowest_ = lowest;
        spanBytes_ = highest + elementBytes - lowest;
        count_ = 0;
        for (int64_t &offset : offsets) offset -= lowest;
        const int64_t lanes = kGroupBytes / elementBytes;
        for (const auto &[begin, end] : {std::pair<int64_t, int64_t>(0, skipFrom), {skipTo, std::ssize(offsets)}}) {
            for (int64_t first = begin; first < end; first += lanes)
                addGroup(offsets.subspan(first, std::min(lanes, end - first)), first * elementBytes, elementBytes);
        }
    }

    void apply(void *to, const void *row) const {
        const auto *from = static_cast<const int8_t *>(row) + lowest_;
        int8_t padded[kGroupBytes] = {};
        if (spanBytes_ < kGroupBytes) from = static_cast<int8_t *>(std::memcpy(padded, from, spanBytes_));
        auto group = hn::Zero(Group());
        for (const Piece &piece : std::span(pieces_, count_)) {
            __builtin_prefetch(from + piece.from + kPrefetchBytes);
            const auto order = hn::Load(Group(), piece.order);
            const auto taken = hn::TableLookupBytes(hn::LoadU(Group(), from + piece.from), order);
            group = hn::IfNegativeThenElse(order, group, taken);
            hn::StoreU(group, Group(), static_cast<int8_t *>(to) + piece.to);
        }
    }

private:
    struct alignas(kGroupBytes) Piece {
        int8_t order[kGroupBytes]; // Negative for the bytes that other pieces give.
        int64_t from, to;
    };

    // Each piece starts at the lowest element that is still missing, or as near to it as stays inside the row.
    void addGroup(std::span<int64_t> missing, int64_t to, int64_t elementBytes) {
        constexpr int64_t kTaken = std::numeric_limits<int64_t>::max();
        for (int64_t next = std::ranges::min(missing); next != kTaken; next = std::ranges::min(missing)) {
            Piece &piece = pieces_[count_++];
            std::ranges::fill(piece.order, -1);
            piece.from = std::min(next, std::max<int64_t>(spanBytes_ - kGroupBytes, 0));
            piece.to = to;
            for (size_t lane = 0; lane < missing.size(); ++lane) {
                const int64_t at = missing[lane] - piece.from;
                if (at >= kGroupBytes) continue;
                for (int64_t b = 0; b < elementBytes; ++b)
                    piece.order[lane * elementBytes + b] = static_cast<int8_t>(at + b);
                missing[lane] = kTaken;
            }
        }
    }

    Piece pieces_[Writer::kLongestRun];
    size_t count_ = 0;
    int64_t lowest_ = 0, spanBytes_ = 0;
};

bool isDense(const Loop &loop) {
    int64_t stride = 1;
    for (const Loop::Dim &dim : loop.dims()) {
        if (dim.strides[Walk::kY] != std::exchange(stride, stride * dim.extent)) return false;
    }
    return true;
}

class CpuPick {
public:
    CpuPick(const cpu::Device &device, const Pick &pick)
        : rows_(pick.walk), axis_(rows_.walk.axes[0]), bytes_(pick.elementBytes),
          longRuns_(axis_.rule == Rule::kConstant && rows_.width >= Writer::kLongestRun),
          tiles_(device, pick.elementBytes,
                 {rows_.walk.loop.count(), rows_.width, rows_.yStride, longRuns_ ? 1 << 16 : Writer::kLongestRun}),
          inPlace_(isDense(pick.walk.loop) && (axis_.slides() || !tiles_.destination().stream)) {
        for (int64_t at = 0; at < kGroupBytes; at += bytes_) std::memcpy(constant_ + at, &pick.bits, bytes_);
    }

    void operator()(const Args &args, Context /*context*/) const {
        tiles_.forEach(args.dst, [&](const RowTile &tile, Writer &writer) {
            if (longRuns_) return copyLongRuns(args.src, tile, writer);
            const int64_t first = tile.column + axis_.shift;
            const bool interior = axis_.slides() && first >= 0 && first + tile.count <= axis_.extent;
            axis_.rule == Rule::kConstant || interior ? copyRuns(args.src, tile, writer)
                                                      : shuffle(args.src, tile, writer);
        });
    }

private:
    // A tile's share of a row.
    struct Row {
        int64_t yOffset;
        const void *x; // Null if the row lies outside x.
        int64_t position;
        int64_t rowsAfter; // In the tile.
    };

    // The columns [begin, end) take evenly spaced elements, and the others the constant.
    struct Run {
        int64_t begin = 0, end = 0;
        const void *x = nullptr;
        int64_t stride = 0;
    };

    template <class Visit> void forEachRow(const void *x, const RowTile &tile, const Visit &visit) const {
        const std::span<const Axis> axes = rows_.walk.axes;
        Cursor row(rows_.walk.loop, tile.firstRow);
        for (int64_t index = tile.firstRow; index < tile.endRow; row.next(), ++index) {
            Source line{row[Walk::kX], true};
            for (int k = 1; k < std::ssize(axes); ++k) {
                const Source source = sourceOf(axes[k], row[Walk::kPosition + k], DivideBy{axes[k].denominator});
                line = {line.offset + source.offset, line.inside && source.inside};
            }
            visit(Row{row[Walk::kY] + tile.column * rows_.yStride,
                      line.inside ? advance(x, line.offset * bytes_) : nullptr,
                      row[Walk::kPosition] + tile.column * rows_.step, tile.endRow - index - 1});
        }
    }

    // Going through the writer's buffer pays only for an output that is streamed, and larger than the input. Else a row
    // is written in place, as long as its last group spills only into rows that this tile has yet to write.
    void *roomFor(const Row &row, const RowTile &tile, Writer &writer) const {
        const bool mayOverrun = tile.count == rows_.width && row.rowsAfter * tile.count * bytes_ >= kGroupBytes;
        return inPlace_ && mayOverrun ? writer.addressOf(row.yOffset) : writer.claim(row.yOffset, tile.count);
    }

    Run runOf(const Row &row, int64_t columns) const {
        const int64_t step = rows_.step;
        const int64_t first = row.position + axis_.shift;
        const auto columnsBefore = [&](int64_t source) {
            const int64_t distance = std::max<int64_t>(source - first, 0);
            return std::min(step > 1 ? ceilDiv(distance, step) : distance, columns);
        };
        const int64_t begin = columnsBefore(0);
        const int64_t end = columnsBefore(axis_.extent);
        if (row.x == nullptr || begin == end) return {};
        return {begin, end, advance(row.x, (first + begin * step) * axis_.stride * bytes_),
                end - begin > 1 ? step * axis_.stride : 0};
    }

    void fill(void *to, int64_t count) const {
        const auto group = hn::LoadU(Group(), constant_);
        for (int64_t at = 0, end = count * bytes_; at < end; at += kGroupBytes)
            hn::StoreU(group, Group(), static_cast<int8_t *>(to) + at);
    }

    HWY_FLATTEN void copyLongRuns(const void *x, const RowTile &tile, Writer &writer) const {
        forEachRow(x, tile, [&](const Row &row) {
            const Run run = runOf(row, tile.count);
            writer.write(row.yOffset, constant_, 0, run.begin);
            writer.write(row.yOffset + run.begin * rows_.yStride, run.x, run.stride, run.end - run.begin);
            writer.write(row.yOffset + run.end * rows_.yStride, constant_, 0, tile.count - run.end);
        });
    }

    HWY_FLATTEN void copyRuns(const void *x, const RowTile &tile, Writer &writer) const {
        forEachRow(x, tile, [&](const Row &row) {
            const Run run = runOf(row, tile.count);
            const int64_t count = run.end - run.begin;
            void *to = roomFor(row, tile, writer);
            fill(to, run.begin);
            if (run.stride == 1 && count * bytes_ >= kGroupBytes) {
                copyGroups(advance(to, run.begin * bytes_), run.x, count * bytes_);
            } else if (count > 0) {
                tiles_.destination().copy(advance(to, run.begin * bytes_), 1, run.x, run.stride, count, false);
            }
            fill(advance(to, run.end * bytes_), tile.count - run.end);
        });
    }

    // For the other rules, whose position is the column, and which lead no row outside x.
    HWY_FLATTEN void shuffle(const void *x, const RowTile &tile, Writer &writer) const {
        int64_t offsets[Writer::kLongestRun];
        for (int64_t i = 0; i < tile.count; ++i)
            offsets[i] = sourceOf(axis_, tile.column + i, DivideBy{axis_.denominator}).offset * bytes_;
        // Between its padding a row is a plain copy.
        Run plain = axis_.slides() && axis_.stride == 1 ? runOf({0, x, tile.column}, tile.count) : Run{};
        if ((plain.end - plain.begin) * bytes_ < kGroupBytes) plain = {};
        const int64_t plainOffset = offsets[plain.begin];
        Shuffles shuffles;
        shuffles.build(std::span(offsets, tile.count), bytes_, plain.begin, plain.end);
        forEachRow(x, tile, [&](const Row &row) {
            void *to = roomFor(row, tile, writer);
            shuffles.apply(to, row.x);
            if (plain.end > 0)
                copyGroups(advance(to, plain.begin * bytes_), advance(row.x, plainOffset),
                           (plain.end - plain.begin) * bytes_);
        });
    }

    Rows rows_;
    Axis axis_; // Along the rows.
    int64_t bytes_;
    bool longRuns_;
    RowTiles tiles_;
    bool inPlace_;
    alignas(kGroupBytes) int8_t constant_[kGroupBytes];
};

Plan<Args> planPickCpu(const cpu::Device &device, const Pick &pick) { return {.run = CpuPick(device, pick)}; }

} // namespace
} // namespace infini::gathering

BACKEND(gathering, Pick, cpu, planPickCpu)
