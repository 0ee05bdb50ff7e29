// Packs both inputs as panels of widened, transposed rows, and then takes each panel against each.
#include "common/cpu/element.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/reduce/axes/cpu/kernels.h"
#include "infiniop/reduce/axes/cpu/writer.h"
#include "infiniop/reduce/axes/distance.h"

namespace infini::reduction {
namespace {

class CpuPairs {
public:
    CpuPairs(const cpu::Device &device, const Pairs &pairs, WorkspaceLayout &layout)
        : norm_(pairs.distance.combiner), y_(pairs.y), lane_(computeTypeOf(y_.dtype)), width_(pairs.x1.shape[2]),
          kernel_(pairKernelFor(device.isa, pairs.distance, lane_)),
          copyRun_(cpu::copyKernelsFor(device.isa, sizeOf(y_.dtype)).run),
          widen_(cpu::findConversion(device.isa, y_.dtype, lane_)), writer_(device.isa, lane_, y_.dtype),
          panelBytes_(width_ * kernel_.block * sizeOf(lane_)), sides_{sideOf(pairs.x1, layout),
                                                                      sideOf(pairs.x2, layout)} {}

    void operator()(const Args &args, Context context) const {
        for (int k = 0; k < 2; ++k) {
            const Side &side = sides_[k];
            cpu::parallelFor({side.batches * side.panels, cpu::grainFor(4 * panelBytes_)},
                             [&](int64_t begin, int64_t end, int /*thread*/) {
                                 for (int64_t i = begin; i < end; ++i)
                                     pack(side, args.inputs[k], i / side.panels, i % side.panels, context);
                             });
        }
        const int64_t panels = sides_[0].panels;
        const int64_t strips = ceilDiv(y_.shape[2], kStrip);
        const int64_t grain = cpu::grainFor(panelBytes_ * std::min(kStrip, y_.shape[2]) / 8);
        cpu::parallelFor({y_.shape[0] * strips * panels, grain}, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (int64_t i = begin; i < end; ++i)
                measure(args.output, i / panels / strips, i % panels, i / panels % strips * kStrip, context);
        });
    }

private:
    static constexpr int64_t kStrip = 256;      // Rows of x2, which stay in the cache while those of x1 pass.
    static constexpr int64_t kBlockBytes = 128; // The most that a block of lanes has.

    struct Side {
        Tensor x;
        int64_t batches, panels;
        size_t offset;
    };

    Side sideOf(const Tensor &x, WorkspaceLayout &layout) const {
        const int64_t batches = x.strides[0] == 0 ? 1 : x.shape[0];
        const int64_t panels = ceilDiv(x.shape[1], kernel_.block);
        return {x, batches, panels, layout.reserve(batches * panels, panelBytes_)};
    }

    void *panelOf(const Side &side, int64_t batch, int64_t panel, Context context) const {
        return advance(context.from(side.offset).workspace, (batch % side.batches * side.panels + panel) * panelBytes_);
    }

    void pack(const Side &side, const void *data, int64_t batch, int64_t panel, Context context) const {
        constexpr int64_t kElementsAtOnce = 64;
        const int64_t block = kernel_.block;
        const int64_t bytes = sizeOf(y_.dtype);
        const Dims &strides = side.x.strides;
        alignas(cpu::kCacheLine) std::byte transposed[kElementsAtOnce * kBlockBytes];
        for (int64_t k = 0; k < width_; k += kElementsAtOnce) {
            const int64_t count = std::min(kElementsAtOnce, width_ - k);
            for (int64_t i = 0; i < block; ++i) {
                const int64_t row = std::min(panel * block + i, side.x.shape[1] - 1); // The last one fills its panel.
                const void *from = advance(data, (batch * strides[0] + row * strides[1] + k * strides[2]) * bytes);
                copyRun_(transposed + i * bytes, block, from, strides[2], count, false);
            }
            widen_(advance(panelOf(side, batch, panel, context), k * block * sizeOf(lane_)), transposed, count * block,
                   false);
        }
    }

    void measure(void *y, int64_t batch, int64_t panel, int64_t firstColumn, Context context) const {
        const int64_t block = kernel_.block;
        const int64_t laneBytes = sizeOf(lane_);
        const int64_t columns = std::min(kStrip, y_.shape[2] - firstColumn);
        alignas(cpu::kCacheLine) std::byte distances[kStrip * kBlockBytes];
        const void *left = panelOf(sides_[0], batch, panel, context);
        const void *right = panelOf(sides_[1], batch, firstColumn / block, context);
        for (int64_t column = 0; column < columns; column += block, right = advance(right, panelBytes_))
            kernel_.run(norm_, distances + column * laneBytes, kStrip, left, right, width_);
        for (int64_t i = 0; i < std::min(block, y_.shape[1] - panel * block); ++i) {
            const int64_t offset =
                batch * y_.strides[0] + (panel * block + i) * y_.strides[1] + firstColumn * y_.strides[2];
            writer_.write(y, offset, y_.strides[2], distances + i * kStrip * laneBytes, columns);
        }
    }

    Part norm_;
    Tensor y_;
    Dtype lane_;
    int64_t width_;
    PairKernel kernel_;
    cpu::CopyRun copyRun_;
    cpu::ConvertKernel widen_;
    Writer writer_;
    int64_t panelBytes_;
    Side sides_[2];
};

Plan<Args> planCpuPairs(const cpu::Device &device, const Pairs &pairs) {
    WorkspaceLayout layout;
    const CpuPairs run(device, pairs, layout);
    return {layout.size(), run};
}

} // namespace
} // namespace infini::reduction

BACKEND(reduction, Pairs, cpu, planCpuPairs)
