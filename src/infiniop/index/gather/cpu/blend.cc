#include "infiniop/index/gather/cpu/kernels.h"
#include "infiniop/index/gather/walk.h"

namespace infini::gathering {
namespace {

// Short windows: the outer axes are reduced into a line, with columns of x in the lanes, and then the line's windows,
// with columns of y in the lanes. Long windows along a dense axis are reduced straight from x, one output at a time.
template <class Real> class CpuBlend {
public:
    CpuBlend(const cpu::Device &device, const Blend &blend)
        : rows_(blend.walk), xBytes_(sizeOf(blend.xType)), maximum_(blend.maximum),
          copyElements_(cpu::copyKernelsFor(device.isa, sizeOf(blend.xType)).run),
          tiles_(device, sizeOf(blend.yType),
                 {rows_.walk.loop.count(), rows_.width, rows_.yStride,
                  std::min(kTapsPerTile / tapsOf(blend.walk), Columns<Real>::kMost), tapsOf(blend.walk)}) {
        findKernels(device.isa, {blend.yType, blend.xType, blend.maximum}, kernels_);
        const std::vector<Axis> &axes = rows_.walk.axes;
        const auto isLong = [](const Axis &axis) { return axis.stride == 1 && tapsOf(axis) >= kLongWindow; };
        const auto found = std::ranges::find_if(axes, isLong);
        long_ = found != axes.end();
        if (long_) std::swap(order_[0], order_[found - axes.begin()]);
    }

    void operator()(const Args &args, Context /*context*/) const {
        tiles_.forEach(args.dst, [&](RowTile tile, Writer &writer) {
            if (long_) return reduceRuns(args.src, tile, writer);
            while (tile.count > 0) {
                const int64_t done = reduceLines(args.src, tile, writer);
                tile.column += done;
                tile.count -= done;
            }
        });
    }

private:
    static constexpr int64_t kLongWindow = 16;
    static constexpr int64_t kTapsPerTile = 1 << 16;
    static constexpr int64_t kLine = 2 * Blend::kMostTaps;
    static constexpr int64_t kSlack = kSlackBytes / sizeof(Real);
    using Windows = std::array<Window<Real>, 1 + kMostAxes>;

    Window<Real> windowAt(size_t k, int64_t position) const {
        const Axis &axis = rows_.walk.axes[k];
        return windowOf<Real>(axis, position, DivideBy{axis.denominator});
    }

    // Calls reduce(results, windows, x at the start of those on the other axes, 1 / their divisor), and writes them.
    template <class Reduction>
    void forEachRow(const void *x, const RowTile &tile, Writer &writer, const Reduction &reduce) const {
        const std::vector<Axis> &axes = rows_.walk.axes;
        alignas(cpu::kCacheLine) Real results[Columns<Real>::kRoom] = {};
        Windows windows;
        Cursor row(rows_.walk.loop, tile.firstRow);
        for (int64_t index = tile.firstRow; index < tile.endRow; row.next(), ++index) {
            int64_t offset = row[Walk::kX];
            Real divisor = 1;
            for (size_t k = 1; k < axes.size(); ++k) {
                windows[k] = windowAt(k, row[Walk::kPosition + k]);
                offset += windows[k].first * axes[k].stride;
                divisor *= windows[k].divisor;
            }
            reduce(results, windows, advance(x, offset * xBytes_), 1 / divisor);
            kernels_.round(writer.claim(row[Walk::kY] + tile.column * rows_.yStride, tile.count), results, tile.count);
        }
    }

    // Calls visit(x, weight) for each tap of the windows on all axes but order_[0].
    template <class Visit> void forEachTap(const Windows &windows, const void *x, const Visit &visit) const {
        const auto bytesOf = [&](size_t k) {
            return k < rows_.walk.axes.size() ? rows_.walk.axes[k].stride * xBytes_ : 0;
        };
        const auto &[a, b, c] = std::tie(windows[order_[3]], windows[order_[2]], windows[order_[1]]);
        const int64_t steps[] = {bytesOf(order_[3]), bytesOf(order_[2]), bytesOf(order_[1])};
        for (int i = 0; i < a.count; ++i) {
            for (int j = 0; j < b.count; ++j) {
                for (int k = 0; k < c.count; ++k)
                    visit(advance(x, i * steps[0] + j * steps[1] + k * steps[2]),
                          a.weightOf(i) * b.weightOf(j) * c.weightOf(k));
            }
        }
    }

    [[gnu::flatten]] void reduceRuns(const void *x, const RowTile &tile, Writer &writer) const {
        const int64_t columnBytes = rows_.walk.axes[0].stride * xBytes_;
        forEachRow(x, tile, writer, [&](Real *results, Windows &windows, const void *row, Real scale) {
            for (int64_t i = 0; i < tile.count; ++i) {
                windows[0] = windowAt(0, tile.column + i);
                Real total = kernels_.neutral;
                forEachTap(windows, advance(row, windows[0].first * columnBytes),
                           [&](const void *run, Real /*weight*/) {
                               total = kernels_.reduceRun(total, run, windows[order_[0]].count);
                           });
                results[i] = maximum_ ? total : total * (scale / windows[0].divisor);
            }
        });
    }

    struct Span {
        int64_t begin, end;
    };

    // Takes as many of the tile's columns as have their windows within one line, and returns what that line spans.
    Span describe(Columns<Real> &columns, const RowTile &tile) const {
        int64_t starts[Columns<Real>::kMost];
        Span span{std::numeric_limits<int64_t>::max(), 0};
        columns.mostTaps = 0;
        for (columns.count = 0; columns.count < tile.count; ++columns.count) {
            const int64_t i = columns.count;
            const Window<Real> window = windowAt(0, tile.column + i);
            const Span wider{std::min<int64_t>(span.begin, window.first),
                             std::max<int64_t>(span.end, window.first + window.count)};
            if (wider.end - wider.begin > kLine - Blend::kMostTaps) break;
            span = wider;
            starts[i] = window.first;
            columns.mostTaps = std::max(columns.mostTaps, window.count);
            columns.taps[i] = window.count;
            columns.firstWeight[i] = window.firstWeight;
            columns.laterWeight[i] = window.laterWeight;
            columns.scale[i] = 1 / window.divisor;
        }
        columns.spread = 0;
        for (int64_t i = 0; i < roundUp(columns.count, kernels_.lanes); ++i) {
            columns.first[i] = starts[std::min(i, columns.count - 1)] - span.begin;
            if (i >= columns.count)
                columns.taps[i] = columns.firstWeight[i] = columns.laterWeight[i] = columns.scale[i] = 0;
            const int64_t distance = columns.first[i] - columns.first[i & -kernels_.lanes];
            columns.spread = std::max(columns.spread, distance < 0 ? kLine : distance);
        }
        return span;
    }

    // Returns how many of the tile's columns it has done.
    [[gnu::flatten]] int64_t reduceLines(const void *x, RowTile tile, Writer &writer) const {
        const Axis &axis = rows_.walk.axes[0];
        Columns<Real> columns;
        const Span span = describe(columns, tile);
        const int64_t length = span.end - span.begin;
        tile.count = columns.count;
        alignas(cpu::kCacheLine) Real line[kLine + kSlack];
        alignas(cpu::kCacheLine) Real dense[kLine - Blend::kMostTaps];
        std::fill_n(line + length, columns.mostTaps + kSlack, 0); // Read, though never used.

        forEachRow(x, tile, writer, [&](Real *results, const Windows &windows, const void *row, Real scale) {
            bool fresh = true;
            forEachTap(windows, advance(row, span.begin * axis.stride * xBytes_), [&](const void *run, Real weight) {
                if (axis.stride != 1) copyElements_(dense, 1, run, axis.stride, length, false);
                kernels_.reduceLine(line, axis.stride != 1 ? dense : run, length, weight, fresh);
                fresh = false;
            });
            if (fresh) std::fill_n(line, length, kernels_.neutral);
            kernels_.reduceColumns(results, line, columns, scale);
        });
        return tile.count;
    }

    Rows rows_;
    int64_t xBytes_;
    bool maximum_;
    cpu::CopyRun copyElements_;
    RowTiles tiles_;
    BlendKernels<Real> kernels_;
    bool long_;
    std::array<size_t, 1 + kMostAxes> order_{0, 1, 2, 3}; // Of the axes; the kernels run along the first.
};

Plan<Args> planBlendCpu(const cpu::Device &device, const Blend &blend) {
    if (blend.xType == kF64) return {.run = CpuBlend<double>(device, blend)};
    return {.run = CpuBlend<float>(device, blend)};
}

} // namespace
} // namespace infini::gathering

BACKEND(gathering, Blend, cpu, planBlendCpu)
