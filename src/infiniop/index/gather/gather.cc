#include "infiniop/index/gather/gather.h"

#include "infiniop/index/gather/cubic.h"
#include "infiniop/index/gather/maps.h"
#include "infiniop/index/gather/walk.h"
#include "infiniop/reduce/axes/reduction.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace infini::gathering {
namespace {

constexpr int64_t kFarthest = int64_t{1} << 61; // No position goes beyond this, so sums of a few cannot overflow.

Axis axisOf(const Tensor &x, int dim, Rule rule) { return {rule, x.shape[dim], x.strides[dim]}; }

// The first convergent of 1 / factor that has all its digits, or else the last with a numerator up to `most`.
std::pair<int64_t, int64_t> reciprocalOf(double factor, int64_t most) {
    std::pair<int64_t, int64_t> fraction{1, 0};
    std::pair<int64_t, int64_t> previous{0, 1};
    double dividend = 1;
    double divisor = factor;
    while (divisor != 0 && static_cast<double>(fraction.second) / static_cast<double>(fraction.first) != factor) {
        const double rest = std::fmod(dividend, divisor);
        const double term = std::round((dividend - rest) / divisor);
        if (fraction.second != 0 && (term + 1) * static_cast<double>(fraction.first) > static_cast<double>(most)) break;
        const auto whole = static_cast<int64_t>(term);
        previous = std::exchange(fraction,
                                 {whole * fraction.first + previous.first, whole * fraction.second + previous.second});
        dividend = std::exchange(divisor, rest);
    }
    return fraction;
}

bool isNearest(Sampling sampling) { return sampling == Sampling::kNearest || sampling == Sampling::kNearestToCentres; }

// Positions are exact fractions, so that they are as good at the end of a long axis as at its start.
Axis resizedAxis(const Tensor &x, int dim, int64_t outputs, Sampling sampling, double factor) {
    const int64_t inputs = x.shape[dim];
    if (isNearest(sampling)) {
        Axis axis = axisOf(x, dim, Rule::kNearest);
        axis.centre = sampling == Sampling::kNearestToCentres ? 0.5F : 0;
        axis.ratio =
            factor != 0 ? static_cast<float>(1 / factor) : static_cast<float>(inputs) / static_cast<float>(outputs);
        return axis;
    }
    const bool pools = sampling == Sampling::kMean || sampling == Sampling::kMaximum;
    if (pools && inputs % outputs == 0) return windowAxis(x, dim, {inputs / outputs, inputs / outputs, 0});

    const bool corners = sampling == Sampling::kLinearBetweenCorners;
    int64_t from = corners ? inputs - 1 : inputs;
    int64_t to = corners ? std::max<int64_t>(outputs - 1, 1) : outputs;
    if (sampling == Sampling::kLinear && static_cast<double>(inputs) * factor > static_cast<double>(outputs))
        std::tie(from, to) = reciprocalOf(factor, kFarthest / (outputs + 1));
    Axis axis = axisOf(x, dim, pools ? Rule::kAdaptive : Rule::kLinear);
    axis.scale = from / std::gcd(from, to);
    axis.denominator = to / std::gcd(from, to);
    axis.size = pools ? inputs / outputs + 2 : 2;
    REQUIRE(axis.scale <= kFarthest / outputs, kBadShape, "resizing {} to {} elements overflows 63 bits", inputs,
            outputs);
    if (sampling == Sampling::kLinear) { // From the centre of a pixel.
        axis.shift = axis.scale - axis.denominator;
        axis.scale *= 2;
        axis.denominator *= 2;
    }
    return axis;
}

} // namespace

// NOLINTNEXTLINE(misc-no-recursion): each level takes kMostAxes of the axes
Plan<Args> planPad(const Device &device, const Tensor &y, const Tensor &x, DimsView before, Rule rule, uint64_t bits) {
    if (y.empty() || x.empty()) return copy::planConstant(device, y, &Args::dst, bits);
    std::vector<Map> maps;
    Dims shape = x.shape;
    Dims remaining(before.begin(), before.end());
    for (int d = 0; d < x.rank() && maps.size() < kMostAxes; ++d) {
        if (y.shape[d] == x.shape[d]) continue;
        Axis axis = axisOf(x, d, rule);
        axis.shift = -std::exchange(remaining[d], 0);
        axis.denominator = axis.extent;
        maps.push_back({axis, d});
        shape[d] = y.shape[d];
    }
    if (shape == y.shape) return planPick(device, y, x.strides, maps, bits);
    const Tensor partly = Tensor::dense(y.dtype, shape);
    return through(device, partly, planPick(device, partly, x.strides, maps, bits),
                   planPad(device, y, partly, remaining, rule, bits));
}

Plan<Args> planShuffle(const Device &device, const Tensor &y, const Tensor &x, int64_t r) {
    if (y.empty() || r == 1) return copy::planCopy(device, y, x);
    // Rows are a strided view. Columns would be one too, but of runs too short to copy quickly.
    const Tensor rows{y.dtype,
                      {y.shape[0], y.shape[1], x.shape[2], r, y.shape[3]},
                      {y.strides[0], y.strides[1], r * y.strides[2], y.strides[2], y.strides[3]}};
    Axis columns = axisOf(x, 3, Rule::kInterleave);
    columns.denominator = r;
    columns.planeStride = x.strides[1];
    return planPick(device, rows, {x.strides[0], r * r * x.strides[1], x.strides[2], r * x.strides[1], 0},
                    std::array{Map{columns, 4}});
}

