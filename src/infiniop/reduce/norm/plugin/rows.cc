// A normalisation as one ROWS kernel of a plug-in, in F32. F64 data, and a plug-in without ROWS, get the decomposition.
#include "infiniop/core/buffer.h"
#include "infiniop/devices/plugin/device.h"
#include "infiniop/elementwise/expr/trace.h"
#include "infiniop/reduce/norm/normalize.h"

#include <cmath>

namespace infini::norm {
namespace {

// The kernel's tensors are the roles, and then the positions that tell which elements are visible.
constexpr int kVisibility = kRoles;

class TracedRows {
public:
    explicit TracedRows(const Rows &rows) : rows_(rows) {
        trace.hasHalfResults = isHalf(rows.dtype);
        const int x = rows.has(kAddend) ? add(load(kX), load(kAddend)) : load(kX);
        const bool isSoftmax = rows.kind == Kind::kSoftmax || rows.kind == Kind::kLogSoftmax;
        const int normalized = isSoftmax ? softmax(x) : (rows.kind == Kind::kLayerNorm ? standardize(x) : norm(x));
        const int y = affine(normalized);
        if (rows.has(kSide)) store(kSide, rows.has(kAddend) ? x : normalized);
        store(kY, y);
        if (rows.has(kDeviation)) store(kDeviation, deviation_);
    }

    expr::Trace trace;

private:
    int apply(infiniopOpcode_t opcode, int a, int b = -1, int c = -1) { return trace.emit(opcode, kF32, a, b, c); }
    int add(int a, int b) { return apply(INFINIOP_OP_ADD, a, b); }
    int minus(int a, int b) { return apply(INFINIOP_OP_SUBTRACT, a, b); }
    int times(int a, int b) { return apply(INFINIOP_OP_MULTIPLY, a, b); }
    int over(int a, int b) { return apply(INFINIOP_OP_DIVIDE, a, b); }
    int sum(int a) { return apply(INFINIOP_OP_ROW_SUM, a); }
    int mean(int total) { return over(total, trace.emitIndexed(INFINIOP_OP_SCALAR, kF32, 0)); }
    int epsilon() { return trace.emitIndexed(INFINIOP_OP_SCALAR, kF32, 1); }
    int number(float value) { return trace.constant(kF32, {.real = value}); }
    int less(int a, int b) { return trace.emit(INFINIOP_OP_LESS, INFINI_DTYPE_BOOL, a, b); }
    int where(int condition, int a, int b) { return apply(INFINIOP_OP_SELECT, condition, a, b); }
    int load(Role role) { return trace.emitIndexed(INFINIOP_OP_LOAD, kF32, role); }
    void store(Role role, int value) { trace.emitIndexed(INFINIOP_OP_STORE, kF32, role, value); }

    int affine(int x) {
        if (!rows_.has(kWeight)) return rows_.has(kBias) ? add(x, load(kBias)) : x;
        const int weight = load(kWeight);
        return rows_.has(kBias) ? apply(INFINIOP_OP_FMA, x, weight, load(kBias)) : times(x, weight);
    }

    // The power of two that keeps the row's squares within F32, as scaleFor() in formulas-device.h.
    int safeScale(int x) {
        int scale = number(1);
        if (rows_.dtype == kF16) return scale;
        const int squares = sum(times(x, x));
        if (rows_.epsilon < 0x1p-50F) scale = where(less(squares, number(0x1p-70F)), number(0x1p84F), scale);
        return where(less(squares, number(0x1p100F)), scale, number(0x1p-84F));
    }

    int norm(int x) {
        const int scale = safeScale(x), scaled = times(x, scale);
        const int total = sum(rows_.kind == Kind::kL1Norm ? apply(INFINIOP_OP_ABS, scaled) : times(scaled, scaled));
        const int least = times(epsilon(), scale);
        int divisor = rows_.kind == Kind::kRmsNorm ? apply(INFINIOP_OP_FMA, least, scale, mean(total)) : total;
        if (rows_.kind != Kind::kL1Norm) divisor = apply(INFINIOP_OP_SQRT, divisor);
        if (rows_.kind != Kind::kRmsNorm) divisor = where(less(divisor, least), least, divisor);
        return times(scaled, over(number(1), divisor));
    }

