#include "examples/support/program.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <stdexcept>

namespace example {
namespace {

class OptionalLayout {
public:
    explicit OptionalLayout(const std::optional<Tensor> &tensor) {
        if (tensor) layout_.emplace(*tensor);
    }
    // NOLINTNEXTLINE(google-explicit-constructor)
    operator infiniopTensorDescriptor_t() const { return layout_ ? *layout_ : infiniopTensorDescriptor_t{}; }

private:
    std::optional<Layout> layout_;
};

void *dataOf(const std::optional<Tensor> &tensor) { return tensor ? tensor->data() : nullptr; }

// Packed weights are a stack of one.
Tensor single(const Matrix &weights) {
    return weights.layout ? weights.values.reshaped({weights.values.elements()}) : weights.values;
}

infiniopScaledGemmOptions_t optionsFor(const Matrix &weights, const Epilogue &epilogue) {
    infiniopScaledGemmOptions_t options{};
    options.size = sizeof(options);
    options.activation = epilogue.activation;
    if (weights.layout) options.layout = *weights.layout;
    return options;
}

} // namespace

void Program::add(const Tensor &c, const Tensor &a, const Tensor &b) {
    Descriptor created = nullptr;
    check(
        infiniopCreateAddDescriptor(device_.handle(), &created, Layout(c), Layout(a), Layout(b.broadcast(c.shape()))));
    append(created, infiniopGetAddWorkspaceSize, infiniopDestroyAddDescriptor, [=](Descriptor d, Scratch s) {
        return infiniopAdd(d, s.memory, s.size, c.data(), a.data(), b.data(), s.stream);
    });
}

void Program::addRmsNorm(const Tensor &y, const Tensor &sum, const Tensor &x, const Tensor &weight, float epsilon) {
    Descriptor created = nullptr;
    check(infiniopCreateAddRMSNormDescriptor(device_.handle(), &created, Layout(y), Layout(sum), Layout(x), Layout(sum),
                                             Layout(weight), epsilon));
    append(created, infiniopGetAddRMSNormWorkspaceSize, infiniopDestroyAddRMSNormDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopAddRMSNorm(d, s.memory, s.size, y.data(), sum.data(), x.data(), sum.data(), weight.data(),
                                         s.stream);
           });
}

void Program::allReduce(const Tensor &x, infinicclComm_t ranks) {
    steps_.push_back({nullptr, [=](Descriptor, Scratch s) {
                          return infinicclAllReduce(x.data(), x.data(), x.elements(), x.dtype(), INFINICCL_SUM, ranks,
                                                    s.stream);
                      }});
}

void Program::evaluate(const std::string &text, const Tensor &y,
                       const std::vector<std::pair<std::string, Tensor>> &inputs) {
    std::deque<Layout> layouts;
    std::vector<infiniopNamedTensor_t> named;
    std::vector<const void *> data;
    for (const auto &[name, tensor] : inputs) {
        named.push_back({name.c_str(), layouts.emplace_back(tensor)});
        data.push_back(tensor.data());
    }
    const infiniopNamedTensor_t output{"y", layouts.emplace_back(y)};
    Descriptor created = nullptr;
    check(infiniopCreateFusedDescriptor(device_.handle(), &created, text.c_str(), &output, 1, named.data(),
                                        named.size(), nullptr, 0));
    append(created, infiniopGetFusedWorkspaceSize, infiniopDestroyFusedDescriptor,
           [y, inputs, data](Descriptor d, Scratch s) {
               void *result = y.data();
               return infiniopFused(d, s.memory, s.size, &result, data.data(), nullptr, s.stream);
           });
}

