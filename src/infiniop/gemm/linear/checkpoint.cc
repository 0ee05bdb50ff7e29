#include "infiniop/gemm/linear/formats.h"

#include <fmt/ranges.h>

#include <bit>

namespace infini::linear {
namespace {

enum Presence : uint8_t { kNever, kAlways, kMaybe };

struct NamedFormat {
    std::string_view name;
    Checkpoint (*describe)(const Stored &);
    Presence scales = kNever, zeros = kNever, groups = kNever, globalScale = kNever;
};

constexpr NamedFormat kFormats[] = {
    {"gptq", [](const Stored &stored) { return gptqCheckpoint(stored, true); }, kAlways, kAlways, kMaybe},
    {"gptq_v2", [](const Stored &stored) { return gptqCheckpoint(stored, false); }, kAlways, kAlways, kMaybe},
    {"awq", awqCheckpoint, kAlways, kAlways},
    {"fp8", f8Checkpoint, kAlways},
    {"mxfp4", mxfp4Checkpoint, kAlways},
    {"nvfp4", nvfp4Checkpoint, kAlways, kNever, kNever, kAlways},
    {"compressed-tensors", compressedCheckpoint, kAlways, kMaybe, kMaybe, kMaybe},
    {"Q4_0", [](const Stored &stored) { return ggufCheckpoint(stored, Gguf::kQ40); }},
    {"Q8_0", [](const Stored &stored) { return ggufCheckpoint(stored, Gguf::kQ80); }},
    {"Q4_K", [](const Stored &stored) { return ggufCheckpoint(stored, Gguf::kQ4K); }},
    {"Q5_K", [](const Stored &stored) { return ggufCheckpoint(stored, Gguf::kQ5K); }},
    {"Q6_K", [](const Stored &stored) { return ggufCheckpoint(stored, Gguf::kQ6K); }},
};

const NamedFormat &formatNamed(const char *format) {
    REQUIRE_NOT_NULL(format);
    std::vector<std::string_view> names;
    for (const NamedFormat &known : kFormats) {
        if (known.name == format) return known;
        names.push_back(known.name);
    }
    fail(kBadParam, "format is \"{}\"; need one of {}", format, fmt::to_string(fmt::join(names, ", ")));
}

} // namespace

Checkpoint checkpointOf(const char *format, const Stored &stored) {
    const NamedFormat &known = formatNamed(format);
    const auto &[weight, scales, zeros, g_idx, global_scale, in_features] = stored;
    for (const auto &[operand, presence] : {std::pair{NAMED(scales), known.scales},
                                            {NAMED(zeros), known.zeros},
                                            {NAMED(g_idx), known.groups},
                                            {NAMED(global_scale), known.globalScale}}) {
        REQUIRE(presence != kAlways || operand.tensor != nullptr, kNullPointer, "{} needs {}", format, operand.name);
        REQUIRE(presence != kNever || operand.tensor == nullptr, kBadParam, "{} has no {}", format, operand.name);
    }
    REQUIRE(!weight.empty(), kBadShape, "weight is {}; need 1 element or more", weight.shape);
    REQUIRE(in_features >= 0, kBadParam, "in_features is {}; need 0 or more", in_features);
    requireDtype(NAMED(global_scale), kFloatsUpTo32);
    REQUIRE(global_scale == nullptr || global_scale->elements() == 1, kBadShape, "global_scale is {}; need 1 element",
            global_scale->shape);
    return known.describe(stored);
}

Layout completed(const Stored &stored, Layout layout) {
    constexpr int64_t kLargest = 1 << 24;
    const auto &[weight, scales, zeros, g_idx, global_scale, in_features] = stored;
    const int64_t sizeK = layout.sizeK;
    REQUIRE(std::max(layout.columns, sizeK) <= kLargest, kBadShape,
            "weight is {}, with {} inputs and {} outputs; the limit is 2^24", weight.shape, sizeK, layout.columns);
    REQUIRE(in_features == 0 || in_features == sizeK, kBadShape, "in_features is {}, but weight is {}, with {} inputs",
            in_features, weight.shape, sizeK);
    REQUIRE(layout.groups >= 1 && layout.groups <= sizeK, kBadShape, "scales is {}, with {} groups for {} inputs",
            scales->shape, layout.groups, sizeK);
    requireDtype(NAMED(g_idx), kIndexTypes);
    requireShape(NAMED(g_idx), Dims{sizeK}, NAMED(weight));
    layout.isOrdered = g_idx != nullptr;
    if (layout.groups == 1) {
        layout.groupSize = roundUp(sizeK, kUnit);
    } else if (layout.isOrdered) { // The last group may be short, so K / G is only a lower bound.
        layout.groupSize = roundUp(static_cast<int64_t>(std::bit_ceil<uint64_t>(ceilDiv(sizeK, layout.groups))), kUnit);
    } else {
        if (layout.groupSize == 0 && sizeK % layout.groups == 0) layout.groupSize = sizeK / layout.groups;
        REQUIRE(layout.groupSize > 0 && layout.groupSize % kUnit == 0, kBadShape,
                "scales is {}, with {} groups for {} inputs; need equal groups of a multiple of {}", scales->shape,
                layout.groups, sizeK, kUnit);
    }
    return layout;
}

Scale floatScaleOf(const Tensor &scales) {
    requireDtype(NAMED(scales), kFloatsUpTo32);
    if (scales.dtype == kF32) return Scale::kF32;
    return scales.dtype == kF16 ? Scale::kF16 : Scale::kBF16;
}

Buffer columnsOf(const Buffer &rows, const Slice &columns) {
    const Buffer tile = rows.flattened(1, -1).slice(0, columns).transposed();
    Buffer dense = rows.plan->temporaryLike(tile);
    rows.plan->copy(dense, tile);
    return dense;
}

Buffer fieldsOf(const Buffer &bytes, int bits) {
    const Expr shifts = iota(*bytes.plan, 8 / bits, 2) * bits;
    return evaluate(bytes.unsqueezed(-3) >> shifts & ((1 << bits) - 1), INFINI_DTYPE_U8).flattened(0, -2);
}

} // namespace infini::linear
