#include "common/cpu/element.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/radix_sort.h"
#include "infiniop/sort/topk/cpu/kernels.h"

namespace infini::topk {
namespace {

// Sorts a row's entries and writes its results. As many entries again follow them, to sort in.
template <class Element, class Word>
void deliver(const Problem &problem, const Args &args, const Cursor &row, void *kept) {
    auto *entries = static_cast<sort::Entry<Word> *>(kept);
    const int64_t count = problem.lastOnly ? 1 : problem.k;
    cpu::radixSort(entries, entries + count, count, problem.order.bits);
    for (int64_t i = 0; i < count; ++i) problem.results.write<Element>(args, row, i, entries[i].position);
}

class CpuSelection {
public:
    CpuSelection(const cpu::Device &device, const Problem &problem)
        : p_(problem), entryBytes_(2 * problem.wordBytes()) {
        deliver_ = cpu::withWord(p_.elementBytes(), [&]<class Element>() {
            return p_.wordBytes() == 4 ? &deliver<Element, uint32_t> : &deliver<Element, uint64_t>;
        });
        // A chunk's keys stay in the second-level cache, and threads can share a row.
        constexpr int64_t kChunkSize = 1 << 15;
        WorkspaceLayout layout;
        size_t scratchBytes = 0;
        const std::vector<Round> rounds = p_.rounds(kChunkSize, kChunkSize);
        for (const Round &round : rounds) {
            const bool isLast = &round == &rounds.back();
            RoundPlan step{round, keepKernelFor(device.isa, steps_.empty() ? p_.elementBytes() : 0, p_.wordBytes())};
            step.work = {p_.rows.count() * round.chunks.count, cpu::grainFor(16 * round.chunks.size)};
            step.work.maxThreads = cpu::threadsFor(step.work);
            WorkspaceLayout ofThread;
            ofThread.reserve(round.chunks.size + kListSlack, entryBytes_);
            step.keptOffset = isLast ? ofThread.reserve(2 * round.kept(), entryBytes_)
                                     : layout.reserve(p_.rows.count() * round.kept(), entryBytes_);
            step.threadBytes = ofThread.size();
            scratchBytes = std::max(scratchBytes, step.threadBytes * step.work.maxThreads);
            steps_.push_back(step);
        }
        scratchOffset_ = layout.size();
        workspace = layout.size() + scratchBytes;
    }

    void operator()(const Args &args, Context context) const {
        for (const RoundPlan &step : steps_) {
            cpu::parallelFor(step.work, [&](int64_t begin, int64_t end, int thread) {
                run(step, args, context, context.from(scratchOffset_ + thread * step.threadBytes), begin, end);
            });
        }
    }

    size_t workspace;

private:
    struct RoundPlan {
        Round round;
        KeepKernel keep;
        cpu::Work work{};
        size_t keptOffset = 0; // In the workspace; for the last step, in a thread's scratch.
        size_t threadBytes = 0;
    };

    void run(const RoundPlan &step, const Args &args, Context context, Context scratch, int64_t begin,
             int64_t end) const {
        const auto keptBy = [&](const RoundPlan &keeper, int64_t row) {
            return context.from(keeper.keptOffset + row * keeper.round.kept() * entryBytes_).workspace;
        };
        const bool isLast = &step == &steps_.back();
        int64_t number = begin / step.round.chunks.count;
        forEachRun(p_.rows, step.round.chunks.count, begin, end, [&](const Cursor &row, int64_t first, int64_t count) {
            const void *source =
                &step == &steps_.front() ? advance(args.x, row[0] * p_.elementBytes()) : keptBy((&step)[-1], number);
            void *kept = isLast ? scratch.from(step.keptOffset).workspace : keptBy(step, number);
            for (int64_t chunk = first; chunk < first + count; ++chunk)
                step.keep(advance(kept, chunk * p_.k * entryBytes_), source, p_.order, step.round, chunk,
                          scratch.workspace);
            if (isLast) deliver_(p_, args, row, kept);
            ++number;
        });
    }

    Problem p_;
    int64_t entryBytes_;
    void (*deliver_)(const Problem &, const Args &, const Cursor &, void *);
    std::vector<RoundPlan> steps_;
    size_t scratchOffset_;
};

Plan<Args> planCpu(const cpu::Device &device, const Problem &problem) {
    const CpuSelection plan(device, problem);
    return {plan.workspace, plan};
}

} // namespace
} // namespace infini::topk

BACKEND(topk, Problem, cpu, planCpu)
