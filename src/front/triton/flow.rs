//! Turns TTIR's regions, branches and calls into a [`Graph`]. Trusted.
//!
//! The arguments of blocks and the results of regions become phi nodes, and every call is inlined.
//! All conditions are scalars, so the threads of a program take the same path.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::graph::{Block, Exit, Graph, Node, NodeBlock, NodeId, Step, Value};
use super::integers::{Arithmetic, Comparison};
use super::places::Places;
use super::syntax::{self, Module, Operation};
use super::types::{Element, Type};
use crate::base::limits::MAX_STATEMENTS;
use crate::ir::{Call, Op, SourceLocation};

const MAX_CALL_DEPTH: usize = 64;

pub(super) type Read<T> = Result<T, String>;

pub(super) struct Reader<'a, 'p> {
    module: &'a Module,
    places: &'a mut Places<'p>,
    pub graph: Graph,
    current: NodeBlock,
    pub location: SourceLocation,
    counters: Arc<[NodeId]>,
    pub is_for_leader: bool,
    frame: Frame<'a>,
}

/// One call of a function.
struct Frame<'a> {
    function: &'a Operation,
    /// A name may be used again once its region has ended.
    values: FxHashMap<&'a str, NodeId>,
    callers: Option<Arc<Call>>,
    depth: usize,
}

/// Where paths meet. Its phi nodes get their types from the first path.
struct Join {
    block: NodeBlock,
    phis: Option<Vec<NodeId>>,
}

pub(super) fn read(module: &Module, places: &mut Places) -> Read<Graph> {
    let is_kernel = |it: &&Operation| it.name == "tt.func" && it.words().next() == Some("public");
    let function = module.functions.iter().find(is_kernel).ok_or("Triton's IR has no kernel")?;
    let location = places.locate(module, function, None);
    let mut graph = Graph::default();
    let block = Block { steps: Vec::new(), exit: Exit::Return, location: location.clone() };
    let mut reader = Reader {
        module,
        places,
        current: graph.blocks.push(block),
        graph,
        location,
        counters: Arc::new([]),
        is_for_leader: false,
        frame: Frame { function, values: FxHashMap::default(), callers: None, depth: 0 },
    };
    let mut arguments = Vec::new();
    for (position, (_, of)) in function.parameters().into_iter().enumerate() {
        reader.graph.parameters.push(of.clone());
        arguments.push(reader.node(Value::Parameter(position), &[], of));
    }
    let Err(reason) = reader.body(&arguments) else { return Ok(reader.graph) };
    // The types of an unknown operation are only guessed, so it is the likely cause.
    let mut steps = reader.graph.blocks.iter().flat_map(|(_, block)| &block.steps);
    let unknown = steps.find_map(|(step, _)| match step {
        Step::Unsupported(message) => Some(message.clone()),
        _ => None,
    });
    Err(unknown.unwrap_or(reason))
}

