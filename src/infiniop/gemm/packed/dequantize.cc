#include "infiniop/gemm/packed/dequantize.h"

#include <cmath>
#include <limits>

namespace infini::packed {
namespace {

const Format *formatOfRun(const Args &args) { return args.format; }
const Format *formatOfRun(const Expansion::Args & /*args*/) { return nullptr; }

} // namespace

Expr decodeMinifloat(const Expr &code, int exponentBits, int mantissaBits) {
    const int bias = (1 << (exponentBits - 1)) - 1;
    const Expr exponent = code >> mantissaBits & ((1 << exponentBits) - 1);
    const Expr mantissa = code & ((1 << mantissaBits) - 1);
    const Expr units = where(equal(exponent, 0), mantissa * 2, (mantissa + (1 << mantissaBits)) << exponent);
    const double unit = std::ldexp(1, -bias - mantissaBits);
    return cast(units, kF32) * where(code >> (exponentBits + mantissaBits), -unit, unit);
}

Expr decodeE4M3(const Expr &bytes) {
    return where(equal(bytes & 0x7F, 0x7F), std::numeric_limits<double>::quiet_NaN(), decodeMinifloat(bytes, 4, 3));
}

Buffer decodeE8M0(const Expr &bytes) {
    constexpr int kBitsOfNan = 0x7FC00000;
    return evaluate(where(equal(bytes, 255), kBitsOfNan, maximum(bytes << 23, 1 << 22)), kI32).viewedAs(kF32);
}

Buffer dequantizeMxfp4(const Buffer &codes, const Buffer &scales) {
    const Buffer powers = decodeE8M0(scales);
    const Buffer blocks = unpackFields(codes, 4).unflattened(-1, {scales.extent(-1), 32});
    return evaluate(decodeMinifloat(blocks, 2, 1) * powers.unsqueezed(-1), kF32).flattened(-2, -1);
}

template <class PlanArgs> template <class Get> Expr RowDequantizer<PlanArgs>::ofFormat(Get get) const {
    return plan_.scalar([get, planned = format_](const PlanArgs &args) {
        const Format *given = formatOfRun(args);
        return std::invoke(get, given != nullptr ? *given : planned);
    });
}

template <class PlanArgs>
RowDequantizer<PlanArgs>::RowDequantizer(PlanBuilder<PlanArgs> &plan, const Format &format)
    : plan_(plan), format_(format), groups_(plan.temporary(kI64, {format.sizeK})) {
    const auto assignGroups = [&](const Expr &groups) {
        assign(groups_, clamp(groups, 0, ofFormat(&Format::groups) - 1));
    };
    assignGroups(floorDivide(iota(plan, format.sizeK), ofFormat(&Format::groupSize)));
    plan.when([](const PlanArgs &args) { return args.weights.groups != nullptr; },
              [&] { assignGroups(plan.argument(plan.args.weights.groups, kI32, {format.sizeK})); });
}

template <class PlanArgs> Expr RowDequantizer<PlanArgs>::weightsOf(const Slice &columns) const {
    const Buffer zeros = plan_.temporary(kF32, {format_.sizeK, columns.size});
    plan_.when([](const PlanArgs &args) { return args.weights.zeros == nullptr; },
               [&] { assign(zeros, ofFormat(&Format::zero)); });
    plan_.when([](const PlanArgs &args) { return args.weights.zeros != nullptr; },
               [&] { assign(zeros, zerosOf(columns)); });
    const Expr codes = codesOf(columns);
    return (codes - zeros) * scalesOf(columns);
}

template <class PlanArgs> Expr RowDequantizer<PlanArgs>::codesOf(const Slice &columns) const {
    const Format &f = format_;
    const Buffer stored =
        plan_.argument(plan_.args.weights.codes, INFINI_DTYPE_U8, {int64_t{f.sizeK} * f.columns * f.bits / 8});
    if (f.packing != Packing::kStrided) return unpackCodes(bytesOfTile(stored, f, columns), f);
    if (f.bits == 4) { // These are dense, and a byte may straddle two rows.
        const Expr fields = iota(plan_, f.sizeK, 1) * f.columns + positionsOf(columns);
        return gather(stored, {fields >> 1}) >> (fields & 1) * 4 & 15;
    }
    const Dtype dtype = f.code == Code::kSigned ? INFINI_DTYPE_I8 : INFINI_DTYPE_U8;
    const Buffer bytes = stored.with({dtype, {f.sizeK, f.columns}, {f.rowStride, f.columnStride}}).slice(1, columns);
    return f.code == Code::kF8 ? decodeE4M3(bytes) : bytes;
}

template <class PlanArgs> Buffer RowDequantizer<PlanArgs>::scalesOf(const Slice &columns) const {
    const Format &f = format_;
    if (f.packing == Packing::kStrided)
        return gatherGrid(&Weights::scales, &Format::scales,
                          floorDivide(positionsOf(columns), ofFormat(&Format::groupWidth)));
    const Buffer stored =
        plan_.argument(plan_.args.weights.scales, dtypeOf(f.scales.type), {f.groups, f.columns}).slice(1, columns);
    if (f.packing != Packing::kMarlin) return gather(stored, {groups_});
    const Buffer ordered = plan_.temporaryLike(stored);
    copyColumns(ordered, stored, f.groups > 1 ? ColumnOrder::kGrouped : ColumnOrder::kChannel);
    return gather(ordered, {groups_});
}

template <class PlanArgs> Buffer RowDequantizer<PlanArgs>::zerosOf(const Slice &columns) const {
    const Format &f = format_;
    if (f.packing == Packing::kStrided) return gatherGrid(&Weights::zeros, &Format::zeros, positionsOf(columns));
    const Buffer words =
        plan_.argument(plan_.args.weights.zeros, kI32, {f.groups, ceilDiv(f.columns, f.codesPerWord())});
    const Buffer bytes = bytesOfTile(words.viewedAs(INFINI_DTYPE_U8), f.bits, columns);
    if (f.packing == Packing::kGptq) {
        const Buffer lessOne = unpackFields(bytes, f.bits).slice(1, 0, columns.size);
        return gather(evaluate((lessOne + 1) & 15, INFINI_DTYPE_U8), {groups_});
    }
    const Buffer stored = unpackCodes(bytes, {Packing::kAwq, f.bits, f.groups, f.columns});
    if (f.packing == Packing::kAwq) return gather(stored, {groups_});
    const Buffer ordered = plan_.temporaryLike(stored);
    copyColumns(ordered, stored, ColumnOrder::kGrouped);
    return gather(ordered, {groups_});
}

// Only a run knows a grid's extents and strides, so no view can describe it.
template <class PlanArgs>
Buffer RowDequantizer<PlanArgs>::gatherGrid(const void *Weights::*data, Grid Format::*grid, const Expr &columns) const {
    const Dtype dtype = dtypeOf((format_.*grid).type);
    const Expr first =
        plan_.scalar([data](const PlanArgs &args) { return reinterpret_cast<intptr_t>(args.weights.*data); });
    const Expr groupStride = ofFormat([grid](const Format &format) { return (format.*grid).groupStride; });
    const Expr columnStride = ofFormat([grid](const Format &format) { return (format.*grid).columnStride; });
    const Expr offsets = groups_.unsqueezed(1) * groupStride + evaluate(columns * columnStride, kI64);
    return gatherFromAddresses(first + offsets * sizeOf(dtype), dtype, 1).squeezed(-1);
}

template class RowDequantizer<Args>;
template class RowDequantizer<Expansion::Args>;

} // namespace infini::packed
