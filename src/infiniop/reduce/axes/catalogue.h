// The pairs of a term and a combiner that the back ends can run.
#pragma once

#include "common/formula_support.h"

#include <cstddef>
#include <cstring>
#include <string_view>

// X(term, combiner, inputs)
#define INFINI_DISTANCES(X)                                                                                            \
    X(Difference, Hamming, 2)                                                                                          \
    X(Difference, Taxicab, 2)                                                                                          \
    X(Difference, Euclidean, 2)                                                                                        \
    X(Difference, Chebyshev, 2)                                                                                        \
    X(Difference, Minkowski, 2)
#define INFINI_REDUCTIONS(X)                                                                                           \
    INFINI_DISTANCES(X)                                                                                                \
    X(Difference, ScaledEuclidean, 2)                                                                                  \
    X(Unchanged, Total, 1)                                                                                             \
    X(Unchanged, Conjunction, 1)                                                                                       \
    X(Unchanged, Extremum, 1)                                                                                          \
    X(Unchanged, Moments, 1)                                                                                           \
    X(Unchanged, ExtremePosition, 1)                                                                                   \
    X(Unchanged, SoftmaxLoss, 1)                                                                                       \
    X(Unchanged, MarginLoss, 1)                                                                                        \
    X(NumberOrZero, Chebyshev, 1)                                                                                      \
    X(Unchanged, Taxicab, 1)                                                                                           \
    X(Unchanged, ScaledEuclidean, 1)                                                                                   \
    X(Unchanged, Minkowski, 1)                                                                                         \
    X(Unchanged, TaxicabTriplet, 3)                                                                                    \
    X(Unchanged, EuclideanTriplet, 3)                                                                                  \
    X(Unchanged, MinkowskiTriplet, 3)                                                                                  \
    X(Product, Total, 2)                                                                                               \
    X(HuberTerm, Total, 2)                                                                                             \
    X(HingeTerm, Total, 2)                                                                                             \
    X(GaussianTerm, Total, 3)                                                                                          \
    X(Logistic, Total, 2)                                                                                              \
    X(Logistic, Total, 3)                                                                                              \
    X(WeightedLogistic, Total, 3)                                                                                      \
    X(WeightedLogistic, Total, 4)

namespace infini::reduction {

// The host only fills in the formulas' parameters, so it needs no definition.
template <class V> extern const int kResultBits;
template <class V> V largestFinite();

#include "infiniop/reduce/axes/formulas-device.h"

// A term or a combiner: the name of its struct, and its bytes, which have the same layout on every device.
struct Part {
    template <class Struct> Part(std::string_view name, const Struct &value) : name(name) {
        static_assert(std::is_trivially_copyable_v<Struct> && sizeof(Struct) <= sizeof(bytes));
        if constexpr (!std::is_empty_v<Struct>) std::memcpy(bytes, &value, sizeof(Struct));
    }

    template <class Struct> [[gnu::always_inline]] Struct as() const {
        Struct value;
        std::memcpy(&value, bytes, sizeof(Struct));
        return value;
    }

    std::string_view name;
    alignas(8) std::byte bytes[48]{};
};

struct Formula {
    template <class Term, class Combiner>
    Formula(const Term &term, const Combiner &combiner)
        : term(namesOf<Term, Combiner>().term, term), combiner(namesOf<Term, Combiner>().combiner, combiner),
          words(Combiner::kWords), labelled(Combiner::kLabelled) {}

    Part term, combiner;
    int words;
    Labelled labelled;

private:
    struct Names {
        const char *term, *combiner;
    };

    // A pair that is not listed does not compile.
    template <class Term, class Combiner> static consteval Names namesOf() {
#define INFINI_MATCH(ListedTerm, ListedCombiner, inputs)                                                               \
    if (std::is_same_v<Term, ListedTerm> && std::is_same_v<Combiner, ListedCombiner>)                                  \
        return {#ListedTerm, #ListedCombiner};
        INFINI_REDUCTIONS(INFINI_MATCH)
#undef INFINI_MATCH
        __builtin_unreachable();
    }
};

} // namespace infini::reduction
