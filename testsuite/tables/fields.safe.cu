//pass
//--blockDim=3 --gridDim=1 --requires=__injective(plan.order) --requires=__injective(warp.lanes) --requires=plan.order[0]==5
// A table may be a pointer or an array in a structure.
struct Plan { const short *order; };
struct Warp { int lanes[3]; };
__global__ void apply(Plan plan, Warp warp, int *a, int *b) {
  a[plan.order[threadIdx.x]] = threadIdx.x;
  b[warp.lanes[threadIdx.x]] = threadIdx.x;
}