impl<'a> Reader<'a, '_> {
    pub fn node(&mut self, value: Value, operands: &[NodeId], of: Type) -> NodeId {
        let (operands, counters) = (operands.to_vec(), self.counters.clone());
        self.graph.nodes.push(Node { value, operands, of, counters })
    }

    pub fn step(&mut self, step: Step) {
        self.graph.blocks[self.current].steps.push((step, self.location.clone()));
    }

    fn values<'t>(&self, names: impl IntoIterator<Item = &'t str>) -> Read<Vec<NodeId>> {
        let find = |name| self.frame.values.get(name).copied();
        let missing = |name| format!("Triton's IR uses `{name}` before its definition");
        names.into_iter().map(|name| find(name).ok_or_else(|| missing(name))).collect()
    }

    fn bind(&mut self, names: impl IntoIterator<Item = &'a str>, nodes: &[NodeId]) -> Read<()> {
        let names = Vec::from_iter(names);
        if names.len() != nodes.len() {
            return Err("Triton's IR has another number of values than was expected".into());
        }
        self.frame.values.extend(names.into_iter().zip(nodes.iter().copied()));
        Ok(())
    }

    fn new_block(&mut self) -> NodeBlock {
        let location = self.location.clone();
        self.graph.blocks.push(Block { steps: Vec::new(), exit: Exit::Return, location })
    }

    fn new_join(&mut self) -> Join {
        Join { block: self.new_block(), phis: None }
    }

    /// Ends the current block. Each side starts with a block of its own.
    fn branch(&mut self, condition: NodeId) -> [NodeBlock; 2] {
        let (then, otherwise) = (self.new_block(), self.new_block());
        self.graph.blocks[self.current].exit = Exit::Branch { condition, then, otherwise };
        [then, otherwise]
    }

    fn jump(&mut self, join: &mut Join, values: &[NodeId]) -> Read<()> {
        self.graph.blocks[self.current].exit = Exit::Jump(join.block);
        let phis = join.phis.get_or_insert_with(|| {
            let types = Vec::from_iter(values.iter().map(|&it| self.graph.nodes[it].of.clone()));
            types.into_iter().map(|of| self.node(Value::Phi(Vec::new()), &[], of)).collect()
        });
        let nodes = &mut self.graph.nodes;
        if !phis.iter().map(|&it| &nodes[it].of).eq(values.iter().map(|&it| &nodes[it].of)) {
            return Err("paths in Triton's IR meet with values of different types".into());
        }
        for (&phi, &value) in phis.iter().zip(values) {
            nodes[phi].operands.push(value);
            if let Value::Phi(sources) = &mut nodes[phi].value {
                sources.push(self.current);
            }
        }
        Ok(())
    }

    fn enter(&mut self, join: &Join) -> Vec<NodeId> {
        self.current = join.block;
        join.phis.clone().unwrap_or_default()
    }

    /// Runs the function of the current frame, and gives its results.
    fn body(&mut self, arguments: &[NodeId]) -> Read<Vec<NodeId>> {
        let function = self.frame.function;
        self.bind(function.parameters().into_iter().map(|(name, _)| name), arguments)?;
        let blocks = function.regions.first().ok_or("a function in Triton's IR has no body")?;
        let mut end = self.new_join();
        let mut joins = Vec::from_iter(blocks.iter().map(|_| self.new_join()));
        self.jump(joins.first_mut().ok_or("a function in Triton's IR is empty")?, &[])?;
        for at in in_flow_order(blocks)? {
            let phis = self.enter(&joins[at]);
            self.bind(blocks[at].arguments.iter().map(String::as_str), &phis)?;
            let last = self.operations(&blocks[at])?;
            let starts = match last.name.as_str() {
                "tt.return" => {
                    self.jump(&mut end, &self.values(last.operands())?)?;
                    continue;
                }
                "cf.br" => vec![self.current],
                "cf.cond_br" => match self.values(last.operands().take(1))?[..] {
                    [condition] => self.branch(condition).to_vec(),
                    _ => return Err(not_supported(last)),
                },
                _ => return Err(not_supported(last)),
            };
            for (start, (target, passed)) in starts.into_iter().zip(targets(last, blocks)) {
                self.current = start;
                self.jump(&mut joins[target], &self.values(syntax::values(passed))?)?;
            }
        }
        Ok(self.enter(&end))
    }

    /// Reads all of a block but its last operation, which it returns.
    fn operations(&mut self, block: &'a syntax::Block) -> Read<&'a Operation> {
        let (last, rest) = block.operations.split_last().ok_or("Triton's IR has an empty block")?;
        rest.iter().try_for_each(|operation| self.operation(operation))?;
        Ok(last)
    }

    /// Reads a region of one block, and gives the operands of its terminator. MLIR does not print
    /// an `scf.yield` that has none.
    fn region(&mut self, operation: &'a Operation, number: usize) -> Read<Vec<NodeId>> {
        let operations = match operation.regions.get(number).map_or(&[][..], Vec::as_slice) {
            [] => &[][..],
            [block] => &block.operations,
            _ => return Err(not_supported(operation)),
        };
        let location = self.location.clone();
        let mut passed = Vec::new();
        for inner in operations {
            match inner.name.as_str() {
                "scf.yield" | "scf.condition" => passed = self.values(inner.operands())?,
                _ => self.operation(inner)?,
            }
        }
        self.location = location;
        Ok(passed)
    }

    fn operation(&mut self, operation: &'a Operation) -> Read<()> {
        if self.graph.nodes.len() + self.graph.blocks.len() > MAX_STATEMENTS {
            return Err(format!("it has more than {MAX_STATEMENTS} operations after inlining"));
        }
        self.location = self.places.locate(self.module, operation, self.frame.callers.clone());
        let results = match operation.name.as_str() {
            "scf.if" => self.conditional(operation)?,
            "scf.for" => self.counted_loop(operation)?,
            "scf.while" if self.is_spin(operation) => self.spin(operation)?,
            "scf.while" => self.open_loop(operation)?,
            "tt.call" => self.call(operation)?,
            _ => {
                let operands = self.values(operation.operands())?;
                self.plain(operation, &operands)
            }
        };
        self.bind(operation.results.iter().map(String::as_str), &results)
    }

    fn conditional(&mut self, operation: &'a Operation) -> Read<Vec<NodeId>> {
        let [condition] = self.values(operation.operands())?[..] else {
            return Err(not_supported(operation));
        };
        let mut end = self.new_join();
        for (number, side) in self.branch(condition).into_iter().enumerate() {
            self.current = side;
            let results = self.region(operation, number)?;
            self.jump(&mut end, &results)?;
        }
        Ok(self.enter(&end))
    }

    /// Enters the head of a loop, whose last phi node counts its iterations.
    fn start_loop(&mut self, first: &[NodeId]) -> Read<(Join, Vec<NodeId>)> {
        let zero = self.node(Value::Constant(0.into()), &[], Type::scalar(Element::Count));
        let mut head = self.new_join();
        self.jump(&mut head, &[first, &[zero]].concat())?;
        let mut phis = self.enter(&head);
        self.counters = self.counters.iter().copied().chain(phis.pop()).collect();
        phis.iter().for_each(|&phi| self.graph.nodes[phi].counters = self.counters.clone());
        Ok((head, phis))
    }

    fn end_loop(&mut self, mut head: Join, next: &[NodeId], after: NodeBlock) -> Read<()> {
        let (&counter, outer) = self.counters.split_last().expect("a loop has been started");
        let (outer, count) = (Arc::from(outer), Type::scalar(Element::Count));
        let one = self.node(Value::Constant(1.into()), &[], count.clone());
        let more =
            self.node(Value::Elementwise(Arithmetic::Exact(Op::Add)), &[counter, one], count);
        self.jump(&mut head, &[next, &[more]].concat())?;
        (self.counters, self.current) = (outer, after);
        Ok(())
    }

    /// `%i = %low to %high step %step iter_args(%a = %first, ...)`
    fn counted_loop(&mut self, operation: &'a Operation) -> Read<Vec<NodeId>> {
        let [index, low, high, step, ref carried @ ..] = Vec::from_iter(operation.operands())[..]
        else {
            return Err(not_supported(operation));
        };
        let is_signed = operation.words().next() != Some("unsigned");
        let limits = self.values([high, step])?;
        let first =
            self.values([low].into_iter().chain(carried.iter().copied().skip(1).step_by(2)))?;
        let (head, phis) = self.start_loop(&first)?;
        self.bind([index].into_iter().chain(carried.iter().copied().step_by(2)), &phis)?;
        let is_below = Arithmetic::Compare { test: Comparison::Less, is_signed };
        let goes_on = self.node(Value::Elementwise(is_below), &[phis[0], limits[0]], Type::BOOL);
        let [body, after] = self.branch(goes_on);
        self.current = body;
        let mut next = self.region(operation, 0)?;
        let add = if is_signed { Arithmetic::NextIndex } else { Arithmetic::Wrapping(Op::Add) };
        let of = self.graph.nodes[phis[0]].of.clone();
        next.insert(0, self.node(Value::Elementwise(add), &[phis[0], limits[1]], of));
        self.end_loop(head, &next, after)?;
        Ok(phis[1..].to_vec())
    }

    /// `(%a = %first, ...) { scf.condition(%c) %passed } do { ^bb0(%b): scf.yield %next }`
    fn open_loop(&mut self, operation: &'a Operation) -> Read<Vec<NodeId>> {
        let first = self.values(operation.operands().skip(1).step_by(2))?;
        let (head, phis) = self.start_loop(&first)?;
        self.bind(operation.operands().step_by(2), &phis)?;
        let tested = self.region(operation, 0)?;
        let (&condition, passed) = tested.split_first().ok_or_else(|| not_supported(operation))?;
        let [body, after] = self.branch(condition);
        self.current = body;
        let blocks = operation.regions.get(1).into_iter().flatten();
        self.bind(blocks.flat_map(|block| &block.arguments).map(String::as_str), passed)?;
        let next = self.region(operation, 1)?;
        self.end_loop(head, &next, after)?;
        Ok(passed.to_vec())
    }

    /// Whether a loop only repeats a scalar atomic until it gives some value, and has no result
    /// that is used.
    fn is_spin(&self, operation: &Operation) -> bool {
        let inside = operation.walk();
        let is_atomic = |it: &Operation| it.name.starts_with("tt.atomic");
        let is_plain = |it: &&Operation| {
            let is_pure = it.name.starts_with("arith.") || it.name.starts_with("scf.");
            (is_pure || is_atomic(it) || it.name == "tt.addptr") && !it.text.contains("tensor<")
        };
        let operands = || inside.iter().flat_map(|it| it.operands());
        let mut results = inside.iter().filter(|it| is_atomic(it)).flat_map(|it| &it.results);
        let tests_first = operation
            .regions
            .first()
            .into_iter()
            .flatten()
            .any(|block| block.operations.iter().any(is_atomic));
        let everywhere = self.frame.function.walk();
        let is_used =
            |name: &String| everywhere.iter().any(|it| it.operands().any(|it| it == name));
        inside.iter().all(is_plain)
            && tests_first
            && results.all(|name| operands().any(|it| it == name))
            && !operation.results.iter().any(is_used)
            && !self.is_for_leader
    }

    /// One thread makes a scalar atomic, and hands its result to the others through a barrier. In
    /// such a loop they do nothing else, so they might as well wait at one barrier after it.
    fn spin(&mut self, operation: &'a Operation) -> Read<Vec<NodeId>> {
        let (is_leader, mut end) = (self.node(Value::IsLeader, &[], Type::BOOL), self.new_join());
        let [leader, others] = self.branch(is_leader);
        (self.current, self.is_for_leader) = (leader, true);
        let results = self.open_loop(operation)?;
        self.jump(&mut end, &[])?;
        (self.current, self.is_for_leader) = (others, false);
        self.jump(&mut end, &[])?;
        self.enter(&end);
        self.step(Step::Barrier);
        Ok(results)
    }

    fn call(&mut self, operation: &'a Operation) -> Read<Vec<NodeId>> {
        let function = self.module.functions.iter().find(|it| it.symbol() == operation.symbol());
        let function = function.ok_or_else(|| not_supported(operation))?;
        if self.frame.depth == MAX_CALL_DEPTH {
            return Err(format!("its calls are nested more than {MAX_CALL_DEPTH} deep"));
        }
        let arguments = self.values(operation.operands())?;
        let (callers, depth) = (self.location.clone().into_callers(), self.frame.depth + 1);
        let own = Frame { function, values: FxHashMap::default(), callers, depth };
        let caller = std::mem::replace(&mut self.frame, own);
        let results = self.body(&arguments);
        self.frame = caller;
        results
    }
}

