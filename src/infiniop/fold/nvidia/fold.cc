#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/fold/nvidia/tiling.h"

namespace infini::fold {
namespace {

nvidia::LaunchShape gridOf(const Teams &teams) { return {teams.parts * teams.blocksPerPart.value, kThreads}; }

class GpuFold {
public:
    GpuFold(const nvidia::Device &device, const Problem &problem)
        : formula_(problem.formula), inputs_(problem.inputs), across_(goesAcross(problem)), kept_(problem.kept.all),
          reduced_(across_ ? problem.reduced.all : problem.reduced.rows),
          sizes_{.labels = problem.labels,
                 .outputs = problem.kept.count,
                 .terms = problem.reduced.count,
                 .teams = (across_ ? teamsAcross : teamsAlong)(problem, device.traits.multiprocessors)},
          merging_(teamsToMerge(sizes_.outputs, sizes_.teams.parts)), grid_(gridOf(sizes_.teams)),
          mergeGrid_(gridOf(merging_)),
          columns_(columnsOf(problem)), cuts_{cutOf(problem, false), cutOf(problem, true)} {
        const Space &packed = across_ ? problem.kept : problem.reduced;
        const Space &other = across_ ? problem.reduced : problem.kept;
        alignable_ = problem.isDense(packed) && startsAtPacks(problem, packed.rows, other.all) &&
                     (!across_ || packed.row.extent * sizeOf(problem.dtype) % kPackBytes == 0);
        load(device, problem);
    }

    size_t workspace(const Problem &problem) const {
        WorkspaceLayout layout;
        const int64_t stateBytes = formula_.words * std::max(sizeOf(problem.dtype), 4);
        if (sizes_.teams.parts > 1) layout.reserve(sizes_.teams.parts * sizes_.outputs, stateBytes);
        return layout.size();
    }

    void operator()(const Args &args, Context context) const {
        const auto startsAPack = [](const void *input) { return isAligned(input, kPackBytes); };
        const int aligned = alignable_ && std::all_of(args.inputs, args.inputs + inputs_, startsAPack) ? 1 : 0;
        Params params = sizes_;
        params.args = args;
        params.partials = context.workspace;
        const void *layout = across_ ? static_cast<const void *>(&columns_) : &cuts_[aligned];
        kernels_[aligned].launch(grid_, context.stream, &params, formula_.term.bytes, formula_.combiner.bytes,
                                 kept_.data(), reduced_.data(), layout);
        if (sizes_.teams.parts == 1) return;
        params.teams = merging_;
        merge_.launch(mergeGrid_, context.stream, &params, formula_.combiner.bytes, kept_.data(), &sizes_.teams.parts);
    }

private:
    void load(const nvidia::Device &device, const Problem &problem) {
        const char *out = nvidia::typeName(problem.outputDtype);
        const std::string common =
            fmt::format("fold::{}, fold::{}, {}, {}, {}, {}, {}", formula_.term.name, formula_.combiner.name, inputs_,
                        nvidia::typeName(problem.dtype), out, kept_.capacity(), reduced_.capacity());
        nvidia::ModuleSpec module{.file = across_ ? "infiniop/fold/cuda/across.cuh" : "infiniop/fold/cuda/along.cuh",
                                  .result = problem.dtype};
        for (const bool packed : {false, alignable_}) {
            module.kernels.push_back(across_ ? fmt::format("fold::foldAcross<{}, {}>", common, packed)
                                             : fmt::format("fold::foldAlong<{}>", common));
        }
        if (sizes_.teams.parts > 1) {
            module.kernels.push_back(fmt::format("fold::mergeParts<fold::{}, {}, {}, {}>", formula_.combiner.name,
                                                 nvidia::typeName(problem.dtype), out, kept_.capacity()));
        }
        const std::vector<nvidia::Kernel> kernels = device.load(module);
        std::copy_n(kernels.begin(), 2, kernels_);
        merge_ = kernels.back();
    }

    Formula formula_;
    int inputs_;
    bool across_;
    bool alignable_ = false; // Whether aligned pointers make every pack aligned.
    nvidia::Nest kept_, reduced_;
    Params sizes_;
    Teams merging_;
    nvidia::LaunchShape grid_, mergeGrid_;
    Columns columns_;
    Cut cuts_[2]; // These and the kernels are for inputs of any alignment, and for aligned ones.
    nvidia::Kernel kernels_[2], merge_;
};

Plan<Args> planNvidia(const nvidia::Device &device, const Problem &problem) {
    const GpuFold fold(device, problem);
    return {fold.workspace(problem), fold};
}

} // namespace
} // namespace infini::fold

BACKEND(fold, Problem, nvidia, planNvidia)
