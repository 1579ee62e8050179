//! A kernel from the outside: its threads, its arguments, and what holds when it starts.

use indexmap::IndexMap;

use super::calls::Owner;
use super::contracts::{Purpose, Specification};
use super::control::Frame;
use super::expressions::Reading;
use super::locations::Locations;
use super::lowering::{Lower, Lowering, Remark, Stop};
use super::selection::FixedArgument;
use super::symbols::Binding;
use super::syntax::{self, Unit};
use super::{Dialect, bugle, selection};
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::{Input, Launch};

use crate::boogie_ast::{self as ast, Clause, ExprId, ProcedureId, TypeId, VarKind};
use crate::front::Lowered;
use crate::ir::passes::{merge_blocks, promote};
use crate::ir::{
    self, Assumption, Builder, FunctionId, Grid, Id, Op, PreconditionOrigin, Role, Sort, Term,
    Threads, Vocabulary,
};

/// Up to this many `unique` constants of one type are said to differ pair by pair.
const MAX_PAIRWISE: usize = 64;

struct UniqueConstant {
    value: Term,
    origin: PreconditionOrigin,
}

pub(super) fn lower(
    unit: &Unit,
    id: ProcedureId,
    input: &Input,
    locations: &mut Locations,
    deadline: &Deadline,
) -> Result<Lowered, TimedOut> {
    let name = syntax::procedure_name(&unit.program, unit.dialect, id).to_owned();
    let span = unit.program[id].name.span;
    let fixed = match selection::fixed_arguments(unit, id, input) {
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

impl Lowering<'_, '_> {
    fn kernel_procedure(&mut self, id: ProcedureId, fixed: &[FixedArgument]) -> Lower<Threads> {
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
        self.inline(id, implementation, Owner::Kernel)?;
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
        for size in syntax::constants_marked(program, bugle::DIALECT_MARK) {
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
        Ok(Grid {
            local_id: bugle::LOCAL_ID.map(&mut declare),
            group_id: bugle::GROUP_ID.map(&mut declare),
            group_size: bugle::GROUP_SIZE.map(&mut declare),
            num_groups: bugle::NUM_GROUPS.map(&mut declare),
        })
    }

    /// Adds each conjunct as a precondition.
    fn require(&mut self, condition: Term, origin: PreconditionOrigin) {
        for conjunct in self.ir.terms.conjuncts(condition) {
            self.ir.require(conjunct, origin);
        }
    }

    fn axioms(&mut self) -> Lower<()> {
        for axiom in &self.program.axioms {
            let first_function = self.ir.functions.len();
            let specification = Specification {
                span: axiom.span,
                attributes: &axiom.attributes,
                condition: axiom.condition,
            };
            if self.skips(specification, Purpose::Assume) {
                continue;
            }
            let Some(condition) = self.condition(axiom.condition, Reading::Initial)? else {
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
                // An axiom of the file's own that speaks only of the launch is how Bugle states the
                // launch. Any other is listed as taken on trust.
                let functions = &self.ir.functions;
                let is_users =
                    |op| matches!(op, Op::Apply(id) if functions[id].role != Role::Launch);
                if axiom.span.file != self.unit.file || self.ir.terms.mentions(condition, is_users)
                {
                    self.trust(ir::Clause::Axiom, self.program[axiom.condition].span);
                }
            }
            self.require(condition, PreconditionOrigin::Source(axiom.span));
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
            let is_name = |&id: &ast::VarId| self.symbols.bound(id) == Some(Binding::Value(name));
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
        let mut by_type: IndexMap<TypeId, Vec<UniqueConstant>> = IndexMap::new();
        for constant in syntax::top_level_variables(self.program) {
            if self.program[constant].kind == (VarKind::Constant { unique: true })
                && let Binding::Value(value) = self.binding(constant)?
            {
                let ty = self.unit.checked.var_type(constant);
                let origin = PreconditionOrigin::Source(self.program[constant].span);
                by_type.entry(ty).or_default().push(UniqueConstant { value, origin });
            }
        }
        for constants in by_type.values() {
            if constants.len() <= MAX_PAIRWISE {
                self.differ_pairwise(constants);
            } else {
                self.differ_by_rank(constants);
            }
        }
        Ok(())
    }

    fn differ_pairwise(&mut self, constants: &[UniqueConstant]) {
        for (index, constant) in constants.iter().enumerate() {
            let terms = &mut self.ir.terms;
            let earlier = constants[..index].iter();
            let equal: Vec<Term> = earlier.map(|it| terms.eq(constant.value, it.value)).collect();
            let differing: Vec<Term> = equal.into_iter().map(|equal| terms.not(equal)).collect();
            let differs = terms.all(differing);
            self.require(differs, constant.origin);
        }
    }

    /// Values to which one function gives different numbers are different.
    fn differ_by_rank(&mut self, constants: &[UniqueConstant]) {
        let role = Role::Input { signed: true };
        let function = self.new_function("unique", &[constants[0].value], Sort::Int, role);
        for (index, constant) in constants.iter().enumerate() {
            let rank = self.ir.apply(function, &[constant.value]);
            let index = self.ir.terms.int(index);
            let is_ranked = self.ir.terms.eq(rank, index);
            self.require(is_ranked, constant.origin);
        }
    }

    fn fix_arguments(&mut self, fixed: &[FixedArgument]) -> Lower<()> {
        for &FixedArgument { parameter, bits } in fixed {
            let Binding::Value(argument) = self.binding(parameter)? else { continue };
            let value = self.ir.terms.constant(self.ir.terms.sort(argument), bits);
            let condition = self.ir.terms.eq(argument, value);
            self.require(condition, PreconditionOrigin::Other);
            let name = bugle::without_sigil(self.unit.name(parameter)).to_owned();
            self.remark(Remark::Assumption(Assumption::FixedArgument { name, bits }));
        }
        Ok(())
    }

    fn kernel_requires(&mut self, id: ProcedureId, arguments: &[Term]) -> Lower<()> {
        let (unit, program) = (self.unit, self.program);
        for variable in
            syntax::top_level_variables(program).chain(program[id].parameters.iter().copied())
        {
            if let Some(expr) = program[variable].where_clause
                && let Some(condition) = self.condition(expr, Reading::Initial)?
            {
                self.require(condition, PreconditionOrigin::Source(program[expr].span));
                self.trust(ir::Clause::Where, program[expr].span);
            }
        }
        self.requires_clauses(&program[id].requires)?;
        for (&carrier, text) in
            unit.extra_requires.get(&id).into_iter().flatten().zip(&self.input.requires)
        {
            // The carrier has each parameter twice: by Bugle's name, and by the user's.
            self.bind_signature(carrier, None, &arguments.repeat(2))?;
            let expr = program[carrier].requires[0].condition;
            if let Some(condition) = self.condition(expr, Reading::Initial)? {
                self.require(condition, PreconditionOrigin::Source(program[expr].span));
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
                self.require(condition, PreconditionOrigin::Source(self.source_span(clause.span)));
                self.trust(ir::Clause::Precondition, clause.span);
                written.push(condition);
            }
            self.location = None;
        }
        for clause in unlocated {
            if let Some(condition) = self.precondition(clause)?
                && !self.skips_default_pointer(clause, condition, &written)
            {
                self.require(condition, PreconditionOrigin::Source(clause.span));
                if clause.free {
                    self.trust(ir::Clause::Precondition, clause.span);
                }
            }
        }
        Ok(())
    }

    fn precondition(&mut self, clause: &Clause) -> Lower<Option<Term>> {
        if self.is_procedure_wide(clause) || self.skips(clause.into(), Purpose::Assume) {
            return Ok(None);
        }
        self.condition(clause.condition, Reading::Initial)
    }

    /// Bugle gives each pointer argument an array of its own.
    fn disclose_distinct_arguments(&mut self) {
        let arguments = &self.symbols.arguments;
        if arguments.len() > 1 {
            let names = arguments.iter().map(|&it| self.ir.objects[it].name.clone()).collect();
            self.ir.trust(Assumption::DisjointArguments(names));
        }
    }
}
