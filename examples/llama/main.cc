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
or random:llama-3-8b, random:qwen3-30b-a3b or random:smollm2-135m for random weights of that shape.
A slash starts another prompt. With several, each line begins with its prompt's index.
  --batch N         the most sequences at a time (8)
  --chunk N         the most tokens of prompts in one step (512)
  --tokens N        the most to generate (64); 0 prints the perplexity of the given tokens instead
  --bits B          8 (FP8) or 4 quantises the layers' weights as they are loaded (16, which leaves them)
  --cache-bits B    8 keeps keys and values in FP8 (16, which is the dtype)
  --dtype D         F32, F16 or BF16 (BF16)
  --temperature T   0 takes the likeliest token (0)
  --top-k K, --top-p P, --min-p P   replace those of generation_config.json
  --seed S          of the first prompt; each further one has the next (0)
  --ranks N         shares each layer among that many processes, each with its own GPU or its part of the CPU (1)
  --rank R          is one of those, and reads their unique id from standard input
  --logits FILE     writes each step's logits there, as JSON
  --time RUNS       instead, times that many runs of the full length, and prints their medians as JSON
  --copies N        with --time, runs a batch of N such prompts, each with other ids (1)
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
        if (batch == 0 || chunk == 0 || copies == 0)
            throw std::runtime_error("--batch, --chunk and --copies must exceed 0");
        if (copies > 1 && timedRuns == 0) throw std::runtime_error("--copies needs --time");
        if (bits != 4 && bits != 8 && bits != 16) throw std::runtime_error("--bits must be 4, 8 or 16");
        if (cacheBits != 8 && cacheBits != 16) throw std::runtime_error("--cache-bits must be 8 or 16");
        if (rank.value_or(0) >= ranks) throw std::runtime_error("--ranks must exceed --rank, and 0");
        if (rank > 0U) logitsFile.clear();
    }

    void set(const std::string &name, const std::string &value) {
        if (name == "--tokens") return parse(tokens, name, value);
        if (name == "--bits") return parse(bits, name, value);
        if (name == "--cache-bits") return parse(cacheBits, name, value);
        if (name == "--chunk") return parse(chunk, name, value);
        if (name == "--copies") return parse(copies, name, value);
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
    unsigned batch = 8, chunk = 512, copies = 1;
    size_t context = 0; // The longest that a sequence can become.
    unsigned tokens = 64;
    infiniDtype_t dtype = INFINI_DTYPE_BF16;
    unsigned bits = 16, cacheBits = 16;
    Sampling sampling;
    std::string logitsFile;
    unsigned timedRuns = 0;
    unsigned ranks = 1;
    std::optional<unsigned> rank;
};

void requireFit(const Options &options, const Config &config) {
    if (!config.weightFormat.empty() && (options.bits != 16 || options.ranks > 1))
        throw std::runtime_error("a quantised checkpoint takes neither --bits nor --ranks");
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
        model.wait();
        const std::vector<float> logits = model.logits().toFloats();
        const float greatest = *std::ranges::max_element(logits);
        double total = 0;
        for (const float logit : logits) total += std::exp(logit - greatest);
        surprise += std::log(total) + greatest - logits[tokens[i]];
    }
    return std::exp(surprise / static_cast<double>(tokens.size() - 1));
}

// The first run, which creates the descriptors, is not counted. A prompt ends when the last sequence has a token.
nlohmann::json time(Model &model, Sampler &sampler, const Options &options, size_t vocabulary) {
    std::vector<std::vector<int32_t>> prompts(options.copies, options.prompts[0]);
    const size_t length = prompts[0].size();
    for (size_t i = 0; i < prompts.size(); ++i) {
        for (int32_t &id : prompts[i]) id = static_cast<int32_t>((id + i * length) % vocabulary);
    }
    using Clock = std::chrono::steady_clock;
    const auto rate = [](size_t tokens, Clock::duration time) {
        return static_cast<double>(tokens) / std::chrono::duration<double>(time).count();
    };
    std::map<std::string, std::vector<double>> rates;
    for (unsigned run = 0; run <= options.timedRuns; ++run) {
        const Clock::time_point start = Clock::now();
        Clock::time_point prompted;
        size_t made = 0, madeByThen = 0;
        serve(model, sampler, prompts, [&](const Sequence &sequence, const Tensor & /*logits*/) {
            ++made;
            if (sequence.cached == length) std::tie(prompted, madeByThen) = std::pair(Clock::now(), made);
            return sequence.cached < length + options.tokens;
        });
        const Clock::time_point end = Clock::now();
        if (run == 0) {
            std::cerr << "The first prompt took " + std::to_string(1 / rate(1, prompted - start)) + " s.\n";
            continue;
        }
        rates["prefill_tokens_per_second"].push_back(rate(prompts.size() * length, prompted - start));
        rates["decode_tokens_per_second"].push_back(rate(made - madeByThen, end - prompted));
        rates["output_tokens_per_second"].push_back(rate(made, end - start));
    }
    nlohmann::json medians;
    for (auto &[name, values] : rates) {
        std::ranges::sort(values);
        medians[name] = values[values.size() / 2];
    }
    return medians;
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
    const Weights weights = Weights::load(device, config, share, options.dtype, options.bits, stored);
    const size_t batch = std::max<size_t>(std::min<size_t>(options.batch, options.prompts.size()), options.copies);
    const infiniDtype_t cacheDtype = options.cacheBits == 8 ? INFINI_DTYPE_F8 : options.dtype;
    Model model(device, team, share.narrowed(config), weights, {batch, options.context, options.chunk, cacheDtype});
    Sampler sampler(device, options.sampling, generation, model.logits());
    if (options.tokens == 0) {
        std::cout << perplexityOf(model, options.prompts[0]) << '\n';
    } else if (options.timedRuns == 0) {
        generate(model, sampler, options, generation);
    } else {
        nlohmann::json result = time(model, sampler, options, config.vocabulary);
        result.update(
            {{"device", device.description()}, {"weight_bytes_per_step", weights.bytesPerStep(config, batch)}});
        std::cout << result << '\n';
    }
    return 0;
} catch (const std::exception &error) {
    std::cerr << "llama: " << error.what() << '\n';
    return 1;
}
