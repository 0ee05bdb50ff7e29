// Tensor parallelism: each of several processes has a share of the heads and of the feed-forward block.
#pragma once

#include "examples/llama/config.h"

#include <infiniccl.h>

#include <memory>
#include <span>

namespace example {

// A rank's share of `whole` things.
struct Range {
    static Range all(size_t whole) { return {0, whole, whole}; }
    Range times(size_t factor) const { return {first * factor, count * factor, whole * factor}; }

    size_t first, count, whole;
};

struct Share {
    // Throws if the model has too little to share.
    Share(const Config &config, unsigned rank, unsigned ranks);

    // The model as this rank sees it.
    Config narrowed(Config config) const;

    Range kvHeads, heads, inner, expertInner = {};
};

class Team {
public:
    // With several ranks, reads the unique id from standard input and joins the others on the current device.
    Team(unsigned rank, unsigned ranks);

    bool leads() const { return rank_ == 0; }
    // Null for a team of one.
    infinicclComm_t communicator() const { return communicator_.get(); }

private:
    unsigned rank_;
    std::shared_ptr<InfinicclComm> communicator_;
};

// Runs this program once for each rank, with --rank added to the arguments. Returns an exit status.
int launchRanks(std::span<char *> arguments, infiniDevice_t device, unsigned ranks);

} // namespace example
