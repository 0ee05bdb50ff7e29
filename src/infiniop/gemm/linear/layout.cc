#include "infiniop/gemm/linear/layout.h"

#include "infiniop/core/plan.h"
#include "infiniop/core/validate.h"

#include <algorithm>

namespace infini::linear {
namespace {

Dtype storedTypeOf(Scale scale) {
    constexpr Dtype kTypes[] = {kF16, kBF16, kF32, INFINI_DTYPE_U8, INFINI_DTYPE_U8, INFINI_DTYPE_I8};
    return kTypes[static_cast<int>(scale)];
}

int64_t checksumOf(std::initializer_list<int64_t> words) {
    uint64_t sum = 1;
    for (const int64_t word : words) sum = (sum + word) * 0x9E3779B97F4A7C15;
    return static_cast<int64_t>(sum >> 1);
}

} // namespace

Buffer Plane::in(const Buffer &packed, const Layout &layout) const {
    return packed.with(Tensor::dense(dtype, Dims{layout.strips(), lines, kStripColumns}), firstByte / sizeOf(dtype));
}

Planes::Planes(const Layout &layout) {
    WorkspaceLayout parts;
    parts.reserve(sizeof(float));
    const auto plane = [&](Dtype dtype, int64_t lines) {
        const size_t first = parts.reserve(layout.strips() * lines * kStripColumns, sizeOf(dtype));
        return Plane{dtype, lines, static_cast<int64_t>(first)};
    };
    lowBits = plane(kI32, layout.slots() * lowBitsOf(layout.code) / 32);
    highBits = plane(kI32, layout.slots() * highBitsOf(layout.code) / 32);
    scales = plane(storedTypeOf(layout.scale), layout.groups);
    offsets = plane(INFINI_DTYPE_U8, layout.offset != Offset::kNone ? layout.groups : 0);
    superScales = plane(kF16, layout.scale == Scale::kTwoLevel ? layout.sizeK / kSuperGroup : 0);
    superMinima = plane(kF16, layout.offset == Offset::kMinimum ? superScales.lines : 0);
    orderByte = static_cast<int64_t>(parts.reserve(layout.isOrdered ? layout.slots() : 0, sizeof(int32_t)));
    bytes = static_cast<int64_t>(parts.size());
}

Buffer Planes::orderIn(const Buffer &packed, const Layout &layout) const {
    return packed.with(Tensor::dense(kI32, Dims{layout.slots()}), orderByte / sizeOf(kI32));
}

Records::Records(const Layout &layout) {
    const bool scalesColumns = layout.groups == 1 && layout.scale <= Scale::kF32;
    record = {{layout.code, layout.scale, layout.offset, scalesColumns ? 0 : mixed::groupsInChunk(layout.groupSize)}};
    WorkspaceLayout parts;
    parts.reserve(layout.columns, sizeof(float));
    orderByte = static_cast<int64_t>(parts.reserve(layout.isOrdered ? layout.slots() : 0, sizeof(int32_t)));
    const int64_t count = ceilDiv(layout.columns, mixed::kPanel) * ceilDiv(layout.slots(), mixed::kChunk);
    firstByte = static_cast<int64_t>(parts.reserve(count, record.bytes()));
    bytes = static_cast<int64_t>(parts.size());
}

int64_t Layout::bytes() const { return std::max(Planes(*this).bytes, Records(*this).bytes); }

Slice inUnitsOf(int width, const Slice &columns) {
    Slice units = columns;
    for (int64_t *count : {&units.first, &units.size, &units.step}) *count = ceilDiv(*count, width);
    return units;
}

infiniopPackedLayout_t exported(const Layout &layout) {
    const auto code = static_cast<int64_t>(layout.code);
    const auto scale = static_cast<int64_t>(layout.scale);
    const auto offset = static_cast<int64_t>(layout.offset);
    const int64_t isOrdered = layout.isOrdered ? 1 : 0;
    const int64_t checksum =
        checksumOf({layout.columns, layout.sizeK, code, scale, offset, layout.groups, layout.groupSize, isOrdered});
    return {.out_features = layout.columns,
            .in_features = layout.sizeK,
            .bytes = layout.bytes(),
            .opaque = {code, scale, offset, layout.groups, layout.groupSize, isOrdered, checksum}};
}

Layout imported(const infiniopPackedLayout_t &layout) {
    const int64_t *own = layout.opaque;
    REQUIRE(own[6] ==
                checksumOf({layout.out_features, layout.in_features, own[0], own[1], own[2], own[3], own[4], own[5]}),
            kBadParam, "layout is not as infiniopGetPackedLayout has written it");
    return {.columns = layout.out_features,
            .sizeK = layout.in_features,
            .code = static_cast<Code>(own[0]),
            .scale = static_cast<Scale>(own[1]),
            .offset = static_cast<Offset>(own[2]),
            .groups = own[3],
            .groupSize = own[4],
            .isOrdered = own[5] != 0};
}

void requirePacked(const Tensor &packed, const Layout &layout) {
    const int64_t bytes = layout.bytes();
    requireDtype(NAMED(packed), {INFINI_DTYPE_U8});
    REQUIRE(packed.shape == Dims{bytes}, kBadShape, "packed is {}, but its layout has {} bytes", packed.shape, bytes);
    requireDense({NAMED(packed)});
}

} // namespace infini::linear
