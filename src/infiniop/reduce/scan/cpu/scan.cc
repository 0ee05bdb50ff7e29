#include "common/cpu/element.h"
#include "infiniop/devices/cpu/copy_kernels.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/reduce/scan/cpu/kernels.h"

#include <optional>

namespace infini::scan {
namespace {

// Where the spans of a tile lie in one tensor, in elements.
struct Lanes {
    std::array<int64_t, kLanes> starts, lengths;
    int64_t count;
    int64_t step;
    std::optional<int64_t> pitch; // If the spans are evenly spaced and equally long.
};

class CpuPass {
public:
    CpuPass(const cpu::Device &device, const Problem &problem, const Spans &spans)
        : p_(problem), spans_(spans), kernels_(kernelsFor(device.isa, problem.formula, problem.dtype)),
          elementBytes_(sizeOf(problem.dtype)), copy_(cpu::copyKernelsFor(device.isa, sizeOf(problem.dtype))) {}

    void operator()(const Pass &pass, Context /*context*/) const {
        const int64_t groupBytes = 4 * kLanes * std::min(spans_.size, spans_.length) * elementBytes_;
        cpu::parallelFor({ceilDiv(p_.lines.count() * spans_.count, kLanes), cpu::grainFor(groupBytes)},
                         [&](int64_t begin, int64_t end, int /*thread*/) {
                             // Idle lanes compute too, and stale memory could hold subnormals, which are slow.
                             alignas(cpu::kCacheLine) std::byte tile[kSteps * kLanes * sizeof(double)];
                             std::fill_n(tile, std::min<int64_t>(kSteps, spans_.length) * kLanes * elementBytes_,
                                         std::byte{});
                             for (int64_t group = begin; group < end; ++group) scanGroup(pass, group * kLanes, tile);
                         });
    }

private:
    Lanes lanesOf(int64_t first, int operand, int64_t stride) const {
        const int64_t lines = p_.lines.count();
        Lanes lanes;
        lanes.count = std::min<int64_t>(kLanes, lines * spans_.count - first);
        lanes.step = p_.axis.reverse ? -stride : stride;
        const int64_t origin = p_.axis.reverse ? (spans_.length - 1) * stride : 0;
        for (int64_t lane = 0, span = first / lines, line = first % lines; lane < lanes.count; ++span, line = 0) {
            for (Cursor cursor(p_.lines, line); line < lines && lane < lanes.count; cursor.next(), ++line, ++lane) {
                lanes.starts[lane] = cursor[operand] + origin + spans_.begin(span) * lanes.step;
                lanes.lengths[lane] = spans_.end(span) - spans_.begin(span);
            }
        }
        const int64_t pitch = lanes.count > 1 ? lanes.starts[1] - lanes.starts[0] : 0;
        bool even = lanes.lengths[0] == lanes.lengths[lanes.count - 1];
        for (int64_t lane = 1; lane < lanes.count; ++lane) even &= lanes.starts[lane] - lanes.starts[lane - 1] == pitch;
        if (even) lanes.pitch = pitch;
        return lanes;
    }

    // Calls move(offset, stride, offset in the tile, stride in the tile, count), with offsets in bytes, for runs that
    // cover the tile at `at`. They follow whichever direction is denser in the tensor.
    template <class Move> void forEachRun(const Lanes &lanes, int64_t at, const Move &move) const {
        const int64_t steps = std::min(kSteps, lanes.lengths[0] - at);
        if (lanes.pitch && lanes.count > 1 && (std::abs(*lanes.pitch) < std::abs(lanes.step) || steps < 16)) {
            for (int64_t i = 0; i < steps; ++i) {
                move((lanes.starts[0] + (at + i) * lanes.step) * elementBytes_, *lanes.pitch,
                     i * kLanes * elementBytes_, 1, lanes.count);
            }
            return;
        }
        for (int64_t lane = 0; lane < lanes.count && at < lanes.lengths[lane]; ++lane) {
            move((lanes.starts[lane] + at * lanes.step) * elementBytes_, lanes.step, lane * elementBytes_, kLanes,
                 std::min(kSteps, lanes.lengths[lane] - at));
        }
    }

    void scanGroup(const Pass &pass, int64_t first, std::byte *tile) const {
        const Lanes y = lanesOf(first, 0, p_.axis.yStride);
        const Lanes x = lanesOf(first, 1, p_.axis.xStride);
        const int64_t stateOffset = first * sizeOf(computeTypeOf(p_.dtype));
        States states;
        kernels_.start(states, pass.carries != nullptr ? advance(pass.carries, stateOffset) : nullptr, x.count);
        for (int64_t at = 0; at < x.lengths[0]; at += kSteps) {
            const int64_t steps = std::min(kSteps, x.lengths[0] - at);
            forEachRun(x, at, [&](int64_t offset, int64_t stride, int64_t inTile, int64_t tileStride, int64_t count) {
                copy_.run(tile + inTile, tileStride, advance(pass.x, offset), stride, count, false);
            });
            if (pass.y == nullptr) {
                kernels_.absorb(states, tile, steps, x.count);
                continue;
            }
            kernels_.replace(states, tile, steps, x.count, p_.axis.exclusive);
            forEachRun(y, at, [&](int64_t offset, int64_t stride, int64_t inTile, int64_t tileStride, int64_t count) {
                copy_.run(advance(pass.y, offset), stride, tile + inTile, tileStride, count, false);
            });
        }
        if (pass.y == nullptr) kernels_.finish(states, advance(pass.totals, stateOffset), x.count);
    }

    Problem p_;
    Spans spans_;
    CpuKernels kernels_;
    int64_t elementBytes_;
    cpu::CopyKernels copy_;
};

Plan<Args> planCpu(const cpu::Device &device, const Problem &problem) {
    const int64_t lines = problem.lines.count();
    const int64_t length = problem.axis.length;
    const int64_t threads = cpu::threadsFor({lines * length, cpu::grainFor(16)});
    const Spans spans = Spans::of(length, std::max(threads * kLanes / lines, ceilDiv(length, kLongestChain)), kSteps);
    return planInSpans(device, problem, spans.count, {.run = CpuPass(device, problem, spans)});
}

} // namespace
} // namespace infini::scan

BACKEND(scan, Problem, cpu, planCpu)
