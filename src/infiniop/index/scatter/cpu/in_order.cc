#include "common/cpu/element.h"
#include "common/formula_support.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/index/scatter/cpu/plans.h"

namespace infini::scattering {
namespace {

#include "infiniop/index/scatter/formulas-device.h"

// Walks the lines of `across` together, which suits lines that lie side by side in memory.
template <class T, class Index, Combine kCombine>
void walk(const Buffers &buffers, const Axis &anyAxis, const Loop::Dim &across, const Rule &rule) {
    const Axis axis = anyAxis; // Copies cannot alias the output.
    const T alpha = rule.alphaAs<T>();
    const auto apply = [&](T *line, const T *update, const Index *index) {
        const int64_t target = axis.targetOf(*index);
        if (target == axis.extent) return;
        T &total = line[target * axis.outputStride];
        total = kCombine == Combine::kAssign ? *update : combined<T>(kCombine, total, *update, alpha);
    };
    T *output = static_cast<T *>(buffers.output);
    const T *updates = static_cast<const T *>(buffers.updates);
    const auto *indices = static_cast<const Index *>(buffers.indices);
    if (across.extent == 1) {
        for (int64_t i = 0; i < axis.count; ++i)
            apply(output, updates + i * axis.updateStride, indices + i * axis.indexStride);
        return;
    }
    const Loop::Dim side = across;
    for (int64_t i = 0; i < axis.count; ++i, updates += axis.updateStride, indices += axis.indexStride) {
        for (int64_t line = 0; line < side.extent; ++line) {
            apply(output + line * side.strides[kOutput], updates + line * side.strides[kUpdates],
                  indices + line * side.strides[kIndices]);
        }
    }
}

template <class Index> auto walkFor(Dtype dtype, Combine combine) {
    const auto ofFloats = [&]<class T>() {
        return combine == Combine::kAdd ? &walk<T, Index, Combine::kAdd> : &walk<T, Index, Combine::kMultiply>;
    };
    if (combine == Combine::kAssign)
        return cpu::withWord(sizeOf(dtype), []<class T>() { return &walk<T, Index, Combine::kAssign>; });
    if (kFloats.has(dtype))
        return dtype == kF64 ? ofFloats.template operator()<double>() : ofFloats.template operator()<float>();
    return sizeOf(dtype) == 8 ? &walk<uint64_t, Index, Combine::kAdd> : &walk<uint32_t, Index, Combine::kAdd>;
}

class InOrder {
public:
    InOrder(const cpu::Device &device, const Problem &problem)
        : p_(problem), rest_(problem.lines), across_(rest_.take(0)), elementBytes_(sizeOf(problem.dtype)),
          walk_(problem.axis.indexType.bytes == 8 ? walkFor<int64_t>(problem.dtype, problem.rule.combine)
                                                  : walkFor<int32_t>(problem.dtype, problem.rule.combine)),
          work_{problem.lines.count(), cpu::grainFor(16 * std::min<int64_t>(problem.axis.count, 1 << 20))} {
        constexpr int64_t kMostSideBySide = 64;
        if (isHalf(p_.dtype)) {
            kernels_ = kernelsFor(device.isa, p_.dtype);
            ofThread_.reserve(p_.axis.extent, sizeof(float));
            updatesOffset_ = ofThread_.reserve(std::min<int64_t>(p_.axis.count, kPiece), sizeof(float));
        } else if (std::abs(across_.strides[kOutput]) < std::abs(p_.axis.outputStride)) {
            together_ = kMostSideBySide;
        }
        work_.maxThreads = cpu::threadsFor(work_);
    }

    size_t workspace() const { return ofThread_.size() * work_.maxThreads; }

    void operator()(const Buffers &buffers, Context context) const {
        cpu::parallelFor(work_, [&](int64_t begin, int64_t end, int thread) {
            forEachRun(rest_, across_.extent, begin, end, [&](const Cursor &row, int64_t first, int64_t count) {
                Loop::Dim group = across_;
                for (int64_t line = first; line < first + count; line += together_) {
                    const auto at = [&](Operand operand) { return row[operand] + line * across_.strides[operand]; };
                    const Buffers lines{advance(buffers.output, at(kOutput) * elementBytes_),
                                        advance(buffers.updates, at(kUpdates) * elementBytes_),
                                        advance(buffers.indices, at(kIndices) * p_.axis.indexType.bytes)};
                    group.extent = std::min(together_, first + count - line);
                    isHalf(p_.dtype) ? walkWidened(lines, context.from(thread * ofThread_.size()))
                                     : walk_(lines, p_.axis, group, p_.rule);
                }
            });
        });
    }

private:
    static constexpr int64_t kPiece = 1024;

    void walkWidened(const Buffers &line, Context scratch) const {
        const Axis &axis = p_.axis;
        void *updates = scratch.from(updatesOffset_).workspace;
        kernels_.load(scratch.workspace, line.output, axis.outputStride, axis.extent);
        for (int64_t first = 0; first < axis.count; first += kPiece) {
            const int64_t count = std::min<int64_t>(kPiece, axis.count - first);
            kernels_.load(updates, advance(line.updates, first * axis.updateStride * elementBytes_), axis.updateStride,
                          count);
            walk_({scratch.workspace, updates, advance(line.indices, first * axis.indexStride * axis.indexType.bytes)},
                  {count, axis.extent, 1, 1, axis.indexStride, axis.indexType}, {}, p_.rule);
        }
        kernels_.store(scratch.workspace, line.output, axis.outputStride, axis.extent);
    }

    Problem p_;
    Loop rest_;
    Loop::Dim across_;
    int64_t elementBytes_;
    void (*walk_)(const Buffers &, const Axis &, const Loop::Dim &, const Rule &);
    cpu::Work work_;
    int64_t together_ = 1;
    CpuKernels kernels_{};
    WorkspaceLayout ofThread_;
    size_t updatesOffset_ = 0;
};

} // namespace

Plan<Buffers> planInOrder(const cpu::Device &device, const Problem &problem) {
    const InOrder plan(device, problem);
    return {plan.workspace(), plan};
}

} // namespace infini::scattering
