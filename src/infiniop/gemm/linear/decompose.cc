// Expands a tile of strips at a time to F32. It shares no decoding with the CPU's kernels.
#include "infiniop/gemm/linear/linear.h"
#include "infiniop/gemm/packed/dequantize.h"

namespace infini::linear {
namespace {

class Dequantizer {
public:
    Dequantizer(const Buffer &packed, const Layout &layout, const Slice &strips)
        : packed_(packed), layout_(layout), planes_(layout), strips_(strips) {}

    // [slots, whole strips of columns], without the factor.
    Buffer weights() const {
        const Expr groups = floorDivide(iota(*packed_.plan, layout_.slots()), layout_.groupSize);
        const Buffer scales = evaluate(scalesOfGroups(), kF32);
        Expr weights = values();
        if (layout_.offset != Offset::kNone) weights = weights + centreOf(layout_.code);
        if (layout_.offset == Offset::kZeroPoint) weights = weights - gather(linesOf(planes_.offsets), {groups});
        weights = weights * gather(scales, {groups});
        if (layout_.offset == Offset::kMinimum)
            weights = weights - gather(evaluate(twoLevels(planes_.offsets, planes_.superMinima), kF32), {groups});
        return evaluate(weights, kF32).flattened(1, 2);
    }

private:
    // [lines, strips, columns]
    Buffer linesOf(const Plane &plane) const { return plane.in(packed_, layout_).slice(0, strips_).transposed(0, 1); }

    Buffer fieldsOf(const Plane &plane, int bits) const {
        const Expr field = iota(*packed_.plan, 32 / bits, 2);
        const Expr shifts = field % 2 * 16 + floorDivide(field, 2) * bits;
        return evaluate(linesOf(plane).unsqueezed(1) >> shifts & ((1 << bits) - 1), INFINI_DTYPE_U8).flattened(0, 1);
    }

    Expr values() const {
        const Code code = layout_.code;
        Expr fields = fieldsOf(planes_.lowBits, lowBitsOf(code));
        if (highBitsOf(code) > 0) fields = fields | fieldsOf(planes_.highBits, highBitsOf(code)) << 4;
        if (code == Code::kF4) return packed::decodeMinifloat(fields, 2, 1);
        if (code == Code::kF8) return packed::decodeMinifloat(fields, 4, 3);
        return (fields ^ centreOf(code)) - centreOf(code);
    }

    Expr twoLevels(const Plane &fine, const Plane &coarse) const {
        const Expr superGroups = floorDivide(iota(*packed_.plan, layout_.groups), kSuperGroup / layout_.groupSize);
        return linesOf(fine) * gather(linesOf(coarse), {superGroups});
    }

    Expr scalesOfGroups() const {
        switch (layout_.scale) {
        case Scale::kF8: return packed::decodeE4M3(linesOf(planes_.scales));
        case Scale::kE8M0: return packed::decodeE8M0(linesOf(planes_.scales));
        case Scale::kTwoLevel: return twoLevels(planes_.scales, planes_.superScales);
        default: return linesOf(planes_.scales);
        }
    }

    Buffer packed_;
    const Layout &layout_;
    Planes planes_;
    Slice strips_;
};

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    const Layout &layout = p.layout;
    const Planes planes(layout);
    const Buffer y = plan.argument(plan.args.y, {p.dtype, {p.rows, layout.columns}, {p.yPitch, 1}});
    const Buffer all = plan.argument(plan.args.packed, INFINI_DTYPE_U8, {planes.bytes});
    const Buffer bias = plan.argument(plan.args.bias, p.dtype, {layout.columns});
    const Buffer given = plan.argument(plan.args.x, {p.dtype, {p.rows, layout.sizeK}, {p.xPitch, 1}});

    const Buffer x = plan.temporary(kF32, {p.rows, layout.slots()});
    if (layout.isOrdered) {
        const Buffer order = planes.orderIn(all, layout);
        assign(x, where(order >= 0 && order < layout.sizeK, gather(given.transposed(), {order}).transposed(), 0));
    } else {
        plan.fill(x);
        assign(x.slice(1, 0, layout.sizeK), given);
    }
    const int64_t width = roundUp(tileSizeFor(layout.columns, std::max(layout.slots(), p.rows)), kStripColumns);
    plan.forEachTile(layout.columns, width, [&](const Slice &columns) {
        const Buffer weights = Dequantizer(all, layout, stripsOf(columns)).weights().slice(1, 0, columns.size);
        const Expr sums = matmul(x, weights, kF32) * Planes::factorIn(all);
        assign(y.slice(1, columns), p.hasBias ? sums + bias.slice(0, columns) : sums);
    });
}

} // namespace
} // namespace infini::linear

DECOMPOSITION(linear, Problem)