Matrix Program::pack(std::span<const StoredWeights> matrices, const std::string &format, size_t inputs) {
    std::optional<Matrix> stack;
    for (size_t i = 0; i < matrices.size(); ++i) {
        const StoredWeights &parts = matrices[i];
        const OptionalLayout weight(parts[0]), scales(parts[1]), zeros(parts[2]), groups(parts[3]), factor(parts[4]);
        infiniopPackedLayout_t layout;
        check(infiniopGetPackedLayout(device_.handle(), &layout, weight, scales, zeros, groups, factor, format.c_str(),
                                      inputs));
        const auto bytes = static_cast<size_t>(layout.bytes);
        if (!stack) stack = {{INFINI_DTYPE_U8, {matrices.size(), bytes}}, {}, layout};
        if (std::memcmp(&layout, &stack->layout.value(), sizeof(layout)) != 0)
            throw std::runtime_error("the experts are not all quantised alike");
        const Tensor packed = stack->values.sliced(0, i, 1).reshaped({bytes});
        Descriptor created = nullptr;
        check(infiniopCreatePackWeightsDescriptor(device_.handle(), &created, Layout(packed), weight, scales, zeros,
                                                  groups, factor, format.c_str(), inputs));
        append(created, infiniopGetPackWeightsWorkspaceSize, infiniopDestroyPackWeightsDescriptor,
               [=](Descriptor d, Scratch s) {
                   return infiniopPackWeights(d, s.memory, s.size, packed.data(), dataOf(parts[0]), dataOf(parts[1]),
                                              dataOf(parts[2]), dataOf(parts[3]), dataOf(parts[4]), s.stream);
               });
    }
    return stack.value();
}

void Program::packedLinear(const Tensor &y, const Tensor &x, const Matrix &weights, const std::optional<Tensor> &bias) {
    const Tensor packed = single(weights);
    Descriptor created = nullptr;
    check(infiniopCreatePackedLinearDescriptor(device_.handle(), &created, Layout(y), Layout(x), Layout(packed),
                                               OptionalLayout(bias), weights.layout ? &*weights.layout : nullptr));
    append(created, infiniopGetPackedLinearWorkspaceSize, infiniopDestroyPackedLinearDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopPackedLinear(d, s.memory, s.size, y.data(), x.data(), packed.data(), dataOf(bias),
                                           s.stream);
           });
}

void Program::quantise(const Matrix &y, const Tensor &x, const std::optional<Tensor> &normWeight, float epsilon) {
    Descriptor created = nullptr;
    check(infiniopCreateQuantizeDescriptor(device_.handle(), &created, Layout(y.values), OptionalLayout(y.scales),
                                           Layout(x), nullptr, OptionalLayout(normWeight),
                                           normWeight ? INFINIOP_QUANTIZE_RMS_NORM : INFINIOP_QUANTIZE_PLAIN, epsilon));
    append(created, infiniopGetQuantizeWorkspaceSize, infiniopDestroyQuantizeDescriptor, [=](Descriptor d, Scratch s) {
        return infiniopQuantize(d, s.memory, s.size, y.values.data(), dataOf(y.scales), x.data(), nullptr,
                                dataOf(normWeight), s.stream);
    });
}

void Program::copy(const Tensor &dst, const Tensor &src) {
    Descriptor created = nullptr;
    check(
        infiniopCreateRearrangeDescriptor(device_.handle(), &created, Layout(dst), Layout(src.broadcast(dst.shape()))));
    append(created, nullptr, infiniopDestroyRearrangeDescriptor,
           [=](Descriptor d, Scratch s) { return infiniopRearrange(d, dst.data(), src.data(), s.stream); });
}

void Program::embedding(const Tensor &output, const Tensor &indices, const Tensor &table) {
    Descriptor created = nullptr;
    check(
        infiniopCreateEmbeddingDescriptor(device_.handle(), &created, Layout(output), Layout(indices), Layout(table)));
    append(created, nullptr, infiniopDestroyEmbeddingDescriptor, [=](Descriptor d, Scratch s) {
        return infiniopEmbedding(d, output.data(), indices.data(), table.data(), s.stream);
    });
}

void Program::gelu(const Tensor &y, const Tensor &x) {
    Descriptor created = nullptr;
    check(infiniopCreateGeluDescriptor(device_.handle(), &created, Layout(y), Layout(x)));
    append(created, infiniopGetGeluWorkspaceSize, infiniopDestroyGeluDescriptor,
           [=](Descriptor d, Scratch s) { return infiniopGelu(d, s.memory, s.size, y.data(), x.data(), s.stream); });
}

