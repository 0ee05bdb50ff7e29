#include "examples/llama/team.h"

#include "examples/support/tensor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <thread>

namespace example {
namespace {

void startRank(std::span<char *> arguments, unsigned rank, const infinicclUniqueId_t &id) {
    std::string option = "--rank", number = std::to_string(rank);
    std::vector<char *> command(arguments.begin(), arguments.end());
    command.insert(command.end(), {option.data(), number.data(), nullptr});
    // A pipe keeps the id's secret from other users, who could read a command line.
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0 || write(ends[1], &id, sizeof(id)) != sizeof(id))
        throw std::runtime_error("cannot pass the unique id on");
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); // No rank outlives the launcher.
        dup2(ends[0], STDIN_FILENO);
        execv("/proc/self/exe", command.data());
        _exit(1);
    }
    for (const int end : ends) close(end);
    if (child < 0) throw std::runtime_error("cannot start rank " + number);
}

} // namespace

Share::Share(const Config &config, unsigned rank, unsigned ranks) {
    const auto share = [&](size_t whole, const std::string &name) {
        if (ranks > whole)
            throw std::runtime_error(std::to_string(ranks) + " ranks cannot share " + std::to_string(whole) + " " +
                                     name);
        const size_t first = whole * rank / ranks;
        return Range{first, whole * (rank + 1) / ranks - first, whole};
    };
    kvHeads = share(config.kvHeads, "KV heads");
    heads = kvHeads.times(config.heads / config.kvHeads);
    const size_t unit = config.inner % 64 == 0 && config.inner / 64 >= ranks ? 64 : 1; // As 4-bit weights need.
    inner = share(config.inner / unit, "inner features").times(unit);
    if (config.experts.count > 0) expertInner = share(config.experts.inner, "inner features of an expert");
}

Config Share::narrowed(Config config) const {
    config.kvHeads = kvHeads.count;
    config.heads = heads.count;
    config.inner = inner.count;
    config.experts.inner = expertInner.count;
    return config;
}

Team::Team(unsigned rank, unsigned ranks) : rank_(rank) {
    if (ranks == 1) return;
    infinicclUniqueId_t id;
    if (!std::cin.read(id.internal, sizeof(id)))
        throw std::runtime_error("--rank needs the unique id on standard input");
    infinicclComm_t joined = nullptr;
    check(infinicclCommInitRank(&joined, static_cast<int>(ranks), id, static_cast<int>(rank)));
    communicator_.reset(joined, infinicclCommDestroy);
}

int launchRanks(std::span<char *> arguments, infiniDevice_t device, unsigned ranks) {
    setenv("OMP_NUM_THREADS", std::to_string(std::max(std::thread::hardware_concurrency() / ranks, 1U)).c_str(), 0);
    infinicclUniqueId_t id;
    check(infinirtSetDevice(device, 0));
    check(infinicclGetUniqueId(&id));
    for (unsigned rank = 0; rank < ranks; ++rank) startRank(arguments, rank, id);
    for (int status = 0; wait(&status) > 0;) {
        if (status != 0) return 1;
    }
    return 0;
}

} // namespace example
