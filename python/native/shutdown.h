// Lets the interpreter exit while daemon threads use the bindings. Python ends such a thread by unwinding its stack
// when it next wants the GIL, which C++ frames do not survive, and the libraries' exit handlers would then free what an
// operator still uses. So the exiting thread waits for the calls under way, and their threads stop as they end.
#pragma once

namespace infini::python {

// Spans a call from Python. The GIL is held at both ends.
class ActiveCall {
public:
    ActiveCall();
    ~ActiveCall();
    ActiveCall(const ActiveCall &) = delete;
    ActiveCall &operator=(const ActiveCall &) = delete;
};

// Once, as the module is imported.
void awaitCallsAtExit();

} // namespace infini::python
