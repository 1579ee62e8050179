//xfail:NOT_ALL_VERIFIED

// Each variable can leave the values that its loop seems to give it.
#define AVOIDS(name, test) __global__ void name(int *a, int n) { if (test) a[0] = threadIdx.x; }
AVOIDS(from_odd, n % 24 != 0) //~ race
AVOIDS(two_steps, n % 24 != 0) //~ race
AVOIDS(two_ways_round, n % 16 != 0) //~ race
AVOIDS(from_another, n % 16 != 0) //~ race
AVOIDS(changed_elsewhere, n % 24 != 0) //~ race
AVOIDS(wrapping, n % 24u != 0) //~ race
AVOIDS(after_loop, n == 54) //~ race
AVOIDS(from_three, n & (n - 1)) //~ race
AVOIDS(from_any, n & (n - 1)) //~ race
AVOIDS(by_sign, n & (n - 1)) //~ race
AVOIDS(by_pow, n & (n - 1)) //~ race

__global__ void fitted(int *a, int n) { a[threadIdx.x % 64] = n; } //~ race

void change(int *);
bool again();

void run(int *a, int n) {
  for (int i = 1; i < n; i += 24) from_odd<<<1, 32>>>(a, i);
  for (int i = 0; i < n; i += i == 48 ? 1 : 24) two_steps<<<1, 32>>>(a, i);
  for (int i = 0; i < n;) {
    two_ways_round<<<1, 32>>>(a, i);
    if (again()) { i += 16; continue; }
    i += 8;
  }
  for (int i = 0, at = 0; i < n; i++) {
    from_another<<<1, 32>>>(a, at);
    at = i + 16;
  }
  for (int i = 0; i < n; i += 24) {
    changed_elsewhere<<<1, 32>>>(a, i);
    change(&i);
  }
  for (unsigned i = 0; i != n; i += 24) wrapping<<<1, 32>>>(a, i);
  int last = 2;
  while (last < 50) last *= 3;
  after_loop<<<1, 32>>>(a, last);
  for (int k = 3; k <= n; k <<= 1) from_three<<<1, 32>>>(a, k);
  for (int j = n; j > 0; j >>= 1) from_any<<<1, 32>>>(a, j);
  for (int j = 1 << 31; j != -1; j >>= 1) by_sign<<<1, 32>>>(a, j);
  by_pow<<<1, 32>>>(a, pow(3, n));
  int threads = 32;
  while (threads < n && threads < 128) threads *= 2;
  fitted<<<1, threads>>>(a, n);
}
