//! A kernel from the outside: its threads, its arguments, and what holds when it starts.

use indexmap::IndexMap;

use super::control::Frame;
use super::expressions::Reading;
use super::locations::Locations;
use super::lowering::{Lower, Lowering, Remark, Stop};
use super::symbols::Binding;
use super::syntax::{self, LAUNCH, Unit};
use super::{Dialect, selection};
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::{Input, Launch};
use crate::base::source::{Diagnostic, Span};
use crate::boogie_ast::{self as ast, Clause, ExprId, ProcedureId, TypeId, VarKind};
use crate::front::Lowered;
use crate::ir::passes::{merge_blocks, promote};
use crate::ir::{
    self, Assumption, Builder, FunctionId, Grid, Id, Op, PreconditionOrigin, Role, Sort, Term,
    Threads, Vocabulary,
};

/// Up to this many `unique` constants of one type are said to differ pair by pair.
const MAX_PAIRWISE: usize = 64;

pub(super) fn lower(
    unit: &Unit,
    id: ProcedureId,
    input: &Input,
    locations: &mut Locations,
    deadline: &Deadline,
) -> Result<Lowered, TimedOut> {
    let (name, span) = (
        syntax::procedure_name(&unit.program, unit.dialect, id).to_owned(),
        unit.program[id].name.span,
    );
    let fixed = match fixed_arguments(unit, id, input) {
        Ok(fixed) => fixed,
        Err(error) => return Ok(Lowered::Rejected { name, errors: vec![error] }),
    };
    let ir = Builder::new(name.clone(), span, vocabulary(unit));
    let mut lowering = Lowering::new(unit, input, locations, deadline, ir);
    match lowering.kernel_procedure(id, &fixed) {
        Ok(threads) => {
            let mut kernel = lowering.finish(threads);
            merge_blocks::merge_blocks(&mut kernel);
            // Bugle keeps every struct, and every local whose address is taken, in a private array.
            promote::promote_private_arrays(&mut kernel);
            Ok(Lowered::Ready(Box::new(kernel)))
        }
        Err(Stop::Unsupported(span, reason)) => Ok(Lowered::Unsupported { name, span, reason }),
        Err(Stop::TooLarge(limit)) => Ok(Lowered::Unsupported {
            name,
            span,
            reason: format!("after inlining, the kernel has over {limit}"),
        }),
        Err(Stop::TimedOut) => Err(TimedOut),
    }
}

/// Bugle declares the size of a warp only for CUDA.
fn vocabulary(unit: &Unit) -> &'static Vocabulary {
    match unit.dialect {
        Dialect::Kernel => &super::VOCABULARY,
        Dialect::Bugle
            if syntax::constants_marked(&unit.program, "sub_group_size").next().is_some() =>
        {
            &crate::front::cuda::VOCABULARY
        }
        Dialect::Bugle => &crate::front::opencl::VOCABULARY,
    }
}

/// The parameters that `--kernel-args` fixes, and their bits.
fn fixed_arguments(
    unit: &Unit,
    id: ProcedureId,
    input: &Input,
) -> Result<Vec<(ast::VarId, u128)>, Diagnostic> {
    let procedure = &unit.program[id];
    let given = input
        .kernel_args
        .iter()
        .rfind(|(name, _)| selection::is_named(&unit.program, unit.dialect, id, name));
    let Some((_, values)) = given else { return Ok(Vec::new()) };
    let is_scalar = |&parameter: &ast::VarId| {
        unit.dialect == Dialect::Bugle
            && !["ptr", "functionPtr"].iter().any(|ty| unit.declared_as(parameter, ty))
    };
    let scalars: Vec<ast::VarId> = procedure.parameters.iter().copied().filter(is_scalar).collect();
    if values.len() > scalars.len() {
        let message = format!(
            "--kernel-args gives {} values for {} scalar arguments",
            values.len(),
            scalars.len()
        );
        return Err(Diagnostic::at(procedure.span, message));
    }
    let fixed =
        scalars.into_iter().zip(values).filter_map(|(parameter, &bits)| Some((parameter, bits?)));
    let check_fit = |(parameter, bits): (ast::VarId, u128)| {
        let width = match unit.checked.types[unit.checked.var_type(parameter)] {
            ast::Type::Bool => 1,
            ast::Type::BitVector(width) => width,
            ast::Type::Int => u128::BITS,
            _ => 0,
        };
        if width == 0 || u128::BITS - bits.leading_zeros() > width {
            let message =
                format!("the value {bits:#x} of --kernel-args does not fit this argument");
            return Err(Diagnostic::at(unit.program[parameter].span, message));
        }
        Ok((parameter, bits))
    };
    fixed.map(check_fit).collect()
}

