#include "infiniop/gemm/quantize/activations.h"
#include "infiniop/devices/cpu/converter.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/gemm/quantize/cpu/row_kernels.h"

namespace infini::quantize {
namespace {

// A row is widened, transformed, measured and encoded in the cache. A whole tensor's scale takes a pass of its own.
class CpuQuantizer {
public:
    CpuQuantizer(const cpu::Device &device, const Activations &problem)
        : p_(problem), kernels_(rowKernelsFor(device.isa)), ofX_(device.isa, p_.x.dtype),
          ofWeight_(device.isa, p_.weight ? p_.weight->dtype : kF32), width_(p_.codes.shape[1]),
          pitch_(roundUp(p_.x.shape[1], kWorkspaceAlignment)), work_{p_.codes.shape[0],
                                                                     cpu::grainFor(p_.x.shape[1] * sizeOf(kF32))} {
        work_.maxThreads = cpu::threadsFor(work_);
        layout_.reserve(work_.maxThreads * pitch_, sizeof(float));
        weight_ = layout_.reserve(p_.weight ? width_ : 0, sizeof(float));
        largest_ = layout_.reserve(measuresTensor() ? work_.count : 0, sizeof(float));
    }

    size_t workspace() const { return layout_.size(); }

    void operator()(const Activations::Args &args, Context context) const {
        auto *scales = static_cast<float *>(args.scales);
        if (p_.weight) ofWeight_.widen(floatsAt(context, weight_), args.weight, 0, width_, p_.weight->strides[0]);
        if (measuresTensor()) {
            float *ofRows = floatsAt(context, largest_);
            forEachRow(args, context,
                       [&](int64_t row, const float *values) { ofRows[row] = kernels_.largest(values, width_); });
            *scales = scaleOf(ofRows, work_.count);
        }
        const float *shared = p_.isStatic ? static_cast<const float *>(args.staticScale) : scales;
        const auto encode = p_.codes.dtype == INFINI_DTYPE_F8 ? kernels_.encodeF8 : kernels_.encodeI8;
        const int64_t groupSize = p_.granularity == Granularity::kGroups ? kGroup : width_;
        forEachRow(args, context, [&](int64_t row, const float *values) {
            int8_t *codes = static_cast<int8_t *>(args.codes) + row * p_.codes.strides[0];
            if (p_.granularity == Granularity::kTensor) return encode(codes, values, width_, *shared);
            for (int64_t group = 0, first = 0; first < width_; ++group, first += groupSize) {
                const int64_t count = std::min(groupSize, width_ - first);
                const float scale = scaleOf(values + first, count);
                scales[row * p_.scales.strides[0] + group * p_.scales.strides[1]] = scale;
                encode(codes + first, values + first, count, scale);
            }
        });
    }

private:
    static float *floatsAt(Context context, size_t offset) {
        return static_cast<float *>(context.from(offset).workspace);
    }

    bool measuresTensor() const { return p_.granularity == Granularity::kTensor && !p_.isStatic; }

    float scaleOf(const float *values, int64_t count) const {
        const float largest = kernels_.largest(values, count);
        return largest == 0 ? 1 : std::max(largest / limitOf(p_.codes.dtype), 0x1p-126F);
    }

    template <class Visit> void forEachRow(const Activations::Args &args, Context context, const Visit &visit) const {
        const float *weight = p_.weight ? floatsAt(context, weight_) : nullptr;
        cpu::parallelFor(work_, [&](int64_t begin, int64_t end, int thread) {
            float *values = floatsAt(context, 0) + thread * pitch_;
            for (int64_t row = begin; row < end; ++row) {
                ofX_.widen(values, args.x, row * p_.x.strides[0], p_.x.shape[1]);
                if (p_.prologue == Prologue::kRmsNorm) kernels_.rmsNorm(values, weight, width_, p_.epsilon);
                if (p_.prologue == Prologue::kSwiglu) kernels_.swiglu(values, values + width_, width_);
                visit(row, values);
            }
        });
    }

    Activations p_;
    RowKernels kernels_;
    cpu::Converter ofX_, ofWeight_;
    int64_t width_, pitch_;
    cpu::Work work_;
    WorkspaceLayout layout_; // A row for each thread comes first.
    size_t weight_, largest_;
};

PlanFor<Activations> planCpuActivations(const cpu::Device &device, const Activations &problem) {
    const CpuQuantizer quantizer(device, problem);
    return {quantizer.workspace(), quantizer};
}

} // namespace
} // namespace infini::quantize

BACKEND(quantize, Activations, cpu, planCpuActivations)
