use super::*;

const REGISTER: Input = Input { bits: 32, constant: None };

fn read_alone(text: &str) -> Result<Program, String> {
    read(text, "", &[], &[])
}

#[test]
fn a_name_means_its_innermost_declaration() {
    let text = "{.reg.pred p; A: {.reg .b32 r<2>, p; mov.b32 p, r1; bra A;} @!p bra B; B:}";
    let program = read_alone(text).unwrap();
    assert_eq!(program.registers, [1, 32, 32, 32]);
    let [moved, back, forth] = &program.instructions[..] else { panic!("three instructions") };
    assert_eq!(moved.operands, [Operand::Register(3), Operand::Register(2)]);
    assert_eq!((back.branch_target(), forth.branch_target()), (Some(0), Some(3)));
    assert_eq!(forth.guard, Some(Operand::Not(Box::new(Operand::Register(0)))));
}

#[test]
fn an_immediate_is_pasted_in_and_folded() {
    let inputs = [REGISTER, Input { bits: 32, constant: Some(4) }, REGISTER];
    let text = "ld.shared::cta.v$2.b8 $0, [$1 + 0x10 * ${2}]; // ; trap;";
    let program = read(text, "=r,r,n,0,~{memory}", &[32], &inputs).unwrap();
    let [load] = &program.instructions[..] else { panic!("one instruction") };
    assert_eq!(load.opcode, "ld.shared::cta.v4.b8");
    let sum = Operand::binary(Operator::Add, Operand::Register(1), Operand::Integer(64));
    assert_eq!(load.operands, [Operand::Register(0), Operand::Address(vec![sum])]);
    assert_eq!(program.tied, [Tied { output: 0, input: 3 }]);
}

#[test]
fn numbers_have_their_radix() {
    let program = read_alone("x 010, 0b11, 7U, 0f3F800000, 0x1e-1, 1.5e-3;").unwrap();
    let integers = [8, 3, 7, 0x3f80_0000, 29].map(Operand::Integer);
    assert_eq!(program.instructions[0].operands[..5], integers);
    assert_eq!(program.instructions[0].operands[5], Operand::Real("1.5e-3".into()));
}

#[test]
fn a_block_may_span_several_statements() {
    assert_eq!(read_alone("{ .reg .b32 t; mov.b32 t, 0;").unwrap().instructions.len(), 1);
    assert_eq!(read_alone("mov.b32 t, 0; }").unwrap().instructions.len(), 1);
}

#[test]
fn bad_text_is_refused() {
    let (deep, long) = ("{".repeat(100_000), format!("x a{};", "+a".repeat(100_000)));
    let bad =
        ["@p", "a: a:", ".shared .b32 s;", ".reg .b32 r<99999999999>;", "é $é", "x \\22", "$"];
    for text in bad.into_iter().chain([deep.as_str(), long.as_str()]) {
        assert!(read_alone(text).is_err(), "{text}");
    }
    assert!(read("st.u32 $0, 1;", "=*m", &[], &[REGISTER]).is_err());
}
