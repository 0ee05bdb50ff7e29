/* The primitives but MAP, and one operator of its own. Each function's tensors are those that plugin.h lists. */
#include "example.h"

#include <math.h>
#include <stdlib.h>

typedef infiniopValue_t Value;

/* Slices are all the dimensions from `first` on. */
static void copySlice(const Tensor *y, void *to, int64_t toOffset, const Tensor *x, const void *from,
                      int64_t fromOffset, int first) {
    for (int64_t i = 0, count = countOf(y, first, y->rank); i < count; ++i)
        store(y, to, toOffset + offsetOf(y, first, y->rank, i),
              load(x, from, fromOffset + offsetOf(x, first, x->rank, i)));
}

static long double combined(infiniopCombine_t how, long double total, long double x) {
    switch (how) {
    case INFINIOP_COMBINE_SUM: return total + x;
    case INFINIOP_COMBINE_PRODUCT: return total * x;
    case INFINIOP_COMBINE_MAX: return total > x || isnan(total) ? total : x;
    default: return (total > x ? total : x) + log1pl(total == x ? 1 : expl(-fabsl(total - x)));
    }
}

static int64_t combinedIntegers(infiniopCombine_t how, int64_t total, int64_t x) {
    return how == INFINIOP_COMBINE_SUM ? (int64_t)((uint64_t)total + (uint64_t)x) : (total > x ? total : x);
}

/* REDUCE is a SCAN whose output has a last stride of 0. The wide total keeps a long sum's error small. */
static void scan(const Kernel *kernel, const Tensor *y, const Tensor *x, void *const *data) {
    const int last = x->rank - 1;
    for (int64_t row = 0; row < countOf(x, 0, last); ++row) {
        const int64_t to = offsetOf(y, 0, last, row), from = offsetOf(x, 0, last, row);
        long double real = 0;
        int64_t integer = 0;
        for (int64_t i = 0; i < x->shape[last]; ++i) {
            Value value = load(x, data[1], from + i * x->strides[last]);
            if (isFloat(x->dtype)) {
                real = i == 0 ? value.real : combined(kernel->problem.combine, real, value.real);
                value.real = (double)real;
            } else {
                value.integer = integer =
                    i == 0 ? value.integer : combinedIntegers(kernel->problem.combine, integer, value.integer);
            }
            store(y, data[0], to + i * y->strides[last], value);
        }
    }
}

/* Of a key and its position. */
static int comparePairs(const void *left, const void *right) {
    const int64_t *a = left, *b = right;
    const int i = a[0] == b[0];
    return (a[i] > b[i]) - (a[i] < b[i]);
}

static void sort(const Tensor *rows, void *const *data, void *workspace) {
    int64_t(*pairs)[2] = (int64_t(*)[2])hostAddressOf(workspace);
    const int64_t length = rows->shape[1];
    for (int64_t start = 0; start < rows->shape[0] * length; start += length) {
        for (int64_t i = 0; i < length; ++i) pairs[i][0] = load(rows, data[1], start + i).integer, pairs[i][1] = i;
        qsort(pairs, (size_t)length, sizeof(*pairs), comparePairs);
        for (int64_t i = 0; i < length; ++i) store(rows, data[0], start + i, (Value){.integer = pairs[i][1]});
    }
}

static void gather(const infiniopIndexRange_t *range, const Tensor *t, void *const *data) {
    for (int64_t i = 0; i < t[0].shape[0]; ++i) {
        const int64_t index = load(&t[2], data[2], i).integer;
        if (index >= range->least && index <= range->most) {
            copySlice(&t[0], data[0], i * t[0].strides[0], &t[1], data[1], (index - range->least) * t[1].strides[0], 1);
        } else if (index < range->least_padding || index > range->most_padding) {
            host->report_fault((infiniDevice_t)EXAMPLE_TYPE, 0, range, index);
        }
    }
}

static void scatter(infiniopCombine_t how, const Tensor *t, void *const *data) {
    for (int64_t i = 0; i < t[1].shape[0]; ++i) {
        const int64_t index = load(&t[2], data[2], i).integer;
        for (int64_t j = 0; index < t[0].shape[0] && j < countOf(t, 1, t->rank); ++j) {
            const int64_t target = index * t[0].strides[0] + offsetOf(&t[0], 1, t->rank, j);
            Value value = load(&t[1], data[1], i * t[1].strides[0] + offsetOf(&t[1], 1, t->rank, j));
            if (how == INFINIOP_COMBINE_SUM || how == INFINIOP_COMBINE_PRODUCT) {
                const Value old = load(&t[0], data[0], target);
                value = isFloat(t->dtype) ? (Value){.real = (double)combined(how, old.real, value.real)}
                                          : (Value){.integer = combinedIntegers(how, old.integer, value.integer)};
            }
            store(&t[0], data[0], target, value);
        }
    }
}

