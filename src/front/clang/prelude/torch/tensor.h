// Tensors. `__RF_*_OPERATIONS` and `__RF_MISSING_*S` are lists of names, which `mod.rs` defines.

namespace c10 {
struct TensorOptions {
  ScalarType __type = __rf_torch::input<ScalarType>();
  __rf_torch::Strides __strides = __rf_torch::Preserved;
  // Whether a type was given. If not, a factory chooses it.
  bool __has_type = false;

  TensorOptions() {}
  TensorOptions(ScalarType __t) : __type(__t), __has_type(true) {}
  TensorOptions(caffe2::TypeMeta __t) : TensorOptions(__t.__type) {}
  TensorOptions(MemoryFormat __f)
      : __strides(__f == MemoryFormat::Contiguous ? __rf_torch::Dense
                  : __f == MemoryFormat::Preserve ? __rf_torch::Preserved : __rf_torch::AnyStrides) {}
  TensorOptions(Device) {}
  TensorOptions(DeviceType) {}
  TensorOptions(Layout) {}
  TensorOptions(nullopt_t) {}
  template <class T> TensorOptions(const optional<T> &__o) { if (__o) *this = TensorOptions(*__o); }

  caffe2::TypeMeta dtype() const { return {__type}; }
  Device device() const { return kCUDA; }
  Layout layout() const { return __rf_torch::input<Layout>(); }
  template <class T> TensorOptions dtype() const { return dtype(CppTypeToScalarType<T>::value); }
  TensorOptions dtype(const TensorOptions &__o) const {
    TensorOptions __r = __o;
    __r.__strides = __strides;
    return __r;
  }
  TensorOptions memory_format(const TensorOptions &__o) const { return __o.dtype(*this); }
  TensorOptions device(__rf_torch::Any, __rf_torch::Any = {}) const { return *this; }
#define __RF_OPTION(name) TensorOptions name(__rf_torch::Any) const { return *this; }
  __RF_OPTION(device_index) __RF_OPTION(layout) __RF_OPTION(requires_grad) __RF_OPTION(pinned_memory)
};
inline TensorOptions dtype(const TensorOptions &__o) { return __o; }
template <class T> TensorOptions dtype() { return CppTypeToScalarType<T>::value; }
inline TensorOptions memory_format(MemoryFormat __f) { return __f; }
inline TensorOptions device(__rf_torch::Any) { return {}; }
inline TensorOptions device_index(int) { return {}; }
inline TensorOptions layout(Layout) { return {}; }
inline TensorOptions requires_grad(bool = true) { return {}; }
}

namespace at {
// What the old `x.type()` gives.
struct DeprecatedTypeProperties {
  ScalarType __type;
  ScalarType scalarType() const { return __type; }
  bool is_cuda() const { return __rf_torch::input<bool>(); }
  bool is_sparse() const { return __rf_torch::input<bool>(); }
  DeprecatedTypeProperties toScalarType(ScalarType __t) const { return {__t}; }
  TensorOptions options() const { return __type; }
  operator TensorOptions() const { return __type; }
  bool operator==(const DeprecatedTypeProperties &__o) const { return __type == __o.__type && __rf_torch::input<bool>(); }
  bool operator!=(const DeprecatedTypeProperties &__o) const { return !(*this == __o); }
};
namespace indexing {
constexpr nullopt_t None = nullopt;
constexpr struct EllipsisIndexType {} Ellipsis;
struct Slice { Slice(__rf_torch::Any = {}, __rf_torch::Any = {}, __rf_torch::Any = {}) {} };
using TensorIndex = __rf_torch::Any;
}

#define __RF_ANYTHING \
  ::__rf_torch::Any = {}, ::__rf_torch::Any = {}, ::__rf_torch::Any = {}, ::__rf_torch::Any = {}, ::__rf_torch::Any = {}
#define __RF_FORMAT const TensorOptions &__format = {}

class Tensor;
struct Generator {};
// An operation with no body would never call a lambda, whose launches would go unseen. So it takes only plain values.
template <class A, class... T> constexpr bool __rf_is_one_of = (std::is_convertible<A, T>::value || ...);
template <class... A>
using __rf_plain = std::enable_if_t<((__is_enum(A) || __is_same(A, Tensor) || __is_same(A, Generator) ||
                                      __rf_is_one_of<A, Scalar, IntArrayRef, TensorOptions, string_view>) && ...), int>;

class Tensor {
public:
  __rf_torch::Handle __h;

