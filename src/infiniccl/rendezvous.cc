#include "infiniccl/rendezvous.h"

#include "common/error.h"
#include "infiniccl/socket.h"

#include <fmt/ranges.h>
#include <sys/random.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <thread>

namespace infini::ccl {
namespace {

constexpr std::array<char, 8> kFormat{'i', 'n', 'f', 'c', 'c', 'l', '0', '1'};
constexpr size_t kLongestText = 1 << 22;
// For a step that does not wait for another rank.
constexpr Milliseconds kGrace(5000);

// A rank sends this and its card. The answer is a status, and then the cards or a message.
struct Hello {
    Secret secret;
    int32_t rank, ranks;
    int64_t timeoutMs;
};

template <class Plain> std::string bytesOf(const Plain &value) {
    return {reinterpret_cast<const char *>(&value), sizeof(value)};
}

template <class Plain> Plain fromBytes(const char *bytes) {
    Plain value;
    std::memcpy(&value, bytes, sizeof(value));
    return value;
}

std::string withLength(std::string_view text) { return bytesOf(text.size()).append(text); }

std::string receiveText(const Socket &socket, Clock::time_point deadline) {
    const auto length = fromBytes<size_t>(socket.receive(sizeof(size_t), deadline).data());
    REQUIRE(length <= kLongestText, kInternal, "a message has {} bytes", length);
    return socket.receive(length, deadline);
}

class Meeting {
public:
    Meeting(Socket listener, const Secret &secret, Milliseconds timeout)
        : listener_(std::move(listener)), secret_(secret), timeout_(timeout) {}

    void operator()() {
        std::string answer;
        const infiniStatus_t status = guard("the ranks did not meet", [&] {
            while (guests_.empty() || !absentRanks().empty()) serveNextEvent();
            for (const Guest &guest : guests_) answer += withLength(guest.card);
        });
        listener_ = {};
        const auto tell = [&](const Socket &socket) {
            // A rank that is gone must not keep the answer from the others.
            guard("answering a rank", [&] {
                if (socket.isOpen()) socket.send(answer, Clock::now() + kGrace);
            });
        };
        guard("answering the ranks", [&] {
            answer = bytesOf(status) + (status == INFINI_STATUS_SUCCESS ? answer : withLength(infiniGetLastError()));
            for (const Guest &guest : guests_) tell(guest.socket);
            tell(newest_);
        });
    }

private:
    struct Guest {
        Socket socket;
        std::string card;
    };
    // A connection that has not shown the secret yet. It can hold nobody up.
    struct Caller {
        Socket socket;
        std::string received;
    };

    std::vector<size_t> absentRanks() const {
        std::vector<size_t> ranks;
        for (size_t rank = 0; rank < guests_.size(); ++rank) {
            if (!guests_[rank].socket.isOpen()) ranks.push_back(rank);
        }
        return ranks;
    }

    void serveNextEvent() {
        std::vector<pollfd> sockets;
        sockets.reserve(guests_.size() + callers_.size() + 1);
        for (const Guest &guest : guests_) sockets.push_back(guest.socket.readiness());
        for (const Caller &caller : callers_) sockets.push_back(caller.socket.readiness());
        sockets.push_back(listener_.readiness());
        const bool isInTime = awaitAny(sockets, deadline_) && Clock::now() < deadline_;
        REQUIRE(isInTime || !guests_.empty(), kInternal, "no rank used the id within {} ms", timeout_.count());
        REQUIRE(isInTime, kInternal, "rank {} of {} did not join within {} ms",
                fmt::to_string(fmt::join(absentRanks(), ", ")), guests_.size(), timeout_.count());
        for (size_t rank = 0; rank < guests_.size(); ++rank)
            REQUIRE(sockets[rank].revents == 0, kInternal, "rank {} left before all had joined", rank);

        if (Socket connection = listener_.accept(); connection.isOpen()) callers_.push_back({std::move(connection)});
        for (Caller &caller : callers_) listenTo(caller);
        std::erase_if(callers_, [](const Caller &caller) { return !caller.socket.isOpen(); });
        constexpr size_t kMostCallers = 256;
        if (callers_.size() > kMostCallers) callers_.pop_front();
    }

