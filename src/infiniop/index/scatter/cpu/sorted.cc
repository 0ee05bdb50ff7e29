#include "common/cpu/element.h"
#include "common/cpu/prefetch.h"
#include "infiniop/devices/cpu/copy_kernels.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/radix_sort.h"
#include "infiniop/index/scatter/cpu/plans.h"

namespace infini::scattering {
namespace {

template <class Word> class Sorted {
public:
    using Entry = sort::Entry<Word>;

    Sorted(const cpu::Device &device, const Problem &problem)
        : p_(problem), rest_(problem.lines), slice_(problem.takeSlice(rest_)), elementBytes_(sizeOf(problem.dtype)),
          pieces_(ceilDiv(slice_.extent, kPiece)), copy_(cpu::copyKernelsFor(device.isa, sizeOf(problem.dtype)).run),
          sorting_{problem.lists.count(), cpu::grainFor(32 * std::min<int64_t>(problem.axis.count, 1 << 20))} {
        if (p_.rule.combine != Combine::kAssign) kernels_ = kernelsFor(device.isa, p_.dtype);
        sorting_.maxThreads = cpu::threadsFor(sorting_);
        layout_.reserve(p_.lists.count() * p_.axis.count, sizeof(Entry));
        spareOffset_ = layout_.reserve(sorting_.maxThreads * p_.axis.count, sizeof(Entry));
    }

    size_t workspace() const { return layout_.size(); }

    void operator()(const Buffers &buffers, Context context) const {
        const int64_t count = p_.axis.count;
        auto *entries = static_cast<Entry *>(context.workspace);
        auto *spare = static_cast<Entry *>(context.from(spareOffset_).workspace);
        cpu::parallelFor(sorting_, [&](int64_t begin, int64_t end, int thread) {
            for (Cursor list(p_.lists, begin); begin < end; list.next(), ++begin) {
                Entry *own = entries + list[0] * count;
                for (int64_t i = 0; i < count; ++i)
                    own[i] = {static_cast<Word>(p_.axis.targetOf(p_.axis.indexAt(buffers.indices, list[1], i))),
                              static_cast<Word>(i)};
                cpu::radixSort(own, spare + thread * count, count, p_.keyBits());
            }
        });
        // A run belongs to the thread that has its first entry.
        const int64_t pieceBytes = std::min(slice_.extent, kPiece) * elementBytes_;
        cpu::parallelFor(
            {rest_.count() * pieces_ * count, cpu::grainFor(3 * pieceBytes + 64)},
            [&](int64_t begin, int64_t end, int /*thread*/) {
                forEachRun(rest_, pieces_ * count, begin, end, [&](const Cursor &line, int64_t first, int64_t items) {
                    combineRuns(buffers, line, entries + line[kList] * count, first, first + items);
                });
            });
    }

private:
    static constexpr int64_t kPiece = 4096; // Of a slice, whose totals stay in the cache.

    // The items [begin, end) of a line are [piece][entry].
    void combineRuns(const Buffers &buffers, const Cursor &line, const Entry *list, int64_t begin, int64_t end) const {
        const Axis &axis = p_.axis;
        const int64_t to = slice_.strides[kOutput];
        const int64_t from = slice_.strides[kUpdates];
        alignas(cpu::kCacheLine) std::byte totals[kPiece * sizeof(double)];
        for (int64_t column = begin / axis.count * kPiece, e = begin % axis.count; begin < end; ++begin, ++e) {
            if (e == axis.count) e = 0, column += kPiece;
            const int64_t target = list[e].key;
            if (target == axis.extent || (e > 0 && list[e - 1].key == list[e].key)) continue;
            const int64_t width = std::min(kPiece, slice_.extent - column);
            void *output =
                advance(buffers.output, (line[kOutput] + target * axis.outputStride + column * to) * elementBytes_);
            const auto updateOf = [&](int64_t entry) {
                const int64_t position = list[entry].position;
                return advance(buffers.updates,
                               (line[kUpdates] + position * axis.updateStride + column * from) * elementBytes_);
            };
            int64_t last = e;
            while (last + 1 < axis.count && list[last + 1].key == list[e].key) ++last;
            if (p_.rule.combine == Combine::kAssign) {
                copy_(output, to, updateOf(last), from, width, false);
                continue;
            }
            kernels_.load(totals, output, to, width);
            for (int64_t entry = e; entry <= last; ++entry) {
                prefetch(updateOf(std::min<int64_t>(entry + kAhead, axis.count - 1)), width * elementBytes_);
                kernels_.combine(totals, updateOf(entry), from, width, p_.rule);
            }
            kernels_.store(totals, output, to, width);
        }
    }

    // Short slices end before the hardware has learnt where they are.
    static constexpr int64_t kAhead = 8;
    static void prefetch(const void *slice, int64_t bytes) {
        for (int64_t at = 0; at < std::min<int64_t>(bytes, 512); at += cpu::kCacheLine)
            cpu::prefetchLine<cpu::kToFirstLevel>(advance(slice, at));
    }

    Problem p_;
    Loop rest_;
    Loop::Dim slice_;
    int64_t elementBytes_, pieces_;
    cpu::CopyRun copy_;
    CpuKernels kernels_{};
    cpu::Work sorting_;
    WorkspaceLayout layout_;
    size_t spareOffset_;
};

} // namespace

Plan<Buffers> planSorted(const cpu::Device &device, const Problem &problem) {
    const auto planOf = [](const auto &plan) { return Plan<Buffers>{plan.workspace(), plan}; };
    return problem.wordBytes() == 8 ? planOf(Sorted<uint64_t>(device, problem))
                                    : planOf(Sorted<uint32_t>(device, problem));
}

} // namespace infini::scattering