  static Tensor __make(void *__from, __rf_torch::Storage __s, __rf_torch::Strides __l, ScalarType __t, const IntArrayRef &__sizes) {
    return Tensor(__rf_torch::Handle(__racefree_tensor_make(__from, __s, __l, (int8_t)__t, __RF_ITEMS(__sizes))));
  }
  static IntArrayRef __any_sizes() { return IntArrayRef(nullptr, __racefree_guess<size_t>()); }
  // A new tensor of which nothing else is known.
  static Tensor __result() {
    return __make(nullptr, __rf_torch::New, __rf_torch::AnyStrides, __racefree_guess<ScalarType>(), __any_sizes());
  }
  static Tensor __new(const IntArrayRef &__sizes, const TensorOptions &__o, const TensorOptions &__format) {
    bool __is_dense = __o.__strides != __rf_torch::AnyStrides && __format.__strides != __rf_torch::AnyStrides;
    return __make(nullptr, __rf_torch::New, __is_dense ? __rf_torch::Dense : __rf_torch::AnyStrides, __o.__type, __sizes);
  }
  Tensor __like(__rf_torch::Storage __s, const TensorOptions &__o, const TensorOptions &__format) const {
    __rf_torch::Strides __l = __format.__strides == __rf_torch::Preserved ? __o.__strides : __format.__strides;
    if (__l == __rf_torch::Dense && __s != __rf_torch::New) __l = __rf_torch::AnyStrides;
    return __make(__h.__p, __s, __l, __o.__has_type ? __o.__type : scalar_type(), sizes());
  }
  Tensor __elementwise() const { return __like(__rf_torch::New, __racefree_guess<ScalarType>(), {}); }
  Tensor __view(__rf_torch::Storage __s, __rf_torch::Strides __l = __rf_torch::AnyStrides) const {
    return __make(__h.__p, __s, __l, scalar_type(), __any_sizes());
  }
  Tensor __reshaped(__rf_torch::Storage __s, IntArrayRef __sizes) const {
    if (__sizes.__kind == __rf_torch::Numbers) __sizes.__kind = __rf_torch::NumbersOrRest;
    return __make(__h.__p, __s, __rf_torch::Preserved, scalar_type(), __sizes);
  }
  Tensor &__self() const { return const_cast<Tensor &>(*this); }
  Tensor &__written() const { __racefree_runtime(0, data_ptr()); return __self(); }
  Tensor &__become(const Tensor &__o) const { __racefree_tensor_reshape(__h.__p, __o.__h.__p); return __self(); }
  Tensor &__cleared() const { cudaMemset(data_ptr(), 0, nbytes()); return __self(); }
  // The elements may be pointers, which the device then holds.
  Tensor &__filled_from(const Tensor &__o) const {
    cudaMemcpy(data_ptr(), __o.data_ptr(), __racefree_guess<size_t>(), cudaMemcpyDefault);
    return __self();
  }
  template <class A, size_t... __i> A __access(std::index_sequence<__i...>) const {
    TORCH_CHECK(dim() == sizeof...(__i));
    const int64_t __sizes[] = {size(__i)...}, __strides[] = {stride(__i)...};
    return A(static_cast<typename A::PtrType>(data_ptr()), __sizes, __strides);
  }

  explicit Tensor(const __rf_torch::Handle &__o) : __h(__o) {}
  Tensor() : Tensor(__make(nullptr, __rf_torch::NoStorage, __rf_torch::AnyStrides, ScalarType::Undefined, __any_sizes())) {}
  Tensor(const Tensor &) = default;
  Tensor &operator=(const Tensor &) & = default;
  // `x[0] = y` copies elements.
  Tensor &operator=(const Tensor &__o) && { return __filled_from(__o); }
  Tensor &operator=(const Scalar &) && { return __written(); }
  void reset() { *this = Tensor(); }

