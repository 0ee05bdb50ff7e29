#include "infiniop/composite/linalg/lu/lu.h"
#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/composite/linalg/lu/cpu/panel.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"

#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

template <class T> class Factoriser {
public:
    using V = Vec<T>;

    Factoriser(const lu::Panel &panel, const lu::PanelArgs &args)
        : panel_(panel), square_(static_cast<T *>(args.square)), pivots_(args.progress->pivots) {}

    // Each column takes the steps of all earlier ones when its turn comes, and so is written once.
    HWY_FLATTEN void factor(lu::Determinant &determinant) const {
        for (int j = 0; j < panel_.width; ++j) {
            T *column = columnAt(j);
            solve(j, 1, j);
            subtractProducts(column, j);
            const int row = pivots_[j] = j + largestOf(column + j, panel_.size - j);
            for (int earlier = 0; earlier <= j; ++earlier) std::swap(columnAt(earlier)[j], columnAt(earlier)[row]);
            const T pivot = column[j];
            determinant.multiply(std::log(std::abs(static_cast<double>(pivot))),
                                 (row != j ? 1 : 0) + (pivot < 0 ? 1 : 0));
            if (pivot == 0) continue;
            T *below = column + j + 1;
            forEachBlock<V>(0, panel_.size - j - 1, panel_.size - j - 1, [&](const auto &position) HWY_ATTR {
                position.store(map([&](V x) HWY_ATTR { return x / V(pivot); }, position.load(below)), below);
            });
        }
    }

    HWY_FLATTEN void solveRest(int64_t begin, int64_t end) const {
        for (; begin < end; begin += kTogether) solve(begin, std::min(kTogether, end - begin), panel_.width);
    }

private:
    static constexpr int64_t kTogether = 4 * V::kLanes;

    T *columnAt(int64_t column) const { return square_ + column * panel_.pitch; }

    // Makes the first `steps` swaps in some columns, and then the forward substitution in their first rows.
    HWY_INLINE void solve(int64_t first, int64_t count, int steps) const {
        for (int64_t c = first; c < first + count; ++c) {
            for (int j = 0; j < steps; ++j) std::swap(columnAt(c)[j], columnAt(c)[pivots_[j]]);
        }
        if (count == 1) {
            T *top = columnAt(first);
            for (int j = 0; j < steps; ++j) {
                const T *lower = columnAt(j);
                const T factor = top[j];
                for (int i = j + 1; i < steps; ++i) top[i] -= lower[i] * factor;
            }
            return;
        }
        // The columns lie side by side in the lanes.
        HWY_ALIGN T rows[lu::kMostColumns][kTogether];
        for (int i = 0; i < steps; ++i) {
            for (int64_t c = 0; c < kTogether; ++c) rows[i][c] = c < count ? columnAt(first + c)[i] : 0;
        }
        for (int i = 0; i < steps; ++i) {
            V sums[4];
#pragma GCC unroll 4
            for (int v = 0; v < 4; ++v) sums[v] = loadVec<V>(rows[i] + v * V::kLanes);
            for (int j = 0; j < i; ++j) {
#pragma GCC unroll 4
                for (int v = 0; v < 4; ++v)
                    sums[v] = fma(V(-columnAt(j)[i]), loadVec<V>(rows[j] + v * V::kLanes), sums[v]);
            }
#pragma GCC unroll 4
            for (int v = 0; v < 4; ++v) storeVec(sums[v], rows[i] + v * V::kLanes);
        }
        for (int64_t c = 0; c < count; ++c) {
            for (int i = 0; i < steps; ++i) columnAt(first + c)[i] = rows[i][c];
        }
    }

    // From the rows of column j that lie on and below the diagonal.
    HWY_INLINE void subtractProducts(T *column, int j) const {
        forEachBlock<V>(j, panel_.size, panel_.size, [&](const auto &position) HWY_ATTR {
            Block<V> sums = position.load(column);
            for (int earlier = 0; earlier < j; ++earlier) {
                const V factor(column[earlier]);
                sums = map([&](V sum, V lower) HWY_ATTR { return sum - lower * factor; }, sums,
                           position.load(columnAt(earlier)));
            }
            position.store(sums, column);
        });
    }

    // The first of the largest magnitudes. A NaN is passed over, but it spreads along its row and becomes a pivot
    // later.
    static HWY_INLINE int largestOf(const T *span, int length) {
        V largest(0);
        forEachBlock<V>(0, length, length, [&](const auto &position) HWY_ATTR {
            const Block<V> block = position.load(span);
            for (const V x : {abs(block.first), abs(block.second)}) largest = select(x > largest, x, largest);
        });
        const T wanted = firstLane(maxOfLanes(largest));
        int at = 0;
        while (at + V::kLanes <= length && hn::AllFalse(typename V::Tag(), abs(loadVec<V>(span + at)) == V(wanted)))
            at += V::kLanes;
        while (at < length && std::abs(span[at]) != wanted) ++at;
        return at < length ? at : 0;
    }

    lu::Panel panel_;
    T *square_;
    int *pivots_;
};

template <class T> void runPanel(const lu::Panel &panel, const lu::PanelArgs &args) {
    const Factoriser<T> factoriser(panel, args);
    lu::Determinant &determinant = args.progress->determinant;
    if (panel.isFirst) determinant = {};
    factoriser.factor(determinant);
    if (panel.isLast()) *static_cast<T *>(args.result) = static_cast<T>(determinant.signedLogarithm());
    parallelFor({panel.size - panel.width, 64}, [&](int64_t begin, int64_t end, int /*thread*/) {
        factoriser.solveRest(panel.width + begin, panel.width + end);
    });
}

auto panelKernel(Dtype dtype) { return dtype == kF64 ? &runPanel<double> : &runPanel<float>; }

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini::lu {
namespace {

PlanFor<Problem> planCpu(const cpu::Device &device, const Problem &problem) {
    using namespace cpu;
    const auto kernel = INFINI_FOR_ISA(device.isa, panelKernel)(problem.x.dtype);
    const auto planPanel = [kernel](const Panel &panel) {
        return Plan<PanelArgs>{.run = [=](const PanelArgs &args, Context /*context*/) { kernel(panel, args); }};
    };
    // Wider panels make the GEMMs faster, but are factored by one thread.
    return planInPanels(device, problem, {[](int size) { return size > 512 ? kMostColumns : 32; }, planPanel});
}

} // namespace
} // namespace infini::lu

BACKEND(lu, Problem, cpu, planCpu)
#endif
