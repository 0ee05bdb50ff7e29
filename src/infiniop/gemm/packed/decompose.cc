// Each of these expands one tile of columns at a time.
#include "infiniop/gemm/packed/dequantize.h"

namespace infini::packed {
namespace {

int64_t tileWidthFor(const Format &format, int64_t rows = 1) {
    return roundUp(tileSizeFor(format.columns, std::max<int64_t>(format.sizeK, rows)), kColumnBlock);
}

// Works on a batch of row tiles, each with one expert's weights. Without experts there is one tile, of all rows.
class DecomposedGemm {
public:
    DecomposedGemm(PlanBuilder<Args> &plan, const Problem &p)
        : plan_(plan), p_(p), f_(p.format), operandType_(p.xType == INFINI_DTYPE_I8 ? kF64 : kF32),
          y_(plan.argument(plan.args.y, {outputTypeOf(p), {p.rows, f_.columns}, {p.yPitch, 1}})),
          x_(plan.argument(plan.args.x, {p.xType, {ceilDiv(p.rows, p.fanOut), f_.sizeK}, {p.xPitch, 1}})) {
        if (!f_.isByColumns()) byRows_.emplace(plan, f_);
    }

    void addDense() const {
        const Buffer x = evaluate(x_, operandType_);
        if (p_.permutationRange) {
            whenPresent([](const Args &args) { return args.permutation; },
                        [&, range = *p_.permutationRange] {
                            const Buffer permutation = plan_.argument(plan_.args.permutation, kI32, {f_.sizeK});
                            require(range, permutation);
                            assign(x, gather(x_.transposed(), {permutation}).transposed());
                        });
        }
        plan_.forEachTile(f_.columns, tileWidthFor(f_, p_.rows), [&](const Slice &columns) {
            assign(y_.slice(1, columns).unsqueezed(0), outputsOf({x.unsqueezed(0)}, columns));
        });
    }

    // Every tile that could be in use is computed, since the host cannot read how many are.
    void addGrouped() const {
        const int64_t tileRows = p_.unsorted ? 1 : p_.tileRows;
        const int64_t width = std::min<int64_t>(tileWidthFor(f_, tileRows), f_.columns);
        const int64_t batchSize = tileSizeFor(p_.tiles(), (f_.sizeK + tileRows) * (width + tileRows));
        plan_.forEachTile(p_.tiles(), batchSize, [&](const Slice &tiles) {
            const Buffer experts = plan_.argument(plan_.args.routes.experts, kI32, {p_.tiles()}).slice(0, tiles);
            const Buffer rows = evaluate(rowsOf(tiles, experts), kI64);
            const Batch batch{asBuffer(gather(x_, {floorDivide(rows, p_.fanOut)}), operandType_),
                              Routed{experts, rows}};
            plan_.forEachTile(f_.columns, width, [&](const Slice &columns) {
                scatter(primitives::Scatter::kStore, y_.slice(1, columns), {rows}, outputsOf(batch, columns));
            });
        });
    }

private:
    struct Routed {
        Buffer experts; // [tiles], with anything for a tile that is not in use.
        Buffer rows;    // [tiles, tile rows] of y, and outside it for padding.
    };
    struct Batch {
        Buffer x; // [tiles, tile rows, K]
        std::optional<Routed> routed = {};
    };

    template <class Get> void whenPresent(Get get, const std::function<void()> &body) const {
        plan_.when([get](const Args &args) { return get(args) != nullptr; }, body);
    }
    template <class Get> void whenAbsent(Get get, const std::function<void()> &body) const {
        plan_.when([get](const Args &args) { return get(args) == nullptr; }, body);
    }

    Expr rowsOf(const Slice &tiles, const Buffer &experts) const {
        const Expr numbers = positionsOf(tiles, 1);
        if (p_.unsorted) return where(experts.unsqueezed(1) >= 0 && experts.unsqueezed(1) < p_.experts, numbers, -1);
        const Buffer order = plan_.argument(plan_.args.routes.order, kI32, {p_.tiles(), p_.tileRows});
        return where(numbers * p_.tileRows < plan_.argument(plan_.args.routes.length, kI32, {1}), order.slice(0, tiles),
                     -1);
    }

    // An argument that is [experts, projections, N, length], as [tiles, columns, length].
    Buffer linesOf(const void *const &data, Dtype dtype, int64_t length, int64_t pitch, const Batch &batch,
                   int projection, const Slice &columns) const {
        const int64_t matrix = f_.columns * pitch;
        const Tensor all{dtype,
                         {std::max(p_.experts, 1), p_.projections(), f_.columns, length},
                         {p_.projections() * matrix, matrix, pitch, 1}};
        const Buffer lines = plan_.argument(data, all).select(1, projection).slice(1, columns);
        return batch.routed ? gather(lines, {batch.routed->experts}) : lines;
    }

    // For the packings by columns: [tiles, columns, K or its bytes].
    Buffer codesOf(const Batch &batch, int projection, const Slice &columns) const {
        const bool isPlain = f_.packing == Packing::kPlain;
        const Dtype dtype = isPlain ? p_.xType : INFINI_DTYPE_U8;
        const int64_t length = isPlain ? f_.sizeK : f_.sizeK / 2;
        const int64_t pitch = isPlain ? f_.columnStride : length;
        const auto ofOneArray = [&] {
            return linesOf(plan_.args.weights.codes, dtype, length, pitch, batch, projection, columns);
        };
        if (!batch.routed) return ofOneArray();

        const Buffer &experts = batch.routed->experts;
        Buffer codes = plan_.temporary(dtype, {experts.shape[0], columns.size, length});
        const auto table = [](const Args &args) { return args.tables[0]; };
        whenAbsent(table, [&] { assign(codes, ofOneArray()); });
        whenPresent(table, [&] {
            const Buffer starts = gather(plan_.argument(plan_.args.tables[projection], kI64, {p_.experts}), {experts});
            assign(codes, gatherFromAddresses(starts.unsqueezed(1) + positionsOf(columns) * (pitch * sizeOf(dtype)),
                                              dtype, length));
        });
        return codes;
    }