    // As LayerNorm in formulas-device.h, with the rounded mean as the pivot.
    int standardize(int x) {
        const int scale = safeScale(x), scaled = times(x, scale), centred = minus(scaled, mean(sum(scaled)));
        const int offset = mean(sum(centred)), zero = number(0);
        const int variance = minus(mean(sum(times(centred, centred))), times(offset, offset));
        const int unit = where(less(zero, variance), scale, number(1));
        const int deviation = apply(INFINIOP_OP_SQRT, apply(INFINIOP_OP_FMA, times(epsilon(), unit), unit,
                                                            where(less(variance, zero), zero, variance)));
        deviation_ = over(deviation, unit);
        return times(minus(centred, offset), over(number(1), deviation));
    }

    int softmax(int x) {
        const auto ifVisible = [&](int value, float otherwise) {
            if (!rows_.causal) return value;
            const int position = trace.emitIndexed(INFINIOP_OP_POSITION, kI64, kVisibility);
            return where(less(position, trace.emitIndexed(INFINIOP_OP_SCALAR, kI64, 2)), value, number(otherwise));
        };
        const int masked = ifVisible(x, -INFINITY), centred = minus(masked, apply(INFINIOP_OP_ROW_MAX, masked));
        const int term = trace.emitQuick(INFINIOP_OP_EXP, kF32, centred), total = sum(term);
        if (rows_.kind == Kind::kLogSoftmax) return ifVisible(minus(centred, apply(INFINIOP_OP_LOG, total)), 0);
        return ifVisible(times(term, over(number(1), total)), 0);
    }

    const Rows &rows_;
    int deviation_ = -1;
};

// `tensors` has the layout of each role that is present, and of kVisibility.
template <class Problem>
Plan<Args> offerRows(const plugin::Device &device, const Problem &problem, const Rows &rows,
                     const std::vector<Tensor> &tensors) {
    const std::vector<infiniopInstruction_t> instructions = TracedRows(rows).trace.finish();
    const infiniopProblem_t described{.kind = INFINIOP_PROBLEM_ROWS,
                                      .num_scalars = 3,
                                      .num_instructions = instructions.size(),
                                      .instructions = instructions.data()};
    const auto kernel = rows.dtype != kF64 ? device.offer(described, tensors) : std::nullopt;
    if (!kernel) return plugin::decomposed(device, problem);
    const std::array<infiniopValue_t, 3> scalars{
        {{.real = static_cast<double>(rows.width)}, {.real = rows.epsilon}, {.integer = rows.firstVisible}}};
    return {kernel->workspace, [scalars, run = kernel->run](const Args &args, Context context) {
                std::array<void *, kVisibility + 1> data{};
                std::ranges::copy(args.of, data.begin());
                run({data.data(), scalars.data()}, context);
            }};
}

Plan<Args> planPluginNormRows(const plugin::Device &device, const Rows &rows) {
    const auto layoutOf = [&](Dtype dtype, int operand, int64_t rowFactor, int64_t elementStride) {
        Tensor layout = tensorOf(dtype, rows.loop, operand, {Loop::Dim{rows.width}});
        for (int64_t &stride : layout.strides) stride *= rowFactor;
        layout.strides.back() = elementStride;
        return layout;
    };
    std::vector<Tensor> tensors;
    for (int role = 0; role < kRoles; ++role) {
        const bool isPresent = rows.has(static_cast<Role>(role));
        tensors.push_back(role >= kWeight || !isPresent ? layoutOf(isPresent ? rows.weightDtype : rows.dtype, kX, 0, 1)
                                                        : layoutOf(rows.dtype, role, 1, role == kDeviation ? 0 : 1));
    }
    tensors.push_back(layoutOf(kI64, kMoreVisible, -1, 1));
    return offerRows(device, rows, rows, tensors);
}

Plan<Args> planPluginNormColumns(const plugin::Device &device, const Columns &columns) {
    const auto layoutOf = [&](Role role) {
        Loop::Dim side{columns.columns};
        side.strides[role] = 1;
        return tensorOf(columns.dtype, columns.batches, role, {side, columns.row});
    };
    const Rows rows{.kind = columns.kind, .dtype = columns.dtype, .width = columns.row.extent, .loop = columns.batches};
    return offerRows(device, columns, rows, {layoutOf(kY), layoutOf(kX)});
}

const plugin::OptionalBackend<Rows, planPluginNormRows, INFINIOP_PROBLEM_ROWS> kPluginNormRows{};
const plugin::OptionalBackend<Columns, planPluginNormColumns, INFINIOP_PROBLEM_ROWS> kPluginNormColumns{};

} // namespace
} // namespace infini::norm
