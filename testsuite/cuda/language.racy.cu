//xfail:assertion
//--blockDim=2 --gridDim=1

// Values survive unions, bit-fields, references, lambdas, virtual calls and bindings.
struct Shape {
  __device__ virtual int sides() const { return 0; }
};
struct Square : Shape {
  __device__ int sides() const override { return 4; }
};
struct Flags {
  unsigned low : 3, high : 5;
};
struct Pair {
  int first, second;
};
union Word {
  unsigned whole;
  unsigned char bytes[4];
};

__device__ const int &smaller(const int &a, const int &b) { return b < a ? b : a; }

__global__ void values(int n) {
  Word word = {0x01020304};
  word.bytes[1] = threadIdx.x;
  __assert(word.whole >> 16 == 0x0102 && word.bytes[0] == 4 && word.bytes[1] == threadIdx.x);
  Flags flags = {};
  flags.high = 17;
  __assert(flags.low == 0 && flags.high == 17);
  int three = 3, total = 0;
  __assert(smaller(n, three) <= 3);
  auto add = [&](int amount) { total += amount; };
  add(2);
  add(5);
  __assert(total == 7);
  Square square;
  const Shape &shape = square;
  for (int turn = 0; turn < 2; turn++) {
    auto [first, second] = Pair{turn, shape.sides()};
    __assert(first == turn && second == 0); //~ assertion
  }
}