pub(super) fn not_supported(operation: &Operation) -> String {
    format!("the operation `{}` is not supported", operation.name)
}

/// The blocks that a branch goes to, each with the text of the values that it passes.
fn targets<'t>(branch: &'t Operation, blocks: &[syntax::Block]) -> Vec<(usize, &'t str)> {
    let target = |text: &'t str| {
        let label = text.split(['(', ',', ' ']).next()?;
        Some((blocks.iter().position(|it| it.label.strip_prefix('^') == Some(label))?, text))
    };
    branch.text.split('^').skip(1).filter_map(target).collect()
}

/// Each block that can be reached comes after all that jump to it. Triton makes branches only for
/// an early `return`, so they form no loop.
fn in_flow_order(blocks: &[syntax::Block]) -> Read<Vec<usize>> {
    let (mut order, mut path) = (Vec::new(), vec![0]);
    while let Some(&at) = path.last() {
        let last = blocks[at].operations.last();
        let next = last.map(|branch| targets(branch, blocks)).unwrap_or_default();
        if last.is_some_and(|branch| branch.text.matches('^').count() != next.len()) {
            return Err("a branch in Triton's IR has no target".into());
        }
        match next.into_iter().map(|(target, _)| target).find(|it| !order.contains(it)) {
            Some(target) if path.contains(&target) => {
                return Err("a loop made of `cf.br` is not supported".into());
            }
            Some(target) => path.push(target),
            None => order.extend(path.pop()),
        }
    }
    order.reverse();
    Ok(order)
}
