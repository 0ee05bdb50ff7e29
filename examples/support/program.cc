#include "examples/support/program.h"

#include <algorithm>
#include <deque>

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

} // namespace

void Program::add(const Tensor &c, const Tensor &a, const Tensor &b) {
    Descriptor created = nullptr;
    check(
        infiniopCreateAddDescriptor(device_.handle(), &created, Layout(c), Layout(a), Layout(b.broadcast(c.shape()))));
    append(created, infiniopGetAddWorkspaceSize, infiniopDestroyAddDescriptor, [=](Descriptor d, Scratch s) {
        return infiniopAdd(d, s.memory, s.size, c.data(), a.data(), b.data(), s.stream);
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

void Program::marlinGemm(const Tensor &c, const Tensor &a, const Tensor &codes, const Tensor &scales) {
    Descriptor created = nullptr;
    check(infiniopCreateGptqMarlinGemmDescriptor(device_.handle(), &created, Layout(c), Layout(a), Layout(codes),
                                                 Layout(scales), nullptr, nullptr, nullptr, nullptr));
    append(created, infiniopGetGptqMarlinGemmWorkspaceSize, infiniopDestroyGptqMarlinGemmDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopGptqMarlinGemm(d, s.memory, s.size, c.data(), a.data(), codes.data(), scales.data(),
                                             nullptr, nullptr, nullptr, nullptr, INFINIOP_MARLIN_UINT4B8, true, false,
                                             true, false, s.stream);
           });
}

void Program::repack(const Tensor &marlin, const Tensor &gptq) {
    Descriptor created = nullptr;
    check(infiniopCreateGptqMarlinRepackDescriptor(device_.handle(), &created, Layout(marlin), Layout(gptq), nullptr, 4,
                                                   false));
    append(created, infiniopGetGptqMarlinRepackWorkspaceSize, infiniopDestroyGptqMarlinRepackDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopGptqMarlinRepack(d, s.memory, s.size, marlin.data(), gptq.data(), nullptr, s.stream);
           });
}

PackedWeights Program::pack(const StoredWeights &parts, const std::string &format, size_t inputs) {
    std::array<std::optional<Layout>, std::tuple_size_v<StoredWeights>> layouts;
    std::array<infiniopTensorDescriptor_t, layouts.size()> t{};
    for (size_t i = 0; i < parts.size(); ++i) {
        if (const std::optional<Tensor> &part = parts[i]) t[i] = layouts[i].emplace(*part);
    }
    infiniopPackedLayout_t layout;
    check(infiniopGetPackedLayout(device_.handle(), &layout, t[0], t[1], t[2], t[3], t[4], format.c_str(), inputs));
    const Tensor packed(INFINI_DTYPE_U8, {static_cast<size_t>(layout.bytes)});
    Descriptor created = nullptr;
    check(infiniopCreatePackWeightsDescriptor(device_.handle(), &created, Layout(packed), t[0], t[1], t[2], t[3], t[4],
                                              format.c_str(), inputs));
    append(created, infiniopGetPackWeightsWorkspaceSize, infiniopDestroyPackWeightsDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopPackWeights(d, s.memory, s.size, packed.data(), dataOf(parts[0]), dataOf(parts[1]),
                                          dataOf(parts[2]), dataOf(parts[3]), dataOf(parts[4]), s.stream);
           });
    return {layout, packed};
}

void Program::packedLinear(const Tensor &y, const Tensor &x, const PackedWeights &weights) {
    Descriptor created = nullptr;
    check(infiniopCreatePackedLinearDescriptor(device_.handle(), &created, Layout(y), Layout(x), Layout(weights.bytes),
                                               nullptr, &weights.layout));
    append(created, infiniopGetPackedLinearWorkspaceSize, infiniopDestroyPackedLinearDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopPackedLinear(d, s.memory, s.size, y.data(), x.data(), weights.bytes.data(), nullptr,
                                           s.stream);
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

void Program::feedForward(const Tensor &x, const Tensor &normWeight, const Tensor &gateUp, const Tensor &down,
                          float epsilon, bool keepsX) {
    Descriptor created = nullptr;
    const Layout layout(x);
    check(infiniopCreateFusedFFNDescriptor(device_.handle(), &created, layout, layout,
                                           keepsX ? layout : infiniopTensorDescriptor_t{}, Layout(normWeight),
                                           Layout(gateUp), Layout(down), epsilon));
    append(created, infiniopGetFusedFFNWorkspaceSize, infiniopDestroyFusedFFNDescriptor, [=](Descriptor d, Scratch s) {
        return infiniopFusedFFN(d, s.memory, s.size, x.data(), x.data(), keepsX ? x.data() : nullptr, normWeight.data(),
                                gateUp.data(), down.data(), s.stream);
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
                        const Tensor &tables, float scale, size_t window) {
    infiniopAttentionOptions_t options{};
    options.size = sizeof(options);
    options.scale = scale;
    options.causal = 1;
    options.window_left = static_cast<int32_t>(window);
    Descriptor created = nullptr;
    check(infiniopCreateGeneralAttentionDescriptor(
        device_.handle(), &created, Layout(out), nullptr, Layout(q), Layout(cache.k), Layout(cache.v), Layout(lengths),
        Layout(tables), nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, &options));
    append(created, infiniopGetGeneralAttentionWorkspaceSize, infiniopDestroyGeneralAttentionDescriptor,
           [=](Descriptor d, Scratch s) {
               return infiniopGeneralAttention(d, s.memory, s.size, out.data(), nullptr, q.data(), cache.k.data(),
                                               cache.v.data(), lengths.data(), tables.data(), nullptr, nullptr, nullptr,
                                               nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, s.stream);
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

void Program::experts(const Tensor &y, const Tensor &x, const Routes &routes, const Tensor &gateUp,
                      const Tensor &down) {
    Descriptor created = nullptr;
    check(infiniopCreateFusedMoeDescriptor(device_.handle(), &created, Layout(y), Layout(x), Layout(routes.experts),
                                           Layout(routes.weights), Layout(gateUp), Layout(down), nullptr, nullptr,
                                           INFINIOP_FUSED_MOE_ACT_SWIGLU));
    append(created, infiniopGetFusedMoeWorkspaceSize, infiniopDestroyFusedMoeDescriptor, [=](Descriptor d, Scratch s) {
        return infiniopFusedMoe(d, s.memory, s.size, y.data(), x.data(), routes.experts.data(), routes.weights.data(),
                                gateUp.data(), down.data(), nullptr, nullptr, s.stream);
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

void Program::run() {
    if (!workspace_) workspace_.emplace(INFINI_DTYPE_U8, Shape{workspaceSize_});
    if (device_.type() == INFINI_DEVICE_CPU) return launchAll();
    if (device_.type() != INFINI_DEVICE_NVIDIA) { // Plug-ins have no graphs.
        launchAll();
        return check(infinirtStreamSynchronize(device_.stream()));
    }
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
    check(infinirtStreamSynchronize(device_.stream()));
}

} // namespace example
