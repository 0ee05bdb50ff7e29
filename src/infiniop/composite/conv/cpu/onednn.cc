#include "infiniop/composite/conv/cpu/onednn.h"

#ifdef INFINI_WITH_ONEDNN

#include "infiniop/devices/cpu/onednn.h"

namespace infini::conv {
namespace {

using namespace onednn;
using Layout = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;

Layout denseLayout(Dtype dtype, const Dims &shape) {
    Dims strides(shape.size());
    for (size_t d = 0; d < shape.size(); ++d) strides[d] = product(DimsView(shape).subspan(d + 1));
    return {shape, typeOf(dtype), strides};
}

Layout layoutOf(const Tensor &tensor, Tag tag) { return {tensor.shape, typeOf(tensor.dtype), tag}; }

dnnl::convolution_forward::primitive_desc describe(const Convolution &slab, const Layout &x, const Layout &y) {
    const Layout bias = slab.bias ? denseLayout(slab.bias->dtype, slab.bias->shape) : Layout();
    Dims steps;
    Dims gaps;
    Dims padding;
    for (const gathering::Sliding &window : slab.windows) {
        steps.push_back(window.step);
        gaps.push_back(window.dilation - 1);
        padding.push_back(window.padding);
    }
    const auto described = [&](const auto &make) {
        return make(dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, x,
                    layoutOf(slab.w, Tag::any), bias, y, steps, gaps, padding, padding);
    };
    return described([](const auto &...arguments) -> dnnl::convolution_forward::primitive_desc {
#if DNNL_VERSION_MAJOR >= 3
        return {engine(), arguments..., shareable(), true};
#else
        return {dnnl::convolution_forward::desc(arguments...), shareable(), engine(), true};
#endif
    });
}

// Left to itself oneDNN puts the channels last. In F32, blocks of 16 compute as fast and are quicker to reorder.
dnnl::convolution_forward::primitive_desc choose(const Convolution &slab) {
    constexpr Tag kBlocked[] = {Tag::aBc16b, Tag::aBcd16b, Tag::aBcde16b};
    const bool hasFewChannels = slab.x.shape[1] < 4; // Such an input is read as it is.
    if (slab.x.dtype == kF32 && slab.y.shape[1] % 16 == 0 && (hasFewChannels || slab.x.shape[1] % 16 == 0)) {
        const Tag blocked = kBlocked[slab.windows.size() - 1];
        auto chosen = describe(slab, hasFewChannels ? denseLayout(kF32, slab.x.shape) : layoutOf(slab.x, blocked),
                               layoutOf(slab.y, blocked));
        if (isOptimised(chosen)) return chosen;
    }
    return describe(slab, layoutOf(slab.x, Tag::any), layoutOf(slab.y, Tag::any));
}

// A dense tensor, and its copy in the workspace if the primitive wants another layout.
class Reordered {
public:
    Reordered(const Tensor &tensor, const Layout &wanted, bool isOutput, WorkspaceLayout &layout)
        : dense_(denseLayout(tensor.dtype, tensor.shape)), wanted_(wanted) {
        if (dense_ == wanted_) return;
        const dnnl::reorder::primitive_desc chosen(engine(), isOutput ? wanted_ : dense_, engine(),
                                                   isOutput ? dense_ : wanted_, shareable());
        reorder_ = dnnl::reorder(chosen);
        scratch_ = chosen.scratchpad_desc();
        offset_ = layout.reserve(static_cast<int64_t>(wanted_.get_size()));
        scratchOffset_ = layout.reserve(static_cast<int64_t>(scratch_.get_size()));
    }

    // What the primitive takes.
    dnnl::memory memory(const void *data, Context context) const {
        return memoryAt(wanted_, reorder_ ? context.from(offset_).workspace : data);
    }
    dnnl::memory load(const void *data, Context context, const dnnl::stream &stream) const {
        dnnl::memory loaded = memory(data, context);
        if (reorder_) reorder(loaded, memoryAt(dense_, data), context, stream);
        return loaded;
    }
    void store(void *data, const dnnl::memory &result, Context context, const dnnl::stream &stream) const {
        if (reorder_) reorder(memoryAt(dense_, data), result, context, stream);
    }

private:
    void reorder(const dnnl::memory &to, const dnnl::memory &from, Context context, const dnnl::stream &stream) const {
        const dnnl::memory scratch = memoryAt(scratch_, context.from(scratchOffset_).workspace);
        static_cast<const dnnl::primitive &>(reorder_).execute(
            stream, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}, {DNNL_ARG_SCRATCHPAD, scratch}});
    }

