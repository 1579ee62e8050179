use super::*;
use crate::ir::Id;

/// Typed pointers and `dbg.declare` calls, as clang 14 prints them.
const OLD: &str = r#"target datalayout = "e-p:32:32-i64:64"
target triple = "spir"
%struct.node = type { i8, %struct.pair*, [2 x %struct.node]*, i64 }
%struct.pair = type { %struct.node, <3 x float> }
@table = internal addrspace(2) constant [2 x float] [float 1.500000e+00, float 0x3FB99999A0000000], align 4, !dbg !4
@"odd name" = external addrspace(3) global [0 x i32], align 4

define dso_local spir_kernel void @k(%struct.pair* noundef byval(%struct.pair) align 16 %p, i32 %n) #0 !dbg !1 {
entry:
  %i = alloca i32, align 4
  call void @llvm.dbg.declare(metadata i32* %i, metadata !5, metadata !DIExpression()), !dbg !2
  %0 = load volatile float, float addrspace(2)* getelementptr inbounds ([2 x float], [2 x float] addrspace(2)* @table, i32 0, i32 1), align 4, !dbg !2
  %c = fcmp contract ult float %0, 0.000000e+00
  %r = call spir_func i32 (i8*, ...) @printf(i8* noundef null, i32 -1) #0
  switch i32 %n, label %end [
    i32 -3, label %end
  ], !dbg !2

end:                                              ; preds = %entry
  %x = frobnicate i32 1
  ret void
}
declare i32 @printf(i8*, ...) #0
attributes #0 = { nounwind "key"="a,b" }
!1 = distinct !DISubprogram(name: "k", scope: !3, file: !3, line: 7)
!2 = !DILocation(line: 8, column: 3, scope: !1)
!3 = !DIFile(filename: "caf\C3\A9, line: 1.cl", directory: "/d")
!4 = !DIGlobalVariableExpression(var: !5, expr: !DIExpression())
"#;

/// Opaque pointers and debug records, as clang 19 prints them.
const NEW: &str = r#"define void @f(ptr noalias sret({ i32, i8 }) align 4 %out, <2 x i32> %v) {
  %a = alloca [4 x i32], align 4
    #dbg_declare(ptr %a, !5, !DIExpression(DW_OP_deref), !2)
  %s = shufflevector <2 x i32> %v, <2 x i32> splat (i32 7), <2 x i32> <i32 3, i32 poison>
  %old = cmpxchg weak ptr %a, i32 0, i32 1 syncscope("block") release monotonic, align 4
  %l = call i32 asm sideeffect "mov.u32 $0, %laneid;", "=r"() #1, !srcloc !9
  invoke void @g(ptr %a)
          to label %1 unwind label %1, !dbg !2

1:
  %p = phi i1 [ true, %0 ], [ %p, %1 ]
  br i1 %p, label %1, label %1, !llvm.loop !3
}
"#;

fn operations<'m, 't>(module: &'m Module<'t>, name: &str) -> Vec<&'m Operation<'t>> {
    let body = module.body(module.function(name).unwrap()).unwrap();
    body.blocks
        .iter()
        .flat_map(|(_, block)| &block.instructions)
        .map(|found| &found.operation)
        .collect()
}

#[test]
fn reads_typed_pointers() {
    let module = Module::read(OLD);
    let kernel = module.function("k").unwrap();
    assert!(kernel.has_keyword("spir_kernel"));
    assert_eq!(module.attribute(kernel, "key"), Some("a,b"));
    let Passing::Copy(pair) = &module.body(kernel).unwrap().parameters[0].passing else {
        panic!("not byval")
    };
    assert_eq!((pair.size(), pair.element(1).unwrap().0), (48, 32));
    let found = operations(&module, "k");
    assert!(matches!(found[1], Operation::Declare { variable: NodeId(5), .. }));
    assert!(matches!(
        found[2],
        Operation::Load { pointer: Operand { value: Value::Expression(_), .. }, .. }
    ));
    assert!(matches!(
        found[3],
        Operation::Compare { predicate: Predicate { less: true, equal: false, .. }, .. }
    ));
    assert!(matches!(found[4], Operation::Call(call) if call.arguments[1].integer() == Some(-1)));
    assert!(
        matches!(found[5], Operation::Switch { cases, .. } if cases[..] == [(-3, Label::new(1))])
    );
    assert!(matches!(found[6], Operation::Unknown(_)));
}

#[test]
fn reads_globals_and_locations() {
    let module = Module::read(OLD);
    let table = module.global("table").unwrap();
    let Some(Operand { value: Value::Aggregate(elements), .. }) = &table.initializer else {
        panic!("no elements")
    };
    assert_eq!(elements[1].integer(), Some(0.1f32.to_bits().into()));
    assert_eq!((table.constant, table.address_space, table.variable), (true, 2, Some(NodeId(5))));
    assert!(module.global("odd name").unwrap().initializer.is_none());
    let location = module.location(NodeId(2)).unwrap();
    assert_eq!((location.line, location.column), (8, 3));
    assert_eq!(module.file(location.file).unwrap().0.to_str(), Some("café, line: 1.cl"));
}

#[test]
fn reads_opaque_pointers() {
    let module = Module::read(NEW);
    let found = operations(&module, "f");
    assert!(!found.iter().any(|operation| matches!(operation, Operation::Unknown(_))), "{found:?}");
    assert!(matches!(found[2], Operation::Shuffle { mask, .. } if mask[..] == [Some(3), None]));
    let block = Atomicity { scope: "block", is_sequential: false, acquires: false, releases: true };
    assert!(
        matches!(found[3], Operation::CompareExchange { weak: true, atomic, .. } if *atomic == block)
    );
    assert_eq!(*found[6], Operation::Jump(Label::new(1)));
}

#[test]
fn finds_base_names() {
    assert_eq!(base_name("_Z3minDv4_jS_"), ("min", "Dv4_jS_"));
    assert_eq!(base_name("_Z99short"), ("_Z99short", ""));
}

#[test]
fn damaged_text_never_panics() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut read = 0;
    for round in 0..3000 {
        let mut text: Vec<char> = [OLD, NEW][round % 2].chars().collect();
        for _ in 0..random.usize(1..6) {
            let (at, from) = (random.usize(..text.len()), random.usize(..text.len()));
            match random.u8(..3) {
                0 => {
                    text[at] =
                        random.choice("é\"(){}[]<>%@!*,\n 9".chars().collect::<Vec<_>>()).unwrap()
                }
                1 => drop(text.remove(at)),
                _ => drop(text.splice(at..at, text[from..text.len().min(from + 30)].to_vec())),
            }
        }
        let text: String = text.into_iter().collect();
        let module = Module::read(&text);
        read += module.functions.iter().filter_map(|function| module.body(function)).count();
        read += module.global("table").iter().count() + module.location(NodeId(2)).iter().count();
    }
    assert!(read > 3000);
}

#[test]
fn refuses_endless_types() {
    let text = format!(
        "%a = type {{ %a }}\n@x = external global %a\n@y = external global {}",
        "[1 x ".repeat(100_000)
    );
    let module = Module::read(&text);
    assert!(module.global("x").is_none() && module.global("y").is_none());
}
