//! Compute shaders: their files, their options, and the tools around a verdict. What each construct
//! means is tested in `testsuite/shaders`.

use std::fs;
use std::process::Command;

use crate::support::{Run, Tree, text};

/// Lines 7 and 8 race, unless a barrier goes between them.
pub const GLSL: &str = "#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; };
shared uint tile[64];
void main() {
  uint me = gl_LocalInvocationIndex;
  tile[me] = me;
  cells[gl_GlobalInvocationID.x] = tile[63 - me];
}
";

pub const WGSL: &str = "@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
var<workgroup> tile: array<u32, 64>;
@compute @workgroup_size(64)
fn flip(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  if id.x < 4096u {
    let value = me;
    tile[me] = value;
  }
  cells[id.x] = tile[63u - me];
}
";

const HLSL: &str = "RWStructuredBuffer<uint> cells;
groupshared uint tile[64];
[numthreads(64, 1, 1)]
void Flip(uint me : SV_GroupIndex, uint3 id : SV_DispatchThreadID) {
  tile[me] = me;
  cells[id.x] = tile[63 - me];
}
[numthreads(64, 1, 1)]
void Clear(uint3 id : SV_DispatchThreadID) { cells[id.x] = 0; }
";

fn all_three() -> Tree {
    Tree::new(&[("a.comp", GLSL), ("b.hlsl", HLSL), ("c.wgsl", WGSL)])
}

/// Compiles a file of the tree to `module.spv`, and gives its bytes.
fn compile(tree: &Tree, words: &str) -> Vec<u8> {
    let mut glslc = Command::new("glslc");
    glslc.args(words.split(' ')).args(["-o", "module.spv"]).current_dir(tree.path(""));
    Run::of(&mut glslc).expect(0, &[]);
    fs::read(tree.path("module.spv")).unwrap()
}

#[test]
fn findings_speak_each_language_and_fixes_apply() {
    let tree = all_three();
    let words = [
        "gl_LocalInvocationID (",
        "SV_GroupThreadID (",
        "local_invocation_id (",
        "each invocation",
    ];
    tree.run("--verbose .").expect(1, &words);
    let barriers =
        ["`barrier();`", "`GroupMemoryBarrierWithGroupSync();`", "`workgroupBarrier();`"];
    tree.run("--fix .").expect(0, &barriers);
    assert!(tree.verdicts(".").iter().all(|it| it.ends_with(" verified")));
}

#[test]
fn allow_comments_and_baselines_accept_races() {
    let tree = all_three();
    tree.run("--write-baseline known.json .");
    tree.write("a.comp", GLSL.replace("void main", "\n\nvoid main"));
    tree.run("--baseline known.json .").expect(0, &[]);
    for (name, source) in [("a.comp", GLSL), ("c.wgsl", WGSL)] {
        tree.write(
            name,
            source.replace("- me];", "- me]; // racefree: allow(race) any value will do"),
        );
        tree.run(name).expect(0, &[]);
    }
}

#[test]
fn untidy_files_give_the_same_lines() {
    for (name, source, lines) in [("é a.COMP", GLSL, [7, 8]), ("-é.wgsl", WGSL, [7, 9])] {
        let untidy = format!("\u{feff}{}", source.replace(";\n", "; // é\r\n").replace("  ", "\t"));
        let tree = Tree::new(&[(name, &untidy)]);
        let spans = &tree.kernels(".")[0]["findings"][0]["spans"];
        assert_eq!([0, 1].map(|at| spans[at]["line"].as_u64().unwrap()), lines);
    }
}

#[test]
fn the_cache_notices_a_header() {
    let glsl =
        GLSL.replace("void main", "#include \"flip.h\"\nvoid main").replace("63 - me", "OTHER");
    let wgsl = format!("#include \"flip.h\"\n{}", WGSL.replace("63u - me", "OTHER"));
    let tree = Tree::new(&[
        ("a.comp", &glsl),
        ("c.wgsl", &wgsl),
        ("headers/flip.h", "#define OTHER me\n"),
    ]);
    assert_eq!(tree.verdicts("-I headers a.comp c.wgsl"), ["a.comp verified", "c.wgsl verified"]);
    tree.write("flip.h", "#define OTHER 0\n");
    assert_eq!(tree.verdicts("-I headers a.comp c.wgsl"), ["a.comp defect", "c.wgsl defect"]);
}

