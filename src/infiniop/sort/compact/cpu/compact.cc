#include "infiniop/sort/compact/compact.h"

#include "common/cpu/element.h"
#include "infiniop/core/spans-device.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/sort/compact/cpu/kernels.h"

#include <bit>
#include <numeric>

namespace infini::compact {
namespace {

constexpr int64_t kMarksPerWord = 64;

// The marks of the elements [begin, end), where begin starts a word.
struct Marks {
    const uint64_t *words;
    int64_t begin, end;

    template <class Visit> void forEachHit(const Visit &visit) const {
        for (int64_t first = begin; first < end; first += kMarksPerWord) {
            for (uint64_t bits = words[first / kMarksPerWord]; bits != 0; bits &= bits - 1)
                visit(first + std::countr_zero(bits));
        }
    }
};

template <class Word> void writeElements(void *result, Marks marks, const void *elements, DimsView /*shape*/) {
    Word *next = static_cast<Word *>(result);
    marks.forEachHit([&](int64_t at) { *next++ = static_cast<const Word *>(elements)[at]; });
}

// Divides only for the first hit in each row.
void writeCoordinates(void *result, Marks marks, const void * /*elements*/, DimsView shape) {
    if (shape.empty()) return;
    const size_t last = shape.size() - 1;
    const int64_t width = shape[last];
    std::array<int64_t, kMaxRank> row{};
    int64_t rowBegin = 0;
    auto *next = static_cast<int64_t *>(result);
    marks.forEachHit([&](int64_t at) {
        if (at - rowBegin >= width) {
            int64_t rest = at / width;
            rowBegin = rest * width;
            for (size_t d = last; d-- > 0; rest /= shape[d]) row[d] = rest % shape[d];
        }
        for (size_t d = 0; d <= last; ++d) *next++ = d < last ? row[d] : at - rowBegin;
    });
}

PlanFor<Problem> planCpu(const cpu::Device &device, const Problem &problem) {
    const auto spans = Spans::ofSize(product(problem.shape), 512 * kMarksPerWord);
    const MarkKernel mark = markKernelFor(device.isa, problem.flagBytes);
    const auto write = problem.elementBytes == 0
                           ? &writeCoordinates
                           : cpu::withWord(problem.elementBytes, []<class Word>() { return &writeElements<Word>; });
    WorkspaceLayout layout;
    layout.reserve(ceilDiv(spans.length, kMarksPerWord), sizeof(uint64_t));
    const size_t placesOffset = layout.reserve(spans.count + 1, sizeof(int64_t));

    return {layout.size(), [=](const Problem::Args &args, Context context) {
                auto *marks = static_cast<uint64_t *>(context.workspace);
                auto *places = static_cast<int64_t *>(context.from(placesOffset).workspace);
                const auto forEachSpan = [&](const auto &visit) {
                    cpu::parallelFor({spans.count, 2}, [&](int64_t first, int64_t last, int /*thread*/) {
                        for (int64_t span = first; span < last; ++span) visit(span, spans.begin(span), spans.end(span));
                    });
                };
                places[0] = 0;
                forEachSpan([&](int64_t span, int64_t begin, int64_t end) {
                    places[span + 1] =
                        mark(marks + begin / kMarksPerWord, advance(args.flags, begin * problem.flagBytes), end - begin,
                             problem.significant);
                });
                std::partial_sum(places, places + spans.count + 1, places);
                const int64_t found = places[spans.count];
                HostResult result =
                    found > 0 || problem.elementBytes == 0 ? allocateOnHost(found * problem.bytesPerHit()) : nullptr;
                forEachSpan([&](int64_t span, int64_t begin, int64_t end) {
                    write(advance(result.get(), places[span] * problem.bytesPerHit()), {marks, begin, end},
                          args.elements, problem.shape);
                });
                *args.result = result.release();
                *args.found = found;
            }};
}

} // namespace
} // namespace infini::compact

BACKEND(compact, Problem, cpu, planCpu)