  bool defined() const { return __racefree_tensor_is_defined(__h.__p); }
  int64_t dim() const { return __racefree_tensor_rank(__h.__p); }
  int64_t ndimension() const { return dim(); }
  int64_t size(int64_t __d) const { return __racefree_tensor_size(__h.__p, __d); }
  int64_t stride(int64_t __d) const { return __racefree_tensor_stride(__h.__p, __d); }
  int64_t numel() const { return __racefree_tensor_numel(__h.__p); }
  IntArrayRef sizes() const { return IntArrayRef(__rf_torch::SizesOf, __h); }
  IntArrayRef strides() const { return IntArrayRef(__rf_torch::StridesOf, __h); }
  int64_t sym_size(int64_t __d) const { return size(__d); }
  IntArrayRef sym_sizes() const { return sizes(); }
  bool is_contiguous(MemoryFormat __f = MemoryFormat::Contiguous) const {
    return __f == MemoryFormat::Contiguous ? __racefree_tensor_is_contiguous(__h.__p) : is_non_overlapping_and_dense();
  }
  bool is_non_overlapping_and_dense() const { return __racefree_tensor_is_otherwise(__h.__p); }
  bool is_same_size(const Tensor &__o) const { return sizes() == __o.sizes(); }
  MemoryFormat suggest_memory_format(bool = false) const { return __racefree_guess<MemoryFormat>(); }
  int64_t storage_offset() const { return __racefree_guess<int64_t>(); }

  ScalarType scalar_type() const { return (ScalarType)__racefree_tensor_element(__h.__p); }
  caffe2::TypeMeta dtype() const { return {scalar_type()}; }
  DeprecatedTypeProperties type() const { return {scalar_type()}; }
  TensorOptions options() const { return scalar_type(); }
  int64_t element_size() const { return elementSize(scalar_type()); }
  size_t itemsize() const { return element_size(); }
  size_t nbytes() const { return numel() * element_size(); }
  bool is_floating_point() const { return isFloatingType(scalar_type()); }
  bool is_complex() const { return isComplexType(scalar_type()); }
  Device device() const { return kCUDA; }
  DeviceIndex get_device() const { return __rf_torch::input<DeviceIndex>(); }
  Layout layout() const { return __rf_torch::input<Layout>(); }
  std::string toString() const { return c10::str(); }
#define __RF_FLAG(name) bool name() const { return __rf_torch::input<bool>(); }
  __RF_FLAG(is_cuda) __RF_FLAG(is_cpu) __RF_FLAG(is_meta) __RF_FLAG(is_xpu) __RF_FLAG(is_mps) __RF_FLAG(is_sparse)
  __RF_FLAG(is_pinned) __RF_FLAG(is_quantized) __RF_FLAG(is_leaf) __RF_FLAG(requires_grad) __RF_FLAG(has_storage)
#define __RF_TEST(name) bool name(__RF_ANYTHING) const { return __racefree_guess<bool>(); }
  __RF_TEST(equal) __RF_TEST(allclose) __RF_TEST(is_nonzero) __RF_TEST(is_signed)

#define __RF_DATA(name, qualifier) \
  qualifier void *name() const { return __racefree_tensor_data(__h.__p); } \
  template <class T> qualifier T *name() const { return (qualifier T *)__racefree_tensor_data(__h.__p); }
  __RF_DATA(data_ptr, ) __RF_DATA(mutable_data_ptr, ) __RF_DATA(const_data_ptr, const)
  template <class T> T *data() const { return data_ptr<T>(); }
  Scalar item() const { return {}; }
  template <class T> T item() const { return item().to<T>(); }
  template <class T, size_t __n> TensorAccessor<T, __n> accessor() const {
    return __access<TensorAccessor<T, __n>>(std::make_index_sequence<__n>());
  }
#define __RF_PACKED(name, Index, ...) \
  template <class T, size_t __n, template <class> class P = DefaultPtrTraits __VA_ARGS__> \
  GenericPackedTensorAccessor<T, __n, P, Index> name() const { \
    return __access<GenericPackedTensorAccessor<T, __n, P, Index>>(std::make_index_sequence<__n>()); \
  }
  __RF_PACKED(packed_accessor32, int32_t) __RF_PACKED(packed_accessor64, int64_t)
  __RF_PACKED(packed_accessor, I, , class I = int64_t) __RF_PACKED(generic_packed_accessor, I, , class I = int64_t)

