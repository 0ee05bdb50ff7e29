// How ranks find each other. The process that makes an id hosts a meeting, at which each rank that knows the id's
// secret leaves a card and receives those of all ranks. The meeting then ends.
#pragma once

#include "infiniccl/network.h"

#include <infiniccl.h>

#include <array>
#include <vector>

namespace infini::ccl {

inline constexpr int kMostRanks = 4096;

using Secret = std::array<char, 32>;
Secret randomSecret();
// Takes the same time wherever they differ.
bool isSameSecret(const Secret &a, const Secret &b);

// What an infinicclUniqueId_t holds.
struct Invitation {
    // Starts a thread that hosts the meeting. It gives up if nobody comes within the timeout.
    static Invitation issue(infiniDevice_t device, const Interface &interface);
    static Invitation fromId(const infinicclUniqueId_t &id);
    infinicclUniqueId_t toId() const;
    // Ends the meeting if it still goes on, so that no rank waits for one that has failed.
    void withdraw() const;

    std::array<char, 8> format;
    infiniDevice_t device;
    Endpoint host;
    Secret secret;
};

// A rank that is about to join.
struct Member {
    // Returns each rank's card.
    std::vector<std::string> exchange(const std::string &card) const;

    Invitation invitation;
    Interface interface; // That its back end listens on.
    int rank, ranks;
    int deviceId;
    Milliseconds timeout;
};

} // namespace infini::ccl
