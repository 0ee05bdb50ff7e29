// RandomSample, with a team for each row.
#pragma once

#include "infiniop/sort/sample/cuda/selector.cuh"

namespace infini::sample {

template <class T> INFINI_INLINE int pickFrom(Selector<T> &selector, const Choice &choice) {
    if (choice.isGreedy() || selector.isEmpty()) return selector.firstGreatest();
    selector.setTemperature(choice.temperature);
    const U64 ofAll = choice.topP < 1 || choice.topK == 0 ? selector.weigh() : 0;
    U64 ofTopK = ofAll;
    if (choice.topK > 0) {
        const U64 ties = selector.keepTopK(choice.topK);
        const Wide<T> kth = selector.least();
        const U64 ofGreater = kth < infinity() ? selector.massFrom(nextafter(kth, Wide<T>(infinity()))) : 0;
        ofTopK = min(selector.weigh(), ofGreater + ties * selector.weights().of(kth));
    }
    return selector.indexOf(selector.placeAt(choice.limit(double(ofTopK), double(ofAll)), ofTopK));
}

template <class T>
__global__ __launch_bounds__(kThreads, 1) void pickTokens(const __grid_constant__ PickParams params) {
    const Row<T> row(params.batch);
    row.team.release();
    awaitPreviousKernel();
    Selector<T> selector(row);
    const int token = pickFrom(selector, params.choices[row.team.row()]);
    if (row.team.thread() == 0) deliver(params.batch, row.team.row(), token);
    row.team.acquire();
}

} // namespace infini::sample
