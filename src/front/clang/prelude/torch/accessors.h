// The views of a tensor that kernels take.

namespace at {
template <class T> struct DefaultPtrTraits { typedef T *PtrType; };
template <class T> struct RestrictPtrTraits { typedef T *__restrict__ PtrType; };

template <class T, size_t __n, template <class> class P = DefaultPtrTraits, class I = int64_t> class TensorAccessor;

// Both kinds hold their sizes and strides by value. They are copied with no loop, so the reader of host code follows them.
#define __RF_ACCESSOR(Name) \
  class Name { \
    template <class S, size_t... __i> \
    __RF_HD Name(T *__p, const S *__sizes, const S *__strides, std::index_sequence<__i...>) \
        : data_(__p), sizes_{(I)__sizes[__i]...}, strides_{(I)__strides[__i]...} {} \
  public: \
    typedef typename P<T>::PtrType PtrType; \
    PtrType data_; \
    I sizes_[__n], strides_[__n]; \
    template <class S> __RF_HD Name(T *__p, const S *__sizes, const S *__strides) \
        : Name(__p, __sizes, __strides, std::make_index_sequence<__n>()) {} \
    __RF_HD I size(I __i) const { return sizes_[__i]; } \
    __RF_HD I stride(I __i) const { return strides_[__i]; } \
    __RF_HD T *data() const { return data_; } \
    __RF_HD decltype(auto) operator[](I __i) const { \
      if constexpr (__n == 1) return data_[strides_[0] * __i]; \
      else return TensorAccessor<T, __n - 1, P, I>(data_ + strides_[0] * __i, sizes_ + 1, strides_ + 1); \
    } \
    Name transpose(I __a, I __b) const { \
      Name __t = *this; \
      __t.sizes_[__a] = sizes_[__b], __t.sizes_[__b] = sizes_[__a]; \
      __t.strides_[__a] = strides_[__b], __t.strides_[__b] = strides_[__a]; \
      return __t; \
    } \
  };
template <class T, size_t __n, template <class> class P, class I> __RF_ACCESSOR(TensorAccessor)
template <class T, size_t __n, template <class> class P = DefaultPtrTraits, class I = int64_t>
__RF_ACCESSOR(GenericPackedTensorAccessor)
template <class T, size_t __n, template <class> class P = DefaultPtrTraits, class I = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, __n, P, I>;
template <class T, size_t __n, template <class> class P = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, __n, P, int32_t>;
template <class T, size_t __n, template <class> class P = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, __n, P, int64_t>;
}
