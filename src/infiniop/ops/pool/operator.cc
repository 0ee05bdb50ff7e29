#include "infiniop/core/operator.h"
#include "infiniop/core/options.h"
#include "infiniop/index/gather/pooling.h"

#include <infiniop/ops/pool.h>

using namespace infini;

namespace {

struct Pool {
    static constexpr Signature kSignature{"pool", output("y"), input("x")};
    using Args = gathering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const infiniopPoolOptions_t *given) {
        const infiniopPoolOptions_t options = readOptions(given, "infiniopPoolOptions_t");
        requireRank(NAMED(x), 3, 5);
        const int axes = x.rank() - 2;
        gathering::Pooling pooling{.maximum = readFlag("maximum", options.maximum),
                                   .ceilMode = readFlag("ceil_mode", options.ceil_mode),
                                   .countsPadding = !readFlag("exclude_pads", options.exclude_pads),
                                   .divisor = options.divisor};
        const auto isSet = [&](const int64_t *entries) { return std::count(entries, entries + axes, 0) < axes; };
        const bool setsDivisor = !pooling.countsPadding || pooling.divisor != 0;
        if (!isSet(options.kernel)) {
            REQUIRE(!isSet(options.strides) && !isSet(options.dilations) && !isSet(options.pads) && !pooling.ceilMode &&
                        !setsDivisor,
                    kBadParam, "options has no kernel, so the pooling is adaptive, and takes only maximum");
            return gathering::planResize(device, NAMED(y), NAMED(x), axes,
                                         pooling.maximum ? gathering::Sampling::kMaximum : gathering::Sampling::kMean);
        }
        REQUIRE(!pooling.maximum || !setsDivisor, kBadParam, "a maximum takes neither exclude_pads nor divisor");
        for (int k = 0; k < axes; ++k) {
            const int64_t dilation = orUsual(options.dilations[k], 1);
            REQUIRE(pooling.maximum || dilation == 1, kBadParam, "dilations has {}, but a mean takes none", dilation);
            pooling.windows.push_back(
                {options.kernel[k], orUsual(options.strides[k], options.kernel[k]), options.pads[k], dilation});
        }
        return gathering::planPooling(device, NAMED(y), NAMED(x), pooling);
    }
};

} // namespace

infiniStatus_t infiniopCreatePoolDescriptor(infiniopHandle_t handle, infiniopPoolDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                            const infiniopPoolOptions_t *options) {
    return create<Pool>(handle, desc_ptr, y, x, options);
}

infiniStatus_t infiniopGetPoolWorkspaceSize(infiniopPoolDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPool(infiniopPoolDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, void *stream) {
    return execute<Pool>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyPoolDescriptor(infiniopPoolDescriptor_t desc) { return destroy(desc); }

OPERATOR(Pool, Pool::kSignature, .create = "options");
