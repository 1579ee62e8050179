// Textures and surfaces.

//@
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaTextureAddressMode { cudaAddressModeWrap, cudaAddressModeClamp, cudaAddressModeMirror, cudaAddressModeBorder };
enum cudaTextureFilterMode { cudaFilterModePoint, cudaFilterModeLinear };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
enum {
  cudaTextureType1D = 1, cudaTextureType2D, cudaTextureType3D, cudaTextureTypeCubemap = 0xc,
  cudaTextureType1DLayered = 0xf1, cudaTextureType2DLayered, cudaTextureTypeCubemapLayered = 0xfc,
  cudaSurfaceType1D = 1, cudaSurfaceType2D, cudaSurfaceType3D, cudaSurfaceTypeCubemap = 0xc,
  cudaSurfaceType1DLayered = 0xf1, cudaSurfaceType2DLayered, cudaSurfaceTypeCubemapLayered = 0xfc,
};
typedef unsigned long long cudaTextureObject_t;
// A pointer, so that each surface is a buffer of its own.
typedef char *cudaSurfaceObject_t;

//@
// A fetch is no access. That the launch writes no texture is listed as an assumption.
template <class T> __RF_D T __rf_fetch() { return __racefree_guess<T>(); }
template <class T, int Kind = 1, cudaTextureReadMode Mode = cudaReadModeElementType>
struct __attribute__((device_builtin_texture_type)) texture {
  int normalized;
  cudaTextureFilterMode filterMode;
  cudaTextureAddressMode addressMode[3];
};
template <class T, int Mode, int Lanes = 0, class = void> struct __rf_texel {
  typedef __typeof__(__builtin_choose_expr(Mode == cudaReadModeNormalizedFloat, 0.0f, T())) type;
};
template <class T> struct __rf_texel<T, cudaReadModeNormalizedFloat, 0, typename __rf_if<(T::__lanes > 0)>::type> {
  typedef __typeof__(__builtin_choose_expr(T::__lanes == 1, float1(),
                                           __builtin_choose_expr(T::__lanes == 2, float2(), float4()))) type;
};
#define __RF_FETCH(name) \
  template <class T, int K, cudaTextureReadMode M, class... A> \
  __RF_D typename __rf_texel<T, M>::type name(const texture<T, K, M> &, A...) { \
    return __rf_fetch<typename __rf_texel<T, M>::type>(); \
  } \
  template <class T, class... A> __RF_D T name(cudaTextureObject_t, A...) { return __rf_fetch<T>(); } \
  template <class T, class... A> __RF_D void name(T *p, cudaTextureObject_t, A...) { *p = __rf_fetch<T>(); }

//@
__RF_FETCH(tex1Dfetch) __RF_FETCH(tex1D) __RF_FETCH(tex2D) __RF_FETCH(tex3D)

//@
__RF_FETCH(tex1DLod) __RF_FETCH(tex2DLod) __RF_FETCH(tex3DLod)
__RF_FETCH(tex1DGrad) __RF_FETCH(tex2DGrad) __RF_FETCH(tex3DGrad)
__RF_FETCH(tex1DLayered) __RF_FETCH(tex1DLayeredLod) __RF_FETCH(tex1DLayeredGrad)
__RF_FETCH(tex2DLayered) __RF_FETCH(tex2DLayeredLod) __RF_FETCH(tex2DLayeredGrad)
__RF_FETCH(texCubemap) __RF_FETCH(texCubemapLod) __RF_FETCH(texCubemapGrad)
__RF_FETCH(texCubemapLayered) __RF_FETCH(texCubemapLayeredLod) __RF_FETCH(texCubemapLayeredGrad)

//@
#define __RF_GATHER(T, V) \
  template <int K> __RF_D V tex2Dgather(const texture<T, K> &, float, float, int = 0) { return __rf_fetch<V>(); }
