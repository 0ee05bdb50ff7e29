// Feeds the kernels from any layout, on all threads.
#include "common/cpu/element.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/elementwise/check/check.h"
#include "infiniop/reduce/axes/cpu/kernels.h"
#include "infiniop/reduce/axes/cpu/tiling.h"
#include "infiniop/reduce/axes/cpu/writer.h"

#include <memory>

namespace infini::reduction {
namespace {

struct Range {
    int64_t begin, end;
    int64_t size() const { return end - begin; }
};

struct Setup {
    Setup(const cpu::Device &device, const Problem &problem)
        : problem(problem), kernels(kernelsFor(device.isa, problem.formula, problem.inputs, problem.dtype)),
          tiling(problem, kernels.block), elementBytes(sizeOf(problem.dtype)),
          laneBytes(sizeOf(computeTypeOf(problem.dtype))),
          copyRun(cpu::copyKernelsFor(device.isa, sizeOf(problem.dtype)).run),
          widen(problem.formula.labelled != Labelled::kNever
                    ? cpu::findConversion(device.isa, problem.dtype, computeTypeOf(problem.dtype))
                    : nullptr),
          writer(device.isa, computeTypeOf(problem.dtype), problem.outputDtype),
          partialPitch(roundUp(tiling.tile, kernels.block) * laneBytes) {}

    Problem problem;
    CpuKernels kernels;
    Tiling tiling;
    int64_t elementBytes, laneBytes;
    cpu::CopyRun copyRun;
    cpu::ConvertKernel widen;
    Writer writer;
    int64_t partialPitch;
};

// One thread's share of a run.
class Worker {
public:
    Worker(const Setup &setup, const Args &args, void *workspace)
        : setup_(setup), problem_(setup.problem), combiner_(problem_.formula.combiner), kernels_(setup.kernels),
          tiling_(setup.tiling), args_(args), workspace_(workspace) {}

    void reducePart(int64_t tile, int64_t part) {
        const Range outputs = outputsOf(tile);
        const int64_t count = tiling_.lanesAreTerms ? outputs.size() * kernels_.block : outputs.size();
        const States total{states_[0], tiling_.statePitch};
        const States fresh{states_[1], tiling_.statePitch};
        const LabelArrays labels = labelsIf(Labelled::kAtStart, outputs, tiling_.lanesAreTerms);

        const int64_t begin = part * tiling_.part;
        const int64_t end = std::min(begin + tiling_.part, problem_.reduced.count);
        kernels_.start(combiner_, total, count, labels);
        for (int64_t at = begin; at < end; at += tiling_.chunk) {
            if (at > begin) kernels_.start(combiner_, fresh, count, labels);
            addTerms(at > begin ? fresh : total, outputs, {at, std::min(at + tiling_.chunk, end)});
            if (at > begin) kernels_.merge(combiner_, total, fresh, count);
        }
        for (int64_t left = count / 2; left >= outputs.size(); left /= 2) kernels_.halve(combiner_, total, left);

        if (tiling_.parts == 1) return deliver(total, outputs);
        const States saved = partialOf(tile, part);
        for (int w = 0; w < problem_.formula.words; ++w)
            std::memcpy(advance(saved.data, w * saved.pitch), advance(total.data, w * total.pitch), saved.pitch);
    }

    void mergeParts(int64_t tile) {
        const Range outputs = outputsOf(tile);
        for (int64_t distance = 1; distance < tiling_.parts; distance *= 2) {
            for (int64_t part = 0; part + distance < tiling_.parts; part += 2 * distance)
                kernels_.merge(combiner_, partialOf(tile, part), partialOf(tile, part + distance), outputs.size());
        }
        deliver(partialOf(tile, 0), outputs);
    }

private:
    Range outputsOf(int64_t tile) const {
        return {tile * tiling_.tile, std::min((tile + 1) * tiling_.tile, problem_.kept.count)};
    }

    States partialOf(int64_t tile, int64_t part) const {
        const int64_t pitch = setup_.partialPitch;
        return {advance(workspace_, (tile * tiling_.parts + part) * problem_.formula.words * pitch), pitch};
    }

    const void *elementAt(const void *data, int64_t offset) const {
        return advance(data, offset * setup_.elementBytes);
    }

