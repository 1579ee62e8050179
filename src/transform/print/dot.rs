//! The barrier graph for Graphviz: barriers, and between them the intervals with their accesses.

use indexmap::IndexSet;

use super::graph::{BarrierGraph, barrier_at};
use super::{TooLong, check_length, one_line, position};
use crate::base::source::SourceMap;
use crate::ir::{Action, Kernel, Mode, Scope, Space, Statement};
use crate::transform::intervals::{Cut, Interval};

const HEADER: &str = "\
digraph barriers {
  graph [fontname=\"Helvetica\", color=gray];
  node [fontname=\"Helvetica\", fontsize=11];
";

/// One graph, with a cluster for each kernel.
pub(crate) fn dot(kernels: &[Kernel], sources: &SourceMap) -> Result<String, TooLong> {
    let mut text = String::from(HEADER);
    for (index, kernel) in kernels.iter().enumerate() {
        let graph = BarrierGraph::new(kernel);
        let barrier = |cut| format!("k{index}_barrier_{}", graph.number(cut));
        text +=
            &format!("  subgraph cluster_{index} {{\n    label=\"{}\";\n", escape(&kernel.name));
        for cut in graph.intervals.iter().map(|interval| interval.from).chain([Cut::End]) {
            let label = format!(
                "barrier {}\\n{}",
                graph.number(cut),
                escape(&describe(cut, kernel, sources))
            );
            text += &format!(
                "    {} [label=\"{label}\", style=filled, fillcolor=lightblue];\n",
                barrier(cut)
            );
        }
        for interval in &graph.intervals {
            let node = format!("k{index}_interval_{}", graph.number(interval.from));
            let label: String = accesses(interval, kernel, sources)
                .iter()
                .map(|line| escape(line) + "\\l")
                .collect();
            let label = if label.is_empty() { "no shared access" } else { &label };
            text += &format!(
                "    {node} [shape=box, label=\"{label}\"];\n    {} -> {node};\n",
                barrier(interval.from)
            );
            text.extend(
                interval.next.iter().map(|&next| format!("    {node} -> {};\n", barrier(next))),
            );
            check_length(&text)?;
        }
        text += "  }\n";
    }
    Ok(text + "}\n")
}

fn describe(cut: Cut, kernel: &Kernel, sources: &SourceMap) -> String {
    let Cut::Barrier(point) = cut else {
        return if cut == Cut::Start { "start" } else { "end" }.into();
    };
    let barrier = barrier_at(kernel, point).expect("a cut is at a barrier");
    let scope = if barrier.scope == Scope::Grid { ", whole grid" } else { "" };
    let memory = match [barrier.orders_shared, barrier.orders_global]
        .map(|flag| !kernel.terms.is(flag, 0))
    {
        [true, true] => "",
        [true, false] => ", group memory only",
        [false, true] => ", global memory only",
        [false, false] => ", orders no memory",
    };
    format!("{}{scope}{memory}", position(kernel.statement(point).span, kernel, sources))
}

/// A line for each access to shared memory, in the order of the source.
fn accesses(interval: &Interval, kernel: &Kernel, sources: &SourceMap) -> IndexSet<String> {
    let mut statements: Vec<_> =
        interval.accesses.iter().map(|&point| kernel.statement(point)).collect();
    statements.sort_by_cached_key(|Statement { span, .. }| {
        (span.file, sources.file(span.file).line_column(span.start).0)
    });
    let mut lines = IndexSet::new();
    for statement in statements {
        let kind = if matches!(statement.action, Action::Atomic { .. }) { "atomic " } else { "" };
        for (object, mode) in statement.action.accesses() {
            let (object, verb) =
                (&kernel.objects[object], if mode == Mode::Read { "read" } else { "write" });
            if object.space != Space::Private {
                lines.insert(format!(
                    "{}: {kind}{verb} {}",
                    position(statement.span, kernel, sources),
                    object.name
                ));
            }
        }
    }
    lines
}

/// Graphviz reads backslashes and HTML entities even in a quoted label.
fn escape(text: &str) -> String {
    one_line(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_end_its_label() {
        assert_eq!(super::escape("a\"]\\N&lt;\n"), r#"a\"]\\N&amp;lt; "#);
    }
}
