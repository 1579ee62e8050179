use super::*;
use crate::front::llvm::Sign;
use crate::front::llvm::parse::base_name;

/// A call that takes an `int` and gives one.
fn call<'a>(symbol: &'a str, attributes: &'a str) -> Signature<'a> {
    const INT: &Type = &Type::Int(32);
    let (name, mangling) = base_name(symbol);
    Signature {
        name,
        mangling,
        parameters: vec![INT],
        result: INT,
        has_pointers: false,
        attributes,
    }
}

#[test]
fn every_function_of_the_header_is_in_the_table() {
    let header = include_str!("../../clang/prelude/intrinsics.h");
    let code = header.lines().filter(|line| !line.starts_with("//"));
    let declarations = code.filter_map(|line| line.split_once(own::PREFIX)?.1.split_once('('));
    let names: Vec<&str> = declarations.map(|(name, _)| name).collect();
    assert!(names.contains(&"barrier"));
    for name in names {
        assert!(own::meaning(name).is_some(), "`{name}` has no meaning");
    }
}

#[test]
fn a_name_that_is_not_in_the_table_is_unknown_unless_it_touches_no_memory() {
    let of = |symbol, attributes| meaning(&call(symbol, attributes), Language::Cuda);
    assert_eq!(of("__mystery", "{ nounwind }"), Intrinsic::Unknown);
    assert_eq!(of("mystery", "{ nounwind }"), Intrinsic::External);
    assert_eq!(of("_Z6memcpyi", "{ nounwind }"), Intrinsic::External);
    assert_eq!(of("mystery", "{ memory(none) }"), Intrinsic::Guess);
    assert_eq!(of("llvm.mystery", "{ convergent memory(none) }"), Intrinsic::Guess);
    let function = Intrinsic::Function { name: "llvm.mystery", role: Role::Inexact };
    assert_eq!(of("llvm.mystery", "{ memory(none) }"), function);
}

#[test]
fn the_mangling_gives_the_sign_in_opencl() {
    let of = |symbol| meaning(&call(symbol, ""), Language::OpenCl);
    assert_eq!(of("_Z3minDv4_jS_"), Intrinsic::Integer(Integer::Min, Sign::Unsigned));
    assert_eq!(of("_Z3minii"), Intrinsic::Integer(Integer::Min, Sign::Signed));
}

#[test]
fn a_barrier_for_part_of_a_group_is_unsupported() {
    let of = |symbol| meaning(&call(symbol, ""), Language::Cuda);
    let whole = Intrinsic::Synchronise(Synchronise::GroupBarrier);
    assert_eq!(of("llvm.nvvm.barrier.cta.sync.aligned.all"), whole);
    assert!(matches!(of("llvm.nvvm.barrier.cta.sync.aligned.count"), Intrinsic::Unsupported(_)));
}
