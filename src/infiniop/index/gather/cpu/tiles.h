// How the CPU shares out the rows of an output, and writes them.
#pragma once

#include "infiniop/devices/cpu/copy_kernels.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"
#include "infiniop/index/gather/index_maps-device.h"

#include <cstring>
#include <utility>

namespace infini::gathering {

// Kernels may read and write this far beyond the end of a buffer's contents, so they need no code for tails.
inline constexpr int64_t kSlackBytes = 128;

// Rows are read in bursts, which the hardware does not run ahead of.
inline constexpr int64_t kPrefetchBytes = 2048;

struct DivideBy {
    int64_t denominator;
    int64_t operator()(int64_t n) const { return n / denominator; }
};

// Where and how rows are written.
struct Destination {
    cpu::CopyRun copy;
    int64_t elementBytes, stride;
    bool stream;
};

// Collects runs of y that follow one another, so that short rows too can be written around the cache.
class Writer {
public:
    static constexpr int64_t kLongestRun = 1024; // That can be claimed.

    Writer(const Destination &destination, void *y) : to_(destination), y_(y) {}

    // Room for the elements of y from `offset` on, which the caller fills before it claims more.
    void *claim(int64_t offset, int64_t count) {
        if (offset != start_ + held_ * to_.stride) {
            flush();
            start_ = offset;
        } else if (held_ * to_.elementBytes >= kEnoughBytes) {
            flushWholeLines();
        }
        held_ += count;
        return buffer_ + (held_ - count) * to_.elementBytes;
    }

    void *addressOf(int64_t offset) const { return advance(y_, offset * to_.elementBytes); }

    // Straight to y, for a run that is long.
    void write(int64_t offset, const void *from, int64_t stride, int64_t count) const {
        if (count == 0) return;
        void *run = addressOf(offset);
        to_.copy(run, to_.stride, from, stride, count, to_.stream && cpu::paysToStream(run, count * to_.elementBytes));
    }

    void flush() { write(start_, buffer_, 1, std::exchange(held_, 0)); }

private:
    // Little enough that the stores drain while the next elements are read.
    static constexpr int64_t kEnoughBytes = 1024;

    // Keeps the start of the last cache line until its end arrives.
    void flushWholeLines() {
        const auto end = reinterpret_cast<uintptr_t>(addressOf(start_ + held_));
        const auto kept = static_cast<int64_t>(end % cpu::kCacheLine) / to_.elementBytes;
        const int64_t written = held_ -= kept;
        flush();
        std::memcpy(buffer_, buffer_ + written * to_.elementBytes, cpu::kCacheLine);
        start_ += written * to_.stride;
        held_ = kept;
    }

    Destination to_;
    void *y_;
    int64_t start_ = 0, held_ = 0;
    alignas(cpu::kCacheLine) std::byte buffer_[kEnoughBytes + kLongestRun * sizeof(double) + kSlackBytes];
};

// The same columns of several rows. What a kernel works out about the columns serves all those rows.
struct RowTile {
    int64_t column, count;
    int64_t firstRow, endRow;
};

class RowTiles {
public:
    struct Shape {
        int64_t rows, width, stride;
        int64_t widest;    // Of a tile.
        int64_t reads = 1; // Elements that are read for each one written.
    };

    RowTiles(const cpu::Device &device, int elementBytes, const Shape &shape)
        : to_{cpu::copyKernelsFor(device.isa, elementBytes).run, elementBytes, shape.stride,
              device.shouldStream(shape.rows * shape.width, (1 + shape.reads) * elementBytes)},
          rows_(shape.rows), width_(shape.width), tileWidth_(ceilDiv(width_, ceilDiv(width_, shape.widest))),
          work_{rows_ * ceilDiv(width_, tileWidth_), cpu::grainFor(tileWidth_ * (1 + shape.reads) * elementBytes)} {}

    const Destination &destination() const { return to_; }

    // Calls body(tile, writer) on tiles that cover y.
    template <class Body> void forEach(void *y, const Body &body) const {
        cpu::parallelFor(work_, [&](int64_t begin, int64_t end, int /*thread*/) {
            Writer writer(to_, y);
            while (begin < end) {
                const int64_t column = begin / rows_ * tileWidth_;
                const int64_t row = begin % rows_;
                const int64_t height = std::min(rows_ - row, end - begin);
                body(RowTile{column, std::min(tileWidth_, width_ - column), row, row + height}, writer);
                begin += height;
            }
            writer.flush();
            cpu::finishStreaming(to_.stream);
        });
    }

private:
    Destination to_;
    int64_t rows_, width_, tileWidth_;
    cpu::Work work_;
};

} // namespace infini::gathering
