use std::time::Duration;

use super::*;
use crate::base::deadline::Deadline;
use crate::base::source::SourceMap;
use crate::front::cuda::Cuda;
use crate::front::{FrontEnd, Lowered};

const KERNEL: &str = "__global__ void k(int *a, int n, unsigned char min, bool b, float x, int *c, float *d) { d[*c] = 0; }";

fn kernel() -> Kernel {
    let mut sources = SourceMap::default();
    let file = sources.add("k.cu", KERNEL.as_bytes());
    let deadline = Deadline::new(Duration::from_secs(600), Default::default());
    match Cuda.translate(file, &mut sources, &Input::default(), &deadline).unwrap().remove(0) {
        Lowered::Ready(kernel) => *kernel,
        other => panic!("{other:?}"),
    }
}

fn read(text: &str, kernel: &mut Kernel) -> Result<Term, Error> {
    let floats = kernel.functions.iter().filter(|(_, function)| function.name == "x");
    let floats: Vec<FunctionId> = floats.map(|(id, _)| id).collect();
    parse(text, kernel, &floats, 64)
}

#[test]
fn constants_have_the_values_that_c_gives_them() {
    let mut kernel = kernel();
    for text in [
        "1 + 2 * 3 == 7 && 8 - 4 - 2 == 2 && 1 << 2 + 1 == 8",
        "(1 | 2 ^ 3 & 4) == 3 && (0 ? 1 : 0 ? 2 : 3) == 3",
        "-1 < 0 && -1 > 0u && -1l < 0u",
        "0xffffffff > 0 && 4294967295 > -1 && 010 == 0b1000 && 1'000 == 1000",
        "-7 / 2 == -3 && -7 % 2 == -1 && -8 >> 1 == -4 && ~0 == -1",
        "(char)200 < 0 && (unsigned char)-1 == 255 && (size_t)-1 > 0xffffffff",
        "min(2, 3) == 2 && max(-1, 0u) > 0 && __is_pow2(64) && __implies(false, 0)",
    ] {
        let term = read(text, &mut kernel).unwrap();
        assert!(kernel.terms.is(term, 1), "{text}");
    }
}

#[test]
fn no_word_is_reserved() {
    assert!(read("min(min, n) < blockDim.x && !b", &mut kernel()).is_ok());
}

#[test]
fn a_pointer_leads_to_its_first_element() {
    let mut kernel = kernel();
    assert_eq!(
        read("2 * *c < 0", &mut kernel).unwrap(),
        read("2 * c[0] < 0", &mut kernel).unwrap()
    );
}

#[test]
fn the_leftmost_fault_is_reported() {
    let mut kernel = kernel();
    for (text, message) in [
        ("", "expected a name or a number at the end"),
        ("n + * 2", "expected a name, found `2`"),
        ("n + / 2", "expected a name or a number, found `/`"),
        ("c[n", "expected `]` at the end"),
        ("*d == 0", "`d` does not hold integers"),
        ("n = 2", "expected an operator, found `=`"),
        ("(n", "expected `)` at the end"),
        ("(int n)", "expected `)`, found `n`"),
        ("(n ? 1)", "expected `:`, found `)`"),
        ("min(n)", "expected `,`, found `)`"),
        ("n < 1.5", "`1.5` is no integer"),
        ("x < m", "`x` is no integer"),
        ("get_local_size(n) +", "`get_local_size` takes 0, 1 or 2"),
        ("abs(n) < a[0]", "it cannot call `abs`"),
    ] {
        assert_eq!(read(text, &mut kernel), Err(Error::Malformed(message.into())), "{text}");
    }
    for (text, name) in [
        ("a[0] > 0", "a"),
        ("abs(m) > 0", "m"),
        ("blockDim.w", "blockDim.w"),
        ("c[0] > threadIdx.x", "threadIdx.x"),
    ] {
        assert_eq!(read(text, &mut kernel), Err(Error::UnknownName(name.into())), "{text}");
    }
}