void Program::gemm(const Tensor &c, const Tensor &a, const Tensor &b, float alpha, float beta) {
    Descriptor created = nullptr;
    check(infiniopCreateGemmDescriptor(device_.handle(), &created, Layout(c), Layout(a), Layout(b)));
    append(created, infiniopGetGemmWorkspaceSize, infiniopDestroyGemmDescriptor, [=](Descriptor d, Scratch s) {
        return infiniopGemm(d, s.memory, s.size, c.data(), a.data(), b.data(), alpha, beta, s.stream);
    });
}

void Program::layerNorm(const Tensor &y, const Tensor &x, const Tensor &weight, const Tensor &bias, float epsilon) {
    Descriptor created = nullptr;
    check(infiniopCreateLayerNormDescriptor(device_.handle(), &created, Layout(y), nullptr, nullptr, Layout(x),
                                            Layout(weight), Layout(bias), epsilon));
    append(created, infiniopGetLayerNormWorkspaceSize, infiniopDestroyLayerNormDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopLayerNorm(d, s.memory, s.size, y.data(), nullptr, nullptr, x.data(), weight.data(),
                                        bias.data(), s.stream);
           });
}

void Program::rmsNorm(const Tensor &y, const Tensor &x, const Tensor &weight, float epsilon) {
    Descriptor created = nullptr;
    check(infiniopCreateRMSNormDescriptor(device_.handle(), &created, Layout(y), Layout(x), Layout(weight), epsilon));
    append(created, infiniopGetRMSNormWorkspaceSize, infiniopDestroyRMSNormDescriptor, [=](Descriptor d, Scratch s) {
        return infiniopRMSNorm(d, s.memory, s.size, y.data(), x.data(), weight.data(), s.stream);
    });
}

void Program::rmsNormGemm(const Tensor &y, const Tensor &x, const Tensor &normWeight, float epsilon,
                          const Matrix &weights, const Epilogue &epilogue) {
    const infiniopScaledGemmOptions_t options = optionsFor(weights, epilogue);
    Descriptor created = nullptr;
    check(infiniopCreateRMSNormGemmDescriptor(device_.handle(), &created, Layout(y), Layout(x), Layout(normWeight),
                                              Layout(single(weights)), OptionalLayout(weights.scales),
                                              OptionalLayout(epilogue.bias), epsilon, &options));
    append(created, infiniopGetRMSNormGemmWorkspaceSize, infiniopDestroyRMSNormGemmDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopRMSNormGemm(d, s.memory, s.size, y.data(), x.data(), normWeight.data(),
                                          weights.values.data(), dataOf(weights.scales), dataOf(epilogue.bias),
                                          s.stream);
           });
}

void Program::sample(const Tensor &tokens, const Tensor &logits, const SamplerInputs &inputs) {
    Descriptor created = nullptr;
    check(infiniopCreateSamplerDescriptor(
        device_.handle(), &created, Layout(tokens), nullptr, nullptr, nullptr, nullptr, Layout(logits),
        OptionalLayout(inputs.temperature), OptionalLayout(inputs.topK), OptionalLayout(inputs.topP),
        OptionalLayout(inputs.minP), OptionalLayout(inputs.rngState), nullptr, OptionalLayout(inputs.penalties),
        OptionalLayout(inputs.tokenCounts), nullptr, nullptr));
    append(created, infiniopGetSamplerWorkspaceSize, infiniopDestroySamplerDescriptor, [=](Descriptor d, Scratch s) {
        return infiniopSampler(d, s.memory, s.size, tokens.data(), nullptr, nullptr, nullptr, nullptr, logits.data(),
                               dataOf(inputs.temperature), dataOf(inputs.topK), dataOf(inputs.topP),
                               dataOf(inputs.minP), dataOf(inputs.rngState), nullptr, dataOf(inputs.penalties),
                               dataOf(inputs.tokenCounts), nullptr, nullptr, s.stream);
    });
}