  // The same elements, in this buffer or in a copy.
  Tensor contiguous(MemoryFormat __f = MemoryFormat::Contiguous) const {
    if (__f != MemoryFormat::Contiguous) return __like(__rf_torch::SelfOrCopy, {}, MemoryFormat::ChannelsLast);
    return __make(__h.__p, __rf_torch::SelfIfContiguous, __rf_torch::Contiguous, scalar_type(), sizes());
  }
  MaybeOwned<Tensor> expect_contiguous(MemoryFormat __f = MemoryFormat::Contiguous) const { return {contiguous(__f)}; }
  Tensor clone(__RF_FORMAT) const { return __like(__rf_torch::New, {}, __format).__filled_from(*this); }
  Tensor to(const TensorOptions &__o = {}, bool = false, bool = false, __RF_FORMAT) const {
    return __like(__rf_torch::SelfOrCopy, __o, __format).__filled_from(*this);
  }
  Tensor to(Device, ScalarType __t, bool = false, bool = false, __RF_FORMAT) const { return to(__t, false, false, __format); }
  Tensor to(const Tensor &__o, bool = false, bool = false) const { return to(__o.scalar_type()); }
  Tensor toType(ScalarType __t) const { return to(__t); }
  Tensor type_as(const Tensor &__o) const { return to(__o); }
  Tensor cuda() const { return to(); }
  Tensor cpu() const { return to(); }
  Tensor pin_memory() const { return to(); }

  // Views.
  Tensor detach() const { return __make(__h.__p, __rf_torch::Same, __rf_torch::SameStrides, scalar_type(), sizes()); }
  Tensor alias() const { return detach(); }
  Tensor data() const { return detach(); }
  Tensor view(IntArrayRef __sizes) const { return __reshaped(__rf_torch::Same, __sizes); }
  Tensor view(ScalarType __t) const { return __make(__h.__p, __rf_torch::Same, __rf_torch::Preserved, __t, __any_sizes()); }
  Tensor view_as(const Tensor &__o) const { return view(__o.sizes()); }
  Tensor reshape(IntArrayRef __sizes) const { return __reshaped(__rf_torch::SelfOrCopy, __sizes); }
  Tensor reshape_as(const Tensor &__o) const { return reshape(__o.sizes()); }
  Tensor flatten() const { return reshape(-1); }
  Tensor flatten(int64_t, int64_t = -1) const { return __view(__rf_torch::SelfOrCopy, __rf_torch::Preserved); }
  Tensor expand_as(const Tensor &__o) const {
    return __make(__h.__p, __rf_torch::Same, __rf_torch::AnyStrides, scalar_type(), __o.sizes());
  }
  template <size_t... __i> Tensor __permuted(const IntArrayRef &__order, std::index_sequence<__i...>) const {
    TORCH_CHECK(dim() == sizeof...(__i));
    return __make(__h.__p, __rf_torch::Same, __rf_torch::AnyStrides, scalar_type(), {size(__order[__i])...});
  }
  Tensor permute(IntArrayRef __order) const {
#define __RF_PERMUTED(rank) if (__order.size() == rank) return __permuted(__order, std::make_index_sequence<rank>());
    __RF_PERMUTED(2) __RF_PERMUTED(3) __RF_PERMUTED(4) __RF_PERMUTED(5)
    return __view(__rf_torch::Same);
  }
  Tensor operator[](__rf_torch::Any) const { return __view(__rf_torch::Inside); }
#define __RF_VIEW(name, ...) Tensor name(__RF_ANYTHING) const { return __view(__VA_ARGS__); }
#define __RF_FROM_START(name) __RF_VIEW(name, __rf_torch::Same)
#define __RF_REGROUPED(name) __RF_VIEW(name, __rf_torch::Same, __rf_torch::Preserved)
#define __RF_PART(name) __RF_VIEW(name, __rf_torch::Inside)
  __RF_VIEW_OPERATIONS(__RF_FROM_START) __RF_REGROUPING_OPERATIONS(__RF_REGROUPED) __RF_PART_OPERATIONS(__RF_PART)
  // These have no body, so they are unknown code.
  std::vector<Tensor> chunk(int64_t, int64_t = 0) const;
  std::vector<Tensor> split(IntArrayRef, int64_t = 0) const;
  std::vector<Tensor> split_with_sizes(IntArrayRef, int64_t = 0) const;
  std::vector<Tensor> unbind(int64_t = 0) const;
  bool is_same(const Tensor &) const;
  bool is_alias_of(const Tensor &) const;
  template <class... A> static Tensor __unknown(A...);
#define __RF_MISSING_METHOD(name) \
  template <class... A, __rf_plain<A...> = 0> Tensor(name)(A... __a) const { return __unknown(*this, __a...); } \
  template <class... A, __rf_plain<A...> = 0> Tensor(name)(std::initializer_list<int64_t>, A... __a) const { return __unknown(*this, __a...); }
  __RF_MISSING_METHODS(__RF_MISSING_METHOD)

