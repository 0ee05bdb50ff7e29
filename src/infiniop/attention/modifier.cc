#include "infiniop/attention/modifier.h"

#include <cstring>
#include <sstream>

namespace infini::attention {

std::shared_ptr<const ScoreModifier> parseScoreModifier(const char *text, const char *names, Named parameters,
                                                        Named q) {
    if (text == nullptr) {
        REQUIRE(names == nullptr && parameters.tensor == nullptr, kBadParam,
                "{} and score_param_names need a score_modifier", parameters.name);
        return nullptr;
    }
    REQUIRE(strnlen(text, expr::kMaxCharacters + 1) <= expr::kMaxCharacters, kBadParam,
            "score_modifier has more than {} characters", expr::kMaxCharacters);
    requireDtype(parameters, {kF32});
    requireRank(parameters, 1, 2);
    Tensor values = parameters.tensor != nullptr ? *parameters.tensor : Tensor::dense(kF32, Dims{0});
    if (values.rank() == 2) requireShape(parameters, Dims{values.shape[0], q.tensor->shape[1]}, q);
    if (values.rank() == 1) values = values.permuted({0, Tensor::kNewAxis});
    REQUIRE(values.shape[0] <= ScoreModifier::kMostParameters, kBadShape, "{} has {} rows; the limit is {}",
            parameters.name, values.shape[0], ScoreModifier::kMostParameters);

    expr::Operands operands{.tensorNames = {ScoreModifier::kNames.begin(), ScoreModifier::kNames.end()}, .outputs = 1};
    std::istringstream words(names != nullptr ? names : "");
    for (std::string word; words >> word;) operands.tensorNames.push_back(word);
    const int64_t named = std::ssize(operands.tensorNames) - std::ssize(ScoreModifier::kNames);
    REQUIRE(named == values.shape[0], kBadParam, "score_param_names has {} names, but {} has {} rows", named,
            parameters.name, values.shape[0]);

    expr::Tree tree = expr::parseUpdate(text, operands);
    for (const expr::Node &node : tree.nodes) {
        REQUIRE(!node.reduces(), kBadParam, "score_modifier has a reduction, but sees one score at a time");
    }
    return std::make_shared<const ScoreModifier>(ScoreModifier{std::move(tree), values});
}

} // namespace infini::attention
