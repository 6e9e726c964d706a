// Gives a kernel the name that the library looks up.
#pragma once

#define KERNEL(name, threads, blocks, Params, ...)                                                                     \
  extern "C" __global__ void __launch_bounds__(threads, blocks) name(const __grid_constant__ Params p) { __VA_ARGS__; }

#define VIEW(shape, name, ...) KERNEL(shape##_##name, VIEW_THREADS, 2, ViewParams, shape<__VA_ARGS__>(p))
