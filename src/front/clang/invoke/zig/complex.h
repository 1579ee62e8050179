// `std::complex` may be used on the device. What its header includes is read first, so that it stays
// the host's.
#pragma once
#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>
#include <type_traits>

// Its division names these for `long double`, which the prelude leaves to the host.
__attribute__((device)) long double logb(long double), scalbn(long double, int);

#pragma clang force_cuda_host_device begin
#include_next <complex>
#pragma clang force_cuda_host_device end
