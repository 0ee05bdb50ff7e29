#include "shutdown.h"

#include "library.h"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace infini::python {
namespace {

// The GIL guards these.
int activeCalls = 0;
bool exitHandlersRan = false;
std::thread::id exitingThread;

thread_local int ownCalls = 0; // A planner or an array's own methods may call us again.

void stopIfExiting() {
    if (exitingThread == std::thread::id() || exitingThread == std::this_thread::get_id() || ownCalls > 0) return;
    PyEval_SaveThread();
    while (true) pause();
}

void awaitCalls(void * /*unused*/) noexcept {
    if (!exitHandlersRan) return; // They were cleared, as in a child of multiprocessing.
    exitingThread = std::this_thread::get_id();
    do { // At least once, for a thread between two calls to reach the next.
        const nb::gil_scoped_release released;
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    } while (activeCalls > ownCalls && PyErr_CheckSignals() == 0);
    PyErr_Clear();
}

} // namespace

ActiveCall::ActiveCall() {
    stopIfExiting();
    ++activeCalls;
    ++ownCalls;
}

ActiveCall::~ActiveCall() {
    --activeCalls;
    --ownCalls;
    stopIfExiting();
}

void awaitCallsAtExit() {
    // Any exit handler may still wait for a thread's work. Their arguments are released after the last of them has run.
    nb::module_::import_("atexit").attr("register")(nb::cpp_function([](nb::handle) { exitHandlersRan = true; }),
                                                    nb::capsule(&activeCalls, awaitCalls));
    pthread_atfork(nullptr, nullptr, [] { activeCalls = ownCalls; });
}

} // namespace infini::python
