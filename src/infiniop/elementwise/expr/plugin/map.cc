// An expression as a plug-in's MAP or ROWS.
#include "infiniop/core/buffer.h"
#include "infiniop/core/validate.h"
#include "infiniop/devices/plugin/device.h"
#include "infiniop/elementwise/expr/trace.h"

#include <bit>

namespace infini::expr {
namespace {

Dtype instructionTypeOf(Dtype dtype) { return dtype == kF64 ? kF64 : (kFloats.has(dtype) ? kF32 : kI64); }

class Translation {
public:
    explicit Translation(const Problem &problem) : dtypes(problem.rows.operands(), INFINI_DTYPE_U8) {
        for (const Step &step : problem.steps) {
            const bool readsScalar = step.kind == Step::kScalar;
            trace.scalars = std::max(trace.scalars, readsScalar ? step.index + 1 : 0);
        }
        given = trace.scalars;
        trace.hasHalfResults =
            std::ranges::all_of(problem.results, [&](int result) { return isHalf(problem.steps[result].dtype); });
        for (const Step &step : problem.steps) values_.push_back(valueOf(step));
        REQUIRE(trace.scalars <= static_cast<int>(kMostTracedScalars), kBadParam,
                "the expression needs {} scalars on this device; the most is {}", trace.scalars, kMostTracedScalars);

        std::vector<int> stored;
        for (const int result : problem.results) { // A store narrows by itself.
            const Step &step = problem.steps[result];
            const bool narrows = step.kind == Step::kConvert && step.dtype != INFINI_DTYPE_BOOL;
            stored.push_back(narrows ? converted(values_[step.inputs[0]], instructionTypeOf(step.dtype))
                                     : values_[result]);
        }
        for (int i = 0; i < std::ssize(stored); ++i) {
            dtypes[i] = problem.steps[problem.results[i]].dtype;
            trace.emitIndexed(INFINIOP_OP_STORE, trace.typeOf(stored[i]), i, stored[i]);
        }
    }

    Trace trace;
    std::vector<Dtype> dtypes;        // Of the tensors.
    int given = 0;                    // Scalars that a run passes on as they are.
    std::vector<Step> withParameters; // Whose scalars follow those.

private:
    int integer(int64_t number) { return trace.constant(kI64, {.integer = number}); }

    int converted(int value, Dtype type) {
        return trace.typeOf(value) == type ? value : trace.emit(INFINIOP_OP_CONVERT, type, value);
    }

    int rounded(int value, Dtype dtype) {
        if (dtype == INFINI_DTYPE_BOOL) {
            const int isZero = trace.emit(INFINIOP_OP_EQUAL, dtype, value, trace.constant(trace.typeOf(value), {}));
            return trace.emit(INFINIOP_OP_SELECT, kI64, isZero, integer(0), integer(1));
        }
        const int wide = converted(value, instructionTypeOf(dtype));
        if (dtype == instructionTypeOf(dtype)) return wide;
        if (kFloats.has(dtype))
            return trace.emit(dtype == kF16 ? INFINIOP_OP_ROUND_TO_F16 : INFINIOP_OP_ROUND_TO_BF16, kF32, wide);
        const int64_t bits = 8 * sizeOf(dtype);
        if (dtype != INFINI_DTYPE_I8 && dtype != INFINI_DTYPE_I16 && dtype != kI32)
            return trace.emit(INFINIOP_OP_AND, kI64, wide, integer((int64_t{1} << bits) - 1));
        const int raised = trace.emit(INFINIOP_OP_SHIFT_LEFT, kI64, wide, integer(64 - bits));
        return trace.emit(INFINIOP_OP_SHIFT_RIGHT, kI64, raised, integer(64 - bits));
    }

    int valueOf(const Step &step) {
        const Dtype type = instructionTypeOf(step.dtype);
        std::vector<int> inputs;
        for (const int input : step.inputs) inputs.push_back(values_[input]);
        switch (step.kind) {
        case Step::kLoad:
            dtypes[step.index] = step.dtype;
            return trace.emitIndexed(step.isIota ? INFINIOP_OP_POSITION : INFINIOP_OP_LOAD, type, step.index);
        case Step::kScalar: return trace.emitIndexed(INFINIOP_OP_SCALAR, type, step.index);
        case Step::kWidth:
        case Step::kConstant:
            if (type == kF32)
                return trace.constant(type, {.real = std::bit_cast<float>(static_cast<uint32_t>(step.bits))});
            return trace.constant(type, std::bit_cast<infiniopValue_t>(step.bits));
        case Step::kConvert: return rounded(inputs[0], step.dtype);
        case Step::kReduce:
            return trace.emit(step.formula->name == "add" ? INFINIOP_OP_ROW_SUM : INFINIOP_OP_ROW_MAX, type, inputs[0]);
        case Step::kApply: break;
        }
        if (step.formula->parameters > 0) withParameters.push_back(step);
        return trace.apply(*step.formula, type, inputs);
    }

    std::vector<int> values_; // Of each step.
};

std::optional<PlanFor<Problem>> offerToPlugin(const plugin::Device &device, const Problem &problem) {
    const Translation translation(problem);
    const std::vector<infiniopInstruction_t> instructions = translation.trace.finish();
    std::vector<Tensor> tensors;
    for (const Dtype dtype : translation.dtypes)
        tensors.push_back(tensorOf(dtype, problem.rows, static_cast<int>(tensors.size()), {problem.row}));
    const infiniopProblem_t described{.kind = problem.lastPass > 0 ? INFINIOP_PROBLEM_ROWS : INFINIOP_PROBLEM_MAP,
                                      .num_scalars = static_cast<size_t>(translation.trace.scalars),
                                      .num_instructions = instructions.size(),
                                      .instructions = instructions.data()};
    const auto kernel = problem.lastPass > 0 ? device.offer(described, tensors) : device.plan(described, tensors);
    if (!kernel) return {};
    return PlanFor<Problem>{kernel->workspace, [run = kernel->run, given = translation.given,
                                                steps = translation.withParameters](const Args &args, Context context) {
                                std::array<infiniopValue_t, kMostTracedScalars> scalars;
                                std::memcpy(scalars.data(), args.scalars, given * sizeof(double));
                                infiniopValue_t *next = scalars.data() + given;
                                for (const Step &step : steps)
                                    next = Trace::scalarsOf(*step.formula, step.dtype, args.scalars + step.index, next);
                                run({args.data, scalars.data()}, context);
                            }};
}

PlanFor<Problem> planPluginMap(const plugin::Device &device, const Pointwise &problem) {
    return offerToPlugin(device, problem).value();
}

PlanFor<Problem> planPluginRows(const plugin::Device &device, const RowWise &problem) {
    auto own = problem.row.extent > 0 ? offerToPlugin(device, problem) : std::nullopt;
    if (own) return *std::move(own);
    return plugin::decomposed(device, problem);
}

const plugin::BackendOfPlugins<Pointwise, planPluginMap> kPluginMap;
const plugin::OptionalBackend<RowWise, planPluginRows, INFINIOP_PROBLEM_ROWS> kPluginRows{};
const plugin::Unplanned<Pointwise> kUnplannedMap;

} // namespace
} // namespace infini::expr
