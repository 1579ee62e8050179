//xfail:NOT_ALL_VERIFIED

// Each of these calls may leave one buffer in both arguments.
#define SHIFT(name) __global__ void name(int *out, const int *in) { out[threadIdx.x] = in[threadIdx.x + 1]; }
SHIFT(written) //~ race
SHIFT(constant_pointer) //~ race
SHIFT(overloaded) //~ race
SHIFT(given_back) //~ race
SHIFT(kept_for_later) //~ race
SHIFT(looked_up) //~ race
SHIFT(resized) //~ race
SHIFT(allocated_once) //~ race

struct Matrix { long rows; int *data; };
extern "C" bool share(Matrix *a, const Matrix *b);
bool borrow(Matrix *const a, const Matrix *b);
void join(const Matrix *a, const Matrix *b);
void join(Matrix *a, const Matrix *b);
int *data_of(const Matrix *);
void keep(const Matrix *);
void fill(Matrix *);
struct Pool { virtual void *find(size_t key); };
int *pool_realloc(Pool &, size_t);
int *pool_alloc(Pool &, size_t);

void f1(Matrix *a, Matrix *b) { share(a, b); written<<<1, 64>>>(a->data, b->data); }
void f2(Matrix *a, Matrix *b) { borrow(a, b); constant_pointer<<<1, 64>>>(a->data, b->data); }
void f3(Matrix *a, Matrix *b) { join(a, b); overloaded<<<1, 64>>>(a->data, b->data); }
void f4(Matrix *a) { int *out = data_of(a); given_back<<<1, 64>>>(out, a->data); }
void f5(Matrix *a, Matrix *b) {
  int *in = a->data;
  keep(a), fill(b);
  kept_for_later<<<1, 64>>>(b->data, in);
}
void f6(Pool &pool) { looked_up<<<1, 64>>>((int *)pool.find(1), (int *)pool.find(1)); }
void f7(Pool &pool) { resized<<<1, 64>>>(pool_realloc(pool, 99), pool_realloc(pool, 99)); }
void f8(Pool &pool) { int *a = pool_alloc(pool, 99); allocated_once<<<1, 64>>>(a, a); }
