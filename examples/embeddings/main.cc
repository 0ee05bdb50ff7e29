// Sentence embeddings from a BERT model such as all-MiniLM-L6-v2, with this library's operators alone.
// Reads a JSON array of arrays of token ids, and writes JSON with the embeddings and the time for the batch.
#include "examples/embeddings/bert.h"
#include "examples/support/settings.h"

#include <algorithm>
#include <chrono>
#include <iostream>

using namespace example;

namespace {

std::vector<Sentence> sentencesIn(const std::filesystem::path &file) {
    const nlohmann::json written = readJson(file);
    auto sentences = written.get<std::vector<Sentence>>();
    // The conversion truncates and wraps.
    if (nlohmann::json(sentences) != written)
        throw std::runtime_error(file.string() + ": a token id is not a 32-bit integer");
    return sentences;
}

double medianSeconds(Program &program) {
    constexpr int kRuns = 21;
    std::vector<double> seconds;
    for (int i = 0; i < kRuns; ++i) {
        const auto start = std::chrono::steady_clock::now();
        program.run();
        seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::ranges::sort(seconds);
    return seconds[kRuns / 2];
}

} // namespace

int main(int argc, char **argv) try {
    if (argc != 4) {
        std::cerr << "usage: embeddings cpu|nvidia MODEL_FOLDER TOKENS.json\n";
        return 2;
    }
    const Device device(deviceNamed(argv[1]));
    Program program(device);
    const Tensor embeddings = embedSentences(program, argv[2], sentencesIn(argv[3]));
    nlohmann::json result{{"device", device.description()}, {"seconds", medianSeconds(program)}};
    for (size_t i = 0; i < embeddings.shape()[0]; ++i)
        result["embeddings"].push_back(embeddings.sliced(0, i, 1).toFloats());
    std::cout << result << '\n';
    return 0;
} catch (const std::exception &error) {
    std::cerr << "embeddings: " << error.what() << '\n';
    return 1;
}
