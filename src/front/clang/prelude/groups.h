// Clusters, dependent launches and cooperative groups.

//@
// These order a grid against its neighbours in the stream, and no thread against another of its grid.
__RF_D void cudaGridDependencySynchronize() {}
__RF_D void cudaTriggerProgrammaticLaunchCompletion() {}

//@ only __clusterDim __clusterIdx __clusterGridDimInClusters __clusterRelativeBlockIdx __clusterRelativeBlockRank
//+ __clusterSizeInBlocks __cluster_barrier_arrive __cluster_barrier_arrive_relaxed __cluster_barrier_wait
//+ __cluster_map_shared_rank __cluster_query_shared_rank
#define __RF_REGISTER(name) ({ unsigned r; asm("mov.u32 %0, %%" name ";" : "=r"(r)); r; })
#define __RF_REGISTERS(name) dim3(__RF_REGISTER(name ".x"), __RF_REGISTER(name ".y"), __RF_REGISTER(name ".z"))
__RF_D dim3 __clusterDim() { return __RF_REGISTERS("cluster_nctaid"); }
__RF_D dim3 __clusterIdx() { return __RF_REGISTERS("clusterid"); }
__RF_D dim3 __clusterGridDimInClusters() { return __RF_REGISTERS("nclusterid"); }
__RF_D dim3 __clusterRelativeBlockIdx() { return __RF_REGISTERS("cluster_ctaid"); }
__RF_D unsigned __clusterRelativeBlockRank() { return __RF_REGISTER("cluster_ctarank"); }
__RF_D unsigned __clusterSizeInBlocks() { return __RF_REGISTER("cluster_nctarank"); }
__RF_D void __cluster_barrier_arrive() { asm volatile("barrier.cluster.arrive;"); }
__RF_D void __cluster_barrier_arrive_relaxed() { asm volatile("barrier.cluster.arrive.relaxed;"); }
__RF_D void __cluster_barrier_wait() { asm volatile("barrier.cluster.wait;"); }
__RF_D void *__cluster_map_shared_rank(const void *p, unsigned n) {
  void *r;
  asm("mapa.u64 %0, %1, %2;" : "=l"(r) : "l"(p), "r"(n));
  return r;
}
__RF_D unsigned __cluster_query_shared_rank(const void *p) {
  unsigned r;
  asm("getctarank.u64 %0, %1;" : "=r"(r) : "l"(p));
  return r;
}