impl Lowering<'_, '_> {
    fn kernel_procedure(
        &mut self,
        id: ProcedureId,
        fixed: &[(ast::VarId, u128)],
    ) -> Lower<Threads> {
        let procedure = &self.program[id];
        let Some(implementation) = self.implementation(id)? else {
            unreachable!("a well-formed kernel has a body")
        };
        let mut arguments = Vec::new();
        let threads = match self.unit.dialect {
            Dialect::Kernel => {
                let id = self.thread_id(procedure.parameters[0])?;
                arguments.push(self.ir.apply(id, &[]));
                Threads::Set { id }
            }
            Dialect::Bugle => {
                let grid = self.thread_grid()?;
                for &parameter in &procedure.parameters {
                    arguments.push(self.input_value(parameter)?);
                }
                Threads::Grid(grid)
            }
        };
        self.active.insert(id);
        self.axioms()?;
        self.unique_constants()?;
        self.bind_signature(id, Some(implementation), &arguments)?;
        self.fix_arguments(fixed)?;
        self.kernel_requires(id, &arguments)?;
        self.frame = Frame::new(self.split(implementation.span), 0);
        self.inline(id, implementation, true)?;
        self.disclose_distinct_arguments();
        if self.unit.dialect == Dialect::Bugle && self.input.launch != Launch::default() {
            self.ir.note("the launch options have no effect: this file's axioms give its launch");
        }
        Ok(threads)
    }

    /// Declares the one id of the kernel dialect.
    fn thread_id(&mut self, parameter: ast::VarId) -> Lower<FunctionId> {
        let sort = self.variable_sort(parameter)?;
        Ok(self.new_function(self.unit.name(parameter), &[], sort, Role::Launch))
    }

    /// Declares all twelve ids and sizes, whether or not the file does.
    fn thread_grid(&mut self) -> Lower<Grid> {
        let program = self.program;
        let mut sort = Sort::Bv(32);
        for size in syntax::constants_marked(program, "group_size_x") {
            sort = self.variable_sort(size)?;
        }
        let mut declare = |name: &str| {
            let function = self.new_function(name, &[], sort, Role::Launch);
            let value = Binding::Value(self.ir.apply(function, &[]));
            if let Some(constant) = syntax::constants_marked(program, name).next() {
                self.symbols.bind(constant, Some(value));
            }
            function
        };
        let [local_id, group_id, group_size, num_groups] =
            LAUNCH.map(|names| names.map(&mut declare));
        Ok(Grid { local_id, group_id, group_size, num_groups })
    }

    /// A condition on the kernel's start. `None` if it always holds, or is not modelled and has
    /// been reported.
    fn initially(&mut self, condition: ExprId) -> Lower<Option<Term>> {
        let condition = self.evaluate(condition, Reading::Initial);
        Ok(self.recover(condition)?.filter(|&condition| !self.ir.terms.is(condition, 1)))
    }

    fn require(&mut self, condition: Term, span: Option<Span>) {
        let origin = span.map_or(PreconditionOrigin::Other, PreconditionOrigin::Source);
        for conjunct in self.ir.terms.conjuncts(condition) {
            self.ir.require(conjunct, origin);
        }
    }

    fn axioms(&mut self) -> Lower<()> {
        for axiom in &self.program.axioms {
            let first_function = self.ir.functions.len();
            if self.skips(axiom.span, &axiom.attributes, axiom.condition, true) {
                continue;
            }
            let Some(condition) = self.initially(axiom.condition)? else {
                // An axiom that defines a function is trivial once the function is expanded, but is
                // still trusted.
                if self.unit.dialect == Dialect::Bugle
                    && self.unit.defining_axiom(axiom.condition).is_some()
                {
                    self.trust(ir::Clause::Axiom, self.program[axiom.condition].span);
                }
                continue;
            };
            if self.unit.dialect == Dialect::Bugle {
                if self.define_constant(axiom.condition, condition, first_function)
                    || self.skips_round_trip(axiom.span, condition)
                {
                    continue;
                }
                let functions = &self.ir.functions;
                let is_users =
                    |op| matches!(op, Op::Apply(id) if functions[id].role != Role::Launch);
                if axiom.span.file != self.unit.file || self.ir.terms.mentions(condition, is_users)
                {
                    self.trust(ir::Clause::Axiom, self.program[axiom.condition].span);
                }
            }
            self.require(condition, Some(axiom.span));
        }
        Ok(())
    }

    /// Replaces a constant by its value, if this axiom is its first mention and says only what it
    /// equals. This is how Bugle numbers arrays and functions.
    fn define_constant(&mut self, axiom: ExprId, condition: Term, first_function: usize) -> bool {
        let terms = &self.ir.terms;
        let Some([name, value]) = terms.parts(condition, Op::Eq) else { return false };
        let is_new = matches!(terms.op(name), Op::Apply(id) if id.index() >= first_function);
        let mut constant = None;
        syntax::any_subexpression(self.program, axiom, |expr| {
            let is_name = |&id: &ast::VarId| matches!(self.symbols.bound(id), Some(Binding::Value(t)) if t == name);
            constant = self.unit.as_variable(expr).filter(is_name);
            constant.is_some()
        });
        let Some(constant) = constant.filter(|_| is_new && terms.value(value).is_some()) else {
            return false;
        };
        self.symbols.bind(constant, Some(Binding::Value(value)));
        self.symbols.expansions.clear();
        true
    }