#define __RF_GATHERS(T, name) \
  __RF_GATHER(T, name##4) __RF_GATHER(name##1, name##4) __RF_GATHER(name##2, name##4) __RF_GATHER(name##4, name##4)
__RF_GATHERS(signed char, char) __RF_GATHERS(unsigned char, uchar) __RF_GATHERS(short, short)
__RF_GATHERS(unsigned short, ushort) __RF_GATHERS(int, int) __RF_GATHERS(unsigned, uint) __RF_GATHERS(float, float)
__RF_GATHER(char, char4)
typedef void __rf_gathered(uchar4, short4, ushort4, int4, uint4, float4);
template <class T, int K>
__RF_D float4 tex2Dgather(const texture<T, K, cudaReadModeNormalizedFloat> &, float, float, int = 0) {
  return __rf_fetch<float4>();
}
template <class T> __RF_D T tex2Dgather(cudaTextureObject_t, float, float, int = 0) { return __rf_fetch<T>(); }

//@
template <class T, int Kind = 1> struct __attribute__((device_builtin_surface_type)) surface { int __format; };
template <class T, int K> __RF_D char *__rf_surface(const surface<T, K> &s) { return (char *)&s; }
__RF_D char *__rf_surface(cudaSurfaceObject_t s) { return s; }

// A surface is a buffer with rows and planes larger than the hardware allows. Past those, no access happens.
#if __SIZEOF_POINTER__ == 8
#define __RF_SURFACE_BITS(axes) (axes == 1 ? 31 : 22)
#define __RF_BEYOND_SURFACE return 0
#else
#define __RF_SURFACE_BITS(axes) (30 / axes)
#define __RF_BEYOND_SURFACE __racefree_unsupported("so large a surface with 32-bit pointers")
#endif
template <class T, int Axes> __RF_D T *__rf_element(char *s, int x, int y, int z, int mode) {
  constexpr ptrdiff_t __row = ptrdiff_t(1) << __RF_SURFACE_BITS(Axes);
  constexpr ptrdiff_t __rows = Axes == 1 ? 1 : __SIZEOF_POINTER__ == 8 ? 1 << 17 : __row;
  if (mode == cudaBoundaryModeClamp) x = x < 0 ? 0 : x, y = y < 0 ? 0 : y, z = z < 0 ? 0 : z;
  if ((x < 0) | (y < 0) | (z < 0)) return 0;
  if ((x >= __row) | (y >= __rows) | (z >= __rows)) __RF_BEYOND_SURFACE;
  return (T *)(s + (z * __rows + y) * __row + x);
}
#define __RF_SURFACE(read, write, axes, y, z, ...) \
  template <class T, class S> __RF_D void write(T v, const S &s, __VA_ARGS__, int mode = cudaBoundaryModeTrap) { \
    if (T *p = __rf_element<T, axes>(__rf_surface(s), x, y, z, mode)) *p = v; \
  } \
  template <class T, class S> __RF_D T read(const S &s, __VA_ARGS__, int mode = cudaBoundaryModeTrap) { \
    T *p = __rf_element<T, axes>(__rf_surface(s), x, y, z, mode); \
    return p ? __ldg(p) : __racefree_guess<T>(); \
  } \
  template <class T, class S, class = decltype(__rf_surface(*(S *)0))> \
  __RF_D void read(T *v, const S &s, __VA_ARGS__, int mode = cudaBoundaryModeTrap) { \
    T *p = __rf_element<T, axes>(__rf_surface(s), x, y, z, mode); \
    *v = p ? __ldg(p) : __racefree_guess<T>(); \
  }
__RF_SURFACE(surf1Dread, surf1Dwrite, 1, 0, 0, int x)
__RF_SURFACE(surf2Dread, surf2Dwrite, 2, y, 0, int x, int y)
__RF_SURFACE(surf3Dread, surf3Dwrite, 3, y, z, int x, int y, int z)
__RF_SURFACE(surf1DLayeredread, surf1DLayeredwrite, 2, y, 0, int x, int y)
__RF_SURFACE(surf2DLayeredread, surf2DLayeredwrite, 3, y, z, int x, int y, int z)
__RF_SURFACE(surfCubemapread, surfCubemapwrite, 3, y, z, int x, int y, int z)
__RF_SURFACE(surfCubemapLayeredread, surfCubemapLayeredwrite, 3, y, z, int x, int y, int z)
