#include "infiniop/elementwise/expr/nvidia/generate.h"

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/elementwise/expr/cuda_function.h"
#include "infiniop/elementwise/expr/lower.h"

#include <algorithm>
#include <set>

namespace infini::expr {
namespace {

using nvidia::typeName;

std::string literal(Dtype dtype, uint64_t bits) {
    if (dtype == kF32) return fmt::format("__uint_as_float({:#x}U)", bits);
    return fmt::format(fmt::runtime(dtype == kF64 ? "__longlong_as_double({:#x}ULL)" : "I64({:#x}ULL)"), bits);
}

// What a reduction starts from: 0, or the lowest value there is.
std::string identityOf(const Step &step) {
    const uint64_t lowest = step.dtype == kF32 ? 0xFF80'0000 : (step.dtype == kF64 ? 0xFFF0ULL << 48 : 1ULL << 63);
    return literal(step.dtype, step.formula->name == "add" ? 0 : lowest);
}

// Without reductions, rows are not the tensors' own, so a load's scope says nothing about them.
bool isSameAlongRow(const Problem &problem, const Step &load) {
    return problem.lastPass > 0 ? load.scope != Scope::kElement : problem.row.strides[load.index] == 0;
}

// Step i is the variable v<i>, or the member of that name in Inputs or Row. A 16-bit value is held widened.
class Generator {
public:
    explicit Generator(const Problem &problem) : problem_(problem), steps_(problem.steps) {
        for (const Step &step : steps_) {
            readsTensors_.push_back(step.kind == Step::kLoad ||
                                    (step.kind != Step::kReduce && std::ranges::any_of(step.inputs, [&](int input) {
                                         return readsTensors_[input];
                                     })));
        }
    }

    std::string run() {
        includeFormulas();
        line("namespace expr {{\nstruct Body {{");
        declarations();
        line(
            "template <int kPass> static INFINI_INLINE void pass(const Chunk<Body> &chunk, const Inputs &in, Row &row) {{");
        line("const Params &params = chunk.params;");
        for (int pass = 0; pass <= problem_.lastPass; ++pass) passBody(pass);
        line("}}\ntemplate <int kPass> static INFINI_INLINE void finish(const Params &params, Row &row) {{");
        for (int pass = 0; pass < problem_.lastPass; ++pass) finishBody(pass);
        line("}}\n}};\n}}\n}}");
        return std::move(source_);
    }

    std::string function(std::span<const Dtype> dtypes) {
        line("#include \"infiniop/elementwise/expr/cuda/convert.cuh\"");
        includeFormulas();
        line("namespace expr {{\nINFINI_INLINE auto evaluate(");
        for (size_t i = 0; i < dtypes.size(); ++i) line("{}{} in{}", i > 0 ? ", " : "", typeName(dtypes[i]), i);
        line(") {{");
        for (size_t i = 0; i < steps_.size(); ++i) {
            steps_[i].kind == Step::kLoad ? line("const auto v{} = widen(in{});", i, steps_[i].index) : define(i);
        }
        line("return v{};\n}}\n}}\n}}", problem_.results[0]);
        return std::move(source_);
    }

private:
    // Leaves namespace infini open.
    void includeFormulas() {
        std::set<std::string_view> files;
        for (const Step &step : steps_) {
            if (step.formula != nullptr) files.insert(step.formula->file);
        }
        line("namespace infini {{");
        for (const std::string_view file : files) line("#include \"{}\"", file);
    }

    template <class... Values> void line(fmt::format_string<const Values &...> format, const Values &...values) {
        source_ += fmt::format(format, values...) + '\n';
    }

    template <class Visit> void forEach(Step::Kind kind, const Visit &visit) const {
        for (size_t i = 0; i < steps_.size(); ++i) {
            if (steps_[i].kind == kind) visit(i, steps_[i]);
        }
    }

    bool isReadOnce(const Step &load) const { return isSameAlongRow(problem_, load); }

    // What follows from reductions alone, such as a norm's factor. The compiler would compute it again for each chunk.
    bool isKeptInRow(size_t index) const {
        return steps_[index].kind == Step::kApply && steps_[index].pass > 0 && !readsTensors_[index];
    }