    void listenTo(Caller &caller) {
        const bool isConnected = caller.socket.receiveAvailable(caller.received, sizeof(Hello));
        if (isConnected && caller.received.size() < sizeof(Hello)) return;
        Socket socket = std::move(caller.socket);
        if (!isConnected) return;
        const auto hello = fromBytes<Hello>(caller.received.data());
        if (!isSameSecret(hello.secret, secret_)) return;

        newest_ = std::move(socket);
        std::string card = receiveText(newest_, Clock::now() + kGrace);
        if (guests_.empty()) {
            guests_.resize(std::clamp(hello.ranks, 1, kMostRanks));
            timeout_ = std::clamp(Milliseconds(hello.timeoutMs), Milliseconds(0), kForever);
            deadline_ = Clock::now() + timeout_;
        }
        REQUIRE(hello.ranks == std::ssize(guests_), kBadParam, "rank {} gave nranks as {}, and an earlier one as {}",
                hello.rank, hello.ranks, guests_.size());
        REQUIRE(!guests_.at(hello.rank).socket.isOpen(), kBadParam, "two of them have rank {}", hello.rank);
        guests_[hello.rank] = {std::move(newest_), std::move(card)};
    }

    Socket listener_;
    Secret secret_;
    std::deque<Caller> callers_;
    Socket newest_;             // A rank that is being admitted.
    std::vector<Guest> guests_; // By rank.
    Milliseconds timeout_;      // The host's until a rank joins, and then that rank's.
    Clock::time_point deadline_ = Clock::now() + timeout_;
};

} // namespace

Secret randomSecret() {
    Secret secret;
    REQUIRE(getentropy(secret.data(), secret.size()) == 0, kInternal, "cannot draw a secret: {}", std::strerror(errno));
    return secret;
}

bool isSameSecret(const Secret &a, const Secret &b) {
    volatile int differences = 0;
    for (size_t i = 0; i < a.size(); ++i) differences = differences | (a[i] ^ b[i]);
    return differences == 0;
}

Invitation Invitation::issue(infiniDevice_t device, const Interface &interface) {
    const Milliseconds timeout = configuredTimeout();
    Socket listener = Socket::listen(interface.address);
    const Invitation invitation{kFormat, device, listener.address(), randomSecret()};
    std::thread(Meeting(std::move(listener), invitation.secret, timeout)).detach();
    return invitation;
}

Invitation Invitation::fromId(const infinicclUniqueId_t &id) {
    const auto invitation = fromBytes<Invitation>(id.internal);
    REQUIRE(invitation.format == kFormat, kBadParam, "comm_id does not come from infinicclGetUniqueId");
    return invitation;
}

infinicclUniqueId_t Invitation::toId() const {
    static_assert(sizeof(Invitation) <= INFINICCL_UNIQUE_ID_BYTES);
    infinicclUniqueId_t id{};
    std::memcpy(id.internal, this, sizeof(Invitation));
    return id;
}

void Invitation::withdraw() const {
    guard("ending a meeting", [&] {
        const Clock::time_point deadline = Clock::now() + kGrace;
        const Hello ofNoRanks{secret, 0, 0, 0}; // No meeting agrees with it.
        Socket::connect(host, deadline).send(bytesOf(ofNoRanks) + withLength(""), deadline);
    });
}

std::vector<std::string> Member::exchange(const std::string &card) const {
    const Endpoint &host = invitation.host;
    REQUIRE(host.isLoopback() || !interface.address.isLoopback(), kBadParam,
            "the ranks meet at {}, but this one would listen on loopback; set INFINI_CCL_INTERFACE", host.toString());
    const Clock::time_point deadline = Clock::now() + timeout;
    std::vector<std::string> texts;
    infiniStatus_t status{};
    try {
        const Socket socket = Socket::connect(host, deadline);
        socket.send(bytesOf(Hello{invitation.secret, rank, ranks, timeout.count()}) + withLength(card), deadline);
        // The host's own deadline comes first, because it can say who is missing.
        status = fromBytes<infiniStatus_t>(socket.receive(sizeof(status), deadline + kGrace).data());
        texts.resize(status == INFINI_STATUS_SUCCESS ? ranks : 1);
        for (std::string &text : texts) text = receiveText(socket, deadline + kGrace);
    } catch (const Error &error) {
        fail(kInternal,
             "cannot meet the other ranks at {}: {}. An id serves once, unchanged, while its process lives, "
             "and within INFINI_CCL_TIMEOUT_MS of being made{}",
             host.toString(), error.what(), host.isLoopback() ? "; other hosts need INFINI_CCL_INTERFACE" : "");
    }
    REQUIRE(status == INFINI_STATUS_SUCCESS, status, "{}", texts.front());
    return texts;
}

} // namespace infini::ccl
