//! Tests that run the command line. They share one binary, since linking is slow.

mod transform;
