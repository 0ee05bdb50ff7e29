#include "infiniop/gemm/linear/cpu/strips.h"

#include "common/cpu/prefetch.h"
#include "infiniop/devices/cpu/amx.h"

#include <cmath>

namespace infini::linear {

StripGemm::StripGemm(const cpu::Device &device, const Layout &layout, Dtype dtype, int64_t rows)
    : layout_(layout), planes_(layout), run_(runOf(layout)) {
    const bool pairs = device.multipliesBf16 && dtype == kBF16;
    ofFloats_ = kernelsFor(device.isa, layout.code, dtype, false);
    ofPairs_ = kernelsFor(device.isa, layout.code, dtype, pairs);
    usesAmx_ = pairs && cpu::mayUseAmx();
    // GEMV decodes the codes again for each tile of rows, which is cheapest as pairs from a table. But where there is
    // AMX, the vector instruction for pairs is slower than two for floats.
    const bool gemvHasPairs = pairs && !usesAmx_ && lowBitsOf(layout.code) == 4;
    mostGemvRows_ = gemvHasPairs ? 3 * kGemvRows : kGemvRows;
    mostFloatRows_ = !pairs ? rows : (gemvHasPairs ? 0 : kGemvRows);
    sumsPitch_ = layout.offset != Offset::kNone ? ceilDiv(layout.slots(), run_) : 0;
    const int64_t height = roundUp(rows, kGemmRows);
    const int64_t floats = roundUp(std::min(rows, mostFloatRows_), kGemmRows) * pitchOf(false);
    memory_.reserve(std::max(floats, height * pitchOf(true)), sizeof(float));
    sums_ = memory_.reserve(height * sumsPitch_, sizeof(float));
}

// An odd number of cache lines, so that the rows of a tile do not compete for a set.
int64_t StripGemm::pitchOf(bool hasPairs) const {
    constexpr int64_t kLineFloats = 16;
    return (ceilDiv(layout_.slots() / (hasPairs ? 2 : 1), kLineFloats) | 1) * kLineFloats;
}

Activations StripGemm::activationsIn(Context memory, int64_t rows) const {
    const bool hasPairs = rows > mostFloatRows_;
    return {.values = static_cast<float *>(memory.workspace),
            .sums = static_cast<float *>(memory.from(sums_).workspace),
            .pitch = pitchOf(hasPairs),
            .sumsPitch = sumsPitch_,
            .count = rows,
            .hasPairs = hasPairs};
}

void StripGemm::prepare(const Activations &row, const void *x, const void *packed) const {
    const void *order = layout_.isOrdered ? advance(packed, planes_.orderByte) : nullptr;
    kernels(row).prepare(row, x, static_cast<const int32_t *>(order), layout_);
}

CpuKernels::Multiply StripGemm::chooseAndPad(const Activations &x) const {
    // With an infinite x, subtracting the offsets from the sums would give NaN.
    const bool isGemv = prefersGemv(x.count) && std::all_of(x.sums, x.sums + x.count * sumsPitch_,
                                                            [](float sum) { return std::isfinite(sum); });
    if (x.count > 1 || !isGemv) {
        const Activations padding = x.rows(x.count, roundUp(x.count, isGemv ? kGemvRows : kGemmRows) - x.count);
        std::fill_n(padding.values, padding.count * x.pitch, 0.0F);
        std::fill_n(padding.sums, padding.count * sumsPitch_, 0.0F);
    }
    return isGemv ? kernels(x).gemv : kernels(x).gemm;
}

Strip StripGemm::stripAt(const void *packed, int64_t strip) const {
    return {.layout = layout_,
            .lowBits = static_cast<const uint32_t *>(planes_.lowBits.stripAt(packed, strip)),
            .highBits = static_cast<const uint32_t *>(planes_.highBits.stripAt(packed, strip)),
            .scales = planes_.scales.stripAt(packed, strip),
            .offsets = planes_.offsets.stripAt(packed, strip),
            .superScales = planes_.superScales.stripAt(packed, strip),
            .superMinima = planes_.superMinima.stripAt(packed, strip),
            .firstSlot = 0,
            .endSlot = layout_.slots(),
            .run = run_,
            .usesAmx = usesAmx_,
            .readsAcrossPages = cpu::readsPagesFasterTogether()};
}

} // namespace infini::linear
