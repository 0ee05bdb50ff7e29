#include "loop.h"

namespace infini::opencl {

Loop Loop::over(std::span<const infiniopPluginTensor_t> tensors) {
    Loop loop{tensors.size(), {}};
    for (int i = 0; i < tensors[0].rank; ++i) {
        Axis &axis = loop.axes.emplace_back(Axis{tensors[0].shape[i], {}});
        for (const infiniopPluginTensor_t &tensor : tensors) axis.strides.push_back(tensor.strides[i]);
    }
    return loop.axes.empty() ? loop.collapsed() : loop;
}

int64_t Loop::elements() const {
    int64_t product = 1;
    for (const Axis &axis : axes) product *= axis.extent;
    return product;
}

Axis Loop::takeLast() {
    Axis last = std::move(axes.back());
    axes.pop_back();
    return last;
}

Loop Loop::collapsed() const {
    Loop result{tensors, {}};
    for (const Axis &axis : axes) {
        if (axis.extent == 1) continue;
        bool joins = !result.axes.empty();
        for (size_t t = 0; joins && t < tensors; ++t) {
            int64_t whole = 0;
            joins =
                !__builtin_mul_overflow(axis.extent, axis.strides[t], &whole) && result.axes.back().strides[t] == whole;
        }
        const int64_t outer = joins ? result.takeLast().extent : 1;
        result.axes.push_back({outer * axis.extent, axis.strides});
    }
    if (result.axes.empty()) result.axes.push_back({1, std::vector<int64_t>(tensors)});
    return result;
}

std::vector<int64_t> Loop::words() const {
    std::vector<int64_t> words{static_cast<int64_t>(axes.size())};
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
        words.push_back(axis->extent);
        words.insert(words.end(), axis->strides.begin(), axis->strides.end());
    }
    return words;
}

} // namespace infini::opencl