void Program::scaledGemm(const Tensor &y, const Matrix &x, const Matrix &weights, const Epilogue &epilogue) {
    const infiniopScaledGemmOptions_t options = optionsFor(weights, epilogue);
    Descriptor created = nullptr;
    check(infiniopCreateScaledGemmDescriptor(device_.handle(), &created, Layout(y), Layout(x.values),
                                             Layout(single(weights)), OptionalLayout(x.scales),
                                             OptionalLayout(weights.scales), OptionalLayout(epilogue.bias),
                                             OptionalLayout(epilogue.residual), nullptr, &options));
    append(created, infiniopGetScaledGemmWorkspaceSize, infiniopDestroyScaledGemmDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopScaledGemm(d, s.memory, s.size, y.data(), x.values.data(), weights.values.data(),
                                         dataOf(x.scales), dataOf(weights.scales), dataOf(epilogue.bias),
                                         dataOf(epilogue.residual), nullptr, s.stream);
           });
}

void Program::siluAndMul(const Tensor &y, const Tensor &x) {
    Descriptor created = nullptr;
    check(infiniopCreateSiluAndMulDescriptor(device_.handle(), &created, Layout(y), Layout(x)));
    append(
        created, infiniopGetSiluAndMulWorkspaceSize, infiniopDestroySiluAndMulDescriptor,
        [=](Descriptor d, Scratch s) { return infiniopSiluAndMul(d, s.memory, s.size, y.data(), x.data(), s.stream); });
}

void Program::softmax(const Tensor &y, const Tensor &x) {
    Descriptor created = nullptr;
    check(infiniopCreateSoftmaxDescriptor(device_.handle(), &created, Layout(y), Layout(x), -1));
    append(created, infiniopGetSoftmaxWorkspaceSize, infiniopDestroySoftmaxDescriptor,
           [=](Descriptor d, Scratch s) { return infiniopSoftmax(d, s.memory, s.size, y.data(), x.data(), s.stream); });
}

void Program::normRopeCaching(const Tensor &q, const Tensor &k, const Tensor &v, const PagedCache &cache,
                              const Tensor &positions, const Tensor &slots, const RopeTables &rope,
                              const HeadNorms &norms) {
    Descriptor created = nullptr;
    check(infiniopCreateNormRoPECachingDescriptor(
        device_.handle(), &created, Layout(q), Layout(q), Layout(k), Layout(v), Layout(cache.k), Layout(cache.v),
        Layout(positions), Layout(slots), Layout(rope.sin), Layout(rope.cos), nullptr,
        OptionalLayout(norms.queryWeight), OptionalLayout(norms.keyWeight), nullptr, nullptr,
        INFINIOP_ROPE_ALGO_GPT_NEOX, norms.epsilon, norms.offset));
    append(created, infiniopGetNormRoPECachingWorkspaceSize, infiniopDestroyNormRoPECachingDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopNormRoPECaching(d, s.memory, s.size, q.data(), q.data(), k.data(), v.data(),
                                              cache.k.data(), cache.v.data(), positions.data(), slots.data(),
                                              rope.sin.data(), rope.cos.data(), nullptr, dataOf(norms.queryWeight),
                                              dataOf(norms.keyWeight), nullptr, nullptr, s.stream);
           });
}

void Program::attention(const Tensor &out, const Tensor &q, const PagedCache &cache, const Tensor &lengths,
                        const Tensor &tables, const std::optional<Tensor> &starts, float scale, size_t window) {
    infiniopAttentionOptions_t options{};
    options.size = sizeof(options);
    options.scale = scale;
    options.causal = 1;
    options.window_left = static_cast<int32_t>(window);
    Descriptor created = nullptr;
    check(infiniopCreateGeneralAttentionDescriptor(device_.handle(), &created, Layout(out), nullptr, Layout(q),
                                                   Layout(cache.k), Layout(cache.v), Layout(lengths), Layout(tables),
                                                   OptionalLayout(starts), nullptr, nullptr, nullptr, nullptr, nullptr,
                                                   nullptr, nullptr, nullptr, &options));
    append(created, infiniopGetGeneralAttentionWorkspaceSize, infiniopDestroyGeneralAttentionDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopGeneralAttention(d, s.memory, s.size, out.data(), nullptr, q.data(), cache.k.data(),
                                               cache.v.data(), lengths.data(), tables.data(), dataOf(starts), nullptr,
                                               nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, s.stream);
           });
}

