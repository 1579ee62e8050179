#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| racefree_fuzz::wgsl(bytes));