//@ only cooperative_groups <cooperative_groups.h> <cooperative_groups/reduce.h> <cooperative_groups/scan.h>
//+ <cooperative_groups/memcpy_async.h>
#define _COOPERATIVE_GROUPS_H_
#define _CG_CPP11_FEATURES
#define _CG_HAS_GRID_GROUP
#define _CG_HAS_MATCH_COLLECTIVE
#define _CG_HAS_MULTI_GRID_GROUP
#define _CG_HAS_STL_ATOMICS
#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)
#define _CG_HAS_OP_REDUX
#define _CG_HAS_RESERVED_SHARED
#endif
#if __CUDA_ARCH__ >= 900 || !defined(__CUDA_ARCH__)
#define _CG_HAS_CLUSTER_GROUP
#endif
namespace cooperative_groups {

// The kinds of group that are no scope: some lanes of a warp, and threads that we do not know.
enum { __COALESCED = -3, __UNKNOWN = -4 };

// The sets of lanes here have 32 bits.
#if defined(__RF_HIP) && __RF_WARP_SIZE > 32
#define __RF_SET_OF(lanes) if (lanes > 32) __racefree_unsupported("a cooperative group's set of 64 lanes");
#else
#define __RF_SET_OF(lanes)
#endif

struct thread_group {
  // A scope of the intrinsics, or one of the two kinds above.
  int __scope;
  // The lanes of a coalesced group.
  unsigned __mask;
  static __RF_D unsigned __lane() { return __racefree_position_in_group() % warpSize; }
  static __RF_D unsigned __block_size() { return blockDim.x * blockDim.y * blockDim.z; }
  static __RF_D unsigned long long __blocks() { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
  static __RF_D unsigned long long __block_rank() {
    return blockIdx.x + gridDim.x * (blockIdx.y + (unsigned long long)gridDim.y * blockIdx.z);
  }
  static __RF_D unsigned __rank_in_block() { return __racefree_flat_local_id(); }
  __RF_D unsigned long long num_threads() const {
    if (__scope == __RACEFREE_GROUP) return __block_size();
    if (__scope == __RACEFREE_GRID) return __blocks() * __block_size();
    if (__scope == __RACEFREE_CLUSTER) return __clusterSizeInBlocks() * __block_size();
    if (__scope == __COALESCED) return __builtin_popcount(__mask);
    return __scope == __UNKNOWN ? __racefree_guess<unsigned>() % warpSize + 1 : __scope;
  }
  __RF_D unsigned long long size() const { return num_threads(); }
  __RF_D unsigned long long thread_rank() const {
    if (__scope == __RACEFREE_GROUP) return __rank_in_block();
    if (__scope == __RACEFREE_GRID) return __block_rank() * __block_size() + __rank_in_block();
    if (__scope == __RACEFREE_CLUSTER) return __clusterRelativeBlockRank() * __block_size() + __rank_in_block();
    if (__scope == __COALESCED) return __builtin_popcount(__mask & ((1u << __lane()) - 1));
    return __scope == __UNKNOWN ? __racefree_guess<unsigned>() % warpSize : __racefree_position_in_group() % __scope;
  }
  __RF_D void sync() const {
    if (__scope == __RACEFREE_GROUP) __syncthreads();
    else if (__scope == __RACEFREE_GRID) __racefree_barrier(__RACEFREE_GRID, true, true);
    else if (__scope == __RACEFREE_CLUSTER) __cluster_barrier_arrive(), __cluster_barrier_wait();
    else if (__scope == __COALESCED) __racefree_warp_barrier(__mask);
    else if (__scope == __UNKNOWN) __racefree_unsupported("the synchronisation of a group whose members are not known");
#define __RF_TILE(n) else if (__scope == n) __racefree_barrier(n, true, true);
    __RF_TILE(512) __RF_TILE(256) __RF_TILE(128) __RF_TILE(64)
    __RF_TILE(32) __RF_TILE(16) __RF_TILE(8) __RF_TILE(4) __RF_TILE(2)
  }
};

struct thread_block : thread_group {
  __RF_D thread_block() : thread_group{__RACEFREE_GROUP} {}
  static __RF_D void sync() { __syncthreads(); }
  static __RF_D unsigned thread_rank() { return __rank_in_block(); }
  static __RF_D unsigned num_threads() { return __block_size(); }
  static __RF_D unsigned size() { return __block_size(); }
  static __RF_D const __rf_blockIdx &group_index() { return blockIdx; }
  static __RF_D const __rf_threadIdx &thread_index() { return threadIdx; }
  static __RF_D const __rf_blockDim &dim_threads() { return blockDim; }
  static __RF_D const __rf_blockDim &group_dim() { return blockDim; }
};
template <unsigned = 1024, unsigned = 1024> struct block_tile_memory { int __unused; };
template <class... A> __RF_D thread_block this_thread_block(A &...) { return {}; }

struct grid_group : thread_group {
  __RF_D grid_group() : thread_group{__RACEFREE_GRID} {}
  static __RF_D bool is_valid() { return true; }
  static __RF_D void sync() { __racefree_barrier(__RACEFREE_GRID, true, true); }
  static __RF_D unsigned long long block_rank() { return __block_rank(); }
  static __RF_D unsigned long long num_blocks() { return __blocks(); }
  static __RF_D unsigned long long thread_rank() { return __block_rank() * __block_size() + __rank_in_block(); }
  static __RF_D unsigned long long num_threads() { return __blocks() * __block_size(); }
  static __RF_D unsigned long long size() { return num_threads(); }
  static __RF_D const __rf_blockIdx &block_index() { return blockIdx; }
  static __RF_D const __rf_gridDim &dim_blocks() { return gridDim; }
  static __RF_D const __rf_gridDim &group_dim() { return gridDim; }
  static __RF_D dim3 thread_index() {
    return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z};
  }
  static __RF_D dim3 dim_threads() { return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z}; }
  static __RF_D dim3 cluster_index() { return __clusterIdx(); }
  static __RF_D dim3 dim_clusters() { return __clusterGridDimInClusters(); }
  static __RF_D unsigned long long num_clusters() { return __blocks() / __clusterSizeInBlocks(); }
  static __RF_D unsigned long long cluster_rank() {
    dim3 i = cluster_index(), n = dim_clusters();
    return i.x + n.x * (i.y + (unsigned long long)n.y * i.z);
  }
};
__RF_D grid_group this_grid() { return {}; }