    // [tiles, K, columns], or one matrix for all.
    Expr weightsOf(const Batch &batch, int projection, const Slice &columns) const {
        if (byRows_) return byRows_->weightsOf(columns);
        const Buffer codes = codesOf(batch, projection, columns);
        if (f_.packing == Packing::kPlain) return asBuffer(codes, operandType_).transposed();
        const int64_t blocks = f_.sizeK / 32;
        return dequantizeMxfp4(codes, linesOf(plan_.args.weights.scales, INFINI_DTYPE_U8, blocks, blocks, batch,
                                              projection, columns))
            .transposed();
    }

    // Each part of the epilogue is a step, and so is rounded as the tuned kernels round it.
    Buffer projectionOf(const Batch &batch, int projection, const Slice &columns) const {
        Buffer acc = asBuffer(matmul(batch.x, weightsOf(batch, projection, columns), operandType_), kF32);
        whenPresent([](const Args &args) { return args.rowScales; },
                    [&] {
                        const Buffer scales = plan_.argument(plan_.args.rowScales, kF32, {p_.rows, 1});
                        assign(acc, acc * (batch.routed ? gather(scales, {batch.routed->rows}) : scales));
                    });
        const auto columnScales = [](const Args &args) { return args.columnScales; };
        whenPresent(columnScales, [&] {
            assign(acc, acc * plan_.argument(plan_.args.columnScales, kF32, {f_.columns}).slice(0, columns));
        });
        if (p_.alpha != 1) whenAbsent(columnScales, [&] { assign(acc, acc * p_.alpha); });
        whenPresent([](const Args &args) { return args.bias; },
                    [&] {
                        const Buffer stored =
                            linesOf(plan_.args.bias, p_.dtype, 1, 1, batch, projection, columns).transposed();
                        const Buffer bias = plan_.temporaryLike(stored);
                        copyColumns(bias, stored, p_.permutesBias ? ColumnOrder::kChannel : ColumnOrder::kPlain);
                        assign(acc, acc + bias);
                    });
        return acc;
    }

    // [tiles, tile rows, columns]
    Expr outputsOf(const Batch &batch, const Slice &columns) const {
        const Buffer gate = projectionOf(batch, 0, columns);
        if (p_.activation == Activation::kNone) return gate;
        if (p_.activation == Activation::kSilu) return apply("silu", {gate});
        const Buffer up = projectionOf(batch, 1, columns);
        if (p_.activation == Activation::kSwiglu) return apply("swiglu", {up, gate});
        return 100 * apply("tanh", {gate * 0.25}) * apply("tanh", {up * 0.04}) * math::sigmoid(gate);
    }

    PlanBuilder<Args> &plan_;
    const Problem &p_;
    const Format &f_;
    Dtype operandType_; // Holds every weight, and every sum of I8 products, exactly.
    Buffer y_, x_;
    std::optional<RowDequantizer<Args>> byRows_;
};

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    const DecomposedGemm gemm(plan, p);
    if (p.experts == 0) return gemm.addDense();
    gemm.addGrouped();
}

void decompose(BuilderFor<Expansion> &plan, const Expansion &p) {
    const Format &f = p.format;
    if (f.packing == Packing::kMxfp4) {
        const int64_t blocks = int64_t{f.columns} * f.sizeK / 32;
        const Buffer y = plan.argument(plan.args.y, p.dtype, {blocks, 32});
        const Buffer codes = plan.argument(plan.args.weights.codes, INFINI_DTYPE_U8, {blocks, 16});
        const Buffer scales = plan.argument(plan.args.weights.scales, INFINI_DTYPE_U8, {blocks, 1});
        return plan.forEachTile(blocks, tileSizeFor(blocks, 32), [&](const Slice &tile) {
            assign(y.slice(0, tile), dequantizeMxfp4(codes.slice(0, tile), scales.slice(0, tile)));
        });
    }
    const Buffer y = plan.argument(plan.args.y, p.dtype, {f.sizeK, f.columns});
    const RowDequantizer<Expansion::Args> dequantizer(plan, f);
    plan.forEachTile(f.columns, tileWidthFor(f),
                     [&](const Slice &columns) { assign(y.slice(1, columns), dequantizer.weightsOf(columns)); });
}

void decompose(BuilderFor<Repacking> &plan, const Repacking &p) {
    const Format &from = p.from;
    const Format to{p.to, from.bits, from.sizeK, from.columns};
    const Dims words{int64_t{from.sizeK} * from.columns / from.codesPerWord()};
    const Buffer y = plan.argument(plan.args.y, kI32, words);
    const Buffer source = plan.argument(plan.args.codes, kI32, words);
    plan.forEachTile(from.columns, tileWidthFor(from), [&](const Slice &columns) {
        const Buffer codes = unpackCodes(bytesOfTile(source, from, columns), from);
        plan.when([](const Repacking::Args &args) { return args.rows != nullptr; },
                  [&] { assign(codes, gather(codes, {plan.argument(plan.args.rows, kI32, {from.sizeK})})); });
        packCodes(bytesOfTile(y, to, columns), codes, to);
    });
}

} // namespace
} // namespace infini::packed

DECOMPOSITION(packed, Problem)
DECOMPOSITION(packed, Expansion)
DECOMPOSITION(packed, Repacking)
