#include "packed.h"

#include <cstring>

namespace infini::python {

std::vector<int64_t> packedLayout(const std::string &device, const nb::list &parts, const std::string &format,
                                  int64_t inFeatures) {
    std::vector<Layout> layouts;
    for (const nb::handle part : parts) layouts.push_back(layoutOfView(part));
    const auto at = [&](size_t i) { return layouts.at(i).get(); };
    infiniopPackedLayout_t layout{};
    check(infiniopGetPackedLayout(handleOf(Place::named(device)), &layout, at(0), at(1), at(2), at(3), at(4),
                                  format.c_str(), inFeatures));
    std::vector<int64_t> words(sizeof(layout) / sizeof(int64_t));
    std::memcpy(words.data(), &layout, sizeof(layout));
    return words;
}

} // namespace infini::python