  // New tensors.
  TensorOptions __or_own(const TensorOptions &__o) const { return __o.__has_type ? __o : __o.dtype(scalar_type()); }
  Tensor new_empty(IntArrayRef __sizes, const TensorOptions &__o = {}) const { return __new(__sizes, __or_own(__o), {}); }
  Tensor new_zeros(IntArrayRef __sizes, const TensorOptions &__o = {}) const { return new_empty(__sizes, __o).__cleared(); }
  Tensor new_ones(IntArrayRef __sizes, const TensorOptions &__o = {}) const { return new_empty(__sizes, __o); }
  Tensor new_full(IntArrayRef __sizes, const Scalar &, const TensorOptions &__o = {}) const { return new_empty(__sizes, __o); }
  Tensor operator-() const { return __elementwise(); }
  Tensor operator~() const { return __elementwise(); }
#define __RF_WRITES(name) Tensor &name(__RF_ANYTHING) const { return __written(); }
#define __RF_UNARY_METHOD(name) Tensor name() const { return __elementwise(); } __RF_WRITES(name##_)
#define __RF_RESULT(name) Tensor name(__RF_ANYTHING) const { return __result(); }
#define __RF_METHOD(name) __RF_RESULT(name) __RF_WRITES(name##_)
#define __RF_PAIR_METHOD(name) std::tuple<Tensor, Tensor> name(__RF_ANYTHING) const;
  __RF_UNARY_OPERATIONS(__RF_UNARY_METHOD) __RF_OPERATIONS(__RF_METHOD) __RF_PAIR_OPERATIONS(__RF_PAIR_METHOD)
#define __RF_EXTREME(name) \
  Tensor name() const { return __result(); } \
  Tensor name(const Tensor &) const { return __result(); } \
  std::tuple<Tensor, Tensor> name(int64_t, bool = false) const;
  __RF_EXTREME(max) __RF_EXTREME(min) __RF_EXTREME(median)