    LabelArrays labelsIf(Labelled now, Range outputs, bool spread) {
        if (problem_.formula.labelled != now) return {};
        const Labels &labels = problem_.labels;
        const IndexType element{static_cast<int>(setup_.elementBytes), false}; // Moved as bits.
        std::byte *scores = gathered_[0];
        std::byte *weights = gathered_[1];
        // The scores lie far apart. A tight loop of their own has many of those loads in flight.
        int64_t offsets[kLabelBytes / sizeof(float)];
        Cursor output(problem_.kept.all, outputs.begin);
        for (int64_t i = 0; i < outputs.size(); ++i, output.next()) {
            const int64_t position = labels.positionAt(args_.target, output[kTarget]);
            const int64_t index = std::max<int64_t>(position - 1, 0); // Without a label, nothing depends on these.
            writeIndex(labels_[1], i, {static_cast<int>(setup_.laneBytes), true}, position);
            offsets[i] = output[0] + index * labels.classStride;
            if (labels.weighted && labels.classes > 0)
                writeIndex(weights, i, element, readIndex(args_.weight, index * labels.weightStride, element));
        }
        cpu::withWord(element.bytes, [&]<class Word>() {
            for (int64_t i = 0; i < outputs.size() && labels.classes > 0; ++i)
                std::memcpy(scores + i * sizeof(Word), static_cast<const Word *>(args_.inputs[0]) + offsets[i],
                            sizeof(Word));
        });
        setup_.widen(labels_[0], scores, outputs.size(), false);
        if (labels.weighted) setup_.widen(labels_[2], weights, outputs.size(), false);
        return {labels_[0], labels_[1], labels.weighted ? labels_[2] : nullptr, spread};
    }

    // Cuts terms and outputs into patches. One of the two lies along the lanes; the other numbers the runs of lanes.
    void addTerms(States states, Range outputs, Range terms) {
        const bool along = tiling_.lanesAreTerms;
        const Space &runSpace = along ? problem_.kept : problem_.reduced;
        const int64_t rowLanes = (along ? problem_.reduced : problem_.kept).row.extent;
        const Range lanes = along ? terms : outputs;
        const Range runs = along ? outputs : terms;
        int64_t rowBegin = runs.begin;
        forEachRun(
            runSpace.rows, runSpace.row.extent, runs.begin, runs.end,
            [&](const Cursor &row, int64_t column, int64_t count) {
                for (int64_t done = 0; done < count; done += tiling_.patchRuns) {
                    const void *origins[kMaxInputs];
                    for (int k = 0; k < problem_.inputs; ++k)
                        origins[k] = elementAt(args_.inputs[k], row[k] + (column + done) * runSpace.row.strides[k]);
                    const int64_t run = rowBegin + done;
                    for (Range patch{lanes.begin, lanes.begin}; patch.begin < lanes.end; patch.begin = patch.end) {
                        patch.end = std::min(patch.begin + tiling_.patchLanes, lanes.end);
                        if (!tiling_.patchesSpanRows)
                            patch.end = std::min(patch.end, roundUp(patch.begin + 1, rowLanes));
                        const int64_t firstState =
                            along ? (run - runs.begin) * kernels_.block : patch.begin - lanes.begin;
                        addPatch(moved(states, firstState), origins, patch, std::min(tiling_.patchRuns, count - done),
                                 {terms.begin, along ? patch.begin : run});
                    }
                }
                rowBegin += count;
            });
    }

    States moved(States states, int64_t lanes) const {
        return {advance(states.data, lanes * setup_.laneBytes), states.pitch};
    }

    // Whole blocks come first. The rest is the end of a block that overlaps them, or else the start of a gathered one.
    void addPatch(States states, const void *const *origins, Range lanes, int64_t runs, Range earlierTerms) {
        const bool along = tiling_.lanesAreTerms;
        const int64_t block = kernels_.block;
        Sweep sweep{.groups = runs,
                    .steps = runs,
                    .earlierSteps = along ? earlierTerms.size() / block : earlierTerms.size(),
                    .endLane = block,
                    .position = earlierTerms.end + 1,
                    .lanesAreTerms = along};
        locate(sweep.inputs, origins, lanes, runs);
        int64_t &blocks = along ? sweep.steps : sweep.groups;
        blocks = lanes.size() / block;
        if (blocks > 0) kernels_.add(problem_.formula, states, sweep);

        const int64_t rest = lanes.size() - blocks * block;
        if (rest == 0) return;
        const int64_t shift = std::max<int64_t>(lanes.size() - block, 0);
        for (int k = 0; k < problem_.inputs; ++k) sweep.inputs[k].data = elementAt(sweep.inputs[k].data, shift);
        sweep.endLane = lanes.size() - shift;
        sweep.firstLane = sweep.endLane - rest;
        sweep.position += along ? shift : 0;
        sweep.earlierSteps += along ? blocks : 0;
        blocks = 1;
        kernels_.add(problem_.formula, moved(states, along ? 0 : shift), sweep);
    }