    std::string loadOf(const Step &load) const {
        if (load.isIota)
            return fmt::format(fmt::runtime(isReadOnce(load) ? "chunk.row.of[{}]" : "chunk.iota({})"), load.index);
        return fmt::format("{}<{}>({})", isReadOnce(load) ? "*chunk.rowOf" : "chunk.load", typeName(load.dtype),
                           load.index);
    }

    void declarations() {
        unsigned dense = 0;
        for (int i = 0; i < problem_.rows.operands(); ++i) dense |= problem_.row.strides[i] == 1 ? 1U << i : 0;
        line("static constexpr int kSize = {}, kTensors = {}, kPasses = {}, kDense = {};", chunkSizeOf(problem_),
             problem_.rows.operands(), problem_.lastPass + 1, dense);
        line("static constexpr bool kOneRow = {};", problem_.lastPass == 0 && problem_.rows.rank() == 0);
        line("using Anchor = {};\nstruct Row {{", typeName(steps_[problem_.results[0]].dtype));
        forEach(Step::kReduce,
                [&](size_t i, const Step &step) { line("{} v{} = {};", typeName(step.dtype), i, identityOf(step)); });
        for (size_t i = 0; i < steps_.size(); ++i) {
            if (isKeptInRow(i)) line("Wide<{}> v{};", typeName(steps_[i].dtype), i);
        }
        line("}};\nstruct Inputs {{");
        forEach(Step::kLoad, [&](size_t i, const Step &step) {
            isReadOnce(step) ? line("{} v{};", typeName(step.dtype), i)
                             : line("Pack<{}> v{};", typeName(step.dtype), i);
        });
        line("}};");

        std::vector<bool> early(steps_.size());
        for (int pass = 0; pass < problem_.lastPass; ++pass) {
            const std::vector<bool> needed = problem_.stepsOfPass(pass);
            for (size_t i = 0; i < steps_.size(); ++i) early[i] = early[i] || needed[i];
        }
        for (const bool isEarly : {true, false}) {
            line("static INFINI_INLINE void load{}(const Chunk<Body> &chunk, Inputs &in) {{",
                 isEarly ? "Early" : "Late");
            forEach(Step::kLoad, [&](size_t i, const Step &step) {
                if (early[i] == isEarly) line("in.v{} = {};", i, loadOf(step));
            });
            line("}}");
        }
        line("static INFINI_INLINE void prefetch(const Chunk<Body> &chunk) {{");
        forEach(Step::kLoad, [&](size_t i, const Step &step) {
            if (early[i] && isStreamed(problem_, step))
                line("prefetchToL2(chunk.rowOf<{}>({}), int(chunk.width));", typeName(step.dtype), step.index);
        });
        line("}}");
    }

    std::string valueOf(size_t index) const {
        const Step &step = steps_[index];
        switch (step.kind) {
        case Step::kLoad:
            return isReadOnce(step) ? fmt::format("widen(in.v{})", index) : fmt::format("in.v{}[i]", index);
        case Step::kScalar:
            if (step.dtype == kI64) return fmt::format("__double_as_longlong(params.args.scalars[{}])", step.index);
            return fmt::format("params.{}[{}]", step.dtype == kF32 ? "narrowScalars" : "args.scalars", step.index);
        case Step::kConstant: return literal(step.dtype, step.bits);
        case Step::kWidth: return fmt::format("{}(params.width)", typeName(step.dtype));
        case Step::kReduce: return fmt::format("row.v{}", index);
        case Step::kConvert: return fmt::format("widen(convert<{}>(v{}))", typeName(step.dtype), step.inputs[0]);
        case Step::kApply: break;
        }
        std::string arguments;
        for (const int input : step.inputs) arguments += fmt::format("{}v{}", arguments.empty() ? "" : ", ", input);
        std::string parameters;
        for (int i = 0; i < step.formula->parameters; ++i)
            parameters += fmt::format("params.args.scalars[{}], ", step.index + i);
        return fmt::format("{}{{{}}}({})", step.formula->type, parameters, arguments);
    }

    void define(size_t index) {
        line("const auto v{} = {};", index, isKeptInRow(index) ? fmt::format("row.v{}", index) : valueOf(index));
    }

