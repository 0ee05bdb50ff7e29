// Generates token ids from a Llama or Qwen2 model, with this library's operators alone.
#include "examples/llama/model.h"
#include "examples/llama/sampler.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <fstream>
#include <iostream>

using namespace example;

namespace {

constexpr const char *kUsage = R"(usage: llama cpu|nvidia MODEL [OPTION VALUE]... TOKEN_ID...
Continues the tokens, and prints each new id on a line. MODEL is a folder with config.json and safetensors,
or random:llama-3-8b or random:smollm2-135m for random weights of that shape.
  --tokens N        the most to generate (64); 0 prints the perplexity of the given tokens instead
  --bits B          4 quantises the layers' weights as they are loaded (16, which leaves them)
  --dtype D         F32, F16 or BF16 (BF16)
  --temperature T   0 takes the likeliest token (0)
  --top-k K, --top-p P   replace those of generation_config.json
  --seed S
  --ranks N         shares each layer among that many processes, each with its own GPU or its part of the CPU (1)
  --rank R          is one of those, and reads their unique id from standard input
  --logits FILE     writes each step's logits there, as JSON
  --time RUNS       instead, times that many runs of the full length, and prints their medians as JSON
)";

template <class Number> void parse(Number &number, const std::string &name, const std::string &text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size())
        throw std::runtime_error(name + " cannot be \"" + text + "\"");
}

struct Options {
    explicit Options(std::span<char *> arguments) {
        for (size_t i = 0; i < arguments.size(); ++i) {
            const std::string argument = arguments[i];
            if (!argument.starts_with("--")) {
                parse(prompt.emplace_back(), "a token id", argument);
            } else {
                set(argument, ++i < arguments.size() ? arguments[i] : "");
            }
        }
        if (prompt.empty()) throw std::runtime_error("there are no token ids to continue");
        if (rank.value_or(0) >= ranks) throw std::runtime_error("--ranks must exceed --rank, and 0");
        if (rank > 0U) logitsFile.clear();
    }

    void set(const std::string &name, const std::string &value) {
        if (name == "--tokens") return parse(tokens, name, value);
        if (name == "--bits" && value != "4" && value != "16")
            throw std::runtime_error("--bits is \"" + value + "\"; need 4 or 16");
        if (name == "--bits") return void(quantises = value == "4");
        if (name == "--temperature") return parse(sampling.temperature, name, value);
        if (name == "--top-k") return parse(sampling.topK.emplace(), name, value);
        if (name == "--top-p") return parse(sampling.topP.emplace(), name, value);
        if (name == "--seed") return parse(sampling.seed, name, value);
        if (name == "--ranks") return parse(ranks, name, value);
        if (name == "--rank") return parse(rank.emplace(), name, value);
        if (name == "--time") return parse(timedRuns, name, value);
        if (name == "--logits") return void(logitsFile = value);
        if (name != "--dtype") throw std::runtime_error("there is no option " + name);
        if (!floatTypeNamed(value)) throw std::runtime_error("--dtype is \"" + value + "\"; need F32, F16 or BF16");
        dtype = *floatTypeNamed(value);
    }

    std::vector<int32_t> prompt;
    unsigned tokens = 64;
    infiniDtype_t dtype = INFINI_DTYPE_BF16;
    bool quantises = false;
    Sampling sampling;
    std::string logitsFile;
    unsigned timedRuns = 0;
    unsigned ranks = 1;
    std::optional<unsigned> rank;
};

void requireFit(const Options &options, const Config &config) {
    if (!config.weightFormat.empty() && (options.quantises || options.ranks > 1))
        throw std::runtime_error("a quantised checkpoint takes neither --bits 4 nor --ranks");
    for (const int32_t id : options.prompt) {
        if (static_cast<size_t>(id) >= config.vocabulary)
            throw std::runtime_error("token " + std::to_string(id) + " is not in the vocabulary");
    }
    if (options.prompt.size() + options.tokens > config.longestContext) {
        throw std::runtime_error("the prompt and the new tokens exceed the model's context of " +
                                 std::to_string(config.longestContext) + ", which is its " + config.contextKey);
    }
}

