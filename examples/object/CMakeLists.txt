# A project of its own. Once it is built, its program needs neither lanework nor LLVM.
cmake_minimum_required(VERSION 3.22)
project(blur_example C)

find_package(lanework-kernel REQUIRED)
find_package(OpenMP REQUIRED)

lanework_add_kernel(blur ../blur.wgsl OPTIONS --set radius=3)
add_executable(blur_dot blur_dot.c)
target_link_libraries(blur_dot PRIVATE blur OpenMP::OpenMP_C)