    // The store rounds to 16 bits itself.
    std::string storedValueOf(int result) const {
        const Step &step = steps_[result];
        return step.kind == Step::kConvert && isHalf(step.dtype) ? fmt::format("castTo<float>(v{})", step.inputs[0])
                                                                 : fmt::format("v{}", result);
    }

    void passBody(int pass) {
        struct Sink {
            Dtype dtype;
            std::string value, use; // `use` has {} where the array of values goes.
        };
        std::vector<Sink> sinks;
        forEach(Step::kReduce, [&](size_t i, const Step &step) {
            if (step.pass == pass + 1)
                sinks.push_back({step.dtype, fmt::format("v{}", step.inputs[0]),
                                 fmt::format("chunk.reduce<{}>(row.v{}, {{}});", step.formula->type, i)});
        });
        for (size_t i = 0; pass == problem_.lastPass && i < problem_.results.size(); ++i) {
            const Dtype dtype = steps_[problem_.results[i]].dtype;
            sinks.push_back({dtype, storedValueOf(problem_.results[i]),
                             problem_.perRow[i]
                                 ? fmt::format("if (chunk.leads) *chunk.rowOf<{0}>({1}) = narrow<{0}>({{}}[0]);",
                                               typeName(dtype), i)
                                 : fmt::format("chunk.store<{}>({}, {{}});", typeName(dtype), i)});
        }

        line("if constexpr (kPass == {}) {{", pass);
        for (size_t s = 0; s < sinks.size(); ++s) line("Wide<{}> sink{}[kSize];", typeName(sinks[s].dtype), s);
        line("#pragma unroll\nfor (int i = 0; i < kSize; ++i) {{");
        const std::vector<bool> needed = problem_.stepsOfPass(pass);
        for (size_t i = 0; i < steps_.size(); ++i) {
            if (needed[i]) define(i);
        }
        for (size_t s = 0; s < sinks.size(); ++s) line("sink{}[i] = {};", s, sinks[s].value);
        line("}}");
        for (size_t s = 0; s < sinks.size(); ++s)
            line("{}", fmt::format(fmt::runtime(sinks[s].use), fmt::format("sink{}", s)));
        line("}}");
    }

    void finishBody(int pass) {
        line("if constexpr (kPass == {}) {{", pass);
        for (size_t i = 0; i < steps_.size(); ++i) {
            const Step &step = steps_[i];
            if (readsTensors_[i] || step.pass > pass + 1) continue;
            if (step.pass == pass + 1 && step.kind == Step::kReduce)
                line("reduceAcrossThreads<{0}, {1}>(row.v{1}, {2}, params.rowThreads);", step.formula->type, i,
                     identityOf(step));
            if (step.pass == pass + 1 && isKeptInRow(i)) line("row.v{} = {};", i, valueOf(i));
            define(i);
        }
        line("}}");
    }

    const Problem &problem_;
    const std::vector<Step> &steps_;
    std::vector<bool> readsTensors_; // Other than through a reduction.
    std::string source_;
};

} // namespace

int chunkSizeOf(const Problem &problem) {
    int widest = 2; // Chunks of 16 would take too many registers.
    for (const Step &step : problem.steps) {
        if (step.kind == Step::kLoad && !isSameAlongRow(problem, step)) widest = std::max(widest, sizeOf(step.dtype));
    }
    for (const int result : problem.results) widest = std::max(widest, sizeOf(problem.steps[result].dtype));
    return kPackBytes / widest;
}

bool isStreamed(const Problem &problem, const Step &step) {
    return step.kind == Step::kLoad && !step.isIota && step.scope == Scope::kElement &&
           problem.row.strides[step.index] == 1 &&
           std::ranges::all_of(problem.rows.dims(), [&](const Loop::Dim &dim) { return dim.strides[step.index] != 0; });
}

std::string generateBody(const Problem &problem) { return Generator(problem).run(); }

std::string cudaFunctionOf(const Tree &tree, std::span<const Dtype> dtypes) {
    std::vector<Tensor> values;
    for (const Dtype dtype : dtypes) values.push_back(Tensor::dense(dtype, Dims{}));
    Operands operands{.tensorNames = std::vector<std::string>(values.size()), .outputs = 1};
    for (const Tensor &value : values) operands.tensors.push_back(&value);
    return Generator(lower(tree, operands, 1)).function(dtypes);
}

} // namespace infini::expr
