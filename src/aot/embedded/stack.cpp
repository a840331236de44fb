#include "aot/embedded/stack.h"

namespace lanework::aot {

[[gnu::naked]] void call_on_stack(void* /*argument*/, void (* /*work*/)(void*), void* /*top*/) {
#if defined(__x86_64__)
  asm(R"(
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret)");
#else
  asm(R"(
    stp x29, x30, [sp, #-16]!
    mov x29, sp
    .cfi_def_cfa x29, 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov sp, x2
    blr x1
    mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret)");
#endif
}

}  // namespace lanework::aot
