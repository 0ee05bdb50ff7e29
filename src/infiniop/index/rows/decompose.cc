#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/index/rows/rows.h"

namespace infini::rows {
namespace {

// Copies one pair of tensors, whose indices have been checked.
void copyRows(const IndexedCopy &copy, const Buffer &walked, const Buffer &base, const Buffer &indices) {
    const Addressing &addressing = copy.addressing;
    const IndexRange &range = addressing.range;
    Tensor layout{walked.dtype,
                  {(range.most - range.least + 1) / addressing.pageSize, addressing.pageSize},
                  {addressing.pageStride, addressing.rowStride}};
    const Expr place = indices - range.least;
    std::vector<Expr> coordinates{floorDivide(place, addressing.pageSize), place % addressing.pageSize};
    for (int d = 0; d < copy.points.rank(); ++d) {
        const Loop::Dim &dim = copy.points.dims()[d];
        if (dim.strides[1] == 0) continue;
        layout.shape.push_back(dim.extent);
        layout.strides.push_back(dim.strides[1]);
        coordinates.push_back(iota(*base.plan, dim.extent, d));
    }
    layout.shape.push_back(copy.row.extent);
    layout.strides.push_back(copy.row.strides[1]);

    const Buffer indexed = base.with(layout);
    if (addressing.scatters) return scatter(primitives::Scatter::kStore, indexed, coordinates, walked);
    const Buffer index = indices.unsqueezed(-1);
    assign(walked, where(index >= range.least && index <= range.most, gather(indexed, coordinates), 0));
}

void decompose(BuilderFor<IndexedCopy> &plan, const IndexedCopy &copy) {
    const Buffer indices = plan.argument(plan.args.indices, tensorOf(dtypeOf(copy.addressing.type), copy.points, 2));
    require(copy.addressing.range, indices);
    const Tensor walked = tensorOf(dtypeOf(IndexType{copy.elementBytes, true}), copy.points, 0, {copy.row});
    const auto copyPair = [&](const Buffer &dst, const Buffer &src) {
        copyRows(copy, copy.addressing.scatters ? src : dst, copy.addressing.scatters ? dst : src, indices);
    };
    copyPair(plan.argument(plan.args.dst, walked), plan.argument(plan.args.src, walked));
    if (copy.hasTwin) copyPair(plan.argument(plan.args.twinDst, walked), plan.argument(plan.args.twinSrc, walked));
}

void decompose(BuilderFor<PaddingFill> &plan, const PaddingFill &fill) {
    const Buffer first = plan.argument(plan.args.offsets, dtypeOf(fill.type), {1});
    const Buffer end = first.with(first, fill.lastOffset);
    requireSegments(fill.rows, first, end);
    const Buffer bytes = plan.argument(plan.args.rows, INFINI_DTYPE_U8, {fill.rows.most, fill.rowBytes});
    const Expr row = iota(plan, fill.rows.most, 1);
    assign(bytes, where(row >= first && row < end, bytes, 0));
}

} // namespace
} // namespace infini::rows

DECOMPOSITION(rows, IndexedCopy)
DECOMPOSITION(rows, PaddingFill)
