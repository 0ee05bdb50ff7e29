#include "schedule.h"

#include <algorithm>

namespace infini::opencl {
namespace {

class Scheduler {
public:
    explicit Scheduler(const Expression &expression)
        : code_(expression.instructions), row_(expression.row), passes_(code_.size()), varies_(code_.size()) {
        for (int i = 0; i < size(); ++i) {
            const infiniopOpcode_t opcode = code_[i].opcode;
            varies_[i] = opcode == INFINIOP_OP_LOAD || opcode == INFINIOP_OP_POSITION || opcode == INFINIOP_OP_STORE;
            for (const int operand : {code_[i].a, code_[i].b, code_[i].c}) {
                if (operand < 0) continue;
                passes_[i] = std::max(passes_[i], passes_[operand] + (isReduction(opcode) ? 1 : 0));
                varies_[i] = varies_[i] || (varies_[operand] && !isReduction(opcode));
            }
        }
    }

    std::vector<Segment> segments() {
        const int last = *std::ranges::max_element(passes_);
        for (int pass = 0; pass <= last; ++pass) {
            const auto isReduced = [&](int i) { return isReduction(code_[i].opcode) && passes_[i] == pass + 1; };
            Segment once{Segment::kOnce, {}};
            for (int i = 0; i < size(); ++i) {
                if (isReduced(i)) once.statements.push_back({i, Stage::kBegin});
                if (!varies_[i] && passes_[i] == pass)
                    once.statements.push_back({i, isReduction(code_[i].opcode) ? Stage::kFinish : Stage::kWhole});
            }
            segments_.push_back(std::move(once));
            addPass(Segment::kEachVector, isReduced);
        }
        // A row's one value is written last, since it may replace an input.
        for (const bool isPerRow : {false, true}) {
            addPass(isPerRow ? Segment::kFirstElement : Segment::kEachVector, [&](int i) {
                return code_[i].opcode == INFINIOP_OP_STORE &&
                       (row_.extent > 1 && row_.strides[code_[i].index] == 0) == isPerRow;
            });
        }
        return std::move(segments_);
    }

private:
    int size() const { return static_cast<int>(code_.size()); }

    void addPass(Segment::Extent extent, const std::function<bool(int)> &isResult) {
        std::vector<bool> isNeeded(code_.size());
        for (int i = size() - 1; i >= 0; --i) {
            isNeeded[i] = isNeeded[i] || isResult(i);
            for (const int operand : {code_[i].a, code_[i].b, code_[i].c}) {
                if (isNeeded[i] && operand >= 0 && varies_[operand]) isNeeded[operand] = true;
            }
        }
        Segment pass{extent, {}};
        for (int i = 0; i < size(); ++i) {
            if (isNeeded[i])
                pass.statements.push_back({i, isReduction(code_[i].opcode) ? Stage::kAccumulate : Stage::kWhole});
        }
        if (!pass.statements.empty()) segments_.push_back(std::move(pass));
    }

    const std::vector<infiniopInstruction_t> &code_;
    const Axis &row_;
    std::vector<int> passes_; // That must be over before the value is known.
    std::vector<bool> varies_;
    std::vector<Segment> segments_;
};

} // namespace

std::vector<Segment> schedule(const Expression &expression) { return Scheduler(expression).segments(); }

} // namespace infini::opencl
