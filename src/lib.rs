//! Proves GPU kernels free of data races and barrier divergence.

mod source;
