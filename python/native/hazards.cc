#include "hazards.h"

namespace infini::python {

Hazards::Hazards(std::span<const Step> steps, std::span<const Array> arrays) {
    const auto isCallers = [&](const Address &tensor) {
        return tensor.base >= 0 && tensor.base < std::ssize(arrays) && arrays[tensor.base].kind != nullptr;
    };
    for (size_t writer = 0; writer < steps.size(); ++writer) {
        for (const Address &written : steps[writer].tensors) {
            for (size_t user = writer; user < steps.size() && written.isWritten && isCallers(written); ++user) {
                for (const Address &used : steps[user].tensors) {
                    const bool operatorChecks = user == writer && written.isDescribed && used.isDescribed;
                    if (isCallers(used) && used.base != written.base && !operatorChecks)
                        pairs_.emplace_back(written, used);
                }
            }
        }
    }
}

void Hazards::check(std::span<const Array> arrays) const {
    const auto dataOf = [&](const Address &tensor) {
        const auto *base = static_cast<const char *>(arrays[tensor.base].data);
        return base != nullptr ? base + tensor.offset : nullptr;
    };
    for (const auto &[written, used] : pairs_) {
        if (written.footprint.overlaps(dataOf(written), used.footprint, dataOf(used)))
            throw Failure{INFINI_STATUS_BAD_PARAM,
                          "out, or an array updated in place, and another array overlap in memory"};
    }
}

} // namespace infini::python