struct cluster_group : thread_group {
  struct arrival_token {};
  __RF_D cluster_group() : thread_group{__RACEFREE_CLUSTER} {}
  static __RF_D arrival_token barrier_arrive() { __cluster_barrier_arrive(); return {}; }
  static __RF_D void barrier_wait(arrival_token && = {}) { __cluster_barrier_wait(); }
  static __RF_D void sync() { barrier_wait(barrier_arrive()); }
  static __RF_D unsigned block_rank() { return __clusterRelativeBlockRank(); }
  static __RF_D unsigned num_blocks() { return __clusterSizeInBlocks(); }
  static __RF_D unsigned thread_rank() { return block_rank() * __block_size() + __rank_in_block(); }
  static __RF_D unsigned num_threads() { return num_blocks() * __block_size(); }
  static __RF_D unsigned size() { return num_threads(); }
  static __RF_D dim3 block_index() { return __clusterRelativeBlockIdx(); }
  static __RF_D dim3 dim_blocks() { return __clusterDim(); }
  static __RF_D dim3 thread_index() {
    dim3 b = block_index();
    return {b.x * blockDim.x + threadIdx.x, b.y * blockDim.y + threadIdx.y, b.z * blockDim.z + threadIdx.z};
  }
  static __RF_D dim3 dim_threads() {
    dim3 n = dim_blocks();
    return {n.x * blockDim.x, n.y * blockDim.y, n.z * blockDim.z};
  }
  template <class T> static __RF_D T *map_shared_rank(T *p, int n) { return (T *)__cluster_map_shared_rank((const void *)p, n); }
  static __RF_D unsigned query_shared_rank(const void *p) { return __cluster_query_shared_rank(p); }
};
__RF_D cluster_group this_cluster() { return {}; }

// A tile or a coalesced group meets as the lanes `__members()` of `__width`.
template <unsigned Size, class Parent = void> struct thread_block_tile : thread_group {
  unsigned __meta_rank, __meta_size;
  __RF_D thread_block_tile(unsigned r, unsigned s) : thread_group{Size}, __meta_rank(r), __meta_size(s) {}
  template <class Other>
  __RF_D thread_block_tile(const thread_block_tile<Size, Other> &t) : thread_block_tile(t.__meta_rank, t.__meta_size) {}
  static constexpr int __width = Size;
  static __RF_D unsigned __members() { return ~0u; }
  static __RF_D unsigned __in_warp() { return Size >= 32 ? ~0u : ~(~0u << Size % 32) << __lane() / Size * Size; }
  static __RF_D void sync() { __racefree_barrier(Size, true, true); }
  static __RF_D unsigned thread_rank() { return __racefree_position_in_group() % Size; }
  static __RF_D constexpr unsigned num_threads() { return Size; }
  static __RF_D constexpr unsigned size() { return Size; }
  __RF_D unsigned meta_group_rank() const { return __meta_rank; }
  __RF_D unsigned meta_group_size() const { return __meta_size; }
  template <class T> __RF_D T shfl(T v, unsigned n) const { return __rf_shuffle(Size, ~0u, v, n % Size); }
  template <class T> __RF_D T shfl_up(T v, unsigned n) const {
    unsigned r = thread_rank();
    return __rf_shuffle(Size, ~0u, v, r < n % warpSize ? r : r - n % warpSize);
  }
  template <class T> __RF_D T shfl_down(T v, unsigned n) const {
    unsigned r = thread_rank();
    return __rf_shuffle(Size, ~0u, v, r + n % warpSize < Size ? r + n % warpSize : r);
  }
  template <class T> __RF_D T shfl_xor(T v, unsigned n) const { return __rf_shuffle(Size, ~0u, v, thread_rank() ^ n % warpSize); }
  __RF_D unsigned ballot(int p) const { __RF_SET_OF(Size) return __racefree_ballot(Size, ~0u, p); }
  __RF_D int any(int p) const {
    if constexpr (Size > 32) return __racefree_reduce(Size, ~0u, __RACEFREE_OR, int(p != 0));
    else return ballot(p) != 0;
  }
  __RF_D int all(int p) const { return !any(!p); }
  template <class T> __RF_D unsigned match_any(T v) const { __RF_SET_OF(Size) return __rf_match(Size, ~0u, v); }
  template <class T> __RF_D unsigned match_all(T v, int &p) const { __RF_SET_OF(Size) return __rf_match_all(Size, ~0u, v, p); }
};
template <unsigned Size, class Parent> __RF_D thread_block_tile<Size, Parent> tiled_partition(const Parent &p) {
  if constexpr (__is_same(Parent, thread_block))
    return {__racefree_position_in_group() / Size, (__racefree_threads_in_group() + Size - 1) / Size};
  else
    return {(unsigned)p.thread_rank() / Size, ((unsigned)p.size() + Size - 1) / Size};
}
__RF_D thread_group tiled_partition(const thread_group &p, unsigned n) {
  return {p.__scope <= __COALESCED || n - 1 > 31 || (n & (n - 1)) ? __UNKNOWN : (int)n};
}
__RF_D thread_block_tile<1> this_thread() { return {__racefree_position_in_group(), __racefree_threads_in_group()}; }

