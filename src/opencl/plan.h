// What create_kernel makes of a problem, and what the planners share.
#pragma once

#include "program.h"

#include <kernel_sources.h>

#include <optional>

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

// A kernel, and on a GPU its form with ALIGNED, in which loadDense takes its vector to be aligned.
struct Forms {
    Program &choose(bool isAligned) const { return isAligned && aligned ? *aligned : *general; }

    std::shared_ptr<Program> general, aligned;
};

inline bool isAligned(const void *pointer, size_t bytes = 16) {
    return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

struct Planner {
    struct Source {
        std::string macros, text;
    };

    // For kernels whose work-groups are no larger than that power of two.
    Planner withGroup(int64_t most) const;
    // `text` follows kernels/prelude.cl, and `macros`, as in "A=1 B=float", precede both.
    std::shared_ptr<Program> program(const char *name, std::string_view macros, std::string_view text) const;
    // Builds both at once. The second is absent if the shapes or strides rule it out.
    Forms forms(const char *name, const Source &general, const std::optional<Source> &aligned) const;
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
    Traits traits;
    const infiniopKernelCache_t &cache;
};

constexpr int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t roundUp(int64_t a, int64_t b) { return ceilDiv(a, b) * b; }
int sizeOf(infiniDtype_t dtype);
// The suffix of the prelude's functions that read and write this dtype as a real: f16, bf16, f32 or f64.
const char *formatOf(infiniDtype_t dtype);

inline bool isPresent(const infiniopPluginTensor_t &tensor) { return tensor.dtype != INFINI_DTYPE_INVALID; }

// Indices along the last axis of an optional tensor, as in kernels/prelude.cl.
struct List {
    static bool takes(const infiniopPluginTensor_t &x) {
        return !isPresent(x) || x.dtype == INFINI_DTYPE_I32 || x.dtype == INFINI_DTYPE_I64;
    }
    static List of(const infiniopPluginTensor_t &x, const infiniopIndexRange_t &range) {
        return isPresent(x) ? List{sizeOf(x.dtype), x.strides[x.rank - 1], range} : List{0, 0, range};
    }

    int64_t bytes, stride;
    infiniopIndexRange_t range;
};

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
Plan planRopeCaching(const Planner &planner, const infiniopProblem_t &problem);

} // namespace infini::opencl