#[test]
fn preludes_and_macros_come_first() {
    let (glsl, wgsl) = (GLSL.replace("63 - me", "OTHER"), WGSL.replace("63u - me", "OTHER"));
    let tree = Tree::new(&[
        ("a.comp", &glsl),
        ("c.wgsl", &wgsl),
        ("first.h", "#define OTHER (me ^ MASK)\n"),
    ]);
    tree.run("a.comp c.wgsl").expect(1, &["OTHER", "-D"]);
    tree.run("--prelude first.h -DMASK=0u a.comp c.wgsl").expect(0, &[]);
    tree.run("--format short --prelude first.h -DMASK=1u a.comp")
        .expect(1, &["a.comp:7:3", "a.comp:8:3"]);
}

#[test]
fn variants_fix_constants_by_their_names() {
    let wgsl = format!("override MASK: u32 = 0;\n{}", WGSL.replace("63u - me", "me ^ MASK"));
    let settings = "num-groups = [2]
        [[variant]]\nname = \"own\"\nrequires = \"MASK == 0\"
        [[variant]]\nname = \"next\"\nrequires = \"MASK == 1\"";
    let tree = Tree::new(&[("c.wgsl", &wgsl), ("racefree.toml", settings)]);
    assert_eq!(tree.verdicts("."), ["c.wgsl verified", "c.wgsl defect"]);
}

#[test]
fn a_size_that_no_constant_can_give_is_rejected() {
    let source = format!("override N: u32;\n{}", WGSL.replace("size(64)", "size(N, N)"));
    let tree = Tree::new(&[("c.wgsl", &source)]);
    assert_eq!(tree.verdicts("c.wgsl --local-size 8"), ["c.wgsl rejected"]);
    assert_eq!(tree.verdicts("c.wgsl --local-size [8,8]"), ["c.wgsl defect"]);
}

#[test]
fn hlsl_that_glslc_mistranslates_is_unknown() {
    let safe = HLSL.replace("63 - me", "me");
    let swap = "InterlockedCompareStore(tile[0], 0, me); tile[me] = me;";
    let tree = Tree::new(&[
        ("safe.hlsl", &safe),
        ("swap.hlsl", &safe.replace("tile[me] = me;", swap)),
        ("static.hlsl", &HLSL.replace("groupshared", "groupshared static")),
        ("const.hlsl", &format!("const uint n = 1;{}", safe.replace("[id.x]", "[id.x * n]"))),
    ]);
    tree.run("--verbose safe.hlsl").expect(0, &["what glslc makes of it"]);
    tree.run("swap.hlsl").expect(3, &["leave out `InterlockedCompareStore`"]);
    tree.run("static.hlsl").expect(3, &["its own `tile`"]);
    tree.run("const.hlsl").expect(3, &["the host sets `n`"]);
}

#[test]
fn a_constant_keeps_its_name_when_another_is_set_to_it() {
    let source = GLSL
        .replace("void main", "layout(constant_id = 0) const uint MASK = 0;\nvoid main")
        .replace("tile[me] = me;", "const uint alias = MASK; tile[me] = me;")
        .replace("63 - me", "me ^ alias");
    let tree = Tree::new(&[("a.comp", &source)]);
    tree.run("a.comp --requires MASK==0").expect(0, &[]);
    tree.run("a.comp --requires MASK==1").expect(1, &["race on `tile"]);
}

#[test]
fn many_arguments_leave_room_for_the_values_that_were_read() {
    let members: Vec<String> = (0..14).map(|number| format!("m{number}")).collect();
    let source = format!(
        "struct Many {{ {}: u32 }}
        @group(0) @binding(0) var<storage, read_write> cells: array<u32>;
        @group(0) @binding(1) var<storage> rows: array<u32>;
        @group(0) @binding(2) var<uniform> p: Many;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) me: u32) {{
          cells[rows[me] + p.{}] = me;
        }}",
        members.join(": u32, "),
        members.join(" + p.")
    );
    let run = Tree::new(&[("c.wgsl", &source)]).run("c.wgsl --num-groups 1 --verbose");
    run.expect(1, &["p.m0 = ", "rows[0] = ", "rows[1] = ", ", ..."]);
}

