// Steps 4 to 8 of ops/sampler.h, with a team for each row.
#pragma once

#include "infiniop/sort/sample/cuda/parameters.cuh"
#include "infiniop/sort/sample/cuda/selector.cuh"

namespace infini::sample {

// The tokens that rank no later than one with this value and index, and their mass.
struct Support {
    float value;
    int index;
    U64 mass;
};

template <class T>
INFINI_INLINE void writeProbs(float *probs, const Row<T> &row, const Weights<float> &weights, const Support &support) {
    constexpr float kLeastExponent = -80 * 1.44269504F;
    constexpr int kInFlight = 8;
    const float scale = weights.unit / float(support.mass);
    const int step = row.team.threads();
#pragma unroll 1
    for (int first = row.team.thread(); first < row.length; first += kInFlight * step) {
        T held[kInFlight];
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) held[u] = row.logits[min(first + u * step, row.length - 1)];
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) {
            const int index = first + u * step;
            const float x = fmaxf(widen(held[u]), -infinity()), exponent = weights.exponentOf(x);
            const bool isKept = x > support.value || (x == support.value && index <= support.index);
            if (index < row.length)
                probs[index] = isKept && exponent > kLeastExponent ? quickExp2(exponent) * scale : 0;
        }
    }
}

template <class T>
__global__ __launch_bounds__(kThreads, 1) void drawTokens(const __grid_constant__ DrawParams params) {
    const Row<T> row(params.batch);
    const I64 number = params.firstRow + row.team.row();
    row.team.release();
    awaitPreviousKernel();

    const bool isRandom = params.uniforms.data != nullptr || params.rngState.data != nullptr;
    const float temperature = read(params.temperature, number, isRandom ? 1 : 0), topP = read(params.topP, number, 1);
    const float minP = read(params.minP, number, 0), given = read(params.uniforms, number, 0);
    const Seed seed = read(params.rngState, number);
    const Words words = read(params.topK, number);
    Selector<T> selector(row);
    const I64 topK = words.join(params.topK.type);
    if (const int warp = row.team.thread() / 32; warp < 4 && threadIdx.x % 32 == 0) {
        check(warp < 2 ? (warp == 0 ? params.temperature : params.topP) : (warp == 2 ? params.minP : params.uniforms),
              warp < 2 ? (warp == 0 ? temperature : topP) : (warp == 2 ? minP : given));
    }

    const float greatest = selector.weights().greatest;
    int token;
    Support support{greatest, row.length, U64(selector.weights().unit)};
    if (!(temperature > 0) || topP == 0 || topK == 1 || selector.isEmpty()) {
        support.index = token = selector.firstGreatest();
    } else {
        selector.setTemperature(temperature);
        if (topK > 0 && topK < row.length) selector.keepTopK(int(topK));
        const float byMinP = minP > 0 ? __fadd_ru(greatest, temperature * logf(fminf(minP, 1))) : -infinity();
        if (!(topP < 1)) selector.keepFrom(byMinP);
        support.value = selector.least();
        support.mass = selector.weigh();
        if (topP < 1) {
            const auto edge = selector.placeAt(topP * double(support.mass), support.mass);
            if (byMinP > edge.value) {
                support = {byMinP, row.length, selector.massFrom(byMinP)};
            } else {
                support = {edge.value, params.probs.data != nullptr ? selector.indexOf(edge) : 0, edge.mass};
            }
        }
        const double uniform = params.rngState.data != nullptr ? uniformOf(seed, 0, Stream::kSampler) : given;
        token = selector.indexOf(selector.placeAt(uniform * double(support.mass), support.mass));
    }
    if (row.team.thread() == 0) deliver(params.batch, row.team.row(), token);
    if (params.probs.data != nullptr) writeProbs(params.probs.rowAt(number), row, selector.weights(), support);
    row.team.acquire();
}

} // namespace infini::sample