    Layout dense_, wanted_, scratch_;
    dnnl::reorder reorder_;
    size_t offset_ = 0, scratchOffset_ = 0;
};

// oneDNN's kernels count in 32 bits.
bool isSmallEnough(const Convolution &slab) {
    constexpr int64_t kMostBytes = 1 << 30;
    constexpr int64_t kMostSetting = 1 << 15;
    return std::max({slab.x.denseBytes(), slab.y.denseBytes(), slab.w.denseBytes()}) < kMostBytes &&
           std::ranges::all_of(slab.windows, [](const gathering::Sliding &window) {
               return std::max({window.step, window.padding, window.dilation}) < kMostSetting;
           });
}

// Reads and writes all tensors as if they were dense.
std::optional<Plan<Args>> planDense(const Convolution &problem, int threads) {
    // Slabs of images keep the reordered copies in the cache, and bound the workspace. They have one size, so the
    // last may overlap the one before it.
    constexpr int64_t kBytesPerThread = 2 << 20;
    const int64_t batch = problem.y.shape[0];
    const int64_t xBytes = problem.x.denseBytes() / batch;
    const int64_t yBytes = problem.y.denseBytes() / batch;
    const int64_t fitting = std::max<int64_t>(threads * kBytesPerThread / std::max(xBytes, yBytes), 1);
    const int64_t images = ceilDiv(batch, ceilDiv(batch, fitting));
    Convolution slab = problem;
    slab.x.shape[0] = slab.y.shape[0] = images;
    if (!isSmallEnough(slab)) return {};

    const ScopedThreads limit(threads);
    const dnnl::convolution_forward::primitive_desc chosen = choose(slab);
    if (!isOptimised(chosen)) return {};
    const dnnl::convolution_forward primitive(chosen);
    const Layout biasLayout = chosen.bias_desc();
    const Layout scratch = chosen.scratchpad_desc();

    WorkspaceLayout layout;
    const Reordered x(slab.x, chosen.src_desc(), false, layout);
    const Reordered w(slab.w, chosen.weights_desc(), false, layout);
    const Reordered y(slab.y, chosen.dst_desc(), true, layout);
    const size_t scratchOffset = layout.reserve(static_cast<int64_t>(scratch.get_size()));

    const auto run = [=, hasBias = problem.bias.has_value()](const Args &args, Context context) {
        const ScopedThreads team(threads);
        const dnnl::stream stream(engine());
        std::unordered_map<int, dnnl::memory> operands{
            {DNNL_ARG_WEIGHTS, w.load(args.w, context, stream)},
            {DNNL_ARG_SCRATCHPAD, memoryAt(scratch, context.from(scratchOffset).workspace)}};
        if (hasBias) operands[DNNL_ARG_BIAS] = memoryAt(biasLayout, args.bias);
        for (int64_t done = 0; done < batch; done += images) {
            const int64_t image = std::min(done, batch - images);
            void *output = advance(args.y, image * yBytes);
            operands[DNNL_ARG_SRC] = x.load(advance(args.x, image * xBytes), context, stream);
            operands[DNNL_ARG_DST] = y.memory(output, context);
            primitive.execute(stream, operands);
            y.store(output, operands[DNNL_ARG_DST], context, stream);
        }
    };
    return Plan<Args>{layout.size(), run};
}

} // namespace

std::optional<Plan<Args>> planOneDnn(const Device &device, const Convolution &problem, int threads) {
    std::optional<Plan<Args>> dense = planDense(problem, threads);
    if (!dense) return {};
    PlanBuilder<Args> plan(device);
    const auto input = [&](const void *const &pointer, const Tensor &tensor) {
        return plan.stageInput(plan.argument(pointer, tensor), tensor.isDense());
    };
    const Buffer x = input(plan.args.x, problem.x);
    const Buffer w = input(plan.args.w, problem.w);
    const Buffer bias = problem.bias ? input(plan.args.bias, *problem.bias) : Buffer{};
    plan.add(*std::move(dense), plan.stageOutput(plan.argument(plan.args.y, problem.y), problem.y.isDense()), x, w,
             bias);
    return plan.finish();
}

} // namespace infini::conv

#else

std::optional<infini::Plan<infini::conv::Args>> infini::conv::planOneDnn(const Device &, const Convolution &, int) {
    return {};
}

#endif
