#include "examples/llama/rope.h"

#include "examples/support/settings.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace example {
namespace {

// Llama 3.1 slows the low frequencies, keeps the high ones, and blends those between.
float stretched(float frequency, const Settings &rope, float originalContext) {
    const float turns = originalContext * frequency / (2 * std::numbers::pi_v<float>);
    const auto low = rope.get<float>("low_freq_factor");
    const auto high = rope.get<float>("high_freq_factor");
    rope.refuseIf(high <= low, "a high_freq_factor that does not exceed low_freq_factor");
    return std::lerp(frequency / rope.get<float>("factor"), frequency,
                     std::clamp((turns - low) / (high - low), 0.0F, 1.0F));
}

// YaRN blends likewise, but evenly along the pairs, and sharpens attention.
void applyYarn(Rope &plain, const Settings &rope, double theta, double originalContext, double factor) {
    const auto pairs = static_cast<double>(plain.frequencies.size());
    const auto pairThatTurns = [&](const char *key, double usual) {
        const double turns = rope.differs(key, 0) ? rope.get<double>(key) : usual;
        return pairs * std::log(originalContext / (turns * 2 * std::numbers::pi)) / std::log(theta);
    };
    const double fast = pairThatTurns("beta_fast", 32), slow = pairThatTurns("beta_slow", 1);
    const bool truncates = rope.get("truncate", true);
    const double first = std::max(truncates ? std::floor(fast) : fast, 0.0);
    const double last = std::min(truncates ? std::ceil(slow) : slow, 2 * pairs - 1);
    for (size_t i = 0; i < plain.frequencies.size(); ++i) {
        const double ramp = (static_cast<double>(i) - first) / (last == first ? 1e-3 : last - first);
        plain.frequencies[i] *= static_cast<float>(std::lerp(1.0, 1 / factor, std::clamp(ramp, 0.0, 1.0)));
    }

    const auto gain = [&](double scale) { return 1 + 0.1 * scale * std::log(std::max(factor, 1.0)); };
    const double scale = rope.get("mscale", 0.0), ofAll = rope.get("mscale_all_dim", 0.0);
    const double usual = scale != 0 && ofAll != 0 ? gain(scale) / gain(ofAll) : gain(1);
    plain.amplitude = static_cast<float>(rope.get("attention_factor", usual));
}

} // namespace

Rope Rope::read(const Settings &rope, size_t headSize, float theta, float originalContext, float context) {
    rope.refuseIf(std::ranges::any_of(rope.all(), &nlohmann::json::is_object), "a RoPE for each type of layer");
    rope.require("partial_rotary_factor", 1);
    theta = rope.get("rope_theta", theta);
    Rope result;
    for (size_t i = 0; i < headSize; i += 2)
        result.frequencies.push_back(1 / std::pow(theta, static_cast<float>(i) / static_cast<float>(headSize)));

    const auto type = rope.get("rope_type", rope.get<std::string>("type", "default"));
    if (type == "yarn") {
        const bool isImplied = rope.all().contains("factor") && !rope.has("factor");
        applyYarn(result, rope, theta, originalContext,
                  isImplied ? context / originalContext : rope.get<double>("factor"));
    } else if (type == "llama3") {
        for (float &frequency : result.frequencies) frequency = stretched(frequency, rope, originalContext);
    } else if (type == "linear") {
        for (float &frequency : result.frequencies) frequency /= rope.get<float>("factor");
    } else {
        // Dynamic scaling starts only beyond max_position_embeddings.
        rope.refuseIf(type != "default" && type != "dynamic", "the RoPE type " + type);
    }
    return result;
}

} // namespace example
