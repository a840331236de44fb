#pragma once

namespace lanework::aot {

/// Calls `work(argument)` with the stack pointer at `top`, which is aligned to 16 bytes.
void call_on_stack(void* argument, void (*work)(void*), void* top);

}  // namespace lanework::aot
