add_executable(bench_probe probe.cpp)
target_link_libraries(bench_probe PRIVATE lanework_base Threads::Threads)
# It measures the machine in every kind of build, and its multiplies and adds are meant to fuse.
target_compile_options(bench_probe PRIVATE -O2 -ffp-contract=fast)
