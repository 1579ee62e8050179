// Operators that are registered with PyTorch, which may call them with any arguments.

// `llvm/host/program.rs` takes each function that one with `__racefree_bind` in its name mentions for an entry.
template <class T, class... P> void __rf_construct(P... __p) { T __made(__p...); }
// It is unknown code, so a function that is registered from anywhere else escapes.
extern "C" void __racefree_keep(const void *);
namespace __rf_torch {
template <class F> auto __racefree_bind_call(int) -> decltype(void(&F::operator())) { auto __f = &F::operator(); }
template <class F> void __racefree_bind_call(...) {}
template <class F> void __racefree_bind(F __f) { __racefree_bind_call<F>(0); __racefree_keep(__builtin_addressof(__f)); }
template <class T, class... P> void __racefree_bind_new() { auto __f = &__rf_construct<T, P...>; }
}

namespace c10 {
enum class DispatchKey { CPU, CUDA, Meta, Autograd, AutogradCUDA, Autocast, AutocastCUDA, CompositeExplicitAutograd, CompositeImplicitAutograd };
}
namespace torch {
struct CustomClassHolder {};
template <class K, class F> F dispatch(K, F __f) { return __f; }
struct Library {
  template <class... A> Library &def(A... __a) { (::__rf_torch::__racefree_bind(__a), ...); return *this; }
  template <class... A> Library &impl(A... __a) { return def(__a...); }
};
struct RegisterOperators {
  template <class... A> RegisterOperators(A... __a) { (::__rf_torch::__racefree_bind(__a), ...); }
  template <class... A> RegisterOperators op(A... __a) const { return RegisterOperators(__a...); }
};
}
#define TORCH_FN(function) (function)
#define TORCH_SELECTIVE_NAME(name) name
#define TORCH_SELECTIVE_SCHEMA(name) name
#define TORCH_LIBRARY(space, variable) void C10_ANONYMOUS_VARIABLE(__racefree_bind_library)(::torch::Library &variable)
#define TORCH_LIBRARY_FRAGMENT TORCH_LIBRARY
#define TORCH_LIBRARY_IMPL(space, key, variable) TORCH_LIBRARY(space, variable)
