// One row of RandomSample.
#include "infiniop/sort/sample/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/sort/sample/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/sort/sample/cpu/select-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace sample;

template <class T> HWY_FLATTEN int64_t pick(const void *data, int64_t vocabulary, Choice choice, void *scratch) {
    using Real = Wide<T>;
    using V = Vec<Real>;
    const T *logits = static_cast<const T *>(data);
    const Real maximum = maximumOf(logits, vocabulary);
    if (maximum == kLowest<Real>) return 0;
    if (choice.isGreedy()) return indexOf(logits, vocabulary, maximum, 0);

    Real *list = static_cast<Real *>(scratch);
    Real *upper = list + listPitchOf(vocabulary);
    Real *lower = upper + listPitchOf(vocabulary);
    const Weights<Real> weights(maximum, choice.temperature);
    int64_t length = 0;
    forEachVector(logits, vocabulary, [&](V x) HWY_ATTR { length = keep(list, length, x, weights.counts(x)); });

    const bool limitsCount = choice.topK > 0 && choice.topK < length;
    const double ofAll = choice.topP < 1 || !limitsCount ? weights.sum(list, length) : 0;
    double ofTopK = ofAll;
    if (limitsCount) {
        const auto count = [](const Real * /*list*/, int64_t length) { return static_cast<double>(length); };
        const Crossing<Real> last = findCrossing(list, length, upper, lower, choice.topK, count);
        forEachVector(list, std::exchange(length, 0),
                      [&](V x) HWY_ATTR { length = keep(list, length, x, x > V(last.value)); });
        std::fill(list + length, list + choice.topK, last.value);
        length = choice.topK;
        ofTopK = weights.sum(list, length);
    }
    const auto mass = [&](const Real *list, int64_t length) HWY_ATTR { return weights.sum(list, length); };
    const Crossing<Real> chosen = findCrossing(list, length, upper, lower, choice.limit(ofTopK, ofAll), mass);
    return indexOf(logits, vocabulary, chosen.value, chosen.tieOf(weights.of(chosen.value)));
}

CpuKernel sampleKernel(Dtype dtype) {
    return withFloat(dtype, []<class T>() -> CpuKernel { return &pick<T>; });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

sample::CpuKernel sample::kernelFor(cpu::Isa isa, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, sampleKernel)(dtype);
}

} // namespace infini
#endif
