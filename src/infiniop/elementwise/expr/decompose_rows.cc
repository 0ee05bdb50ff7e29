// An expression with reductions is a Reduce for each of them, and a map before each and at the end.
#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/elementwise/expr/problem.h"

#include <bit>

namespace infini::expr {
namespace {

class Replay {
public:
    Replay(BuilderFor<RowWise> &plan, const RowWise &problem) : plan_(plan), problem_(problem) {
        for (const Step &step : problem.steps) values_.push_back(cast(valueOf(step), step.dtype));
    }

    // Results for whole rows come last, since one may replace an input that the others read.
    void store(bool perRow) {
        std::vector<Buffer> outputs;
        std::vector<Expr> values;
        for (int i = 0; i < std::ssize(problem_.results); ++i) {
            if (problem_.perRow[i] != perRow) continue;
            outputs.push_back(operand(i, problem_.steps[problem_.results[i]].dtype, perRow));
            values.push_back(values_[problem_.results[i]]);
        }
        assign(outputs, values);
    }

private:
    Buffer operand(int index, Dtype dtype, bool perRow) const {
        const Tensor layout = tensorOf(dtype, problem_.rows, index, {problem_.row});
        return plan_.argument(plan_.args.data[index], perRow ? layout.narrowed(-1, 1) : layout);
    }

    // Its offsets are its values.
    Expr iotaOf(const Tensor &layout) const {
        Expr value = 0;
        for (int d = 0; d < layout.rank(); ++d) {
            if (layout.strides[d] != 0)
                value = value + iota(plan_, layout.shape[d], layout.rank() - 1 - d) * layout.strides[d];
        }
        return value;
    }

    Expr scalarAt(int index, Dtype dtype) const {
        if (dtype != kI64) return plan_.scalar([index](const Args &args) { return args.scalars[index]; });
        return plan_.scalar([index](const Args &args) { return std::bit_cast<int64_t>(args.scalars[index]); });
    }

    Expr valueOf(const Step &step) const {
        std::vector<Expr> inputs;
        inputs.reserve(step.inputs.size());
        for (const int input : step.inputs) inputs.push_back(values_[input]);
        switch (step.kind) {
        case Step::kLoad: {
            const Buffer tensor = operand(step.index, step.dtype, step.scope != Scope::kElement);
            return step.isIota ? iotaOf(tensor) : tensor;
        }
        case Step::kScalar: return scalarAt(step.index, step.dtype);
        case Step::kWidth: return problem_.row.extent;
        case Step::kConstant:
            if (step.dtype == kI64) return step.bits;
            return step.dtype == kF64 ? std::bit_cast<double>(step.bits)
                                      : std::bit_cast<float>(static_cast<uint32_t>(step.bits));
        case Step::kConvert: return inputs[0];
        case Step::kReduce: {
            const Buffer terms = plan_.temporaryLike(tensorOf(step.dtype, problem_.rows, 0, {problem_.row}));
            assign(terms, inputs[0]);
            return (step.formula->name == "add" ? sumAlong : maxAlong)(terms, -1, step.dtype);
        }
        case Step::kApply: break;
        }
        for (int i = 0; i < step.formula->parameters; ++i) inputs.push_back(scalarAt(step.index + i, kF64));
        return apply(step.formula->name, inputs);
    }

    BuilderFor<RowWise> &plan_;
    const RowWise &problem_;
    std::vector<Expr> values_;
};

void decompose(BuilderFor<RowWise> &plan, const RowWise &problem) {
    Replay replay(plan, problem);
    replay.store(false);
    replay.store(true);
}

} // namespace
} // namespace infini::expr

DECOMPOSITION(expr, RowWise)
