#pragma once

#include <string_view>

namespace lanework::wgsl {

/// WGSL's reserved words, separated by spaces. The front end rejects them as names; the back end avoids them.
constexpr std::string_view kReservedWords =
    "NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become cast "
    "catch class co_await co_return co_yield coherent column_major common compile compile_fragment concept "
    "const_cast consteval constexpr constinit crate debugger decltype delete demote demote_to_helper do "
    "dynamic_cast enum explicit export extends extern external fallthrough filter final finally friend from "
    "fxgroup get goto groupshared highp impl implements import inline instanceof interface layout lowp "
    "macro macro_rules match mediump meta mod module move mut mutable namespace new nil noexcept noinline "
    "nointerpolation non_coherent noncoherent noperspective null nullptr of operator package packoffset "
    "partition pass patch pixelfragment precise precision premerge priv protected pub public readonly ref "
    "regardless register reinterpret_cast require resource restrict self set shared sizeof smooth snorm "
    "static static_assert static_cast std subroutine super target template this thread_local throw trait "
    "try type typedef typeid typename typeof union unless unorm unsafe unsized use using varying virtual "
    "volatile wgsl where with writeonly yield";

}  // namespace lanework::wgsl