void generate(Model &model, Sampler &sampler, const Options &options, const Generation &generation) {
    nlohmann::json allLogits = nlohmann::json::array();
    std::vector<int32_t> next = options.prompt;
    for (unsigned i = 0; i < options.tokens; ++i) {
        const Tensor &logits = model.append(next);
        if (!options.logitsFile.empty()) allLogits.push_back(logits.toFloats());
        sampler.noteSeen(next);
        next = {sampler.pick()};
        std::cout << next[0] << std::endl; // NOLINT(performance-avoid-endl): the reader streams
        if (std::ranges::count(generation.endTokens, next[0]) > 0) break;
    }
    if (!options.logitsFile.empty() && !(std::ofstream(options.logitsFile) << allLogits << std::flush))
        throw std::runtime_error("cannot write " + options.logitsFile);
}

double perplexityOf(Model &model, std::span<const int32_t> tokens) {
    if (tokens.size() < 2) throw std::runtime_error("a perplexity needs two tokens or more");
    double surprise = 0;
    for (size_t i = 1; i < tokens.size(); ++i) {
        const std::vector<float> logits = model.append(tokens.subspan(i - 1, 1)).toFloats();
        const float greatest = *std::ranges::max_element(logits);
        double total = 0;
        for (const float logit : logits) total += std::exp(logit - greatest);
        surprise += std::log(total) + greatest - logits[tokens[i]];
    }
    return std::exp(surprise / static_cast<double>(tokens.size() - 1));
}

// The first run, which creates the descriptors, is not counted.
nlohmann::json time(Model &model, Sampler &sampler, const Options &options) {
    using Clock = std::chrono::steady_clock;
    const auto secondsSince = [](Clock::time_point start) {
        return std::chrono::duration<double>(Clock::now() - start).count();
    };
    std::vector<double> prefill;
    std::vector<double> decode;
    for (unsigned run = 0; run <= options.timedRuns; ++run) {
        model.clear();
        auto start = Clock::now();
        model.append(options.prompt);
        int32_t token = sampler.pick();
        prefill.push_back(secondsSince(start) / static_cast<double>(options.prompt.size()));
        start = Clock::now();
        for (unsigned i = 0; i < options.tokens; ++i) {
            model.append({&token, 1});
            token = sampler.pick();
        }
        decode.push_back(secondsSince(start) / options.tokens);
    }
    const auto medianRate = [](std::vector<double> &seconds) {
        std::sort(seconds.begin() + 1, seconds.end());
        return 1 / seconds[(seconds.size() + 1) / 2];
    };
    return {{"prefill_tokens_per_second", medianRate(prefill)}, {"decode_tokens_per_second", medianRate(decode)}};
}

} // namespace

int main(int argc, char **argv) try {
    if (argc < 4) {
        std::cerr << kUsage;
        return 2;
    }
    const Options options({argv + 3, argv + argc});
    const infiniDevice_t deviceType = deviceNamed(argv[1]);
    const std::string source = argv[2];
    const std::string randomPrefix = "random:";
    const bool random = source.starts_with(randomPrefix);
    Config config = random ? Config::named(source.substr(randomPrefix.size())) : Config::read(source);
    requireFit(options, config);
    const bool generates = !random && options.tokens > 0 && options.timedRuns == 0;
    const Generation generation = generates ? Generation::read(source, options.sampling.temperature > 0) : Generation{};
    const unsigned rank = options.rank.value_or(0);
    const Share share(config, rank, options.ranks);
    if (options.ranks > 1 && !options.rank) return launchRanks({argv, argv + argc}, deviceType, options.ranks);

    int devices = 0;
    check(infinirtGetDeviceCount(deviceType, &devices));
    const Device device(deviceType, static_cast<int>(rank) % std::max(devices, 1));
    const Team team(rank, options.ranks);
    // All ranks get the same logits and draw the same tokens, so one speaks for them.
    if (!team.leads()) std::cout.setstate(std::ios::badbit);
    const WeightSource stored = random ? randomWeights(options.dtype) : checkpointIn(device, source, config);
    const Weights weights = Weights::load(device, config, share, options.dtype, options.quantises, stored);
    Model model(device, team, share.narrowed(config), weights, options.prompt.size() + options.tokens);
    Sampler sampler(device, options.sampling, generation, model.logits());
    if (options.tokens == 0) {
        std::cout << perplexityOf(model, options.prompt) << '\n';
    } else if (options.timedRuns == 0) {
        generate(model, sampler, options, generation);
    } else {
        nlohmann::json result = time(model, sampler, options);
        result.update({{"device", device.description()}, {"weight_bytes_per_token", weights.bytesPerToken()}});
        std::cout << result << '\n';
    }
    return 0;
} catch (const std::exception &error) {
    std::cerr << "llama: " << error.what() << '\n';
    return 1;
}
