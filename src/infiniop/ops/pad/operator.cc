#include "infiniop/core/operator.h"
#include "infiniop/core/host_array.h"
#include "infiniop/elementwise/copy/value.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/pad.h>

using namespace infini;

namespace {

struct Pad {
    static constexpr Signature kSignature{"pad", output("y"), input("x")};
    using Args = gathering::Args;

    static gathering::Rule ruleOf(std::string_view mode) {
        if (mode == "replicate") return gathering::Rule::kReplicate;
        if (mode == "reflect") return gathering::Rule::kReflect;
        if (mode == "circular") return gathering::Rule::kCircular;
        REQUIRE(mode == "constant", kBadParam, "mode is \"{}\"; need constant, reflect, replicate or circular", mode);
        return gathering::Rule::kConstant;
    }

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const void *pad, size_t pad_size,
                           const char *mode, double value) {
        requireDtype(NAMED(x), kFloats);
        requireSameDtype(NAMED(x), {NAMED(y)});
        const size_t pairs = pad_size / (2 * sizeof(int));
        REQUIRE(pad_size % (2 * sizeof(int)) == 0 && pairs >= 1 && pairs <= x.shape.size(), kBadParam,
                "pad_size is {}; need 8 bytes for each of 1 to {} pairs", pad_size, x.rank());
        REQUIRE_NOT_NULL(pad);

        const gathering::Rule rule = ruleOf(mode != nullptr ? mode : "constant");
        Dims shape = x.shape;
        Dims before(x.rank());
        for (size_t pair = 0; pair < pairs; ++pair) {
            const size_t d = shape.size() - 1 - pair;
            before[d] = entryOr<int>(pad, 2 * pair, 0);
            const int64_t after = entryOr<int>(pad, 2 * pair + 1, 0);
            REQUIRE(std::min(before[d], after) >= 0, kBadParam,
                    "axis {} is padded by {} and {}; need no negative amount", d, before[d], after);
            const int64_t needed = rule == gathering::Rule::kReflect ? std::max(before[d], after) + 1 : 1;
            REQUIRE(rule == gathering::Rule::kConstant || before[d] + after == 0 || shape[d] >= needed, kBadParam,
                    "axis {} of x has extent {}; padding it by {} and {} in mode {} needs {} or more", d, shape[d],
                    before[d], after, mode, needed);
            shape[d] += before[d] + after;
        }
        requireShape(NAMED(y), shape, NAMED(x));
        return gathering::planPad(device, y, x, before, rule, fill::convert(&value, kF64, x.dtype)[0]);
    }
};

} // namespace

infiniStatus_t infiniopCreatePadDescriptor(infiniopHandle_t handle, infiniopPadDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x, void *pad,
                                           size_t pad_size, const char *mode, double value) {
    return create<Pad>(handle, desc_ptr, y, x, pad, pad_size, mode, value);
}

infiniStatus_t infiniopGetPadWorkspaceSize(infiniopPadDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPad(infiniopPadDescriptor_t desc, void *workspace, size_t workspace_size, void *y, const void *x,
                           void *stream) {
    return execute<Pad>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyPadDescriptor(infiniopPadDescriptor_t desc) { return destroy(desc); }

OPERATOR(Pad, Pad::kSignature, .create = "pad pad_size mode value");
