#include "infiniop/devices/jit/usual.h"

#include "infiniop/devices/jit/other_sizes.h"

#include <infiniop/ops/general_attention.h>

namespace infini::jit {
namespace {

class UsualStep {
public:
    UsualStep(Device &device, Dtype dtype, int64_t tokens) : device_(device), dtype_(dtype), tokens_(tokens) {}

    void attention(int64_t headSize) const {
        constexpr int64_t kHeads = 32, kKvHeads = 8, kPages = 64, kPageSize = 256, kPositions = 4096;
        const Tensor q = floats({tokens_, kHeads, headSize}), kv = floats({tokens_, kKvHeads, headSize});
        const Tensor cache = floats({kPages, kKvHeads, kPageSize, headSize});
        const Tensor indices = integers({tokens_}), tables = integers({tokens_, kPages});
        const Tensor length = integers({1}), table = integers({1, kPages});
        const infiniopValue_t scale{.real = 1};
        create("PagedAttentionPrefill", {q, q, cache, cache, table, length, integers({2}), {}}, {scale});
        create("PagedAttention", {q, q, cache, cache, tables, indices, {}}, {scale});
        const infiniopAttentionOptions_t causal{.size = sizeof(causal), .causal = 1};
        const Tensor prompt = q.permuted({Tensor::kNewAxis, 1, 0, 2});
        create("GeneralAttention", {prompt, {}, prompt, cache, cache, length, table}, {{.pointer = &causal}});

        create("PagedCaching", {cache, cache, kv, kv, indices});
        const Tensor angles = floats({kPositions, headSize / 2}), wideAngles = Tensor::dense(kF32, angles.shape);
        const infiniopValue_t halves{.integer = 1}, pairs{.integer = 0};
        for (const infiniopValue_t algo : {halves, pairs}) create("RoPE", {q, q, indices, angles, angles}, {algo});
        create("NormRoPECaching", {q, q, kv, kv, cache, cache, indices, indices, wideAngles, wideAngles},
               {halves, kEpsilon, {.real = 0}});
        create("RMSNorm", {q, q, floats({headSize})}, {kEpsilon});
    }

    void rest(int64_t width) const {
        constexpr int64_t kVocabulary = 128'000;
        const Tensor x = floats({tokens_, width}), weight = floats({width});
        const Tensor inner = floats({tokens_, 4 * width}), gateUp = floats({tokens_, 8 * width});
        const Tensor gate = gateUp.narrowed(-1, 4 * width), logits = floats({tokens_, kVocabulary});
        create("RMSNorm", {x, x, weight}, {kEpsilon});
        create("AddRMSNorm", {x, x, x, x, weight}, {kEpsilon});
        for (const auto &[y, input] : {std::pair(&x, &x), {&gateUp, &x}, {&x, &inner}, {&logits, &x}})
            create("Gemm", {*y, *input, floats({y->shape[1], input->shape[1]}).permuted({1, 0})});
        if (tokens_ == 1)
            create("RMSNormGemm", {x, x, weight, floats({width, width})}, {kEpsilon, {.pointer = nullptr}});
        create("SwiGLU", {inner, gate, gate});
        create("SiluAndMul", {inner, gateUp});
        create("Add", {x, x, x});
        create("Rearrange", {inner, gate});
        create("Embedding", {x, integers({tokens_}), floats({kVocabulary, width})});
        create("RandomSample", {integers({}), floats({kVocabulary})});
        create("Sampler", {integers({tokens_}), {}, {}, {}, {}, logits});
    }

private:
    static constexpr infiniopValue_t kEpsilon{.real = 1e-5};

    Tensor floats(const Dims &shape) const { return Tensor::dense(dtype_, shape); }
    static Tensor integers(const Dims &shape) { return Tensor::dense(kI32, shape); }

    // Any further tensors are absent.
    void create(const char *name, const std::vector<std::optional<Tensor>> &tensors,
                std::initializer_list<infiniopValue_t> scalars = {}) const {
        const auto check = [](infiniStatus_t status) {
            if (status != INFINI_STATUS_SUCCESS) throw Error(status, infiniGetLastError());
        };
        const infiniopOperatorInfo_t *info = nullptr;
        check(infiniopFindOperator(name, &info));
        std::vector<InfiniopTensorDescriptor> descriptors(tensors.size());
        std::vector<infiniopValue_t> values(info->num_tensors, {.pointer = nullptr});
        for (size_t i = 0; i < tensors.size(); ++i) {
            if (const std::optional<Tensor> &tensor = tensors[i]) values[i].pointer = &(descriptors[i] = {*tensor});
        }
        values.insert(values.end(), scalars);
        InfiniopDescriptor *created = nullptr;
        check(infiniopCreateOperator(info, &device_, &created, values.data()));
        info->destroy(created);
    }

    Device &device_;
    Dtype dtype_;
    int64_t tokens_;
};

} // namespace

void createUsualOperators(Device &device, Dtype dtype, int64_t width, int64_t tokens) {
    const auto createStep = [&](int64_t count) {
        const UsualStep step(device, dtype, count);
        step.attention(128);
        step.rest(width);
        step.attention(64);
    };
    createStep(tokens);
    std::ranges::for_each(kRowCounts, createStep);
}

} // namespace infini::jit
