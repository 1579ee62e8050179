// Just enough of CUDA to run the programs of scripts/programs on the CPU.
//
// Threads run one after another, each to its end. That shows every race, because no address or
// branch in those programs depends on what is loaded, and their barriers are unconditional.
#pragma once

#define __NVCC__
#define CUDART_VERSION 12040
#define __global__
#define __device__
#define __host__
#define __shared__ __attribute__((section("shared"))) static

struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
typedef struct Stream *cudaStream_t;
enum cudaError_t { cudaSuccess };

extern dim3 threadIdx, blockIdx, blockDim, gridDim;
extern "C" void exit(int) noexcept;
void __syncthreads();
void *allocate(unsigned long bytes);
void run_grid(dim3 grid, dim3 block, void (*thread)(void *), void *closure);

template <class T> cudaError_t cudaMalloc(T **pointer, unsigned long bytes) {
  *pointer = (T *)allocate(bytes);
  return cudaSuccess;
}
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
struct cudaDeviceProp { int warpSize; };
inline void cudaGetDeviceProperties(cudaDeviceProp *properties, int) { properties->warpSize = 32; }

// `k<<<g, b>>>(x)` is rewritten to `launch(k, g, b)(x)`.
template <class Kernel>
auto launch(Kernel kernel, dim3 grid, dim3 block, unsigned long = 0, cudaStream_t = 0) {
  return [=](auto... arguments) {
    auto thread = [&] { kernel(arguments...); };
    run_grid(grid, block, [](void *it) { (*(decltype(thread) *)it)(); }, &thread);
  };
}

// Every kernel has these parameters.
inline cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **at,
                                    unsigned long = 0, cudaStream_t = 0) {
  launch((void (*)(int *, int *, int *, int))kernel, grid, block)(
      *(int **)at[0], *(int **)at[1], *(int **)at[2], *(int *)at[3]);
  return cudaSuccess;
}

struct cudaLaunchConfig_t { dim3 gridDim, blockDim; };
template <class Kernel, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *sizes, Kernel kernel, Arguments... given) {
  launch(kernel, sizes->gridDim, sizes->blockDim)(given...);
  return cudaSuccess;
}

// Runs a program's `main` with 1, 2 and 3 arguments, and prints whether any launch raced.
void judge(int (*main)(int, char **));
