// A fused expression that changes each score of attention.
#pragma once

#include "infiniop/core/validate.h"
#include "infiniop/elementwise/expr/parser.h"

namespace infini::attention {

struct ScoreModifier {
    // The tree's tensors: these, and then each row of the parameters.
    static constexpr std::array kNames{"s", "q_index", "k_index", "head", "sequence"};
    static constexpr int64_t kMostParameters = 8;

    expr::Tree tree;
    Tensor parameters; // [parameter, head]
};

// Null without a text. `names` are those of the rows of `parameters`, and q has its heads in axis 1.
std::shared_ptr<const ScoreModifier> parseScoreModifier(const char *text, const char *names, Named parameters, Named q);

} // namespace infini::attention