Dims placesOf(Named x, std::span<const Sliding> windows, infiniStatus_t status) {
    Dims places;
    for (const auto &[size, step, padding, dilation] : windows) {
        const size_t dim = x.tensor->rank() - windows.size() + places.size();
        REQUIRE(std::min({size, step, dilation}) > 0 && padding >= 0, status,
                "on axis {} the kernel size is {}, the stride {}, the dilation {} and the padding {}; only the "
                "padding may be 0, and none negative",
                dim, size, step, dilation, padding);
        const __int128 padded = x.tensor->shape[dim] + __int128{2} * padding;
        const __int128 span = __int128{dilation} * (size - 1) + 1;
        REQUIRE(padded <= kFarthest, status, "a padding of {} overflows 63 bits", padding);
        REQUIRE(span <= padded, status,
                "a kernel of size {} and dilation {} does not fit axis {} of {} of shape {} with padding {}", size,
                dilation, dim, x.name, x.tensor->shape, padding);
        places.push_back(static_cast<int64_t>(padded - span) / step + 1);
    }
    return places;
}

Plan<Args> planWindows(const Device &device, const Tensor &y, const Tensor &x, std::span<const Sliding> windows,
                       int64_t firstPlace) {
    if (y.empty() || x.empty()) return copy::planConstant(device, y, &Args::dst, 0);
    const int axes = static_cast<int>(windows.size());
    std::vector<Map> maps;
    for (int k = 0; k < axes; ++k) {
        Axis axis = axisOf(x, 2 + k, Rule::kConstant);
        axis.shift = (k == 0 ? firstPlace * windows[k].step : 0) - windows[k].padding;
        maps.push_back({axis, 2 + axes + k, windows[k].step, 2 + k, windows[k].dilation});
    }
    Dims strides = x.strides;
    strides.resize(y.rank());
    return planPick(device, y, strides, maps);
}

Plan<Args> planMeans(const Device &device, Named y, Named x, std::span<const Sliding> windows) {
    requireDtype(x, kFloats);
    requireSameDtype(x, {y});
    const int first = x.tensor->rank() - static_cast<int>(windows.size());
    Dims shape = x.tensor->shape;
    std::ranges::copy(placesOf(x, windows, kBadParam), shape.begin() + first);
    requireShape(y, shape, x);
    if (y.tensor->empty() || x.tensor->empty()) return copy::planConstant(device, *y.tensor, &Args::dst, 0);

    std::vector<Map> maps;
    for (int d = first; d < x.tensor->rank(); ++d) {
        const Sliding &window = windows[d - first];
        if (window.size > 1 || window.step > 1 || window.padding > 0)
            maps.push_back({windowAxis(*x.tensor, d, window), d});
    }
    return planBlend(device, *y.tensor, *x.tensor, maps);
}

int64_t scaledExtent(const char *name, int64_t extent, double factor) {
    const double exact = static_cast<double>(extent) * factor;
    REQUIRE(factor > 0 && exact < 0x1p62, kBadParam, "{} is {}; need it above 0, and a result below 2^62", name,
            factor);
    return static_cast<int64_t>(exact);
}

Plan<Args> planResize(const Device &device, Named y, Named x, int axes, Sampling sampling, const Factors &factors) {
    const int rank = x.tensor->rank();
    requireDtype(x, isNearest(sampling) ? kFloats | kIntegers : kFloats);
    requireSameDtype(x, {y});
    requireRank(y, rank, rank);
    Dims shape = x.tensor->shape;
    std::copy_n(y.tensor->shape.end() - axes, axes, shape.end() - axes);
    requireShape(y, shape, x);

    for (int d = rank - axes; d < rank; ++d) {
        REQUIRE(shape[d] > 0 && x.tensor->shape[d] > 0, kBadShape,
                "{} is {} and {} is {}; axis {} is resized, so it cannot be empty", y.name, shape, x.name,
                x.tensor->shape, d);
    }
    if (y.tensor->empty()) return {};
    if (sampling == Sampling::kCubic || sampling == Sampling::kCubicBetweenCorners)
        return planCubic(device, *y.tensor, *x.tensor, sampling == Sampling::kCubicBetweenCorners, factors);

    std::vector<Map> maps;
    for (int d = rank - axes; d < rank; ++d) {
        const double factor = factors[d - (rank - axes)];
        if (shape[d] != x.tensor->shape[d] || (isNearest(sampling) && factor > 1))
            maps.push_back({resizedAxis(*x.tensor, d, shape[d], sampling, factor), d});
    }
    if (isNearest(sampling)) return planPick(device, *y.tensor, x.tensor->strides, maps);
    if (sampling == Sampling::kMean && product(DimsView(shape).last(axes)) == 1) {
        const reduction::Axes reduced = ((reduction::Axes{1} << axes) - 1) << (rank - axes);
        const auto mean = reduction::plan(
            device, {{reduction::Unchanged{}, reduction::Total{.mean = true}}, {*x.tensor}, reduced, {*y.tensor}});
        return {mean.workspace, [=](const Args &args, Context context) { mean.run({args.dst, {args.src}}, context); }};
    }
    return planBlend(device, *y.tensor, *x.tensor, maps, sampling == Sampling::kMaximum);
}

} // namespace infini::gathering
