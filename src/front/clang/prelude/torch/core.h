// PyTorch's macros, its small value types, and the built-in functions that tensors are made of.

#define TORCH_VERSION_MAJOR 2
#define TORCH_VERSION_MINOR 5
#define TORCH_VERSION_PATCH 0
#define TORCH_VERSION "2.5.0"

namespace c10 {
struct Error : std::exception {
  const char *what_without_backtrace() const { return ""; }
};
}
namespace __rf_torch {
[[noreturn]] inline void fail() { throw c10::Error(); }
// A value that is up to the caller or the machine.
template <class T> T input() { T __v; __racefree_input(&__v, sizeof __v); return __v; }
// An argument that no fact depends on.
struct Any {
  Any() {}
  template <class T> Any(const T &) {}
  Any(std::initializer_list<Any>) {}
};
// Every write of a tensor goes through these members. `llvm/host/tensors/effects.rs` relies on that.
struct [[clang::trivial_abi]] Handle {
  void *__p;
  Handle(void *__q = nullptr) : __p(__q) {}
  Handle(const Handle &__o) : __p(__o.__p) {}
  Handle &operator=(const Handle &__o) { __p = __o.__p; return *this; }
};
// `llvm/host/tensors/calls.rs` gives these numbers their meaning.
enum Storage { New, NoStorage, Same, Inside, SelfIfContiguous, SelfOrCopy, Borrowed };
enum Strides { Dense, Contiguous, Preserved, SameStrides, AnyStrides };
enum List { Numbers, SizesOf, StridesOf, NumbersOrRest };
}
#define __RF_LIST __rf_torch::List, const void *, size_t, void *
extern "C" {
int64_t __racefree_tensor_rank(void *);
int64_t __racefree_tensor_size(void *, int64_t);
int64_t __racefree_tensor_stride(void *, int64_t);
int64_t __racefree_tensor_numel(void *);
bool __racefree_tensor_is_contiguous(void *);
// A test of the strides that is not followed.
bool __racefree_tensor_is_otherwise(void *);
bool __racefree_tensor_is_defined(void *);
int8_t __racefree_tensor_element(void *);
void *__racefree_tensor_data(void *);
bool __racefree_tensor_same_sizes(__RF_LIST, __RF_LIST);
void *__racefree_tensor_make(void *, __rf_torch::Storage, __rf_torch::Strides, int8_t, __RF_LIST);
// The first tensor gets the sizes and the strides of the second.
void __racefree_tensor_reshape(void *, void *);
// Some tensor gets another buffer.
void __racefree_tensor_move();
int8_t __racefree_tensor_dispatch(int8_t);
// It may throw.
void __racefree_tensor_check();
}

// A message is not evaluated.
#define TORCH_CHECK(condition, ...) if (!(condition)) { ::__rf_torch::fail(); }
#define TORCH_CHECK_WITH(error, condition, ...) TORCH_CHECK((condition))
#define TORCH_CHECK_ARG(condition, ...) TORCH_CHECK((condition))
#define TORCH_CHECK_INDEX TORCH_CHECK
#define TORCH_CHECK_LINALG TORCH_CHECK
#define TORCH_CHECK_NOT_IMPLEMENTED TORCH_CHECK
#define TORCH_CHECK_TYPE TORCH_CHECK
#define TORCH_CHECK_VALUE TORCH_CHECK
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define STD_TORCH_CHECK TORCH_CHECK
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) __racefree_tensor_check()
#define AT_ASSERT(...) do { TORCH_CHECK(__VA_ARGS__) } while (false)
#define AT_ASSERTM AT_ASSERT
#define AT_ERROR(...) ::__rf_torch::fail()
#define AT_INDEX_ERROR AT_ERROR
#define C10_THROW_ERROR AT_ERROR
#define __RF_FATAL_UNLESS(condition) while (!(condition)) ::__rf_torch::Log()
#define TORCH_CHECK_EQ(a, b) __RF_FATAL_UNLESS((a) == (b))
#define TORCH_CHECK_NE(a, b) __RF_FATAL_UNLESS((a) != (b))
#define TORCH_CHECK_LE(a, b) __RF_FATAL_UNLESS((a) <= (b))
#define TORCH_CHECK_LT(a, b) __RF_FATAL_UNLESS((a) < (b))
#define TORCH_CHECK_GE(a, b) __RF_FATAL_UNLESS((a) >= (b))
#define TORCH_CHECK_GT(a, b) __RF_FATAL_UNLESS((a) > (b))
#define TORCH_WARN(...) ((void)0);
#define TORCH_WARN_ONCE TORCH_WARN
#define AT_WARN TORCH_WARN
#define RECORD_FUNCTION(...)
#define C10_LOG_API_USAGE_ONCE(...)
#define C10_DIAGNOSTIC_PUSH_AND_IGNORED_IF_DEFINED(warning)
#define C10_DIAGNOSTIC_POP()
#define C10_CLANG_DIAGNOSTIC_PUSH()
#define C10_CLANG_DIAGNOSTIC_IGNORE(warning)
#define C10_CLANG_DIAGNOSTIC_POP()
namespace __rf_torch {
struct Log {
  Log() { abort(); }
  template <class T> Log &operator<<(const T &) { return *this; }
};
}