  // In place.
  Tensor &zero_() const { return is_contiguous() ? __cleared() : __written(); }
  Tensor &copy_(const Tensor &__o, bool = false) const { return __filled_from(__o); }
  __RF_WRITES(fill_) __RF_WRITES(uniform_) __RF_WRITES(normal_) __RF_WRITES(random_)
#define __RF_ASSIGNS(op) Tensor &operator op(__rf_torch::Any) { return __written(); }
  __RF_ASSIGNS(+=) __RF_ASSIGNS(-=) __RF_ASSIGNS(*=) __RF_ASSIGNS(/=) __RF_ASSIGNS(&=) __RF_ASSIGNS(|=) __RF_ASSIGNS(^=)
  Tensor &requires_grad_(bool = true) const { return __self(); }
  Tensor &set_requires_grad(bool) const { return __self(); }
  void record_stream(__rf_torch::Any) const {}
  // It keeps its strides if it has these sizes already.
  Tensor &resize_(IntArrayRef __sizes, __RF_FORMAT) const {
    __rf_torch::Strides __l = __format.__strides == __rf_torch::AnyStrides ? __rf_torch::AnyStrides : __rf_torch::Preserved;
    return __become(__make(__h.__p, __rf_torch::Same, __l, scalar_type(), __sizes)).__written();
  }
  Tensor &resize_as_(const Tensor &__o) const { return resize_(__o.sizes()); }
#define __RF_RESHAPES(name) Tensor &name##_(__RF_ANYTHING) const { return __become(name()); }
  __RF_RESHAPES(transpose) __RF_RESHAPES(t) __RF_RESHAPES(swapaxes) __RF_RESHAPES(squeeze) __RF_RESHAPES(unsqueeze)
#define __RF_MOVES(name) Tensor &name(__RF_ANYTHING) const { __racefree_tensor_move(); return __become(__result()).__written(); }
  __RF_MOVES(set_) __RF_MOVES(set_data) __RF_MOVES(as_strided_)
};
using TensorBase = Tensor;
using TensorList = ArrayRef<Tensor>;
inline std::tuple<Tensor, Tensor> __results() { return {Tensor::__result(), Tensor::__result()}; }

// Functions. Those with `_out` may resize their first argument.
#define __RF_OUT(name) \
  inline Tensor &name##_out(const Tensor &__out, __rf_torch::Any, __RF_ANYTHING) { return __out.__become(Tensor::__result()).__written(); }
#define __RF_FORWARDS(name) \
  inline Tensor name(const Tensor &__x, __RF_ANYTHING) { return __x.name(); }
#define __RF_FUNCTION(name) __RF_FORWARDS(name) __RF_OUT(name)
#define __RF_PAIR_FUNCTION(name) \
  inline std::tuple<Tensor, Tensor> Tensor::name(::__rf_torch::Any, ::__rf_torch::Any, ::__rf_torch::Any, ::__rf_torch::Any, \
                                                 ::__rf_torch::Any) const { return __results(); } \
  inline std::tuple<Tensor, Tensor> name(const Tensor &, __RF_ANYTHING) { return __results(); }
#define __RF_EXTREME_FUNCTION(name) \
  inline std::tuple<Tensor, Tensor> Tensor::name(int64_t, bool) const { return __results(); } \
  inline std::tuple<Tensor, Tensor> name(const Tensor &, int64_t, bool = false) { return __results(); } \
  inline Tensor name(const Tensor &) { return Tensor::__result(); } \
  inline Tensor name(const Tensor &, const Tensor &) { return Tensor::__result(); }
#define __RF_MAKES(name) inline Tensor name(__rf_torch::Any, __RF_ANYTHING) { return Tensor::__result(); }
__RF_UNARY_OPERATIONS(__RF_FUNCTION) __RF_OPERATIONS(__RF_FUNCTION) __RF_PAIR_OPERATIONS(__RF_PAIR_FUNCTION)
__RF_VIEW_OPERATIONS(__RF_FORWARDS) __RF_REGROUPING_OPERATIONS(__RF_FORWARDS) __RF_PART_OPERATIONS(__RF_FORWARDS)
__RF_EXTREME_FUNCTION(max) __RF_EXTREME_FUNCTION(min) __RF_EXTREME_FUNCTION(median)
__RF_MAKING_OPERATIONS(__RF_MAKES)
#define __RF_MISSING_FUNCTION(name) \
  template <class... A, __rf_plain<A...> = 0> Tensor(name)(A... __a) { return Tensor::__unknown(__a...); } \
  template <class... A, __rf_plain<A...> = 0> Tensor(name)(std::initializer_list<int64_t>, A... __a) { return Tensor::__unknown(__a...); } \
  template <class... A, __rf_plain<A...> = 0> Tensor(name)(Tensor __x, std::initializer_list<int64_t>, A... __a) { return Tensor::__unknown(__x, __a...); }
__RF_MISSING_FUNCTIONS(__RF_MISSING_FUNCTION)
inline Tensor permute(const Tensor &__x, IntArrayRef __order) { return __x.permute(__order); }
inline std::tuple<Tensor, Tensor> _unique(const Tensor &, __RF_ANYTHING) { return __results(); }
#define __RF_TRIPLE(name) \
  inline std::tuple<Tensor, Tensor, Tensor> name(const Tensor &, __RF_ANYTHING) { return {Tensor::__result(), Tensor::__result(), Tensor::__result()}; }
__RF_TRIPLE(_unique2) __RF_TRIPLE(unique_dim) __RF_TRIPLE(unique_consecutive)
inline Tensor reshape(const Tensor &__x, IntArrayRef __sizes) { return __x.reshape(__sizes); }
inline Tensor flatten(const Tensor &__x, int64_t __a = 0, int64_t __b = -1) { return __x.flatten(__a, __b); }
inline Tensor clone(const Tensor &__x, __RF_FORMAT) { return __x.clone(__format); }
inline int64_t numel(const Tensor &__x) { return __x.numel(); }
inline int64_t size(const Tensor &__x, int64_t __d) { return __x.size(__d); }
inline bool is_floating_point(const Tensor &__x) { return __x.is_floating_point(); }
inline optional<Device> device_of(__rf_torch::Any) { return Device(kCUDA); }

#define __RF_BINARY_OPERATOR(op) \
  inline Tensor operator op(const Tensor &, const Tensor &) { return Tensor::__result(); } \
  inline Tensor operator op(const Tensor &__x, const Scalar &) { return __x.__elementwise(); } \
  inline Tensor operator op(const Scalar &, const Tensor &__x) { return __x.__elementwise(); }
__RF_BINARY_OPERATOR(+) __RF_BINARY_OPERATOR(-) __RF_BINARY_OPERATOR(*) __RF_BINARY_OPERATOR(/) __RF_BINARY_OPERATOR(%)
__RF_BINARY_OPERATOR(&) __RF_BINARY_OPERATOR(|) __RF_BINARY_OPERATOR(^) __RF_BINARY_OPERATOR(==) __RF_BINARY_OPERATOR(!=)
__RF_BINARY_OPERATOR(<) __RF_BINARY_OPERATOR(<=) __RF_BINARY_OPERATOR(>) __RF_BINARY_OPERATOR(>=)

#define __RF_FACTORY(name, then, ...) \
  inline Tensor name(IntArrayRef __sizes, __VA_ARGS__ const TensorOptions &__o = {}, __RF_FORMAT) { \
    return Tensor::__new(__sizes, __o, __format) then; \
  } \
  inline Tensor name##_like(const Tensor &__x, __VA_ARGS__ const TensorOptions &__o = {}, __RF_FORMAT) { \
    return __x.__like(__rf_torch::New, __o, __format) then; \
  }