struct coalesced_group : thread_group {
  __RF_D explicit coalesced_group(unsigned m) : thread_group{__COALESCED, m} { __RF_SET_OF(warpSize) }
  static constexpr int __width = warpSize;
  __RF_D unsigned __members() const { return __mask; }
  __RF_D unsigned __in_warp() const { return __mask; }
  // The lane of a rank is the last that has no more members below it than that.
  template <unsigned Step = 16> __RF_D unsigned __lane_of(unsigned r, unsigned at = 0) const {
    if constexpr (Step == 0) return at;
    else return __lane_of<Step / 2>(r, __builtin_popcount(__mask & ((1u << (at + Step)) - 1)) <= r ? at + Step : at);
  }
  // A set of lanes as a set of ranks.
  __RF_D unsigned __ranks(unsigned m) const { return __mask == ~0u || m == 0 ? m : __racefree_guess<unsigned>(); }
  __RF_D unsigned num_threads() const { return thread_group::num_threads(); }
  __RF_D unsigned size() const { return num_threads(); }
  __RF_D unsigned thread_rank() const { return thread_group::thread_rank(); }
  __RF_D unsigned meta_group_rank() const { return __racefree_guess<unsigned>(); }
  __RF_D unsigned meta_group_size() const { return __racefree_guess<unsigned>(); }
  template <class T> __RF_D T shfl(T v, unsigned n) const {
    return __rf_shuffle(warpSize, __mask, v, n == 0 ? __builtin_ctz(__mask) : n < size() ? __lane_of(n) : warpSize);
  }
  template <class T> __RF_D T shfl_up(T v, unsigned n) const { return shfl(v, thread_rank() - (n <= thread_rank() ? n : 0)); }
  template <class T> __RF_D T shfl_down(T v, unsigned n) const {
    return shfl(v, thread_rank() + (n < size() - thread_rank() ? n : 0));
  }
  __RF_D int any(int p) const { return __racefree_ballot(warpSize, __mask, p) != 0; }
  __RF_D int all(int p) const { return !any(!p); }
  __RF_D unsigned ballot(int p) const { return __ranks(__racefree_ballot(warpSize, __mask, p)); }
  template <class T> __RF_D unsigned match_any(T v) const { return __ranks(__rf_match(warpSize, __mask, v)); }
  template <class T> __RF_D unsigned match_all(T v, int &p) const { return __ranks(__rf_match_all(warpSize, __mask, v, p)); }
};
__RF_D coalesced_group coalesced_threads() { return coalesced_group(__racefree_active()); }
template <class G, class T> __RF_D coalesced_group labeled_partition(const G &g, T v) {
  return coalesced_group(__rf_match(warpSize, g.__in_warp(), v));
}
template <class G> __RF_D coalesced_group binary_partition(const G &g, bool p) { return labeled_partition(g, p); }