#define TORCH_API
#define TORCH_CUDA_CPP_API
#define TORCH_CUDA_CU_API
#define C10_API
#define C10_CUDA_API
#define C10_EXPORT
#define C10_IMPORT
#define C10_HIDDEN
#define C10_HOST __host__
#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_ALWAYS_INLINE inline
#define C10_NOINLINE
#define C10_NODISCARD [[nodiscard]]
#define C10_UNUSED __attribute__((unused))
#define C10_FALLTHROUGH [[fallthrough]]
#define C10_RESTRICT __restrict
#define C10_LIKELY(condition) static_cast<bool>(condition)
#define C10_UNLIKELY(condition) static_cast<bool>(condition)
#define C10_WARP_SIZE 32
#define C10_STRINGIZE_IMPL(word) #word
#define C10_STRINGIZE(word) C10_STRINGIZE_IMPL(word)
#define C10_CONCATENATE_IMPL(a, b) a##b
#define C10_CONCATENATE(a, b) C10_CONCATENATE_IMPL(a, b)
#define C10_ANONYMOUS_VARIABLE(stem) C10_CONCATENATE(stem, __COUNTER__)
#define C10_MAX_THREADS_PER_BLOCK(threads) ((threads) <= 1024 ? (threads) : 256)
#define C10_LAUNCH_BOUNDS_0 __launch_bounds__(256, 4)
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(C10_MAX_THREADS_PER_BLOCK(threads))
#define C10_LAUNCH_BOUNDS_2(threads, blocks) C10_LAUNCH_BOUNDS_1(threads)
// Unlike `assert`, it stays when NDEBUG is defined.
#ifdef __CUDA_ARCH__
#define CUDA_KERNEL_ASSERT(condition) ::__rf_torch::kernel_assert(static_cast<bool>(condition));
#else
#define CUDA_KERNEL_ASSERT(condition) if (!(condition)) { __builtin_trap(); }
#endif
#define CUDA_KERNEL_ASSERT_MSG(condition, message) CUDA_KERNEL_ASSERT(condition)
namespace __rf_torch {
__RF_D void kernel_assert(bool __holds) { __racefree_assert_begin(); __racefree_assert(__holds); }
inline void kernel_assert(bool) {}
}