#[test]
fn help_names_the_size_of_subgroups_only_if_it_is_open() {
    let source = GLSL
        .replace("450", "450\n#extension GL_KHR_shader_subgroup_arithmetic : require")
        .replace("tile[me] = me;", "if (subgroupElect()) tile[subgroupAdd(me)] = me;")
        .replace("tile[63 - me]", "me");
    let tree = Tree::new(&[("a.comp", &source)]);
    let help = |words: &str| text(&tree.kernels(words)[0]["findings"][0]["help"]).to_owned();
    assert!(help("a.comp").contains("--sub-group-size"));
    assert!(help("a.comp --sub-group-size 32").starts_with("if it cannot happen"));
}

/// The condition that is inferred for a shader of 64 invocations, which must also verify it.
fn condition(name: &str, source: &str) -> String {
    let tree = Tree::new(&[(name, source)]);
    let entry = &tree.kernels(name)[0];
    let condition =
        entry["findings"][0]["condition"].as_str().unwrap_or_else(|| panic!("{entry:#}"));
    tree.run(&format!("{name} --requires '{condition}'")).expect(0, &[]);
    condition.to_owned()
}

#[test]
fn conditions_name_uniforms_as_the_source_does() {
    let source = "struct Shape { columns: u32, rows: u32, pitch: u32, plane: u32 }
        @group(0) @binding(0) var<storage, read_write> cells: array<u32>;
        @group(0) @binding(1) var<uniform> shape: Shape;
        @compute @workgroup_size(64) fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) me: u32) {
          let row = id.x % shape.rows * shape.pitch + id.x / shape.rows * shape.plane;
          for (var x = me; x < shape.columns; x += 64u) { cells[row + x] = x; }
        }";
    assert!(condition("c.wgsl", source).contains("{1, shape.pitch, shape.plane}"));
}

#[test]
fn conditions_follow_a_dispatch_that_is_folded_into_one_index() {
    let source = "#version 450
        layout(local_size_x = 64) in;
        layout(push_constant) uniform Shape { uint n; uint width; uint step; uint pitch; uint m; uint shifts; } p;
        layout(binding = 0) buffer Cells { uint cells[]; };
        void main() {
          uint i = gl_GlobalInvocationID.y * 256 + gl_GlobalInvocationID.x, high, low;
          if (i >= p.n) return;
          umulExtended(i, p.m, high, low);
          uint y = (high + i) >> ((p.shifts >> 8) & 63), x = i - y * p.width;
          cells[y * p.pitch + x * p.step] = i;
        }";
    let condition = condition("a.comp", source);
    assert!(condition.contains("gl_NumWorkGroups.x <= 4"), "{condition}");
    assert!(
        condition.contains("__is_fast_divisor(p.width, p.m, (p.shifts >> 8) & 63)"),
        "{condition}"
    );
}

#[test]
fn conditions_bound_a_dispatch_whose_ids_would_wrap_around() {
    let source = "#version 450
        layout(local_size_x = 64) in;
        layout(push_constant) uniform Shape { uint n; } p;
        layout(binding = 0) buffer Cells { uint cells[]; };
        void main() {
          uint i = gl_GlobalInvocationID.y * 65536 + gl_GlobalInvocationID.x;
          if (i < p.n) cells[i] = i;
        }";
    let condition = condition("a.comp", source);
    assert!(condition.contains("gl_NumWorkGroups.y"), "{condition}");
}

#[test]
fn conditions_see_the_ids_that_an_index_starts_from() {
    let source = "#version 450
        layout(local_size_x = 64) in;
        layout(push_constant) uniform Shape { uint n; } p;
        layout(binding = 0) buffer Cells { uint cells[]; };
        void main() {
          uint i = gl_GlobalInvocationID.y * 256 + gl_GlobalInvocationID.x;
          for (uint step = 0; step < 4; step++) {
            if (i >= p.n) continue;
            cells[i] = i;
            i += 64;
          }
        }";
    let condition = condition("a.comp", source);
    assert!(condition.starts_with("gl_NumWorkGroups.x <= 1 "), "{condition}");
}

#[test]
fn a_module_is_read_with_or_without_its_lines() {
    let tree = Tree::new(&[("a.comp", GLSL)]);
    for options in ["-g", "-g -O --target-env=vulkan1.2"] {
        compile(&tree, &format!("{options} a.comp"));
        tree.run("module.spv").expect(1, &["a.comp:7:3", "tile[me] = me;"]);
    }
    let bytes = compile(&tree, "-O a.comp");
    tree.run("module.spv").expect(1, &["module.spv:", "OpStore %"]);
    let big_endian = bytes.chunks(4).flat_map(|word| word.iter().rev().copied());
    tree.write("module.spv", Vec::from_iter(big_endian));
    assert_eq!(tree.verdicts("module.spv"), ["module.spv defect"]);
}

