"""Who may join, where they listen, and what becomes of a rank whose peer fails it."""

import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
import torch

from scripts import capi
from support import fails, process
from support.ranks import LIGHT_RANK, Rank, communicators, on_threads, start_rank

PORT, ADDRESS, SECRET = slice(14, 16), slice(16, 20), 40  # In an id.


@pytest.fixture(autouse=True)
def _no_interface(monkeypatch):
    monkeypatch.delenv("INFINI_CCL_INTERFACE", raising=False)


def join_and_leave(identifier, ranks, rank):
    capi.call("infinicclCommDestroy", capi.join(capi.CPU, ranks, identifier, rank))


def test_every_listening_socket_is_on_loopback(real_device):
    """The first rank has opened all its sockets, and waits for the second."""
    identifier = capi.unique_id(real_device.kind)
    first = start_rank(real_device.kind, 2, identifier, 0, "print(all_reduce(comm, 1))", NCCL_SOCKET_IFNAME=None)
    deadline = time.monotonic() + 60
    while not (addresses := listening_addresses(first.pid)) and time.monotonic() < deadline:
        time.sleep(0.05)
    second = start_rank(real_device.kind, 2, identifier, 1, "all_reduce(comm, 2)", NCCL_SOCKET_IFNAME=None)
    assert process.finish(first) == "3.0\n"
    process.finish(second)
    assert addresses | {socket.inet_ntoa(identifier[ADDRESS])} == {"127.0.0.1"}
    assert addresses


def listening_addresses(pid):
    try:
        own = {os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()}
    except FileNotFoundError:  # A file was closed meanwhile.
        return set()
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    found = [bytes.fromhex(row[1].split(":")[0]) for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]
    return {socket.inet_ntoa(address[::-1]) if len(address) == 4 else address.hex() for address in found}


def test_only_the_whole_id_admits_a_rank_and_only_once():
    identifier = capi.unique_id(capi.CPU)
    altered = bytearray(identifier)
    altered[SECRET + 31] ^= 1
    with fails("INTERNAL_ERROR", "the connection was closed", "unchanged"):
        join_and_leave(bytes(altered), 1, 0)

    # Neither a silent caller nor one that talks another protocol holds the ranks up.
    meeting = ("127.0.0.1", int.from_bytes(identifier[PORT], "big"))
    with socket.create_connection(meeting), socket.create_connection(meeting) as talker:
        talker.sendall(b"GET / HTTP/1.1\r\n" * 10)
        on_threads(2, lambda rank: join_and_leave(identifier, 2, rank))
    with fails("INTERNAL_ERROR", "An id serves once"):
        join_and_leave(identifier, 2, 0)


@pytest.mark.parametrize(
    ("places", "reason"), [([(2, 0), (2, 0)], "two of them have rank 0"), ([(2, 0), (3, 1)], "nranks")]
)
def test_ranks_that_disagree_all_learn_why(places, reason):
    identifier = capi.unique_id(capi.CPU)

    def member(i):
        with fails("BAD_PARAM", reason):
            join_and_leave(identifier, *places[i])

    on_threads(2, member)


def test_an_absent_rank_is_named(real_device, monkeypatch):
    monkeypatch.setenv("INFINI_CCL_TIMEOUT_MS", "300")
    with fails("INTERNAL_ERROR", "rank 0, 2 of 3 did not join within 300 ms"):
        capi.join(real_device.kind, 3, capi.unique_id(real_device.kind), 1)


@pytest.mark.parametrize("earlier_calls", [0, 1])
@pytest.mark.parametrize("fate", ["os.kill(os.getpid(), signal.SIGKILL)", "time.sleep(600)"], ids=["dies", "stalls"])
def test_a_lost_peer_gives_an_error_in_time(real_device, fate, earlier_calls):
    kind = real_device.kind
    timeout = 2 if kind == capi.CPU else 10  # Enough for the two to start.
    identifier, before = capi.unique_id(kind), "assert all_reduce(comm, 1) == 2\n" * earlier_calls
    survive = """
start = time.monotonic()
print(all_reduce(comm, 1, 1 << 22), all_reduce(comm, 1), sep="\\n")
check(ccl.infinicclCommDestroy(comm))
print(time.monotonic() - start)
"""
    lost = start_rank(kind, 2, identifier, 1, before + "time.sleep(0.2)\n" + fate)
    try:
        output = process.finish(
            start_rank(kind, 2, identifier, 0, before + survive, INFINI_CCL_TIMEOUT_MS=timeout * 1000)
        )
    finally:
        lost.kill()
        lost.communicate()
    *errors, seconds = output.splitlines()
    assert re.match("infiniccl.*(is gone|NCCL reports|NCCL cannot start the work)", errors[0])
    assert "the communicator of rank 0 has failed" in errors[-1]
    assert float(seconds) < timeout + 5


@pytest.mark.parametrize("calls", [[(8, torch.float32), (4, torch.float32)], [(4, torch.float32), (4, torch.int32)]])
def test_calls_that_do_not_match_fail_on_the_cpu(monkeypatch, calls):
    monkeypatch.setenv("INFINI_CCL_TIMEOUT_MS", "1000")
    with communicators(capi.CPU, 2) as made:

        def member(r):
            x = torch.ones(8)
            with fails("INTERNAL_ERROR", f"rank {1 - r} is gone, is late or made another call"):
                Rank(made[r], r, 2).call("AllReduce", x, x, *calls[r], "SUM")
            assert x.tolist() == [1] * 8

        on_threads(2, member)