/* The workspace has room for a row of a, and for all of b by columns. */
static void gemm(const Tensor *t, void *const *data, double alpha, double beta, void *workspace) {
    const int64_t m = t[0].shape[1], n = t[0].shape[2], k = t[1].shape[2];
    double *a = (double *)hostAddressOf(workspace), *b = a + k;
    for (int64_t row = 0; row < t[0].shape[0] * m; ++row) {
        for (int64_t i = 0; row % m == 0 && i < k * n; ++i)
            b[i % n * k + i / n] = load(&t[2], data[2], offsetOf(&t[2], 0, 3, row / m * k * n + i)).real;
        for (int64_t i = 0; i < k; ++i) a[i] = load(&t[1], data[1], offsetOf(&t[1], 0, 3, row * k + i)).real;
        for (int64_t column = 0; column < n; ++column) {
            const int64_t offset = offsetOf(&t[0], 0, 2, row) + column;
            double sum = 0;
            for (int64_t i = 0; i < k; ++i) sum += a[i] * b[column * k + i];
            const double old = beta != 0 ? beta * load(&t[0], data[0], offset).real : 0;
            store(&t[0], data[0], offset, (Value){.real = alpha * sum + old});
        }
    }
}

/* y, x and w, as in <infiniop/ops/rms_norm.h>. */
static void rmsNorm(const Tensor *t, void *const *data, double epsilon) {
    const int64_t width = t[2].shape[0];
    for (int64_t start = 0; start < countOf(t, 0, t->rank); start += width) {
        double squares = 0;
        for (int64_t i = 0; i < width; ++i)
            squares += pow(load(&t[1], data[1], offsetOf(&t[1], 0, t->rank, start + i)).real, 2);
        const double scale = 1 / sqrt(squares / (double)width + epsilon);
        for (int64_t i = 0; i < width; ++i) {
            const double x = load(&t[1], data[1], offsetOf(&t[1], 0, t->rank, start + i)).real;
            const double w = load(&t[2], data[2], i * t[2].strides[0]).real;
            store(&t[0], data[0], offsetOf(&t[0], 0, t->rank, start + i), (Value){.real = x * scale * w});
        }
    }
}

infiniStatus_t createKernel(int device, const infiniopProblem_t *problem, void **made, size_t *workspaceSize) {
    (void)device;
    const int isOperator = problem->kind == INFINIOP_PROBLEM_OPERATOR;
    if (isOperator ? problem->tensors[0].dtype != INFINI_DTYPE_F32 : problem->kind > INFINIOP_PROBLEM_GEMM)
        return INFINI_STATUS_NOT_IMPLEMENTED;

    Kernel *kernel = malloc(sizeof(Kernel) + problem->num_instructions * sizeof(infiniopInstruction_t));
    if (kernel == NULL) return host->set_error(INFINI_STATUS_INTERNAL_ERROR, "there is no memory for a kernel");
    kernel->problem = *problem;
    kernel->epsilon = isOperator ? problem->settings[0].real : 0;
    for (size_t i = 0; i < problem->num_instructions; ++i) kernel->instructions[i] = problem->instructions[i];
    for (size_t i = 0; i < problem->num_tensors; ++i) {
        const infiniopPluginTensor_t *given = &problem->tensors[i];
        Tensor *kept = &kernel->tensors[i];
        *kept = (Tensor){.dtype = given->dtype, .rank = given->rank, .bytes = sizeOf(given->dtype)};
        for (int d = 0; d < given->rank; ++d) kept->shape[d] = given->shape[d], kept->strides[d] = given->strides[d];
    }

    const Tensor *t = kernel->tensors;
    *made = kernel;
    switch (problem->kind) {
    case INFINIOP_PROBLEM_MAP: *workspaceSize = workspaceOfMap(kernel); break;
    case INFINIOP_PROBLEM_SORT: *workspaceSize = (size_t)t[0].shape[1] * 2 * sizeof(int64_t); break;
    case INFINIOP_PROBLEM_GEMM: *workspaceSize = (size_t)(t[2].shape[1] * (t[2].shape[2] + 1)) * sizeof(double); break;
    default: *workspaceSize = 0;
    }
    return INFINI_STATUS_SUCCESS;
}

infiniStatus_t runKernel(void *made, void *const *data, const Value *scalars, void *workspace,
                         infinirtStream_t stream) {
    (void)stream;
    const Kernel *kernel = made;
    const Tensor *t = kernel->tensors;
    switch (kernel->problem.kind) {
    case INFINIOP_PROBLEM_COPY: copySlice(&t[0], data[0], 0, &t[1], data[1], 0, 0); break;
    case INFINIOP_PROBLEM_FILL:
        for (int64_t i = 0; i < countOf(t, 0, t->rank); ++i) store(t, data[0], offsetOf(t, 0, t->rank, i), scalars[0]);
        break;
    case INFINIOP_PROBLEM_MAP: runMap(kernel, data, scalars, workspace); break;
    case INFINIOP_PROBLEM_REDUCE:
    case INFINIOP_PROBLEM_SCAN: scan(kernel, &t[0], &t[1], data); break;
    case INFINIOP_PROBLEM_SORT: sort(t, data, workspace); break;
    case INFINIOP_PROBLEM_GATHER: gather(&kernel->problem.range, t, data); break;
    case INFINIOP_PROBLEM_SCATTER: scatter(kernel->problem.combine, t, data); break;
    case INFINIOP_PROBLEM_GEMM: gemm(t, data, scalars[0].real, scalars[1].real, workspace); break;
    default: rmsNorm(t, data, kernel->epsilon);
    }
    return INFINI_STATUS_SUCCESS;
}
