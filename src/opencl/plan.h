// What create_kernel makes of a problem, and what the planners share.
#pragma once

#include "program.h"

#include <kernel_sources.h>

namespace infini::opencl {

struct Run {
    void *const *data;
    const infiniopValue_t *scalars;
    char *workspace;
    Stream &stream;
};

struct Plan {
    std::function<void(const Run &)> run; // Empty if an optional problem is declined.
    size_t workspaceSize = 0;
};

struct Planner {
    // `text` follows kernels/prelude.cl, and `macros`, as in "A=1 B=float", precede both.
    std::shared_ptr<Program> program(const char *name, std::string_view macros, std::string_view text) const;
    std::shared_ptr<const Table> table(std::vector<int64_t> words) const;
    void requireF64() const;
    // The type that holds an element in OpenCL C. Throws for F64 if the device lacks it.
    const char *typeOf(infiniDtype_t dtype) const;
    // What the prelude needs to know of a kernel on one floating-point dtype.
    std::string macrosOfReals(infiniDtype_t dtype, int lanes) const;
    // How many consecutive elements of so many a work-item takes, if nothing is shared.
    int64_t spanFor(int64_t elements) const;
    // How many work-items of a group share a row, if each should have `least` elements or more. A power of two.
    int64_t teamFor(int64_t length, int64_t least) const;

    Device &device;
    const Traits &traits;
    const infiniopKernelCache_t &cache;
};

constexpr int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t roundUp(int64_t a, int64_t b) { return ceilDiv(a, b) * b; }
int sizeOf(infiniDtype_t dtype);
// The suffix of the prelude's functions that read and write this dtype as a real: f16, bf16, f32 or f64.
const char *formatOf(infiniDtype_t dtype);

Plan planCopy(const Planner &planner, const infiniopProblem_t &problem);
Plan planFill(const Planner &planner, const infiniopProblem_t &problem);
Plan planMap(const Planner &planner, const infiniopProblem_t &problem);
Plan planRows(const Planner &planner, const infiniopProblem_t &problem);
Plan planReduce(const Planner &planner, const infiniopProblem_t &problem);
Plan planScan(const Planner &planner, const infiniopProblem_t &problem);
Plan planSort(const Planner &planner, int64_t rows, int64_t length);
Plan planGather(const Planner &planner, const infiniopProblem_t &problem);
Plan planScatter(const Planner &planner, const infiniopProblem_t &problem);
Plan planGemm(const Planner &planner, const infiniopProblem_t &problem);
Plan planInt4Gemm(const Planner &planner, const infiniopProblem_t &problem);
Plan planAttention(const Planner &planner, const infiniopProblem_t &problem);

} // namespace infini::opencl
