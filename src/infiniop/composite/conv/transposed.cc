// The outputs of a transposed convolution that are a whole number of strides apart, a phase, use the same taps. So each
// phase is an ordinary convolution of x with those taps in reverse, and no product is with an inserted zero.
#include "infiniop/composite/conv/decompose.h"
#include "infiniop/core/images.h"

#include <numeric>

namespace infini::conv {
namespace {

// Along one axis.
struct Phase {
    int64_t firstOutput, outputs;
    int64_t lastTap, tapStep;
    gathering::Sliding window;
};

// Input i reaches output i * step + tap * dilation - padding. A phase that no tap reaches is left out.
std::vector<Phase> phasesOf(const gathering::Sliding &whole, int64_t extent) {
    const int64_t common = std::gcd(whole.step, whole.dilation);
    const int64_t tapStep = whole.step / common;
    const int64_t dilation = whole.dilation / common;
    std::vector<Phase> phases;
    for (int64_t firstTap = 0; firstTap < std::min(tapStep, whole.size); ++firstTap) {
        const int64_t taps = ceilDiv(whole.size - firstTap, tapStep);
        const int64_t lastTap = firstTap + (taps - 1) * tapStep;
        const int64_t ofFirstInput = lastTap * whole.dilation - whole.padding;
        const int64_t firstOutput = (ofFirstInput % whole.step + whole.step) % whole.step;
        if (firstOutput >= extent) continue;
        phases.push_back({firstOutput,
                          ceilDiv(extent - firstOutput, whole.step),
                          lastTap,
                          tapStep,
                          {taps, 1, (ofFirstInput - firstOutput) / whole.step, dilation}});
    }
    return phases;
}

} // namespace

void addTransposed(PlanBuilder<Args> &plan, const Convolution &p) {
    const Buffer y = plan.argument(plan.args.y, p.y);
    const Buffer x = plan.argument(plan.args.x, p.x);
    const Buffer w =
        plan.argument(plan.args.w, p.w).unflattened(0, {p.groups, p.w.shape[0] / p.groups}).transposed(1, 2);
    const Buffer bias = p.bias ? plan.argument(plan.args.bias, *p.bias) : Buffer{};

    std::vector<std::vector<Phase>> phases;
    int64_t count = 1;
    bool coversOutput = true;
    for (int d = 2; d < y.rank(); ++d) {
        const int64_t found = std::ssize(phases.emplace_back(phasesOf(p.windows[d - 2], y.extent(d))));
        count *= x.empty() ? 0 : found;
        coversOutput = coversOutput && count > 0 && found == std::min(p.windows[d - 2].step, y.extent(d));
    }
    if (!coversOutput && p.bias) plan.copy(y, plan.argument(plan.args.bias, broadcastBias(p)));
    if (!coversOutput && !p.bias) plan.fill(y);

    for (int64_t number = 0; number < count; ++number) {
        Buffer outputs = y;
        Buffer taps = w;
        std::vector<gathering::Sliding> windows;
        int64_t rest = number;
        for (int d = 2; d < y.rank(); ++d) {
            const Phase &phase = phases[d - 2][rest % std::ssize(phases[d - 2])];
            rest /= std::ssize(phases[d - 2]);
            outputs = outputs.slice(d, phase.firstOutput, phase.outputs, phase.outputs > 1 ? p.windows[d - 2].step : 1);
            taps = taps.slice(d + 1, phase.lastTap, phase.window.size, phase.window.size > 1 ? -phase.tapStep : 1);
            windows.push_back(phase.window);
        }
        const Buffer filters = plan.stageInput(taps, false).flattened(0, 1);
        const Buffer dense = outputs.shape == y.shape ? y : temporaryBeside(y, y.dtype, outputs.shape);
        plan.add(planOn(plan.device, Convolution{dense, x, filters, p.bias, windows, p.groups}), dense, x, filters,
                 bias);
        if (dense != y) plan.copy(outputs, dense);
    }
}

} // namespace infini::conv