__RF_FACTORY(empty, ) __RF_FACTORY(zeros, .__cleared()) __RF_FACTORY(ones, ) __RF_FACTORY(rand, ) __RF_FACTORY(randn, )
__RF_FACTORY(full, , const Scalar &, )
inline Tensor empty_strided(IntArrayRef __sizes, IntArrayRef, const TensorOptions &__o = {}) {
  return Tensor::__new(__sizes, __o, MemoryFormat::ChannelsLast);
}
inline Tensor __borrow(const void *__p, __rf_torch::Strides __l, const IntArrayRef &__sizes, const TensorOptions &__o) {
  Tensor __t = Tensor::__make((void *)__p, __rf_torch::Borrowed, __o.__strides == __rf_torch::AnyStrides ? __o.__strides : __l, __o.__type, __sizes);
  cudaMemcpy(__t.data_ptr(), __p, __racefree_guess<size_t>(), cudaMemcpyDefault);
  return __t;
}
inline Tensor from_blob(void *__p, IntArrayRef __sizes, const TensorOptions &__o = {}) {
  return __borrow(__p, __rf_torch::Dense, __sizes, __o);
}
inline Tensor from_blob(void *__p, IntArrayRef __sizes, IntArrayRef, const TensorOptions &__o = {}) {
  return __borrow(__p, __rf_torch::AnyStrides, __sizes, __o);
}

struct TensorArg {
  Tensor tensor;
  TensorArg(const Tensor &__x, const char *, int) : tensor(__x) {}
  const Tensor *operator->() const { return &tensor; }
  const Tensor &operator*() const { return tensor; }
};
using CheckedFrom = const char *;
inline void checkDim(CheckedFrom, const TensorArg &__x, int64_t __n) { TORCH_CHECK(__x->dim() == __n); }
inline void checkContiguous(CheckedFrom, const TensorArg &__x) { TORCH_CHECK(__x->is_contiguous()); }
inline void checkSize(CheckedFrom, const TensorArg &__x, IntArrayRef __sizes) { TORCH_CHECK(__x->sizes() == __sizes); }
inline void checkSize(CheckedFrom, const TensorArg &__x, int64_t __d, int64_t __n) { TORCH_CHECK(__x->size(__d) == __n); }
inline void checkSameSize(CheckedFrom __c, const TensorArg &__x, const TensorArg &__y) { checkSize(__c, __x, __y->sizes()); }
inline void checkNumel(CheckedFrom, const TensorArg &__x, int64_t __n) { TORCH_CHECK(__x->numel() == __n); }
inline void checkAllContiguous(CheckedFrom __c, ArrayRef<TensorArg> __all) {
#define __RF_NEXT(i) if (__all.size() > i) checkContiguous(__c, __all[i]);
  __RF_NEXT(0) __RF_NEXT(1) __RF_NEXT(2) __RF_NEXT(3) __RF_NEXT(4) __RF_NEXT(5) __RF_NEXT(6) __RF_NEXT(7)
}
#define __RF_CHECKS(name) inline void name(CheckedFrom, __RF_ANYTHING) { __racefree_tensor_check(); }
__RF_CHECKS(checkSameGPU) __RF_CHECKS(checkAllSameGPU) __RF_CHECKS(checkSameType) __RF_CHECKS(checkAllSameType)
__RF_CHECKS(checkScalarType) __RF_CHECKS(checkScalarTypes) __RF_CHECKS(checkDefined) __RF_CHECKS(checkAllDefined)
__RF_CHECKS(checkDeviceType) __RF_CHECKS(checkBackend) __RF_CHECKS(checkLayout)
inline void checkDimRange(CheckedFrom, const TensorArg &__x, int64_t __low, int64_t __end) { TORCH_CHECK(__x->dim() >= __low && __x->dim() < __end); }
inline void checkSameDim(CheckedFrom __c, const TensorArg &__x, const TensorArg &__y) { checkDim(__c, __x, __y->dim()); }
inline void checkSameNumel(CheckedFrom __c, const TensorArg &__x, const TensorArg &__y) { checkNumel(__c, __x, __y->numel()); }
#define __RF_ALL_AS_FIRST(name, check) \
  inline void name(CheckedFrom __c, ArrayRef<TensorArg> __all) { \
    if (__all.size() > 1) check(__c, __all[0], __all[1]); \
    if (__all.size() > 2) check(__c, __all[0], __all[2]); \
    if (__all.size() > 3) check(__c, __all[0], __all[3]); \
    __racefree_tensor_check(); \
  }