#[test]
fn other_stages_are_skipped_and_counted() {
    let vertex = "@vertex fn corner() -> @builtin(position) vec4f { return vec4f(); }\n";
    let mixed = format!("{vertex}{}", WGSL.replace("63u - me", "me"));
    let tree = Tree::new(&[
        ("mixed.wgsl", &mixed),
        ("only.wgsl", vertex),
        ("a.vert", "#version 450\nvoid main() {}\n"),
    ]);
    compile(&tree, "a.vert");
    assert_eq!(tree.verdicts("."), ["mixed.wgsl verified"]);
    tree.run("--verbose mixed.wgsl").expect(0, &["1 entry point of another stage was skipped"]);
    for name in ["only.wgsl", "module.spv"] {
        tree.run(name).expect(1, &["no compute entry point: 1 entry point of another stage"]);
    }
}

/// The positions of a module's instructions, in bytes.
fn starts(module: &[u8]) -> Vec<usize> {
    let next = |&at: &usize| {
        Some(at + 4 * usize::from(u16::from_le_bytes([module[at + 2], module[at + 3]])))
    };
    let within = |at: &usize| next(at).filter(|&next| next < module.len());
    std::iter::successors(Some(20), within).collect()
}

#[test]
fn an_unknown_instruction_is_unknown_by_name() {
    const OP_STORE: u8 = 62;
    let tree = Tree::new(&[("a.comp", &GLSL.replace("63 - me", "me"))]);
    let module = compile(&tree, "a.comp");
    let store =
        starts(&module).into_iter().rfind(|&at| module[at..at + 2] == [OP_STORE, 0]).unwrap();
    for (opcode, name) in [(256_u16, "`OpLifetimeStart`"), (60_000, "opcode 60000")] {
        let mut changed = module.clone();
        changed[store..store + 2].copy_from_slice(&opcode.to_le_bytes());
        tree.write("module.spv", changed);
        tree.run("module.spv").expect(3, &[name]);
    }
}

#[test]
fn a_damaged_module_is_rejected_and_never_panics() {
    let tree = Tree::new(&[("a.comp", GLSL)]);
    let module = compile(&tree, "a.comp");
    for end in (0..module.len()).step_by(10).chain(starts(&module)) {
        tree.write(&format!("cut/{end}.spv"), &module[..end]);
    }
    let count = fs::read_dir(tree.path("cut")).unwrap().count();
    let verdicts = tree.verdicts("cut");
    assert!(
        verdicts.len() + 4 >= count && verdicts.iter().all(|it| it.ends_with(" rejected")),
        "{verdicts:?}"
    );
    tree.run("cut/50.spv").expect(1, &["not valid SPIR-V: it is cut short"]);

    let mut rng = fastrand::Rng::with_seed(1);
    for copy in 0..300 {
        let mut changed = module.clone();
        changed[4 * rng.usize(5..module.len() / 4)] = rng.u8(..64);
        tree.write(&format!("changed/{copy}.spv"), changed);
    }
    for entry in tree.kernels("--num-groups 1 changed") {
        let mut messages =
            entry["findings"].as_array().unwrap().iter().map(|it| text(&it["message"]));
        assert!(!messages.any(|it| it.contains("internal error")), "{entry:#}");
    }
}

#[test]
fn a_missing_glslc_says_how_to_get_it() {
    let tree = all_three();
    let run = Run::of(tree.command(&["a.comp", "c.wgsl"]).env("PATH", ""));
    run.expect(2, &["need glslc", "apt-get install glslc", "race on `tile"]);
}

#[test]
fn glsl_for_opengl_has_loose_uniforms() {
    let source =
        GLSL.replace("void main", "uniform uint mask;\nvoid main").replace("63 - me", "me ^ mask");
    let tree = Tree::new(&[("a.comp", &source)]);
    tree.run("a.comp --requires mask==0").expect(0, &[]);
    tree.run("a.comp --requires mask==1").expect(1, &["race on `tile"]);
}
