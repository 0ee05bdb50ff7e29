#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/gemm/linear/linear.h"
#include "infiniop/gemm/quantize/cast.h"
#include "infiniop/gemm/scaled/int8.h"
#include "infiniop/gemm/scaled/scaled.h"

namespace infini::scaled {
namespace {

// The positions in tiles that each have one matrix, in the form of packed::Routes.
struct RowTiles {
    Buffer rows;   // [tiles, rows of a tile], with R for padding.
    Buffer groups; // [tiles]
    Buffer length; // Of the rows that are in use.
};

// Offsets are clamped, since a GPU goes on after a fault.
RowTiles rowTilesOf(BuilderFor<Problem> &plan, const Problem &p, int64_t tileRows) {
    const int64_t rows = p.y.shape[0];
    const int64_t groups = p.groups();
    if (p.rows == Rows::kChosen)
        return {evaluate(iota(plan, rows, 1), kI32), plan.argument(plan.args.order, kI32, {rows})};
    const int64_t tiles = std::min(rows / tileRows + groups, rows);
    const Buffer given = plan.argument(plan.args.offsets, kI32, {groups + 1});
    if (p.rows == Rows::kSegments) requireSegments(p.offsets, given.slice(0, 0, groups), given.slice(0, 1, groups));
    const Buffer offsets = evaluate(clamp(given, 0, rows), kI64);
    const Expr sizes = maximum(offsets.slice(0, 1, groups) - offsets.slice(0, 0, groups), 0);
    const Buffer counts = evaluate(floorDivide(sizes + (tileRows - 1), tileRows), kI64);
    const Buffer ends = scanAlong(primitives::Scan::kSum, counts, 0, kI64);

    // A tile's group is the number of those that have ended before it.
    const Buffer ended = plan.temporary(kI64, {tiles});
    plan.fill(ended);
    scatter(primitives::Scatter::kAdd, ended, {ends}, 1);
    const Buffer group = evaluate(minimum(scanAlong(primitives::Scan::kSum, ended, 0, kI64), groups - 1), kI32);
    const Buffer origins = evaluate(offsets.slice(0, 0, groups) - (ends - counts) * tileRows, kI64);
    const Expr place = gather(origins, {group}).unsqueezed(1) + iota(plan, tiles, 1) * tileRows + iota(plan, tileRows);
    return {evaluate(where(place < gather(offsets, {group + 1}).unsqueezed(1), place, rows), kI32), group,
            evaluate(minimum(ends.slice(0, groups - 1, 1), tiles) * tileRows, kI32)};
}

// The rows that the order lists at these positions. Padding stays.
Buffer listedAt(BuilderFor<Problem> &plan, const Problem &p, const Buffer &positions) {
    const int64_t rows = p.y.shape[0];
    return evaluate(where(positions < rows, gather(plan.argument(plan.args.order, kI32, {rows}), {positions}), rows),
                    kI32);
}

// Plain matrices and MXFP4 go to the grouped GEMM of FusedMoe, for which a device may have kernels.
bool suitsPackedGemm(const Problem &p) {
    if (p.isMxfp4()) return true;
    return p.weights.dtype == p.x.dtype && p.x.dtype != INFINI_DTYPE_F8 && p.weights.isDense() &&
           (!p.bias || (p.bias->dtype == p.x.dtype && p.bias->isDense())) &&
           p.groups() * packed::kManyTileRows <= 1 << 30;
}

void addPackedGemm(BuilderFor<Problem> &plan, const Problem &p) {
    const int64_t rows = p.y.shape[0];
    const auto groups = static_cast<int>(p.groups());
    const bool isChosen = p.rows == Rows::kChosen;
    const packed::Problem gemm{{.format = {.packing = p.isMxfp4() ? packed::Packing::kMxfp4 : packed::Packing::kPlain,
                                           .bits = p.isMxfp4() ? 4 : 8 * sizeOf(p.x.dtype),
                                           .sizeK = static_cast<int>(p.sizeK()),
                                           .columns = static_cast<int>(p.columns()),
                                           .columnStride = p.sizeK()},
                                .rows = rows,
                                .xPitch = p.x.strides[0],
                                .yPitch = roundUp(p.columns(), 8),
                                .experts = groups,
                                .fanOut = static_cast<int>(p.fanOut),
                                .tileRows = isChosen ? packed::kLoneTileRows : packed::tileRowsFor(rows, groups),
                                .unsorted = isChosen},
                               p.x.dtype,
                               p.x.dtype,
                               /*keepsF32=*/true};
    const RowTiles tiles = rowTilesOf(plan, p, gemm.tileRows);
    const Buffer sums = plan.temporary(kF32, {rows, gemm.yPitch});
    if (p.rows == Rows::kSegments) plan.fill(sums);
    const auto bind = [](const Args &args, void *y, const int *order, const int *experts, const int *length) {
        return packed::Args{.y = y,
                            .x = args.x,
                            .weights = {args.weights, args.weightScales},
                            .bias = args.bias,
                            .routes = {order, experts, length}};
    };
    plan.add(planOn(plan.device, gemm), bind, sums, gathers(p.rows) ? listedAt(plan, p, tiles.rows) : tiles.rows,
             tiles.groups, tiles.length);

    // That GEMM writes each row where it reads it.
    const Buffer y = plan.argument(plan.args.y, p.y);
    const Buffer results = sums.slice(1, 0, p.columns());
    const Buffer order = plan.argument(plan.args.order, kI32, {rows});
    if (p.rows != Rows::kScattered) return assign(y, p.rows == Rows::kGathered ? gather(results, {order}) : results);
    const Buffer offsets = plan.argument(plan.args.offsets, kI32, {groups + 1});
    const Expr isUsed = iota(plan, rows) >= offsets.slice(0, 0, 1) && iota(plan, rows) < offsets.slice(0, groups, 1);
    scatter(primitives::Scatter::kStore, y, {where(isUsed, order, rows)}, results);
}

// Codes [rows, K] in F32, times their scales [1 or rows, 1 or blocks of K].
Buffer dequantized(const Buffer &codes, const std::optional<Buffer> &scales) {
    Buffer values = quantize::castTo(kF32, codes);
    if (!scales) return values;
    const Expr block = floorDivide(iota(*codes.plan, codes.shape[1]), kScaleBlock);
    assign(values, values * (scales->shape[1] == 1 ? *scales : gather(scales->transposed(), {block}).transposed()));
    return values;
}

// y = x @ matrix^T + bias for an x in F32. pick(stack) gives that matrix's part of a stacked argument.
void multiplyByOne(BuilderFor<Problem> &plan, const Problem &p, const Buffer &y, const Buffer &x,
                   const std::function<Buffer(const Buffer &)> &pick) {
    const Buffer stack = plan.argument(plan.args.weights, p.weights);
    const Buffer bias = p.bias ? pick(plan.argument(plan.args.bias, *p.bias)) : Buffer{};
    if (p.packed) {
        const Buffer sums = plan.temporary(kF32, y.shape);
        const linear::Problem layer{*p.packed, kF32, x.shape[0], p.columns(), p.sizeK(), /*hasBias=*/false};
        plan.add(planOn(plan.device, layer), sums, x, pick(stack.viewedAs(kI32)), Buffer{});
        return assign(y, p.bias ? sums + bias : sums);
    }
    const Buffer matrix = pick(stack.dtype == INFINI_DTYPE_F8 ? stack.viewedAs(INFINI_DTYPE_U8) : stack);
    const Buffer grid = p.weightScales ? pick(plan.argument(plan.args.weightScales, *p.weightScales)) : Buffer{};
    plan.forEachTile(p.columns(), tileSizeFor(p.columns(), std::max(p.sizeK(), x.shape[0])), [&](const Slice &columns) {
        std::optional<Buffer> scales;
        if (p.weightScales) scales = gather(grid, {floorDivide(positionsOf(columns), p.scaleHeight())});
        const Buffer weights = dequantized(matrix.slice(0, columns).viewedAs(stack.dtype), scales);
        const Buffer sums = matmul(x, weights.transposed(), kF32);
        assign(y.slice(1, columns), p.bias ? sums + bias.slice(0, columns) : sums);
    });
}

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    if (p.hasEpilogue()) return plan.add(planUnfused(plan.device, p), [](const Args &args) { return args; });
    if (p.rows != Rows::kAll && suitsPackedGemm(p)) return addPackedGemm(plan, p);
    const Buffer y = plan.argument(plan.args.y, p.y);
    std::optional<Buffer> xScales;
    if (p.xScales) xScales = plan.argument(plan.args.xScales, *p.xScales);
    const Buffer x = dequantized(plan.argument(plan.args.x, p.x), xScales);
    if (p.rows == Rows::kAll)
        return multiplyByOne(plan, p, y, x, [](const Buffer &stack) { return stack.select(0, 0); });