namespace c10 {
using std::make_optional, std::nullopt, std::nullopt_t, std::optional, std::string_view;
template <class... A> std::string str(const A &...) { return std::string(__racefree_guess<const char *>()); }

enum class DeviceType : int8_t { CPU, CUDA, HIP = 6, XLA = 9, XPU = 12, MPS, Meta, PrivateUse1 = 20 };
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA, kHIP = DeviceType::HIP, kXLA = DeviceType::XLA,
                     kXPU = DeviceType::XPU, kMPS = DeviceType::MPS, kMeta = DeviceType::Meta,
                     kPrivateUse1 = DeviceType::PrivateUse1;
using DeviceIndex = int8_t;
// Nothing is known of where a tensor lies.
struct Device {
  using Type = DeviceType;
  Device(DeviceType, DeviceIndex = -1) {}
  Device(const std::string &) {}
  DeviceType type() const { return __rf_torch::input<DeviceType>(); }
  DeviceIndex index() const { return __rf_torch::input<DeviceIndex>(); }
  bool has_index() const { return __rf_torch::input<bool>(); }
  bool is_cuda() const { return __rf_torch::input<bool>(); }
  bool is_cpu() const { return __rf_torch::input<bool>(); }
  bool is_meta() const { return __rf_torch::input<bool>(); }
  bool is_privateuseone() const { return __rf_torch::input<bool>(); }
  bool operator==(const Device &) const { return __rf_torch::input<bool>(); }
  bool operator!=(const Device &) const { return __rf_torch::input<bool>(); }
  std::string str() const { return c10::str(); }
};
enum class Layout : int8_t { Strided, Sparse, SparseCsr };
constexpr Layout kStrided = Layout::Strided, kSparse = Layout::Sparse, kSparseCsr = Layout::SparseCsr;
enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

template <class T, unsigned = 0> struct SmallVector : std::vector<T> { using std::vector<T>::vector; };
using DimVector = SmallVector<int64_t, 5>;
template <class T> using List = std::vector<T>;

// It shows either an array, or the sizes or the strides of a tensor.
template <class T> class ArrayRef {
public:
  using value_type = T;
  using iterator = const T *;
  using const_iterator = const T *;
  __rf_torch::List __kind = __rf_torch::Numbers;
  const T *__data = nullptr;
  size_t __length = 0;
  __rf_torch::Handle __tensor;

  ArrayRef() {}
  ArrayRef(const T &__one) : __data(&__one), __length(1) {}
  ArrayRef(const T *__start, size_t __n) : __data(__start), __length(__n) {}
  ArrayRef(const T *__start, const T *__end) : __data(__start), __length(__end - __start) {}
  ArrayRef(const std::initializer_list<T> &__all) : __data(__all.begin()), __length(__all.size()) {}
  template <class A> ArrayRef(const std::vector<T, A> &__all) : __data(__all.data()), __length(__all.size()) {}
  template <size_t __n> ArrayRef(const std::array<T, __n> &__all) : __data(__all.data()), __length(__n) {}
  template <size_t __n> ArrayRef(const T (&__all)[__n]) : __data(__all), __length(__n) {}
  ArrayRef(__rf_torch::List __k, const __rf_torch::Handle &__of)
      : __kind(__k), __data(__racefree_guess<const T *>()), __length(__racefree_tensor_rank(__of.__p)), __tensor(__of) {}

  size_t size() const { return __length; }
  bool empty() const { return __length == 0; }
  const T *data() const { return __data; }
  const T *begin() const { return __data; }
  const T *end() const { return __data + __length; }
  auto rbegin() const { return std::reverse_iterator<const T *>(end()); }
  auto rend() const { return std::reverse_iterator<const T *>(begin()); }
  std::conditional_t<__is_same(T, int64_t), T, const T &> operator[](int64_t __i) const {
    if constexpr (__is_same(T, int64_t)) {
      if (__kind == __rf_torch::SizesOf) return __racefree_tensor_size(__tensor.__p, __i);
      if (__kind == __rf_torch::StridesOf) return __racefree_tensor_stride(__tensor.__p, __i);
    }
    return __data[__i];
  }
  decltype(auto) at(size_t __i) const { __racefree_tensor_check(); return (*this)[__i]; }
  decltype(auto) front() const { return at(0); }
  decltype(auto) back() const { return at(__kind == __rf_torch::Numbers ? __length - 1 : -1); }
  ArrayRef slice(size_t __from, size_t __n) const { return ArrayRef(__data + __from, __n); }
  ArrayRef slice(size_t __from) const { return slice(__from, __length - __from); }
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }
#define __RF_ITEMS(list) (list).__kind, (list).__data, (list).__length, (list).__tensor.__p
  bool equals(const ArrayRef &__o) const {
    if constexpr (__is_same(T, int64_t)) return __racefree_tensor_same_sizes(__RF_ITEMS(*this), __RF_ITEMS(__o));
    else return __racefree_guess<bool>();
  }
  friend bool operator==(const ArrayRef &__a, const ArrayRef &__b) { return __a.equals(__b); }
  friend bool operator!=(const ArrayRef &__a, const ArrayRef &__b) { return !__a.equals(__b); }
};
using IntArrayRef = ArrayRef<int64_t>;
using IntList = IntArrayRef;
using OptionalIntArrayRef = optional<IntArrayRef>;
using SymInt = int64_t;
using SymIntArrayRef = IntArrayRef;
template <class C> int64_t multiply_integers(const C &) { return __racefree_guess<int64_t>(); }
template <class I> int64_t multiply_integers(I, I) { return __racefree_guess<int64_t>(); }
inline int64_t size_from_dim_(int, IntArrayRef) { return __racefree_guess<int64_t>(); }
inline int64_t size_to_dim_(int, IntArrayRef) { return __racefree_guess<int64_t>(); }
inline int64_t maybe_wrap_dim(int64_t __d, int64_t __rank, bool = true) {
  __racefree_tensor_check();
  return __d < 0 ? __d + (__rank > 0 ? __rank : 1) : __d;
}

template <class I> struct integer_range {
  struct iterator {
    I __at;
    __RF_HD I operator*() const { return __at; }
    __RF_HD iterator &operator++() { ++__at; return *this; }
    __RF_HD bool operator!=(const iterator &__end) const { return __at < __end.__at; }
  };
  I __first, __end;
  __RF_HD iterator begin() const { return {__first}; }
  __RF_HD iterator end() const { return {__end}; }
};
template <class I> __RF_HD integer_range<I> irange(I __end) { return {I(), __end}; }
template <class F, class I> __RF_HD integer_range<I> irange(F __first, I __end) { return {(I)__first, __end}; }

// Guards choose a device, a stream or a mode, on which no fact depends.
#define __RF_GUARD(name) \
  struct name { \
    explicit name(::__rf_torch::Any = {}) { __racefree_tensor_check(); } \
    void set_device(::__rf_torch::Any) {} \
    void reset_device(::__rf_torch::Any) {} \
    void set_index(::__rf_torch::Any) {} \
    void reset_stream(::__rf_torch::Any) {} \
  };
__RF_GUARD(DeviceGuard) __RF_GUARD(OptionalDeviceGuard) __RF_GUARD(StreamGuard) __RF_GUARD(InferenceMode)
__RF_GUARD(NoGradGuard) __RF_GUARD(AutoGradMode) __RF_GUARD(AutoDispatchBelowADInplaceOrView) __RF_GUARD(AutoDispatchBelowAutograd)

template <class T> struct MaybeOwned {
  T __value;
  const T &operator*() const { return __value; }
  const T *operator->() const { return &__value; }
};
}
namespace at { using namespace c10; }
namespace torch { using namespace at; }
