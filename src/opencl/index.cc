// GATHER and SCATTER.
#include "loop.h"
#include "plan.h"

namespace infini::opencl {
namespace {

// The loop of kernels/index.cl.
Loop loopOverSlices(const infiniopPluginTensor_t &listed, int64_t listedPitch, const infiniopPluginTensor_t &indexed) {
    Loop loop{3, {{listed.shape[0], {listedPitch, 0, 1}}}};
    for (int i = 1; i < listed.rank; ++i)
        loop.axes.push_back({listed.shape[i], {listed.strides[i], indexed.strides[i], 0}});
    return loop.collapsed();
}

} // namespace

Plan planGather(const Planner &planner, const infiniopProblem_t &problem) {
    const infiniopPluginTensor_t &y = problem.tensors[0], &x = problem.tensors[1];
    const Loop loop = loopOverSlices(y, y.strides[0], x);
    const int64_t elements = loop.elements(), span = planner.spanFor(elements), pitch = x.strides[0];
    const bool isAnywhere = x.shape[0] == int64_t{1} << 57;
    const auto macros = fmt::format("T={} GATHERS=1 GATHERS_ANYWHERE={:d}", planner.typeOf(y.dtype), isAnywhere);
    return {[=, program = planner.program("gather", macros, sources::index), table = planner.table(loop.words()),
             range = problem.range](const Run &run) {
        const auto launch = [&](auto source, auto... reach) {
            program->launch(run.stream, ceilDiv(elements, span), run.data[0], source, run.data[2], *table, elements,
                            span, pitch, range, run.stream.faultRecord(), reach...);
        };
        if (isAnywhere) {
            launch(reinterpret_cast<cl_ulong>(run.data[1]), AllMemory());
        } else {
            launch(run.data[1]);
        }
        run.stream.expectFault();
    }};
}

Plan planScatter(const Planner &planner, const infiniopProblem_t &problem) {
    const infiniopPluginTensor_t &y = problem.tensors[0], &updates = problem.tensors[1];
    const int64_t size = updates.shape[0], updatePitch = updates.strides[0], targets = y.shape[0], pitch = y.strides[0];
    const bool isOrdered = problem.combine != INFINIOP_COMBINE_STORE;
    const Loop loop = loopOverSlices(updates, isOrdered ? 0 : updatePitch, y);
    const int64_t elements = loop.elements(), span = planner.spanFor(elements), items = ceilDiv(elements, span);
    const auto table = planner.table(loop.words());
    const bool isSigned = y.dtype == INFINI_DTYPE_I32 || y.dtype == INFINI_DTYPE_I64; // Only unsigned sums may wrap.
    std::string macros = fmt::format("T={}{}", isSigned ? "u" : "", planner.typeOf(y.dtype));
    if (!isOrdered) {
        return {[=, program = planner.program("scatter", macros, sources::index)](const Run &run) {
            program->launch(run.stream, items, std::span(run.data, 3), *table, elements, span, pitch, targets);
        }};
    }

    constexpr int64_t kPiece = 256;
    const bool assigns = problem.combine == INFINIOP_COMBINE_ASSIGN, sums = problem.combine == INFINIOP_COMBINE_SUM;
    const bool hasPieces = sums && isSigned && planner.traits.group > 1 && size >= 2 * kPiece;
    macros += fmt::format(" ORDERED=1 ASSIGNS={:d} COMBINE={} PIECE={}", assigns, assigns ? "=" : (sums ? "+=" : "*="),
                          hasPieces ? kPiece : 0);
    const auto scatter = planner.program("scatter", macros, sources::index);
    const auto sumPieces =
        hasPieces ? planner.program("sumPieces", macros + " SUMS_PIECES=1", sources::index) : nullptr;
    const Plan sort = planSort(planner, 1, size);
    const int64_t slice = elements / size, ofPieces = hasPieces ? size / kPiece * slice : 0;
    const size_t piecesAt = sort.workspaceSize + size * sizeof(int64_t);
    return {[=](const Run &run) {
                void *const order = run.workspace + sort.workspaceSize, *const sorted[] = {order, run.data[2]};
                void *const pieces = hasPieces ? run.workspace + piecesAt : nullptr;
                sort.run({sorted, nullptr, run.workspace, run.stream});
                if (hasPieces)
                    sumPieces->launch(run.stream, ceilDiv(ofPieces, span), pieces, run.data[1], *table, ofPieces, span,
                                      order, updatePitch);
                scatter->launch(run.stream, items, std::span(run.data, 3), *table, elements, span, pitch, targets,
                                order, size, updatePitch, pieces, slice);
            },
            piecesAt + ofPieces * sizeOf(y.dtype)};
}

} // namespace infini::opencl
