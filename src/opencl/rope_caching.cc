// NormRoPECaching with tables of angles, I32 or I64 indices, and caches that are not F8. The rest is decomposed.
#include "plan.h"

#include <infiniop/ops/norm_rope_caching.h>

#include <algorithm>

namespace infini::opencl {
namespace {

// As in kernels/rope_caching.cl.
struct RopeCaching {
    struct Part {
        int64_t heads, size, pairs, xToken, xHead, yPage, yHead, yRow;
    };

    Part q, k, v;
    int64_t tokens, pageSize, sinPitch, cosPitch, adjacent, team;
    List positions, slots;
    float epsilon, weightOffset;
};

} // namespace

Plan planRopeCaching(const Planner &planner, const infiniopProblem_t &problem) {
    constexpr size_t kRequired = 10, kQWeight = 11, kKWeight = 12; // With the tables.
    const std::span t(problem.tensors, problem.num_tensors);
    const infiniopPluginTensor_t &out = t[0], &q = t[1], &k = t[2], &v = t[3], &kCache = t[4], &vCache = t[5],
                                 &positions = t[6], &slots = t[7], &sines = t[8], &cosines = t[9];
    const auto hasElements = [](const infiniopPluginTensor_t &x) {
        return isPresent(x) && std::count(x.shape, x.shape + x.rank, 0) == 0;
    };
    if (!std::ranges::all_of(t.first(kRequired), hasElements) || kCache.dtype != q.dtype || !List::takes(positions) ||
        !List::takes(slots))
        return {};

    const auto partOf = [](const infiniopPluginTensor_t &x, int64_t pairs, const int64_t *y) {
        return RopeCaching::Part{x.shape[1], x.shape[2], pairs, x.strides[0], x.strides[1], y[0], y[1], y[2]};
    };
    const int64_t pairs = sines.shape[1], outStrides[] = {0, out.strides[1], out.strides[0]};
    const char *const name = "norm_rope_caching";
    const RopeCaching p{
        .q = partOf(q, pairs, outStrides),
        .k = partOf(k, pairs, kCache.strides),
        .v = partOf(v, 0, vCache.strides),
        .tokens = q.shape[0],
        .pageSize = kCache.shape[2],
        .sinPitch = sines.strides[0],
        .cosPitch = cosines.strides[0],
        .adjacent = problem.settings[0].integer == INFINIOP_ROPE_ALGO_GPT_J ? 1 : 0,
        .team = planner.teamFor(q.shape[2], 2),
        .positions = List::of(positions, {0, sines.shape[0] - 1, 0, -1, name, "positions"}),
        .slots = List::of(slots, {0, kCache.shape[0] * kCache.shape[2] - 1, INT64_MIN, -1, name, "slot_mapping"}),
        .epsilon = static_cast<float>(problem.settings[1].real),
        .weightOffset = static_cast<float>(problem.settings[2].real)};
    const bool normsQ = isPresent(t[kQWeight]), normsK = isPresent(t[kKWeight]);
    const auto macros = fmt::format("{}NORMS={:d}", planner.macrosOfReals(q.dtype, 1), normsQ || normsK);
    return {[=, program = planner.program("cache", macros, sources::rope_caching)](const Run &run) {
        const void *const qWeight = normsQ ? run.data[kQWeight] : nullptr;
        const void *const kWeight = normsK ? run.data[kKWeight] : nullptr;
        program->launch(run.stream, p.tokens * (p.q.heads + p.k.heads + p.v.heads) * p.team,
                        std::span(run.data, kRequired), qWeight, kWeight, p, run.stream.faultRecord());
        run.stream.expectFault();
    }};
}

} // namespace infini::opencl
