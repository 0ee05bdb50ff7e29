#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/reduce/axes/nvidia/tiling.h"

namespace infini::reduction {
namespace {

nvidia::LaunchShape gridOf(const Teams &teams) { return {teams.parts * teams.blocksPerPart.value, kThreads}; }

Teams teamsOn(const nvidia::Traits &traits, const Problem &problem, bool across) {
    return traits.tileWithNominalKernels(
        [&](int multiprocessors) { return (across ? teamsAcross : teamsAlong)(problem, multiprocessors); },
        [](const Teams &teams) { return teams.parts > 1; });
}

// The second kernel, for outputs that the first leaves in several states.
class Merger {
public:
    Merger(const Problem &problem, int64_t parts)
        : kept_(problem.kept.all), parts_(parts), sizes_{.labels = problem.labels,
                                                         .outputs = problem.kept.count,
                                                         .terms = problem.reduced.count,
                                                         .teams = teamsToMerge(problem.kept.count, parts)},
          grid_(gridOf(sizes_.teams)) {}

    bool isNeeded() const { return parts_ > 1; }

    size_t workspace(const Problem &problem) const {
        WorkspaceLayout layout;
        if (isNeeded())
            layout.reserve(parts_ * sizes_.outputs,
                           int64_t{problem.formula.words} * std::max(sizeOf(problem.dtype), 4));
        return layout.size();
    }

    std::string kernelName(const Problem &problem) const {
        return fmt::format("reduction::mergeParts<reduction::{}, {}, {}, {}>", problem.formula.combiner.name,
                           nvidia::typeName(problem.dtype), nvidia::typeName(problem.outputDtype), kept_.capacity());
    }

    void launch(const nvidia::Kernel &kernel, const Part &combiner, const Args &args, Context context) const {
        Params params = sizes_;
        params.args = args;
        params.partials = context.workspace;
        kernel.launch(grid_, context.stream, &params, combiner.bytes, kept_.data(), &parts_);
    }

private:
    nvidia::Nest kept_;
    int64_t parts_;
    Params sizes_;
    nvidia::LaunchShape grid_;
};

class GpuReduction {
public:
    GpuReduction(const nvidia::Device &device, const Problem &problem)
        : GpuReduction(device, problem, goesAcross(problem),
                       withRowsJoined(problem, goesAcross(problem) ? rowsToJoin(problem) : 1)) {}

    size_t workspace(const Problem &problem) const { return merger_.workspace(problem); }

    void operator()(const Args &args, Context context) const {
        const auto startsAPack = [](const void *input) { return isAligned(input, kPackBytes); };
        const int aligned = alignable_ && std::all_of(args.inputs, args.inputs + inputs_, startsAPack) ? 1 : 0;
        Params params = sizes_;
        params.args = args;
        params.partials = merger_.isNeeded() ? context.workspace : nullptr;
        const void *layout = across_ ? static_cast<const void *>(&columns_) : &cuts_[aligned];
        kernels_[aligned].launch(grid_, context.stream, &params, formula_.term.bytes, formula_.combiner.bytes,
                                 kept_.data(), reduced_.data(), layout);
        if (merger_.isNeeded()) merger_.launch(kernels_.back(), formula_.combiner, args, context);
    }

private:
    // `problem` is the first kernel's view of the `original`.
    GpuReduction(const nvidia::Device &device, const Problem &original, bool across, const Problem &problem)
        : formula_(problem.formula), inputs_(problem.inputs), across_(across), kept_(problem.kept.all),
          reduced_(across_ ? problem.reduced.all : problem.reduced.rows), sizes_{.labels = problem.labels,
                                                                                 .outputs = problem.kept.count,
                                                                                 .terms = problem.reduced.count,
                                                                                 .teams = teamsOn(device.traits,
                                                                                                  problem, across_)},
          grid_(gridOf(sizes_.teams)),
          merger_(original, sizes_.teams.parts * (problem.kept.count / original.kept.count)),
          columns_(columnsOf(problem)), cuts_{cutOf(problem, false), cutOf(problem, true)} {
        const Space &packed = across_ ? problem.kept : problem.reduced;
        const Space &other = across_ ? problem.reduced : problem.kept;
        alignable_ = problem.isDense(packed) && startsAtPacks(problem, packed.rows, other.all) &&
                     (!across_ || packed.row.extent * sizeOf(problem.dtype) % kPackBytes == 0);
        columns_.longer = original.kept.count * original.reduced.count - problem.kept.count * problem.reduced.count;
        kernels_ = device.load(moduleFor(original));
    }

    nvidia::ModuleSpec moduleFor(const Problem &problem) const {
        const std::string formula =
            fmt::format("reduction::{}, reduction::{}, {}", formula_.term.name, formula_.combiner.name, inputs_);
        const std::string types =
            fmt::format("{}, {}", nvidia::typeName(problem.dtype), nvidia::typeName(problem.outputDtype));
        const std::string ranks =
            fmt::format("{}, {}", kept_.capacity(), problem.reduced.rows.rank() == 0 ? 0 : reduced_.capacity());
        const std::string common = fmt::format("{}, {}, {}", formula, types, ranks);
        nvidia::ModuleSpec module{.file = across_ ? "infiniop/reduce/axes/cuda/across.cuh"
                                                  : "infiniop/reduce/axes/cuda/along.cuh",
                                  .result = problem.dtype};
        for (const bool packed : {false, alignable_}) {
            module.kernels.push_back(across_ ? fmt::format("reduction::reduceAcross<{}, {}>", common, packed)
                                             : fmt::format("reduction::reduceAlong<{}>", common));
        }
        if (merger_.isNeeded()) module.kernels.push_back(merger_.kernelName(problem));
        return module;
    }

    Formula formula_;
    int inputs_;
    bool across_;
    bool alignable_ = false; // Whether aligned pointers make every pack aligned.
    nvidia::Nest kept_, reduced_;
    Params sizes_;
    nvidia::LaunchShape grid_;
    Merger merger_;
    Columns columns_;
    Cut cuts_[2]; // These and the first two kernels are for inputs of any alignment, and for aligned ones.
    std::vector<nvidia::Kernel> kernels_;
};

Plan<Args> planNvidiaReduction(const nvidia::Device &device, const Problem &problem) {
    const GpuReduction reduction(device, problem);
    return {reduction.workspace(problem), reduction};
}

} // namespace
} // namespace infini::reduction

BACKEND(reduction, Problem, nvidia, planNvidiaReduction)