void Program::route(const Routes &routes, const Tensor &scores, bool renormalises) {
    Descriptor created = nullptr;
    check(infiniopCreateMoeTopkSoftmaxDescriptor(device_.handle(), &created, Layout(routes.weights),
                                                 Layout(routes.experts), Layout(scores), nullptr, renormalises, 0));
    append(created, infiniopGetMoeTopkSoftmaxWorkspaceSize, infiniopDestroyMoeTopkSoftmaxDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopMoeTopkSoftmax(d, s.memory, s.size, routes.weights.data(), routes.experts.data(),
                                             scores.data(), nullptr, s.stream);
           });
}

void Program::experts(const Tensor &y, const Tensor &x, const Routes &routes, const Matrix &gateUp,
                      const Matrix &down) {
    infiniopExpertsOptions_t options{};
    options.size = sizeof(options);
    if (gateUp.layout) options.w1_layout = *gateUp.layout;
    if (down.layout) options.w2_layout = *down.layout;
    Descriptor created = nullptr;
    check(infiniopCreateExpertsDescriptor(device_.handle(), &created, Layout(y), Layout(x), Layout(routes.experts),
                                          Layout(routes.weights), Layout(gateUp.values), Layout(down.values),
                                          OptionalLayout(gateUp.scales), OptionalLayout(down.scales), nullptr, nullptr,
                                          nullptr, &options));
    append(created, infiniopGetExpertsWorkspaceSize, infiniopDestroyExpertsDescriptor, [=](Descriptor d, Scratch s) {
        return infiniopExperts(d, s.memory, s.size, y.data(), x.data(), routes.experts.data(), routes.weights.data(),
                               gateUp.values.data(), down.values.data(), dataOf(gateUp.scales), dataOf(down.scales),
                               nullptr, nullptr, nullptr, s.stream);
    });
}

void Program::append(Descriptor descriptor, infiniStatus_t (*workspaceSize)(Descriptor, size_t *),
                     infiniStatus_t (*destroy)(Descriptor), Launch launch) {
    steps_.push_back({{descriptor, destroy}, std::move(launch)});
    size_t size = 0;
    if (workspaceSize != nullptr) check(workspaceSize(descriptor, &size));
    workspaceSize_ = std::max(workspaceSize_, size); // The steps run one after another, so they share one workspace.
}

void Program::launchAll() const {
    const Scratch scratch{workspace_->data(), workspaceSize_, device_.stream()};
    for (const Step &step : steps_) check(step.launch(step.descriptor.get(), scratch));
}

void Program::start() {
    if (!workspace_) workspace_.emplace(INFINI_DTYPE_U8, Shape{workspaceSize_});
    if (device_.type() != INFINI_DEVICE_NVIDIA) return launchAll(); // The others have no graphs.
    if (!graph_) {
        infinirtGraph_t captured = nullptr;
        infinirtGraphExec_t executable = nullptr;
        check(infinirtStreamBeginCapture(device_.stream(), INFINIRT_STREAM_CAPTURE_MODE_GLOBAL));
        launchAll();
        check(infinirtStreamEndCapture(device_.stream(), &captured));
        check(infinirtGraphInstantiate(&executable, captured, nullptr, nullptr, 0));
        check(infinirtGraphDestroy(captured));
        graph_.reset(executable, infinirtGraphExecDestroy);
    }
    check(infinirtGraphLuanch(graph_.get(), device_.stream()));
}

void Program::run() {
    start();
    check(infinirtStreamSynchronize(device_.stream()));
}

} // namespace example
