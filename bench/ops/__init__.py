"""Times lanework.ops beside PyTorch, OpenBLAS, ggml, cuBLAS and a copy. See docs/benchmarks.md."""
