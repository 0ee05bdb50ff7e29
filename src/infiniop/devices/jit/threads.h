// The threads that compile. Their tasks only prepare what somebody would otherwise do, so a failure is dropped: whoever
// needs the result meets it again, and reports it.
#pragma once

#include <functional>
#include <span>

namespace infini::jit {

using Task = std::function<void()>;

// On all the cores that the process may use. Returns when all have ended.
void runInParallel(std::span<const Task> tasks);

// By default the background takes a share of the cores, and starts a task only while the machine has an idle one.
// INFINI_BACKGROUND_THREADS gives it that many threads whatever the load. It may have none.
bool hasBackground();

// exit() drops the tasks that have not started, and so does the child of a fork(). Both wait for the others, because a
// compiler survives neither.
void runInBackground(std::span<const Task> tasks);

bool isInBackground();
// A task in the background calls this often, and ends as soon as it can once it is true.
bool pollForExit();

} // namespace infini::jit
