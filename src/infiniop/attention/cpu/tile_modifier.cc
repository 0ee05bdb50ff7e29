#include "infiniop/attention/cpu/tile_modifier.h"

#include "infiniop/attention/modifier.h"
#include "infiniop/elementwise/expr/expr.h"

#include <numeric>

namespace infini::attention {

TileModifier::TileModifier(const Device &device, const Problem &problem, ScoreTile shape) : shape_(shape) {
    PlanBuilder<Operands> plan(device);
    const auto along = [&](int64_t rows, int64_t keys) {
        return shape.isRowMajor ? Dims{rows, keys} : Dims{keys, rows};
    };
    const Dims ofRows = along(shape.rows, 1);
    const Buffer scores = plan.argument(plan.args.scores, kF32, along(shape.rows, shape.keys));
    std::vector<Expr> named{scores, plan.argument(plan.args.positions, kI64, ofRows),
                            plan.argument(plan.args.keys, kI64, along(1, shape.keys)),
                            plan.argument(plan.args.heads, kI64, ofRows),
                            plan.argument(plan.args.sequence, kI64, along(1, 1))};
    const int64_t count = problem.modifier->parameters.shape[0];
    const Buffer parameters = plan.argument(plan.args.parameters, kF32, Dims{count, ofRows[0], ofRows[1]});
    for (int64_t i = 0; i < count; ++i) named.emplace_back(parameters.select(0, i));
    assign(scores, where(equal(scores, hiddenScore()), scores, expr::substitute(problem.modifier->tree, named)));
    plan_ = plan.finish();
}

void TileModifier::apply(float *scores, const Problem &problem, const Args &args, const RowTile &tile, int kvHead,
                         int firstRow, int firstKey, void *workspace) const {
    int64_t positions[ScoreTile::kMostRows], heads[ScoreTile::kMostRows], keys[ScoreTile::kMostKeys];
    float parameters[ScoreModifier::kMostParameters * ScoreTile::kMostRows];
    const auto *values = static_cast<const float *>(args.variant.modifierValues);
    const Variants &with = problem.variants;
    for (int i = 0; i < shape_.rows; ++i) {
        const int row = tile.firstRow + std::min(firstRow + i, tile.rows - 1);
        positions[i] = problem.positionOf(tile.sequence, row);
        heads[i] = problem.headOf(kvHead, row);
        for (int64_t j = 0; j < problem.modifier->parameters.shape[0]; ++j)
            parameters[j * shape_.rows + i] = values[j * with.parameterStride + heads[i] * with.parameterHeadStride];
    }
    std::iota(keys, keys + shape_.keys, firstKey);
    const int64_t sequence = tile.sequence.index;
    plan_.run({scores, positions, keys, heads, &sequence, parameters}, {workspace, nullptr});
}

} // namespace infini::attention
