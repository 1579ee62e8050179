//pass

// Neither a question about two structures nor a pool makes two buffers one.
#define SHIFT(name) __global__ void name(int *out, const int *in) { out[threadIdx.x] = in[threadIdx.x + 1]; }
SHIFT(compared)
SHIFT(read_later)
SHIFT(from_pool)
SHIFT(by_rows)

struct Matrix { long rows; int *data; Matrix *input; };
extern "C" bool same_shape(const struct Matrix *a, const Matrix *b);
long count(Matrix const &);
struct Pool { virtual void *alloc(size_t bytes, size_t *granted); };
static int *alloc(Pool &pool, size_t n) { size_t granted; return (int *)pool.alloc(4 * n, &granted); }

void compare(Matrix *m) {
  if (same_shape(m, m->input)) compared<<<1, 64>>>(m->data, m->input->data);
}
void read(Matrix *a, Matrix *b) {
  int *in = a->data;
  count(*a), count(*b);
  read_later<<<1, 64>>>(b->data, in);
}
void borrow(Pool &pool) { from_pool<<<1, 64>>>(alloc(pool, 99), alloc(pool, 99)); }
void rows(int *a, int *b, long n) {
  int *nothing = nullptr;
  for (long i = 0; i < n; i++) by_rows<<<1, 64>>>(a + i * 99, b + i * 99);
}
