// Generates token ids from a Llama, Mistral, Qwen or Gemma model, with this library's operators alone.
#include "examples/llama/scheduler.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <fstream>
#include <iostream>

using namespace example;

namespace {

constexpr const char *kUsage = R"(usage: llama cpu|nvidia|opencl MODEL [OPTION VALUE]... TOKEN_ID... [/ TOKEN_ID...]...
Continues the tokens, and prints each new id on a line. MODEL is a folder with config.json and safetensors,
or random:llama-3-8b or random:smollm2-135m for random weights of that shape.
A slash starts another prompt. With several, each line begins with its prompt's index.
  --batch N         the most sequences at a time (8)
  --tokens N        the most to generate (64); 0 prints the perplexity of the given tokens instead
  --bits B          4 quantises the layers' weights as they are loaded (16, which leaves them)
  --dtype D         F32, F16 or BF16 (BF16)
  --temperature T   0 takes the likeliest token (0)
  --top-k K, --top-p P, --min-p P   replace those of generation_config.json
  --seed S          of the first prompt; each further one has the next (0)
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
            if (argument == "/") {
                prompts.emplace_back();
            } else if (!argument.starts_with("--")) {
                parse(prompts.back().emplace_back(), "a token id", argument);
            } else {
                set(argument, ++i < arguments.size() ? arguments[i] : "");
            }
        }
        for (const auto &prompt : prompts) {
            if (prompt.empty()) throw std::runtime_error("there are no token ids to continue");
            context = std::max(context, prompt.size() + tokens);
        }
        if (prompts.size() > 1 && (tokens == 0 || timedRuns > 0 || !logitsFile.empty()))
            throw std::runtime_error("--tokens 0, --time and --logits take one prompt");
        if (batch == 0) throw std::runtime_error("--batch must exceed 0");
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
        if (name == "--min-p") return parse(sampling.minP.emplace(), name, value);
        if (name == "--batch") return parse(batch, name, value);
        if (name == "--seed") return parse(sampling.seed, name, value);
        if (name == "--ranks") return parse(ranks, name, value);
        if (name == "--rank") return parse(rank.emplace(), name, value);
        if (name == "--time") return parse(timedRuns, name, value);
        if (name == "--logits") return void(logitsFile = value);
        if (name != "--dtype") throw std::runtime_error("there is no option " + name);
        if (!floatTypeNamed(value)) throw std::runtime_error("--dtype is \"" + value + "\"; need F32, F16 or BF16");
        dtype = *floatTypeNamed(value);
    }

    std::vector<std::vector<int32_t>> prompts = {{}};
    size_t batch = 8;
    size_t context = 0; // The longest that a sequence can become.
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
    if (config.experts.count > 0 && options.quantises) throw std::runtime_error("experts do not take --bits 4");
    for (const auto &prompt : options.prompts) {
        for (const int32_t id : prompt) {
            if (static_cast<size_t>(id) >= config.vocabulary)
                throw std::runtime_error("token " + std::to_string(id) + " is not in the vocabulary");
        }
    }
    if (options.context > config.longestContext) {
        throw std::runtime_error("the prompt and the new tokens exceed the model's context of " +
                                 std::to_string(config.longestContext) + ", which is its " + config.contextKey);
    }
}

void generate(Model &model, Sampler &sampler, const Options &options, const Generation &generation) {
    nlohmann::json allLogits = nlohmann::json::array();
    serve(model, sampler, options.prompts, [&](const Sequence &sequence, const Tensor &logits) {
        if (!options.logitsFile.empty()) allLogits.push_back(logits.toFloats());
        if (options.prompts.size() > 1) std::cout << sequence.id << ' ';
        std::cout << sequence.tokens.back() << std::endl; // NOLINT(performance-avoid-endl): the reader streams
        return sequence.tokens.size() < options.prompts[sequence.id].size() + options.tokens &&
               std::ranges::count(generation.endTokens, sequence.tokens.back()) == 0;
    });
    if (!options.logitsFile.empty() && !(std::ofstream(options.logitsFile) << allLogits << std::flush))
        throw std::runtime_error("cannot write " + options.logitsFile);
}

double perplexityOf(Model &model, std::span<const int32_t> tokens) {
    if (tokens.size() < 2) throw std::runtime_error("a perplexity needs two tokens or more");
    double surprise = 0;
    Sequence sequence{0, {}};
    for (size_t i = 1; i < tokens.size(); ++i) {
        sequence.tokens.push_back(tokens[i - 1]);
        model.step({&sequence, 1});
        const std::vector<float> logits = model.logits().toFloats();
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
        const size_t length = options.prompts[0].size();
        auto start = Clock::now();
        serve(model, sampler, options.prompts, [&](const Sequence &sequence, const Tensor & /*logits*/) {
            if (sequence.cached == length) {
                prefill.push_back(secondsSince(start) / static_cast<double>(length));
                start = Clock::now();
            }
            return sequence.cached < length + options.tokens;
        });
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
    const Generation generation =
        generates ? Generation::read(source, options.sampling.temperature != 0) : Generation{};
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
    Model model(device, team, share.narrowed(config), weights, options.context,
                std::min(options.batch, options.prompts.size()));
    Sampler sampler(device, options.sampling, generation, model.logits());
    if (options.tokens == 0) {
        std::cout << perplexityOf(model, options.prompts[0]) << '\n';
    } else if (options.timedRuns == 0) {
        generate(model, sampler, options, generation);
    } else {
        nlohmann::json result = time(model, sampler, options);
        result.update({{"device", device.description()}, {"weight_bytes_per_token", weights.bytesPerToken(config)}});
        std::cout << result << '\n';
    }
    return 0;
} catch (const std::exception &error) {
    std::cerr << "llama: " << error.what() << '\n';
    return 1;
}
