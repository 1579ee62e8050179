//! What must be read from the preprocessed text of HLSL, because glslc does not tell us.

use crate::front::c_tokens::{Kind, tokens};

pub(super) struct ComputeFunction<'a> {
    pub name: &'a str,
    /// `numthreads`, in any letter case.
    attribute: &'a str,
}

impl ComputeFunction<'_> {
    /// As [`mistranslation`], for what concerns only this function.
    pub fn mistranslation(&self) -> Option<String> {
        (self.attribute != "numthreads")
            .then(|| format!("glslc would ignore `{}`; write it as `numthreads`", self.attribute))
    }
}

fn code(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).filter(|token| token.kind != Kind::Directive).map(|token| token.text)
}

pub(super) fn compute_functions(text: &str) -> Vec<ComputeFunction<'_>> {
    let (mut found, mut depth, mut marked, mut previous) =
        (Vec::<ComputeFunction>::new(), 0, None, "");
    for token in code(text) {
        match token {
            "[" => depth += 1,
            "]" => depth -= 1,
            "(" if depth > 0 && previous.eq_ignore_ascii_case("numthreads") => {
                marked = Some(previous)
            }
            "(" if depth == 0
                && let Some(attribute) = marked.take() =>
            {
                found.retain(|it| it.name != previous);
                found.push(ComputeFunction { name: previous, attribute });
            }
            _ => {}
        }
        previous = token;
    }
    found
}

/// Why a proof of glslc's output would say nothing of this file. glslc accepts each of these
/// constructs, and gives it another meaning than HLSL does.
pub(super) fn mistranslation(text: &str) -> Option<String> {
    if code(text).any(|token| token == "InterlockedCompareStore") {
        return Some(
            "glslc would leave out `InterlockedCompareStore`; use `InterlockedCompareExchange`, \
             or check the SPIR-V of another compiler"
                .into(),
        );
    }
    global_declarations(text).into_iter().find_map(|words| {
        let position = |word| words.iter().position(|&it| it == word);
        let (name, has) = (words.last()?, |word| position(word).is_some());
        if has("groupshared") && position("groupshared") < position("static") {
            return Some(format!(
                "glslc would give each thread its own `{name}`; put `static` before `groupshared`"
            ));
        }
        let is_uniform = !["static", "typedef", "constant_id"].into_iter().any(has);
        (has("const") && is_uniform).then(|| {
            format!(
                "the host sets `{name}`, but glslc would take it for a constant; remove `const`, \
                 or write `static const`"
            )
        })
    })
}

/// For each variable outside functions and types, the words of its attributes, qualifiers and type,
/// and then its name.
fn global_declarations(text: &str) -> Vec<Vec<&str>> {
    let (mut found, mut words) = (Vec::new(), Vec::new());
    // The braces of a namespace are not counted. `is_rest` holds after a declaration's name.
    let (mut braces, mut brackets, mut is_rest) = (0u32, 0u32, false);
    for token in code(text) {
        match token {
            "{" if braces == 0 && words.first() == Some(&"namespace") => words.clear(),
            "{" => braces += 1,
            "}" => {
                (braces, is_rest) = (braces.saturating_sub(1), false);
                // After the members of `const struct { ... } name;`, the declaration goes on.
                if braces == 0 && !words.contains(&"struct") {
                    words.clear();
                }
            }
            _ if braces > 0 => {}
            "[" => brackets += 1,
            "]" => brackets = brackets.saturating_sub(1),
            "constant_id" if brackets > 0 => words.push(token),
            _ if brackets > 0 => {}
            "(" => (words, is_rest) = (Vec::new(), true),
            "=" | ":" | ";" => {
                found.push(std::mem::take(&mut words));
                is_rest = token != ";";
            }
            _ if is_rest => {}
            _ => words.push(token),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(text: &str) -> String {
        mistranslation(text).unwrap_or_default()
    }

    #[test]
    fn a_global_that_is_const_but_not_static_is_the_hosts() {
        for text in [
            "const uint n;",
            "uniform const uint n = 1;",
            "const uint n[2] = {1, 2};",
            "const uint n : register(c0);",
            "const struct { uint a; } n;",
            "namespace a { static uint m; namespace b { const vector<uint, 2> n = f(1); } }",
            "namespace a { } float f(float x) : A { return x; } const uint n;",
            "struct S { uint a; }; cbuffer C : register(b0) { uint m; } const uint n;",
        ] {
            assert!(complaint(text).starts_with("the host sets `n`"), "{text}");
        }
    }

    #[test]
    fn other_uses_of_const_and_static_pass() {
        let text = "static const uint a[2] = {1, 2}, b = 3; const static uint c = 1;
            static groupshared uint d; typedef const uint E; cbuffer F { const uint g; };
            [[vk::constant_id(0)]] const uint h = 1;
            const uint i(const uint j, const uint k = 1) { const uint l = j; return l; }";
        assert_eq!(complaint(text), "");
    }
}
