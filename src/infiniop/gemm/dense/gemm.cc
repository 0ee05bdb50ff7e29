#include "infiniop/gemm/dense/gemm.h"

#include "infiniop/core/builder.h"

namespace infini::gemm {
namespace {

// The last two dimensions of a tensor and its batch stride. As in a Tensor, an extent of 1 has stride 0.
struct View {
    explicit View(const Tensor &tensor)
        : rows(tensor.shape.end()[-2]), columns(tensor.shape.back()), rowStride(tensor.strides.end()[-2]),
          columnStride(tensor.strides.back()), batchStride(tensor.rank() == 3 ? tensor.strides[0] : 0) {}

    void transpose() {
        std::swap(rows, columns);
        std::swap(rowStride, columnStride);
    }

    std::optional<Matrix> asRowMajor() const {
        const int64_t pitch = rows == 1 ? columns : rowStride;
        if ((columnStride != 1 && columns != 1) || pitch < columns || batchStride < 0) return {};
        return Matrix{true, pitch, batchStride};
    }

    std::optional<Matrix> asMatrix() const {
        if (rows == 0 || columns == 0) return Matrix{true, std::max<int64_t>(columns, 1), 0};
        View flipped = *this;
        flipped.transpose();
        std::optional<Matrix> byRows = asRowMajor();
        std::optional<Matrix> byColumns = flipped.asRowMajor();
        if (byColumns) byColumns->rowMajor = false;
        // A vector may fit both ways; one long line is better than many of one element.
        return byRows && !(byColumns && columns < rows) ? byRows : byColumns;
    }

    // Makes the batches into more rows, if they continue where the rows end.
    bool mergeBatches(int64_t batches) {
        if (rows > 1 && batchStride != static_cast<__int128>(rows) * rowStride) return false;
        if (rows == 1) rowStride = batchStride;
        rows *= batches;
        batchStride = 0;
        return asRowMajor().has_value();
    }

    int64_t rows, columns, rowStride, columnStride, batchStride;
};

Plan<Args> planMatrices(const Device &device, const Tensor &output, const Tensor &left, const Tensor &right) {
    View c(output);
    View a(left);
    View b(right);
    int64_t batches = output.rank() == 3 ? output.shape[0] : 1;
    // With one b for all batches, one tall GEMM reads b once.
    if (View tallC = c, tallA = a;
        batches > 1 && b.batchStride == 0 && tallC.mergeBatches(batches) && tallA.mergeBatches(batches)) {
        c = tallC;
        a = tallA;
        batches = 1;
    }
    // The transposed product, b' @ a', has the other layout of c. It also turns a single column into a single row.
    const bool swapped = !c.asMatrix().value().rowMajor;
    if (swapped) {
        std::swap(a, b);
        for (View *view : {&c, &a, &b}) view->transpose();
    }
    const Problem problem{
        output.dtype,        batches, c.rows, c.columns, a.columns, c.asRowMajor().value(), a.asMatrix().value(),
        b.asMatrix().value()};
    Plan<Args> gemm = planOn(device, problem);
    if (!swapped) return gemm;
    return {gemm.workspace, [run = std::move(gemm.run)](const Args &args, Context context) {
                run({args.c, args.b, args.a, args.alpha, args.beta}, context);
            }};
}

} // namespace

bool canWrite(const Tensor &c) { return View(c).asMatrix().has_value(); }

Plan<Args> plan(const Device &device, const Tensor &c, const Tensor &a, const Tensor &b) {
    if (c.empty()) return {};
    REQUIRE(canWrite(c), kBadStrides,
            "c has shape {} and strides {}; need it row-major or column-major, with no negative stride", c.shape,
            c.strides);
    if (View(a).asMatrix() && View(b).asMatrix()) return planMatrices(device, c, a, b);

    PlanBuilder<Args> plan(device);
    const auto staged = [&](const Buffer &input) {
        return plan.stageInput(input, View(input).asMatrix().has_value(), /*ofBatches=*/true);
    };
    const Buffer left = staged(plan.argument(plan.args.a, a));
    const Buffer right = staged(plan.argument(plan.args.b, b));
    const auto bind = [](const Args &args, const void *a, const void *b) {
        return Args{args.c, a, b, args.alpha, args.beta};
    };
    plan.add(planMatrices(device, c, left, right), bind, left, right);
    return plan.finish();
}

Plan<Args> planMixed(const Device &device, int64_t side, Dtypes dtypes) {
    const Matrix dense{true, side, 0};
    return planOn(device, Problem{dtypes.a, 1, side, side, side, dense, dense, dense, dtypes});
}

} // namespace infini::gemm
