// Launches the cubin that layer_norm.py wrote, with no Python in the process, and checks it against our LayerNorm.
#include "examples/support/program.h"
#include "examples/support/settings.h"

#include <infiniop/kernel.hpp>

#include <cmath>
#include <fstream>
#include <iostream>

int main(int argc, char **argv) try {
    if (argc != 2) throw std::runtime_error("usage: triton_layer_norm FOLDER");
    const std::filesystem::path folder = argv[1];
    const nlohmann::json facts = example::readJson(folder / "layer_norm.json");
    std::ifstream file(folder / "layer_norm.cubin", std::ios::binary);
    const std::string cubin(std::istreambuf_iterator<char>(file), {});

    const example::Device device(INFINI_DEVICE_NVIDIA);
    const infiniop::Kernel kernel =
        infiniop::Module::fromCubin(device.handle(), cubin.data(), cubin.size()).kernel(facts.at("name"));

    const size_t rows = 64;
    const int width = 768;
    const float epsilon = 1e-5F;
    const example::Shape shape{rows, width};
    std::vector<float> values(rows * width);
    for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i)) + 3;
    const auto x = example::Tensor::fromFloats(INFINI_DTYPE_F32, shape, values);
    const example::Tensor y(INFINI_DTYPE_F32, shape);

    const infiniop::Tensor input(x.data(), INFINI_DTYPE_F32, shape);
    const infiniop::Tensor output(y.data(), INFINI_DTYPE_F32, shape);
    std::vector arguments{infiniop::out(output), infiniop::in(input), infiniop::argument(width),
                          infiniop::argument(epsilon)};
    // Triton appends pointers to scratch memory, which this kernel does not use.
    const void *const none = nullptr;
    arguments.resize(kernel.attribute(INFINIOP_KERNEL_PARAMETERS), infiniop::argument(none));
    kernel.launchWith({rows, facts.at("threads").get<size_t>(), facts.at("shared"), device.stream()}, arguments.data(),
                      arguments.size());

    example::Program reference(device);
    const auto filled = [&](float value) {
        return example::Tensor::fromFloats(INFINI_DTYPE_F32, {width}, std::vector<float>(width, value));
    };
    reference.layerNorm(x, x, filled(1), filled(0), epsilon);
    reference.run();
    const auto close = [](float a, float b) { return std::fabs(a - b) < 1e-5F; };
    const bool same = std::ranges::equal(y.toFloats(), x.toFloats(), close);
    std::cout << (same ? "Triton's LayerNorm matches ours\n" : "The results differ\n");
    return same ? 0 : 1;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
