#include "examples/llama/quantised.h"

#include <utility>

namespace example {

std::string weightFormatOf(const Settings &config) {
    if (!config.has("quantization_config")) return {};
    const Settings quantisation = config.object("quantization_config");
    std::string method = quantisation.get<std::string>("quant_method", "");
    auto variant = quantisation.get("checkpoint_format", quantisation.get("format", method));
    if (method == "gptq") {
        quantisation.refuseIf(variant != "gptq" && variant != "gptq_v2", "GPTQ's format " + variant);
        for (const char *key : {"rotation", "adapter"}) quantisation.require(key);
        return variant;
    }
    if (method == "awq") {
        const auto version = quantisation.get("version", quantisation.get<std::string>("format", "gemm"));
        quantisation.refuseIf(version != "gemm" && version != "GEMM", "AWQ's version " + version);
    } else if (method == "compressed-tensors") {
        quantisation.require("transform_config");
        quantisation.object("sparsity_config").require("format", "dense");
    } else if (method != "fp8") {
        quantisation.refuseValue("quant_method", "gptq, awq, fp8 or compressed-tensors");
    }
    return method;
}

std::optional<PackedWeights> packLayer(const Device &device, const Checkpoint &checkpoint, const std::string &format,
                                       const std::string &name, const Shape &shape) {
    const auto load = [&](std::initializer_list<const char *> suffixes) -> std::optional<Tensor> {
        for (const char *suffix : suffixes) {
            if (checkpoint.has(name + suffix)) return checkpoint.loadAsStored(name + suffix);
        }
        return {};
    };
    const std::optional<Tensor> scales = load({".scales", ".weight_scale", ".weight_scale_inv"});
    if (!scales) return {};
    const StoredWeights parts{load({".qweight", ".weight_packed", ".weight"}), scales,
                              load({".qzeros", ".weight_zero_point"}), load({".g_idx", ".weight_g_idx"}),
                              load({".weight_global_scale"})};
    try {
        Program program(device);
        PackedWeights packed = program.pack(parts, format, shape[1]);
        if (std::cmp_not_equal(packed.layout.out_features, shape[0]))
            throw std::runtime_error("it has " + std::to_string(packed.layout.out_features) +
                                     " outputs, but config.json implies " + std::to_string(shape[0]));
        program.run();
        return packed;
    } catch (const std::runtime_error &error) {
        throw std::runtime_error(name + ": " + error.what());
    }
}

} // namespace example
