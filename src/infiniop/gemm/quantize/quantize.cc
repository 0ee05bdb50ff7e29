#include "infiniop/gemm/quantize/quantize.h"

#include "infiniop/core/scalar.h"
#include "infiniop/elementwise/copy/staged.h"

namespace infini::quantize {

Plan<Args> planTensor(const Device &device, Job job, const Tensor &x_packed, const Tensor &x_scale, const Tensor &x) {
    requireDtype(NAMED(x), kFloatsUpTo32);
    requireDtype(NAMED(x_packed), {INFINI_DTYPE_I8});
    requireShape(NAMED(x_packed), x.shape, NAMED(x));
    requireDtype(NAMED(x_scale), {kF32});
    requireOneElement(NAMED(x_scale));
    if (x.empty()) return {};

    const bool encodes = job == Job::kEncodeTensor;
    const Loop::Dim row = Loop(x.shape, {x_packed.strides, x.strides}).take(0);
    const bool hasRows = row.strides[0] == 1 && row.strides[1] == 1;
    WorkspaceLayout layout;
    const copy::StagedInput from(device, encodes ? x : x_packed, hasRows || (encodes ? x : x_packed).isDense(), layout);
    const copy::StagedOutput to(device, encodes ? x_packed : x, hasRows || (encodes ? x_packed : x).isDense(), layout);
    Loop rows(x.shape, {(encodes ? to.tensor : from.tensor).strides, (encodes ? from.tensor : to.tensor).strides, {}});
    const int64_t width = rows.take(0).extent;
    return {layout.size(),
            [=, convert = planOn(device, Problem{job, x.dtype, rows, width})](const Args &given, Context context) {
                Args args = given;
                void *&source = encodes ? args.values : args.codes;
                void *&target = encodes ? args.codes : args.values;
                source = const_cast<void *>(from.prepare(source, context));
                target = to.target(target, context);
                convert.run(args, context);
                to.deliver(encodes ? given.codes : given.values, context);
            }};
}

} // namespace infini::quantize
