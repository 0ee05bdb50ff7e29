#include "infiniop/composite/conv/cpu/onednn.h"

#ifdef INFINI_WITH_ONEDNN

#include "infiniop/core/images.h"
#include "infiniop/devices/cpu/onednn.h"

namespace infini::conv {
namespace {

using namespace onednn;
using Layout = dnnl::memory::desc;
using Description = dnnl::convolution_forward::primitive_desc;
using Tag = dnnl::memory::format_tag;

// Whether oneDNN can be given the tensor as it is.
bool isPlain(const Tensor &tensor) { return tensor.isDense() || isChannelsLast(tensor); }

// Of a plain tensor, or of the dense copy of another. Unlike a Tensor's, they are not 0 for an extent of 1.
Dims plainStrides(const Tensor &tensor) {
    const bool last = isChannelsLast(tensor);
    const Dims shape = last ? withAxisLast(tensor, 1).shape : tensor.shape;
    Dims strides(shape.size());
    for (size_t d = 0; d < shape.size(); ++d) strides[d] = product(DimsView(shape).subspan(d + 1));
    if (last) std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
    return strides;
}

Layout plainLayout(const Tensor &tensor) { return {tensor.shape, typeOf(tensor.dtype), plainStrides(tensor)}; }

// With an axis for the groups, if there are several.
Tensor weightsOf(const Convolution &problem) {
    Tensor w{problem.w.dtype, problem.w.shape, plainStrides(problem.w)};
    if (problem.groups == 1) return w;
    w.shape[0] /= problem.groups;
    w.strides.insert(w.strides.begin(), w.shape[0] * w.strides[0]);
    w.shape.insert(w.shape.begin(), problem.groups);
    return w;
}

Layout layoutOf(const Tensor &tensor, Tag tag) { return {tensor.shape, typeOf(tensor.dtype), tag}; }

Description describe(const Convolution &slab, const Layout &x, const Layout &y) {
    const Layout w = layoutOf(weightsOf(slab), Tag::any);
    const Layout bias = slab.bias ? plainLayout(*slab.bias) : Layout();
    Dims steps;
    Dims gaps;
    Dims before;
    for (const gathering::Sliding &window : slab.windows) {
        steps.push_back(window.step);
        gaps.push_back(window.dilation - 1);
        before.push_back(window.padding);
    }
    const auto described = [&](const auto &make) {
        return make(dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, x, w, bias, y, steps, gaps,
                    before, paddingAfter(slab));
    };
    return described([](const auto &...arguments) -> Description {
#if DNNL_VERSION_MAJOR >= 3
        return {engine(), arguments..., shareable(), true};
#else
        return {dnnl::convolution_forward::desc(arguments...), shareable(), engine(), true};
#endif
    });
}

// Left to itself oneDNN puts the channels last. In F32, blocks of 16 compute as fast, and are quicker to reorder from
// channels first.
Description choose(const Convolution &slab) {
    constexpr Tag kLast[] = {Tag::acb, Tag::acdb, Tag::acdeb};
    constexpr Tag kBlocked[] = {Tag::aBc16b, Tag::aBcd16b, Tag::aBcde16b};
    const int64_t groups = slab.x.shape[1] == slab.groups && slab.y.shape[1] == slab.groups ? 1 : slab.groups;
    const auto fillsBlocks = [&](const Tensor &tensor) { return tensor.shape[1] / groups % 16 == 0; };
    const bool hasFewChannels = slab.x.shape[1] < 4; // Such an input is read as it is.
    Description chosen;
    if (isChannelsLast(slab.x) || isChannelsLast(slab.y)) {
        const Tag last = kLast[slab.windows.size() - 1];
        chosen = describe(slab, layoutOf(slab.x, last), layoutOf(slab.y, last));
    } else if (slab.x.dtype == kF32 && fillsBlocks(slab.y) && (hasFewChannels || fillsBlocks(slab.x))) {
        const Tag blocked = kBlocked[slab.windows.size() - 1];
        chosen =
            describe(slab, hasFewChannels ? plainLayout(slab.x) : layoutOf(slab.x, blocked), layoutOf(slab.y, blocked));
    }
    return isOptimised(chosen) ? chosen : describe(slab, layoutOf(slab.x, Tag::any), layoutOf(slab.y, Tag::any));
}

// A plain tensor, and its copy in the workspace if the primitive wants another layout.
class Reordered {
public:
    Reordered(const Layout &plain, const Layout &wanted, bool isOutput, WorkspaceLayout &layout)
        : plain_(plain), wanted_(wanted) {
        if (plain_ == wanted_) return;
        const dnnl::reorder::primitive_desc chosen(engine(), isOutput ? wanted_ : plain_, engine(),
                                                   isOutput ? plain_ : wanted_, shareable());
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
        if (reorder_) reorder(loaded, memoryAt(plain_, data), context, stream);
        return loaded;
    }
    void store(void *data, const dnnl::memory &result, Context context, const dnnl::stream &stream) const {
        if (reorder_) reorder(memoryAt(plain_, data), result, context, stream);
    }

private:
    void reorder(const dnnl::memory &to, const dnnl::memory &from, Context context, const dnnl::stream &stream) const {
        const dnnl::memory scratch = memoryAt(scratch_, context.from(scratchOffset_).workspace);
        static_cast<const dnnl::primitive &>(reorder_).execute(
            stream, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}, {DNNL_ARG_SCRATCHPAD, scratch}});
    }

