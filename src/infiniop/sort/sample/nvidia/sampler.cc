#include "infiniop/sort/sample/sampler.h"

#include "infiniop/sort/sample/nvidia/teams.h"

namespace infini::sample {
namespace {

int64_t rowStrideOf(const std::optional<Tensor> &layout) { return layout ? layout->strides[0] : 0; }

template <class T, class Data> Strided<T> stridedOf(Data *data, const std::optional<Tensor> &layout) {
    return {layout ? static_cast<T *>(data) : nullptr, rowStrideOf(layout)};
}

// Works on tiles of rows, whose scores take the start of the workspace if the logits have to be processed.
class NvidiaSampler {
public:
    NvidiaSampler(const nvidia::Device &device, const Draw &p)
        : p_(p), isProcessed_(p.bias || p.penalties || p.bitmask),
          dtype_(isProcessed_ ? kF32 : p.logits.dtype), layout_{p.rows(), p.vocabulary(),
                                                                isProcessed_ ? roundUp(p.vocabulary(), 4)
                                                                             : p.logits.strides[0],
                                                                p.tokens.strides[0], indexTypeOf(p.tokens.dtype)},
          tileRows_(std::clamp<int64_t>(isProcessed_ ? kMostScores / layout_.pitch : kMostScores, 1, p.rows())),
          teams_(device.traits, tileRows_, p.vocabulary() * sizeOf(dtype_)), domains_(p.domains()) {
        for (const Domain &domain : domains_)
            ranges_.push_back(indexRange(device, domain.roundedName, domain.least, domain.most));
        const auto load = [&](const char *file, const char *kernel, Dtype dtype) {
            return device.load(
                {.file = file, .kernels = {fmt::format("sample::{}<{}>", kernel, nvidia::typeName(dtype))}})[0];
        };
        if (isProcessed_) {
            process_ = load("infiniop/sort/sample/cuda/scores.cuh", "processScores", p.logits.dtype);
            workspace_.reserve(tileRows_ * layout_.pitch, sizeof(float));
        }
        if (p.isGreedy() && !p.probs) {
            maxima_ = workspace_.reserve(
                static_cast<int64_t>(greedy_.emplace(device, teams_, dtype_, tileRows_).workspace()));
        } else {
            draw_ = load("infiniop/sort/sample/cuda/sampler.cuh", "drawTokens", dtype_);
        }
    }

    size_t workspace() const { return workspace_.size(); }

    void operator()(const SamplerArgs &args, Context context) const {
        for (int64_t first = 0; first < p_.rows(); first += tileRows_) {
            Batch batch = batchOf(layout_, dtype_, args.tokens, args.logits, first, tileRows_);
            if (isProcessed_) {
                process(args, first, batch.layout.rows, context);
                batch.logits = context.workspace;
            }
            greedy_ ? greedy_->launch(batch, context.from(maxima_)) : draw(args, first, batch, context.stream);
        }
    }

private:
    static constexpr int64_t kMostScores = 1 << 24;

    Parameter parameterOf(const SamplerArgs &args, const void *SamplerArgs::*data, int column = 0) const {
        for (size_t i = 0; i < domains_.size(); ++i) {
            const Domain &domain = domains_[i];
            if (domain.data == data && column-- == 0)
                return {{static_cast<const float *>(args.*data) + domain.offset, domain.values.strides[0]}, ranges_[i]};
        }
        return {};
    }

    void process(const SamplerArgs &args, int64_t first, int64_t rows, Context context) const {
        const ScoreParams params{
            .scores = {static_cast<float *>(context.workspace), layout_.pitch},
            .logits = {args.logits, p_.logits.strides[0]},
            .firstRow = first,
            .vocabulary = static_cast<int>(p_.vocabulary()),
            .blocksPerRow = static_cast<int>(ceilDiv(p_.vocabulary(), int64_t{kScoreThreads} * kScoresPerThread)),
            .bias = stridedOf<const float>(args.bias, p_.bias),
            .counts = stridedOf<const int>(args.counts, p_.counts),
            .bitmask = stridedOf<const unsigned>(args.bitmask, p_.bitmask),
            .repetition = parameterOf(args, &SamplerArgs::penalties, 0),
            .frequency = parameterOf(args, &SamplerArgs::penalties, 1),
            .presence = parameterOf(args, &SamplerArgs::penalties, 2)};
        process_.launch({rows * params.blocksPerRow, kScoreThreads}, context.stream, &params);
    }

    void draw(const SamplerArgs &args, int64_t first, Batch batch, void *stream) const {
        const nvidia::LaunchShape shape = teams_.shapeOf(draw_, batch.layout.rows, true, stream);
        batch.team = static_cast<int>(shape.cluster);
        const DrawParams params{
            .batch = batch,
            .firstRow = first,
            .probs = stridedOf<float>(args.probs, p_.probs),
            .temperature = parameterOf(args, &SamplerArgs::temperature),
            .topP = parameterOf(args, &SamplerArgs::topP),
            .minP = parameterOf(args, &SamplerArgs::minP),
            .uniforms = parameterOf(args, &SamplerArgs::uniforms),
            .topK = {stridedOf<const void>(args.topK, p_.topK), p_.topK ? indexTypeOf(p_.topK->dtype) : IndexType{}},
            .rngState = {stridedOf<const unsigned long long>(args.rngState, p_.rngState),
                         p_.rngState ? p_.rngState->strides[1] : 0}};
        draw_.launch(shape, stream, &params);
    }

    Draw p_;
    bool isProcessed_;
    Dtype dtype_;   // Of what the tokens are drawn from.
    Layout layout_; // Likewise.
    int64_t tileRows_;
    Teams teams_;
    std::vector<Domain> domains_;
    std::vector<IndexRange> ranges_;
    nvidia::Kernel process_, draw_;
    std::optional<GreedyKernels> greedy_;
    WorkspaceLayout workspace_;
    size_t maxima_ = 0;
};

Plan<SamplerArgs> planNvidiaDraw(const nvidia::Device &device, const Draw &p) {
    const NvidiaSampler sampler(device, p);
    return {sampler.workspace(), sampler};
}

} // namespace
} // namespace infini::sample

BACKEND(sample, Draw, nvidia, planNvidiaDraw)
