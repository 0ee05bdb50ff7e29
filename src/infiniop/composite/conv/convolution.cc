#include "infiniop/composite/conv/convolution.h"

#include "common/environment.h"

namespace infini::conv {
namespace {

Dims transposedExtentsOf(const Tensor &x, const Settings &settings) {
    constexpr int64_t kMostSetting = (int64_t{1} << 31) - 1;
    constexpr int64_t kLongest = int64_t{1} << 61;
    Dims extents;
    for (const auto &[size, step, padding, dilation] : settings.windows) {
        const size_t dim = 2 + extents.size();
        const int64_t added = settings.outputPads[extents.size()];
        REQUIRE(std::min({size, step, dilation}) > 0 && padding >= 0 &&
                    std::max({size, step, dilation, padding}) <= kMostSetting,
                kBadShape,
                "on axis {} the kernel size is {}, the stride {}, the dilation {} and the padding {}; need 1 to "
                "2^31 - 1, or a padding of 0",
                dim, size, step, dilation, padding);
        REQUIRE(added >= 0 && added < std::max(step, dilation), kBadParam,
                "on axis {} the output padding is {}; need less than the stride {} or the dilation {}, and 0 or more",
                dim, added, step, dilation);
        const __int128 reach = __int128{x.shape[dim] - 1} * step + __int128{dilation} * (size - 1) + 1 + added;
        REQUIRE(x.shape[dim] > 0 && reach > 2 * __int128{padding} && reach <= kLongest, kBadShape,
                "x is {}, whose axis {} gives no output or too many with a kernel of size {} and padding {}", x.shape,
                dim, size, padding);
        extents.push_back(static_cast<int64_t>(reach) - 2 * padding);
    }
    return extents;
}

// Returns the number of output channels.
int64_t requireChannels(const Tensor &x, const Tensor &w, int64_t groups, bool transposed) {
    REQUIRE(groups > 0, kBadParam, "groups is {}; need 1 or more", groups);
    REQUIRE(w.shape[0] % groups == 0, kBadShape, "w is {}, whose first extent is no multiple of {} groups", w.shape,
            groups);
    int64_t inAllGroups = 0;
    REQUIRE(!__builtin_mul_overflow(w.shape[1], groups, &inAllGroups) &&
                x.shape[1] == (transposed ? w.shape[0] : inAllGroups),
            kBadShape, "w is {} and groups is {}, but x of shape {} has {} channels", w.shape, groups, x.shape,
            x.shape[1]);
    return transposed ? inAllGroups : w.shape[0];
}

} // namespace

Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &w, const Tensor *bias,
                Settings settings) {
    requireDtype(NAMED(x), kFloatsUpTo32);
    requireSameDtype(NAMED(x), {NAMED(y), NAMED(w), NAMED(bias)});
    const int rank = 2 + static_cast<int>(settings.windows.size());
    requireRank(NAMED(x), rank, rank);
    requireRank(NAMED(w), rank, rank);
    const int64_t filters = requireChannels(x, w, settings.groups, settings.transposed);
    requireShape(NAMED(bias), Dims{filters}, NAMED(w));

    for (int d = 2; d < rank; ++d) settings.windows[d - 2].size = w.shape[d];
    Dims shape = settings.transposed ? transposedExtentsOf(x, settings)
                                     : gathering::placesOf(NAMED(x), settings.windows, kBadShape);
    shape.insert(shape.begin(), {x.shape[0], filters});
    requireShape(NAMED(y), shape, NAMED(x));
    if (y.empty()) return {};
    return planOn(device, Convolution{y, x, w, bias != nullptr ? std::optional(*bias) : std::nullopt, settings.windows,
                                      settings.groups, settings.transposed});
}

bool isPointwise(const Convolution &problem) {
    const auto isPoint = [](const gathering::Sliding &window) {
        return window.size == 1 && window.step == 1 && window.padding == 0;
    };
    return problem.x.isDense() && std::ranges::all_of(problem.windows, isPoint) &&
           std::ranges::equal(DimsView(problem.x.shape).subspan(2), DimsView(problem.y.shape).subspan(2));
}

Dims paddingAfter(const Convolution &problem) {
    Dims amounts;
    for (const auto &[size, step, padding, dilation] : problem.windows) {
        const size_t dim = 2 + amounts.size();
        const int64_t needed =
            (problem.y.shape[dim] - 1) * step + (size - 1) * dilation + 1 - padding - problem.x.shape[dim];
        amounts.push_back(needed <= padding && padding - needed < step ? padding : needed);
    }
    return amounts;
}

bool allowsVendor() { return environmentCount("INFINI_VENDOR_CONVOLUTION", 1) != 0; }

bool suitsVendor(const Convolution &problem) {
    const auto crops = [](const gathering::Sliding &window) { return window.padding < 0; };
    return allowsVendor() && !problem.x.empty() && !problem.transposed && !isPointwise(problem) &&
           std::ranges::none_of(problem.windows, crops) && std::ranges::min(paddingAfter(problem)) >= 0;
}

Tensor broadcastBias(const Convolution &problem) {
    Tensor broadcast{problem.y.dtype, problem.y.shape, Dims(problem.y.rank())};
    broadcast.strides[1] = problem.bias ? problem.bias->strides[0] : 0;
    return broadcast;
}

} // namespace infini::conv
