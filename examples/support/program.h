#pragma once

#include "examples/support/tensor.h"

#include <infiniccl.h>

#include <array>
#include <functional>
#include <optional>

namespace example {

struct PagedCache {
    Tensor k, v; // [pages, heads, tokens in a page, head size]
};

struct RopeTables {
    Tensor sin, cos; // F32 [positions, pairs]
};

// RMS norms of each head, which multiply by offset + weight.
struct HeadNorms {
    std::optional<Tensor> queryWeight, keyWeight;
    float epsilon, offset;
};

struct Routes {
    Tensor experts, weights; // I32 and F32 [tokens, choices]
};

struct SamplerInputs {
    std::optional<Tensor> temperature, topK, topP, minP, rngState, penalties, tokenCounts;
};

// A quantised layer's weight, scales, zeros, g_idx and global_scale, as a checkpoint has them.
using StoredWeights = std::array<std::optional<Tensor>, 5>;

// A factor of a product: activations, the weights of [outputs, inputs], or a stack of those.
struct Matrix {
    size_t bytes() const { return values.bytes() + (scales ? scales->bytes() : 0); }

    Tensor values;
    std::optional<Tensor> scales = {};                 // Of each row, if the values are F8.
    std::optional<infiniopPackedLayout_t> layout = {}; // If they are packed bytes.
};

// What a GEMM does to its sums, in this order.
struct Epilogue {
    std::optional<Tensor> bias = {};
    infiniopGemmActivation_t activation = INFINIOP_GEMM_ACTIVATION_NONE;
    std::optional<Tensor> residual = {};
};

// A fixed sequence of operators on fixed tensors. Each method creates a descriptor and appends its run.
class Program {
public:
    explicit Program(const Device &device) : device_(device) {}

    // b is broadcast to the shape of c.
    void add(const Tensor &c, const Tensor &a, const Tensor &b);
    // Adds x to the sum, and normalises that.
    void addRmsNorm(const Tensor &y, const Tensor &sum, const Tensor &x, const Tensor &weight, float epsilon);
    // Sums x over the ranks.
    void allReduce(const Tensor &x, infinicclComm_t ranks);
    void convert(const Tensor &dst, const Tensor &src) { evaluate("y = x", dst, {{"x", src}}); }
    void copy(const Tensor &dst, const Tensor &src);
    void embedding(const Tensor &output, const Tensor &indices, const Tensor &table);
    // A fused expression whose output is named y.
    void evaluate(const std::string &text, const Tensor &y, const std::vector<std::pair<std::string, Tensor>> &inputs);
    void gelu(const Tensor &y, const Tensor &x);
    void gemm(const Tensor &c, const Tensor &a, const Tensor &b, float alpha = 1, float beta = 0);
    void layerNorm(const Tensor &y, const Tensor &x, const Tensor &weight, const Tensor &bias, float epsilon);
    // Gives a stack, with a row of bytes for each matrix.
    Matrix pack(std::span<const StoredWeights> matrices, const std::string &format, size_t inputs);
    void packedLinear(const Tensor &y, const Tensor &x, const Matrix &weights, const std::optional<Tensor> &bias);
    // To F8 by rows, after an RMS norm if that has a weight.
    void quantise(const Matrix &y, const Tensor &x, const std::optional<Tensor> &normWeight = {}, float epsilon = 0);
    void rmsNorm(const Tensor &y, const Tensor &x, const Tensor &weight, float epsilon);
    void rmsNormGemm(const Tensor &y, const Tensor &x, const Tensor &normWeight, float epsilon, const Matrix &weights,
                     const Epilogue &epilogue);
    void sample(const Tensor &tokens, const Tensor &logits, const SamplerInputs &inputs);
    void scaledGemm(const Tensor &y, const Matrix &x, const Matrix &weights, const Epilogue &epilogue);
    void siluAndMul(const Tensor &y, const Tensor &x);
    void softmax(const Tensor &y, const Tensor &x);

    // Normalises and rotates q in place, and k on its way into the cache.
    void normRopeCaching(const Tensor &q, const Tensor &k, const Tensor &v, const PagedCache &cache,
                         const Tensor &positions, const Tensor &slots, const RopeTables &rope, const HeadNorms &norms);
    // Causal, for [sequences, heads, queries, head size], or with the sequences' starts for [tokens, heads, head size].
    // A window of 0 is none.
    void attention(const Tensor &out, const Tensor &q, const PagedCache &cache, const Tensor &lengths,
                   const Tensor &tables, const std::optional<Tensor> &starts, float scale, size_t window);

    // Chooses by the softmax of the scores.
    void route(const Routes &routes, const Tensor &scores, bool renormalises);
    // With SwiGLU.
    void experts(const Tensor &y, const Tensor &x, const Routes &routes, const Matrix &gateUp, const Matrix &down);

    // Queues the sequence on the device's stream. On NVIDIA the first time captures it as a graph, which is replayed.
    void start();
    // And waits for it.
    void run();

private:
    using Descriptor = InfiniopDescriptor *;
    struct Scratch {
        void *memory;
        size_t size;
        infinirtStream_t stream;
    };
    using Launch = std::function<infiniStatus_t(Descriptor, Scratch)>;
    struct Step {
        std::shared_ptr<InfiniopDescriptor> descriptor;
        Launch launch; // Holds its tensors.
    };

    // `workspaceSize` is null for an operator without a workspace.
    void append(Descriptor descriptor, infiniStatus_t (*workspaceSize)(Descriptor, size_t *),
                infiniStatus_t (*destroy)(Descriptor), Launch launch);
    void launchAll() const;

    const Device &device_;
    std::vector<Step> steps_;
    size_t workspaceSize_ = 0;
    std::optional<Tensor> workspace_;
    std::shared_ptr<void> graph_;
};

} // namespace example