template <class G> __RF_D void sync(const G &g) { g.sync(); }
template <class G> __RF_D void synchronize(const G &g) { g.sync(); }
template <class G> __RF_D auto thread_rank(const G &g) -> decltype(g.thread_rank()) { return g.thread_rank(); }
template <class G> __RF_D auto group_size(const G &g) -> decltype(g.size()) { return g.size(); }

#define __RF_FUNCTOR(name, value, operation) \
  template <class T> struct name { __RF_D T operator()(T a, T b) const { return value; } }; \
  template <class T> struct __operation<name<T>, T> { static constexpr int __number = operation; };
// What a functor does to integers, if it is one of the library's own.
template <class F, class T> struct __operation { static constexpr int __number = __RACEFREE_OTHER; };
template <class T> constexpr bool __is_signed_number() {
  if constexpr (__is_arithmetic(T)) return T(-1) < T(0);
  else return false;
}
__RF_FUNCTOR(plus, a + b, __RACEFREE_ADD) __RF_FUNCTOR(bit_and, a & b, __RACEFREE_AND)
__RF_FUNCTOR(bit_or, a | b, __RACEFREE_OR) __RF_FUNCTOR(bit_xor, a ^ b, __RACEFREE_XOR)
__RF_FUNCTOR(less, b < a ? b : a, __is_signed_number<T>() ? __RACEFREE_MIN : __RACEFREE_UMIN)
__RF_FUNCTOR(greater, a < b ? b : a, __is_signed_number<T>() ? __RACEFREE_MAX : __RACEFREE_UMAX)

// A collective exchanges values, and orders no memory. Its operator runs in case that touches any.
template <class G, class T, class F> __RF_D T __combine(const G &g, T v, F &f) {
  __racefree_meet(G::__width, g.__members());
  f(v, __racefree_guess<T>());
  return __racefree_guess<T>();
}
template <class G, class T, class F = plus<T>> __RF_D T reduce(const G &g, T v, F f = F()) {
  constexpr int n = __operation<F, T>::__number;
  if constexpr (__is_integral(T) && n != __RACEFREE_OTHER) return __racefree_reduce(G::__width, g.__members(), n, +v);
  else if constexpr (__is_arithmetic(T) && n == __RACEFREE_ADD) return __racefree_reduce(G::__width, g.__members(), __RACEFREE_OTHER, v);
  else return __combine(g, v, f);
}
template <class G, class T, class F> constexpr bool __is_exact_scan =
    G::__width <= 32 && !__is_same(G, coalesced_group) && __is_integral(T) && __is_same(F, plus<T>);
template <unsigned Step, class G> __RF_D unsigned long long __sum_up_to_own(const G &g, unsigned long long v) {
  if constexpr (Step >= G::__width) {
    return v;
  } else {
    unsigned long long b = g.shfl_up(v, Step);
    return __sum_up_to_own<2 * Step>(g, g.thread_rank() < Step ? v : v + b);
  }
}
template <class G, class T, class F = plus<T>> __RF_D T inclusive_scan(const G &g, T v, F f = F()) {
  if constexpr (__is_exact_scan<G, T, F>) return __sum_up_to_own<1>(g, v);
  else return __combine(g, v, f);
}
template <class G, class T, class F = plus<T>> __RF_D T exclusive_scan(const G &g, T v, F f = F()) {
  if constexpr (__is_exact_scan<G, T, F>) return __sum_up_to_own<1>(g, v) - v;
  else return __combine(g, v, f);
}
template <class G, class F, class... A> __RF_D void invoke_one(const G &g, F &&f, A &&...a) {
  if (g.thread_rank() == 0) f(static_cast<A &&>(a)...);
}

template <class G, class T> __RF_D void memcpy_async(const G &g, T *to, const T *from, size_t bytes) {
  if (__rf_copies_for(g, to, bytes)) __rf_copy(to, from, bytes, bytes);
  __rf_commit_copies();
}
template <class G, class T> __RF_D void memcpy_async(const G &g, T *to, size_t m, const T *from, size_t n) {
  memcpy_async(g, to, from, (m < n ? m : n) * sizeof(T));
}
template <unsigned Pending, class G> __RF_D void wait_prior(const G &g) { __rf_await_copies(Pending); g.sync(); }
template <class G> __RF_D void wait(const G &g) { wait_prior<0>(g); }
}
