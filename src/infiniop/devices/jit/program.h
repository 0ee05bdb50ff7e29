#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace infini::jit {

struct SourceFile {
    std::string_view name;
    std::string_view text;
};

// All that determines the result of a compilation, apart from the compiler itself.
struct Program {
    std::string_view title() const { return kernels.empty() ? source.name : kernels.front(); }

    SourceFile source;
    std::vector<SourceFile> headers;
    std::vector<std::string> options;
    std::vector<std::string> kernels; // C++ names, with any template arguments.
    int architecture = 0;             // 90 for sm_90
};

struct Binary {
    std::string image;
    std::vector<std::string> symbols; // Of the program's kernels, in order.

    bool operator==(const Binary &) const = default;
};

} // namespace infini::jit
