#include "infiniop/attention/cache/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/attention/cache/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/attention/cache/cpu/encode-inl.h"
#include "infiniop/attention/rope/cpu/rotate-inl.h"
#include "infiniop/devices/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace cache;
using V = Vec<float>;

// The lines of a thread's scratch.
struct TokenLines {
    float *sin, *cos, *head;
};

void findAngles(const Problem &problem, const Args &args, int64_t token, const TokenLines &lines) {
    const int64_t position = problem.positions.of(args.positions, token);
    const int pairs = problem.pairs;
    if (problem.computesAngles) {
        for (int i = 0; i < pairs; ++i) lines.head[i] = halfTurnsOf(position, args.frequencies[i]);
        std::fill(lines.head + pairs, lines.head + roundUp(pairs, V::kLanes), 0.0F);
        for (int i = 0; i < pairs; i += V::kLanes) {
            const V angle = loadVec<V>(lines.head + i);
            storeVec(sinpi(angle), lines.sin + i);
            storeVec(cospi(angle), lines.cos + i);
        }
    } else {
        std::copy_n(args.sin + position * problem.sinPitch, pairs, lines.sin);
        std::copy_n(args.cos + position * problem.cosPitch, pairs, lines.cos);
    }
    if (problem.adjacent) spreadOverAdjacent(lines.sin, lines.cos, pairs);
}

template <class T> HWY_INLINE float meanSquareOf(const T *x, int64_t length) {
    Block<V> sums{V(0), V(0)};
    forEachBlock<V>(0, length, length, [&](const auto &position) HWY_ATTR {
        sums = map([](V sum, V x) HWY_ATTR { return fma(x, x, sum); }, sums, position.mask(position.load(x), V(0)));
    });
    return firstLane(sumOfLanes(sums.first + sums.second)) / static_cast<float>(length);
}

template <class T>
HWY_INLINE void normalise(float *line, const T *x, const T *weight, int64_t length, const Problem &problem) {
    const auto scaleFrom = [&](const auto *source, float meanSquare) HWY_ATTR {
        const V inverse(1 / std::sqrt(meanSquare)), offset(problem.weightOffset);
        const auto scale = [&](V x, V w) HWY_ATTR { return x * inverse * (w + offset); };
        forEachBlock<V>(0, length, length, [&](const auto &position) HWY_ATTR {
            position.store(map(scale, position.load(source), position.load(weight)), line);
        });
    };
    const float meanSquare = meanSquareOf(x, length) + problem.epsilon;
    const float factor = rescalingFor(meanSquare);
    if (factor == 1) return scaleFrom(x, meanSquare);
    convertSpan(line, x, length);
    for (int64_t i = 0; i < length; ++i) line[i] *= factor;
    scaleFrom(line, meanSquareOf(line, length) + problem.epsilon * factor * factor);
}

template <class To> HWY_INLINE void rotateLine(To *y, const TokenLines &lines, int64_t pairs, bool adjacent) {
    adjacent ? rotateAdjacent(y, lines.head, lines.sin, lines.cos, pairs, false)
             : rotateHalves(y, lines.head, lines.sin, lines.cos, pairs, false);
}

// `row` is the offset of the token's first head in the output.
template <class T>
HWY_FLATTEN void writeHeads(const Problem &problem, const Heads heads, const Operands operands, int64_t token,
                            int64_t row, const TokenLines lines) {
    const int64_t rotated = int64_t{2} * heads.pairs;
    for (int64_t head = 0; head < heads.count; ++head) {
        const T *x = static_cast<const T *>(operands.x) + token * heads.xTokenStride + head * heads.xHeadStride;
        const int64_t at = row + head * heads.yHeadStride;
        heads.normalises ? normalise(lines.head, x, static_cast<const T *>(operands.weight), heads.headDim, problem)
                         : convertSpan(lines.head, x, heads.headDim);
        if (heads.encodes) {
            rotateLine(lines.head, lines, heads.pairs, problem.adjacent);
            encodeLine(static_cast<uint8_t *>(operands.y) + at, lines.head, heads.headDim,
                       heads.isScaled ? operands.scaleAt(head * heads.scaleStride) : 1);
        } else {
            T *y = static_cast<T *>(operands.y) + at;
            rotateLine(y, lines, heads.pairs, problem.adjacent);
            convertSpan(y + rotated, lines.head + rotated, heads.headDim - rotated);
        }
    }
}

template <class T>
void writeTokens(const Problem &problem, const Args &args, int64_t begin, int64_t end, float *scratch,
                 int64_t lineLength) {
    const TokenLines lines{scratch, scratch + lineLength, scratch + 2 * lineLength};
    const bool rotates = problem.parts[kQueries].pairs > 0 || problem.parts[kKeys].pairs > 0;
    for (int64_t token = begin; token < end; ++token) {
        if (rotates) findAngles(problem, args, token, lines);
        const int64_t slot = problem.slots.of(args.slots, token);
        for (int part = 0; part < (slot >= 0 ? kParts : kKeys); ++part) {
            const Heads &heads = problem.parts[part];
            const int64_t row = part == kQueries ? token * heads.yRowStride
                                                 : slot / problem.pageSize * heads.yPageStride +
                                                       slot % problem.pageSize * heads.yRowStride;
            writeHeads<T>(problem, heads, args.parts[part], token, row, lines);
        }
    }
}

CpuKernel cacheKernel(Dtype dtype) {
    return withFloatUpTo32(dtype, []<class T>() -> CpuKernel { return &writeTokens<T>; });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

cache::CpuKernel cache::kernelFor(cpu::Isa isa, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, cacheKernel)(dtype);
}

} // namespace infini
#endif