    fn unique_constants(&mut self) -> Lower<()> {
        let mut by_type: IndexMap<TypeId, Vec<(Term, Span)>> = IndexMap::new();
        for constant in syntax::top_level_variables(self.program) {
            if self.program[constant].kind == (VarKind::Constant { unique: true })
                && let Binding::Value(value) = self.binding(constant)?
            {
                let ty = self.unit.checked.var_type(constant);
                by_type.entry(ty).or_default().push((value, self.program[constant].span));
            }
        }
        for constants in by_type.into_values() {
            let rank = (constants.len() > MAX_PAIRWISE).then(|| {
                self.new_function(
                    "unique",
                    &[constants[0].0],
                    Sort::Int,
                    Role::Input { signed: true },
                )
            });
            for (index, &(value, span)) in constants.iter().enumerate() {
                let differs = if let Some(rank) = rank {
                    let (rank, index) = (self.ir.apply(rank, &[value]), self.ir.terms.int(index));
                    self.ir.terms.eq(rank, index)
                } else {
                    let terms = &mut self.ir.terms;
                    let equal: Vec<Term> = constants[..index]
                        .iter()
                        .map(|&(other, _)| terms.eq(value, other))
                        .collect();
                    let differing: Vec<Term> =
                        equal.into_iter().map(|equal| terms.not(equal)).collect();
                    terms.all(differing)
                };
                self.require(differs, Some(span));
            }
        }
        Ok(())
    }

    fn fix_arguments(&mut self, fixed: &[(ast::VarId, u128)]) -> Lower<()> {
        for &(parameter, bits) in fixed {
            let Binding::Value(argument) = self.binding(parameter)? else { continue };
            let value = self.ir.terms.constant(self.ir.terms.sort(argument), bits);
            let condition = self.ir.terms.eq(argument, value);
            self.require(condition, None);
            let name = self.unit.name(parameter).trim_start_matches('$');
            self.remark(Remark::Assumption(Assumption::FixedArgument {
                name: name.to_string(),
                bits,
            }));
        }
        Ok(())
    }

    fn kernel_requires(&mut self, id: ProcedureId, arguments: &[Term]) -> Lower<()> {
        let (unit, program) = (self.unit, self.program);
        for variable in
            syntax::top_level_variables(program).chain(program[id].parameters.iter().copied())
        {
            if let Some(expr) = program[variable].where_clause
                && let Some(condition) = self.initially(expr)?
            {
                self.require(condition, Some(program[expr].span));
                self.trust(ir::Clause::Where, program[expr].span);
            }
        }
        self.requires_clauses(&program[id].requires)?;
        for (&carrier, text) in
            unit.extra_requires.get(&id).into_iter().flatten().zip(&self.input.requires)
        {
            self.bind_signature(carrier, None, &arguments.repeat(2))?;
            let expr = program[carrier].requires[0].condition;
            if let Some(condition) = self.initially(expr)? {
                self.require(condition, Some(program[expr].span));
                self.remark(Remark::Assumption(Assumption::BoogieRequires(text.to_string())));
            }
        }
        Ok(())
    }

    fn requires_clauses(&mut self, clauses: &[Clause]) -> Lower<()> {
        // Bugle's own clauses, which give initial values, have no place in the source.
        let is_located =
            |clause: &&Clause| self.unit.bugle_marked(&clause.attributes, "sourceloc_num");
        let (located, unlocated): (Vec<&Clause>, Vec<&Clause>) =
            clauses.iter().partition(is_located);
        let mut written = Vec::new();
        for clause in located {
            self.locate(&clause.attributes);
            if let Some(condition) = self.precondition(clause)? {
                self.require(condition, Some(self.source_span(clause.span)));
                self.trust(ir::Clause::Precondition, clause.span);
                written.push(condition);
            }
            self.location = None;
        }
        for clause in unlocated {
            if let Some(condition) = self.precondition(clause)?
                && !self.skips_default_pointer(clause, condition, &written)
            {
                self.require(condition, Some(clause.span));
                if clause.free {
                    self.trust(ir::Clause::Precondition, clause.span);
                }
            }
        }
        Ok(())
    }

    fn precondition(&mut self, clause: &Clause) -> Lower<Option<Term>> {
        if self.is_procedure_wide(clause)
            || self.skips(clause.span, &clause.attributes, clause.condition, true)
        {
            return Ok(None);
        }
        self.initially(clause.condition)
    }

    /// Bugle gives each pointer argument an array of its own.
    fn disclose_distinct_arguments(&mut self) {
        let names = self
            .symbols
            .arguments
            .iter()
            .map(|&object| format!("`{}`", self.ir.objects[object].name));
        let names: Vec<String> = names.collect();
        if names.len() > 1 {
            self.ir.trust(Assumption::DisjointArguments(names));
        }
    }
}