@pytest.mark.parametrize("mismatch", ["transfer", "empty call"])
def test_data_never_reaches_a_call_that_it_is_not_for(monkeypatch, mismatch):
    monkeypatch.setenv("INFINI_CCL_TIMEOUT_MS", "1000")
    with communicators(capi.CPU, 2) as made:

        def member(r):
            x, rank = torch.full((4,), r + 1.0), Rank(made[r], r, 2)
            with fails("INTERNAL_ERROR", f"rank {1 - r} is gone, is late or made another call"):
                if mismatch == "transfer":
                    rank.call(("Send", "Recv")[r], x, 4, (torch.float32, torch.int32)[r], 1 - r)
                else:
                    for count in (4 * r, 4):
                        rank.call("AllReduce", x, x, count, torch.float32, "SUM")
            assert x.tolist() == [r + 1] * 4

        on_threads(2, member)


def test_unused_ids_expire():
    code = """
def held():
    return [len(os.listdir(f"/proc/self/{kind}")) for kind in ("task", "fd")]
before, deadline = held(), time.monotonic() + 20
for _ in range(100):
    check(ccl.infinicclGetUniqueId(c.byref(identifier := Id())))
assert held() > before
while held() != before:
    assert time.monotonic() < deadline
    time.sleep(0.05)
assert ccl.infinicclCommInitRank(c.byref(c.c_void_p()), 1, identifier, 0)
print(lib.infiniGetLastError().decode())
"""
    assert "within INFINI_CCL_TIMEOUT_MS of being made" in process.run(LIGHT_RANK + code, INFINI_CCL_TIMEOUT_MS=500)


def test_bad_settings_are_named(monkeypatch):
    identifier = capi.unique_id(capi.CPU)
    monkeypatch.setenv("INFINI_CCL_TIMEOUT_MS", "soon")
    with fails("BAD_PARAM", "INFINI_CCL_TIMEOUT_MS"):
        join_and_leave(identifier, 1, 0)
    monkeypatch.setenv("INFINI_CCL_INTERFACE", "nowhere0")
    with fails("BAD_PARAM", 'INFINI_CCL_INTERFACE is "nowhere0"'):
        capi.unique_id(capi.CPU)
    monkeypatch.setenv("INFINI_CCL_INTERFACE", "nowhere0,")
    with fails("BAD_PARAM", 'INFINI_CCL_INTERFACE is "nowhere0,"'):
        capi.unique_id(capi.CPU)


@pytest.fixture
def hosts():
    """Two network namespaces, which a cable joins and nothing else reaches."""
    names = [f"infini-{os.getpid()}-{side}" for side in "ab"]

    def ip(command, check=True):
        return subprocess.run(["ip", *command.split()], check=check, capture_output=True).returncode

    if not shutil.which("ip") or ip(f"netns add {names[0]}", check=False) != 0:
        pytest.skip("needs to create network namespaces")
    try:
        ip(f"netns add {names[1]}")
        if ip(f"-n {names[0]} link add wire type veth peer name wire netns {names[1]}", check=False) != 0:
            pytest.skip("needs virtual Ethernet devices")
        for number, name in enumerate(names, 1):
            for command in (f"address add 192.0.2.{number}/24 dev wire", "link set wire up", "link set lo up"):
                ip(f"-n {name} {command}")
        yield [["ip", "netns", "exec", name] for name in names]
    finally:
        for name in names:
            ip(f"netns delete {name}", check=False)


def test_two_hosts(hosts):
    lead = """
check(ccl.infinicclGetUniqueId(c.byref(identifier := Id())))
print(bytes(identifier).hex(), flush=True)
print(all_reduce(join(0, 2, bytes(identifier), 0), 1, 1 << 20))
"""
    first = process.start(LIGHT_RANK + lead, launcher=hosts[0], INFINI_CCL_INTERFACE="wire")
    try:
        identifier, follow = bytes.fromhex(first.stdout.readline()), "print(all_reduce(comm, 2, 1 << 20))"
        unnamed = start_rank(capi.CPU, 2, identifier, 1, follow, launcher=hosts[1])
        assert "meet at 192.0.2.1" in (message := unnamed.communicate()[0])
        assert "set INFINI_CCL_INTERFACE" in message
        second = start_rank(capi.CPU, 2, identifier, 1, follow, launcher=hosts[1], INFINI_CCL_INTERFACE="wire")
        assert process.finish(second) == process.finish(first) == "3.0\n"
    finally:
        first.kill()


def test_a_rank_that_fails_early_ends_the_meeting():
    """There are files enough for the meeting, and for only some of the ranks."""
    code = """
        import resource, time
        ccl = c.CDLL(sys.argv[1] + "/libinfiniccl.so")
        def threads():
            return len(os.listdir("/proc/self/task"))
        before, limits, start = threads(), resource.getrlimit(resource.RLIMIT_NOFILE), time.monotonic()
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, limits[1]))
        assert ccl.infinicclCommInitAll(0, (c.c_void_p * 32)(), 32, (c.c_int * 32)()) != 0
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        while threads() > before and time.monotonic() < start + 20:
            time.sleep(0.01)
        assert time.monotonic() < start + 20
    """
    process.run(code, INFINI_CCL_TIMEOUT_MS=60000)