__RF_ALL_AS_FIRST(checkAllSameSize, checkSameSize) __RF_ALL_AS_FIRST(checkAllSameNumel, checkSameNumel)
inline ScalarType result_type(__rf_torch::Any, __rf_torch::Any) { return __racefree_guess<ScalarType>(); }

struct Context {
  void alertNotDeterministic(__rf_torch::Any) { __racefree_tensor_check(); }
  __RF_FLAG(deterministicAlgorithms) __RF_FLAG(allowTF32CuBLAS) __RF_FLAG(allowTF32CuDNN)
};
inline Context globalContext() { return {}; }

#define __RF_PRINTS(T) inline std::ostream &operator<<(std::ostream &__s, const T &) { return __s; }
__RF_PRINTS(Tensor) __RF_PRINTS(DeprecatedTypeProperties)
}
namespace c10 {
__RF_PRINTS(TensorOptions) __RF_PRINTS(ScalarType) __RF_PRINTS(Device) __RF_PRINTS(DeviceType) __RF_PRINTS(IntArrayRef)
}
namespace caffe2 { __RF_PRINTS(TypeMeta) }
namespace torch::autograd { using Variable = at::Tensor; using variable_list = std::vector<Variable>; using tensor_list = variable_list; }

// A dispatch is a `switch` in a lambda, so it instantiates its body for each type. `mod.rs` defines the families.
namespace detail {
inline at::ScalarType scalar_type(at::ScalarType __t) { return __t; }
inline at::ScalarType scalar_type(const at::DeprecatedTypeProperties &__t) { return __t.__type; }
}
#define AT_DISPATCH_SWITCH(type, name, ...) \
  [&] { \
    const auto &the_type = type; \
    const at::ScalarType _st = (at::ScalarType)__racefree_tensor_dispatch((int8_t)::detail::scalar_type(the_type)); \
    switch (_st) { __VA_ARGS__ default: ::__rf_torch::fail(); } \
  }()
#define AT_PRIVATE_CASE_TYPE_USING_HINT(value, hint, ...) \
  case value: { using hint = c10::impl::ScalarTypeToCPPTypeT<value>; return __VA_ARGS__(); }
#define AT_PRIVATE_CASE_TYPE(name, value, type, ...) AT_DISPATCH_CASE(value, __VA_ARGS__)
#define AT_DISPATCH_CASE(value, ...) AT_PRIVATE_CASE_TYPE_USING_HINT(value, scalar_t, __VA_ARGS__)
#define AT_DISPATCH_INDEX_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_PRIVATE_CASE_TYPE_USING_HINT(at::kInt, index_t, __VA_ARGS__) \
                                 AT_PRIVATE_CASE_TYPE_USING_HINT(at::kLong, index_t, __VA_ARGS__))
#define AT_WRAP(...) (__VA_ARGS__)
#define AT_EXPAND(...) __VA_ARGS__