    // Points at the patch of each input: where it is if its runs are dense, or else at a copy.
    void locate(Sweep::Input *inputs, const void *const *origins, Range lanes, int64_t runs) {
        constexpr int64_t kAheadBytes = 2048;
        const bool along = tiling_.lanesAreTerms;
        const Space &laneSpace = along ? problem_.reduced : problem_.kept;
        const Offsets &runStrides = (along ? problem_.kept : problem_.reduced).row.strides;
        const int64_t block = kernels_.block;
        const int64_t bytes = setup_.elementBytes;
        const int64_t pitch = roundUp(lanes.size(), block);
        const auto input = [&](const void *data, int64_t runStride, int64_t ahead) {
            return along ? Sweep::Input{data, runStride, block, ahead} : Sweep::Input{data, block, runStride, ahead};
        };
        int64_t filled = 0;
        forEachRun(laneSpace.rows, laneSpace.row.extent, lanes.begin, lanes.end,
                   [&](const Cursor &row, int64_t column, int64_t count) {
                       for (int k = 0; k < problem_.inputs; ++k) {
                           const int64_t stride = laneSpace.row.strides[k];
                           const void *first = elementAt(origins[k], row[k] + column * stride);
                           if (stride == 1 && count == lanes.size() && count >= block) {
                               inputs[k] =
                                   input(first, runStrides[k], along ? kAheadBytes / bytes : runs * runStrides[k]);
                               inputs[k].isStream = tiling_.streams[k];
                               continue;
                           }
                           inputs[k] = input(gathered_[k], pitch, 0);
                           for (int64_t r = 0; r < runs; ++r)
                               setup_.copyRun(gathered_[k] + (r * pitch + filled) * bytes, 1,
                                              elementAt(first, r * runStrides[k]), stride, count, false);
                       }
                       filled += count;
                   });
    }

    void deliver(States states, Range outputs) {
        const Space &kept = problem_.kept;
        kernels_.finish(combiner_, states, outputs.size(), problem_.reduced.count,
                        labelsIf(Labelled::kAtFinish, outputs, false));
        forEachRun(kept.rows, kept.row.extent, outputs.begin, outputs.end,
                   [&](const Cursor &row, int64_t column, int64_t count) {
                       for (int k = 0; k < problem_.outputs; ++k) {
                           const int64_t stride = kept.row.strides[kOutput + k];
                           setup_.writer.write(k == 0 ? args_.output : args_.secondOutput,
                                               row[kOutput + k] + column * stride, stride,
                                               advance(states.data, k * states.pitch), count);
                       }
                       states = moved(states, count);
                   });
    }

    const Setup &setup_;
    const Problem &problem_;
    const Part &combiner_;
    const CpuKernels &kernels_;
    const Tiling &tiling_;
    const Args &args_;
    void *workspace_;

    // Lanes beyond the end of a run hold anything, and their results go nowhere.
    alignas(cpu::kCacheLine) std::byte states_[2][kStateBytes];
    alignas(cpu::kCacheLine) std::byte gathered_[kMaxInputs][kGatherBytes];
    alignas(cpu::kCacheLine) std::byte labels_[3][kLabelBytes];
};

Plan<Args> planCpuReduction(const cpu::Device &device, const Problem &problem) {
    const auto setup = std::make_shared<const Setup>(device, problem);
    const Tiling &tiling = setup->tiling;
    const int64_t stateBytes = problem.formula.words * setup->partialPitch;
    const int64_t termsPerTask = std::clamp<int64_t>(problem.reduced.count, 1, tiling.part);
    const cpu::Work reductions{tiling.tiles * tiling.parts,
                               cpu::grainFor(tiling.tile * termsPerTask * problem.inputs * setup->elementBytes)};
    const cpu::Work merges{tiling.tiles, cpu::grainFor(tiling.parts * stateBytes)};
    WorkspaceLayout layout;
    if (tiling.parts > 1) layout.reserve(reductions.count, stateBytes);

    const Labels &labels = problem.labels;
    const auto check = labels.type.bytes != 0
                           ? indices::planCheck(device, labels.range, labels.type, problem.kept.all, kTarget)
                           : PlanFor<indices::Check>{};

    return {layout.size(), [=](const Args &args, Context context) {
                check.run(args.target, context);
                const int64_t parts = setup->tiling.parts;
                cpu::parallelFor(reductions, [&](int64_t begin, int64_t end, int /*thread*/) {
                    Worker worker(*setup, args, context.workspace);
                    for (int64_t task = begin; task < end; ++task) worker.reducePart(task / parts, task % parts);
                });
                if (parts == 1) return;
                cpu::parallelFor(merges, [&](int64_t begin, int64_t end, int /*thread*/) {
                    Worker worker(*setup, args, context.workspace);
                    for (int64_t tile = begin; tile < end; ++tile) worker.mergeParts(tile);
                });
            }};
}

} // namespace
} // namespace infini::reduction

BACKEND(reduction, Problem, cpu, planCpuReduction)
