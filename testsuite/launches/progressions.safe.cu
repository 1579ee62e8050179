//pass

// A variable that a loop moves by a step or a factor keeps to what that allows.
#define AVOIDS(name, test) __global__ void name(int *a, int n) { if (test) a[0] = threadIdx.x; }
AVOIDS(by_steps, n < 0 || n % 24 != 0)
AVOIDS(downwards, n > 90)
AVOIDS(beside_counter, n % 16 != 0)
AVOIDS(wrapping, n & 7)
AVOIDS(tripled, n != 2 && n != 6 && n != 18)
AVOIDS(doubled, n & (n - 1))
AVOIDS(halved, n & (n - 1))
AVOIDS(by_pow, n & (n - 1))

__global__ void fitted(int *a, int n) { if (threadIdx.x < n || n > 64) a[threadIdx.x % 128] = 1; }
__global__ void smallest(int *a, int n) { if (n <= 32) a[threadIdx.x % 32] = 1; }

void run(int *a, int n) {
  for (int i = 0; i < n; i += 24) by_steps<<<1, 32>>>(a, i);
  for (int i = 90; i > n; i--) downwards<<<1, 32>>>(a, i);
  for (int i = 0, at = 32; i < n; i++, at += 16) beside_counter<<<1, 32>>>(a, at);
  for (unsigned i = 8; i != n; i += 8) wrapping<<<1, 32>>>(a, i);
  for (int i = 2; i < 50; i *= 3) tripled<<<1, 32>>>(a, i);
  for (int k = 2; k <= n; k <<= 1) {
    doubled<<<1, 32>>>(a, k);
    for (int j = k >> 1; j > 0; j /= 2) halved<<<1, 32>>>(a, j);
  }
  by_pow<<<1, 32>>>(a, pow(2, n));
  int threads = 32;
  while (threads < n && threads < 128) threads *= 2;
  fitted<<<1, threads>>>(a, n);
  smallest<<<1, threads>>>(a, n);
}
