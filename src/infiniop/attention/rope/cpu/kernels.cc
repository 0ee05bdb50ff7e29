#include "infiniop/attention/rope/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/attention/rope/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/attention/rope/cpu/rotate-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace rope;

// One token's row of a table, widened once for all its heads. `spare` has room for another.
template <class T>
HWY_INLINE void gatherRow(Wide<T> *row, Wide<T> *spare, const Problem &problem, const T *table, int64_t pitch,
                          const int64_t (&rows)[kAxes]) {
    const int64_t pairs = problem.heads.pairs;
    convertSpan(row, table + rows[0] * pitch, pairs);
    for (int axis = 1; axis < kAxes; ++axis) {
        if (rows[axis] == rows[0]) continue;
        convertSpan(spare, table + rows[axis] * pitch, pairs);
        for (int64_t i = 0; i < pairs; ++i) row[i] = problem.tables.axisOf(i, pairs) == axis ? spare[i] : row[i];
    }
}

template <class T>
HWY_FLATTEN void rotateTokens(const Problem &problem, const Args &args, int64_t begin, int64_t end, void *scratch,
                              bool stream) {
    const Heads heads = problem.heads;
    const Tables &tables = problem.tables;
    const int64_t pairs = heads.pairs;
    Wide<T> *sin = static_cast<Wide<T> *>(scratch);
    Wide<T> *cos = sin + 2 * pairs;
    for (Cursor token(problem.tokens, begin); begin < end; token.next(), ++begin) {
        int64_t rows[kAxes];
        for (int axis = 0; axis < kAxes; ++axis) rows[axis] = tables.rowOf(args.positions, token[2], axis);
        gatherRow(sin, sin + pairs, problem, static_cast<const T *>(args.sin), tables.sinPitch, rows);
        gatherRow(cos, cos + pairs, problem, static_cast<const T *>(args.cos), tables.cosPitch, rows);
        if (heads.adjacent) spreadOverAdjacent(sin, cos, pairs);
        for (int64_t head = 0; head < heads.count; ++head) {
            T *y = static_cast<T *>(args.y) + token[0] + head * heads.yStride;
            const T *x = static_cast<const T *>(args.x) + token[1] + head * heads.xStride;
            const bool streaming = stream && isAligned(y, kCacheLine);
            heads.adjacent ? rotateAdjacent(y, x, sin, cos, pairs, streaming)
                           : rotateHalves(y, x, sin, cos, pairs, streaming);
            if (heads.headDim > 2 * pairs && y != x) std::copy(x + 2 * pairs, x + heads.headDim, y + 2 * pairs);
        }
    }
}

CpuKernel rotaryKernel(Dtype dtype) {
    return withFloat(dtype, []<class T>() -> CpuKernel { return &rotateTokens<T>; });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

rope::CpuKernel rope::kernelFor(cpu::Isa isa, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, rotaryKernel)(dtype);
}

} // namespace infini
#endif