    Layout plain_, wanted_, scratch_;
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

// Reads and writes the tensors that are not plain as if they were dense.
std::optional<Plan<Args>> planPlain(const Convolution &problem, int threads) {
    // Slabs of images keep the reordered copies in the cache, and bound the workspace. They have one size, so the
    // last may overlap the one before it.
    constexpr int64_t kBytesPerThread = 2 << 20;
    const int64_t batch = problem.y.shape[0];
    const int64_t xBytes = problem.x.denseBytes() / batch;
    const int64_t yBytes = problem.y.denseBytes() / batch;
    const int64_t fitting = std::max<int64_t>(threads * kBytesPerThread / std::max(xBytes, yBytes), 1);
    const int64_t images = ceilDiv(batch, ceilDiv(batch, fitting));
    Convolution slab = problem;
    for (Tensor *tensor : {&slab.x, &slab.y})
        *tensor = (isPlain(*tensor) ? *tensor : Tensor::dense(tensor->dtype, tensor->shape)).narrowed(0, images);
    if (!isSmallEnough(slab)) return {};

    const ScopedThreads limit(threads);
    const Description chosen = choose(slab);
    if (!isOptimised(chosen)) return {};
    const dnnl::convolution_forward primitive(chosen);
    const Layout biasLayout = chosen.bias_desc();
    const Layout scratch = chosen.scratchpad_desc();

    WorkspaceLayout layout;
    const Reordered x(plainLayout(slab.x), chosen.src_desc(), false, layout);
    const Tensor weights = weightsOf(slab);
    const Reordered w({weights.shape, typeOf(weights.dtype), weights.strides}, chosen.weights_desc(), false, layout);
    const Reordered y(plainLayout(slab.y), chosen.dst_desc(), true, layout);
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
    std::optional<Plan<Args>> plain = planPlain(problem, threads);
    if (!plain) return {};
    PlanBuilder<Args> plan(device);
    const auto input = [&](const void *const &pointer, const Tensor &tensor) {
        return plan.stageInput(plan.argument(pointer, tensor), isPlain(tensor));
    };
    const Buffer x = input(plan.args.x, problem.x);
    const Buffer w = input(plan.args.w, problem.w);
    const Buffer bias = problem.bias ? input(plan.args.bias, *problem.bias) : Buffer{};
    plan.add(*std::move(plain), plan.stageOutput(plan.argument(plan.args.y, problem.y), isPlain(problem.y)), x, w,
             bias);
    return plan.finish();
}

} // namespace infini::conv

#else

std::optional<infini::Plan<infini::conv::Args>> infini::conv::planOneDnn(const Device &, const Convolution &, int) {
    return {};
}

#endif