    // Every tile that could be in use is computed, since the host cannot read how many are.
    const RowTiles tiles = rowTilesOf(plan, p, ceilDiv(y.shape[0], p.groups()));
    if (p.rows == Rows::kSegments) plan.fill(y);
    const Buffer listed = gathers(p.rows) || scatters(p.rows) ? listedAt(plan, p, tiles.rows) : tiles.rows;
    plan.repeat(tiles.rows.shape[0], [&](const Slice &tile) {
        const Buffer rows = (gathers(p.rows) ? listed : tiles.rows).select(0, tile);
        const Buffer group = tiles.groups.slice(0, tile);
        const Buffer results = plan.temporary(y.dtype, {rows.shape[0], p.columns()});
        multiplyByOne(plan, p, results, gather(x, {floorDivide(rows, p.fanOut)}),
                      [&](const Buffer &stack) { return gather(stack, {group}).squeezed(0); });
        scatter(primitives::Scatter::kStore, y, {(scatters(p.rows) ? listed : tiles.rows).select(0, tile)}, results);
    });
}

void decompose(BuilderFor<Int8Problem> &plan, const Int8Problem &p) {
    plan.add(planOn(plan.device, p.gemm), [](const packed::Args &args) { return args; });
}

} // namespace

Plan<Args> planDecomposed(const Device &device, const Problem &problem) {
    BuilderFor<Problem> plan(device);
    decompose(plan, problem);
    return plan.finish();
}

} // namespace infini::scaled

DECOMPOSITION(scaled, Problem)
DECOMPOSITION(scaled, Int8Problem)
