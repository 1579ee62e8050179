//! Puts a statement beside another, in the layout of the text round it.

use super::places::Place;

/// Text to add at a byte offset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Insertion {
    pub offset: usize,
    pub text: String,
}

impl Insertion {
    pub fn apply(&self, text: &str) -> String {
        [&text[..self.offset], &self.text, &text[self.offset..]].concat()
    }

    /// Where a byte of the patched text was before. `None` for one that was added.
    pub fn original_offset(&self, offset: usize) -> Option<usize> {
        if offset < self.offset {
            return Some(offset);
        }
        offset.checked_sub(self.text.len()).filter(|&original| original >= self.offset)
    }
}

/// Room for a statement, and the blanks that go before and after it.
pub(super) struct Gap<'a> {
    pub offset: usize,
    lead: &'a str,
    trail: &'a str,
}

impl Gap<'_> {
    pub fn fill(&self, statement: &str) -> Insertion {
        Insertion { offset: self.offset, text: [self.lead, statement, self.trail].concat() }
    }
}

/// A line of its own where the neighbour has one. Comments and pragmas stay with their statements.
pub(super) fn gap<'a>(text: &'a str, place: &Place) -> Gap<'a> {
    let (Place::Before(statement) | Place::After(statement)) = place;
    let line = line_start(text, statement.start);
    let prefix = &text[line..statement.start];
    let indentation = &prefix[..prefix.len() - prefix.trim_start().len()];
    let own_line = |offset: usize| {
        let trail = if text[..offset].ends_with("\r\n") { "\r\n" } else { "\n" };
        Gap { offset, lead: indentation, trail }
    };
    match place {
        Place::Before(_) if prefix == indentation => own_line(above_remarks(text, line)),
        Place::Before(_) => Gap { offset: statement.start, lead: "", trail: " " },
        Place::After(_) => match text[statement.end..].split_once('\n') {
            Some((rest, _)) if rest.trim().is_empty() || rest.trim_start().starts_with("//") => {
                own_line(statement.end + rest.len() + 1)
            }
            _ => Gap { offset: statement.end, lead: " ", trail: "" },
        },
    }
}

fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |at| at + 1)
}

/// Goes up from the start of a line, past the lines that introduce it.
fn above_remarks(text: &str, line: usize) -> usize {
    let introduces =
        |line: &&str| ["//", "#pragma"].iter().any(|opener| line.trim_start().starts_with(opener));
    line - text[..line]
        .split_inclusive('\n')
        .rev()
        .take_while(introduces)
        .map(str::len)
        .sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text with `B;` before `x;`, and with it after.
    fn both(text: &str) -> [String; 2] {
        let start = text.find("x;").unwrap();
        [Place::Before, Place::After]
            .map(|place| gap(text, &place(start..start + 2)).fill("B;").apply(text))
    }

    #[test]
    fn indentation_and_line_endings_are_kept() {
        assert_eq!(both("{\r\n\tx;\r\n}"), ["{\r\n\tB;\r\n\tx;\r\n}", "{\r\n\tx;\r\n\tB;\r\n}"]);
    }

    #[test]
    fn remarks_stay_with_their_statement() {
        let expected =
            ["{\n B;\n // a\n#pragma b\n x; // c\n}", "{\n // a\n#pragma b\n x; // c\n B;\n}"];
        assert_eq!(both("{\n // a\n#pragma b\n x; // c\n}"), expected);
    }

    #[test]
    fn a_shared_line_is_not_split() {
        assert_eq!(both("{ x; }\n"), ["{ B; x; }\n", "{ x; B; }\n"]);
    }

    #[test]
    fn offsets_map_back() {
        let insertion = Insertion { offset: 1, text: "ab".into() };
        assert_eq!(
            [0, 1, 2, 3].map(|at| insertion.original_offset(at)),
            [Some(0), None, None, Some(1)]
        );
    }
}
