//! The built-in functions of OpenCL C 1.2 to 3.0, which clang leaves as mangled declarations.

use std::sync::Arc;

use super::atomics::{Atomic, Change};
use super::builtins::{Invocation, is_in};
use super::emit::{Lowering, Step, malformed, unsupported};
use super::integers::Integer;
use super::launch::Extent;
use super::value::{Pointer, Scalar, Target, Value, count_leaves, of_pointer, of_term, sort_of};
use crate::front::llvm::parse::{CastOp, Order, Predicate, Type};
use crate::ir::{Action, Assumption, FloatOp, Layout, Op, Role, Scope, Sort, Space, Term};

const EXTENTS: [(&str, Extent); 8] = [
    ("get_local_id", Extent::LocalId),
    ("get_group_id", Extent::GroupId),
    ("get_local_size", Extent::GroupSize),
    ("get_enqueued_local_size", Extent::GroupSize),
    ("get_num_groups", Extent::NumGroups),
    ("get_global_id", Extent::GlobalId),
    ("get_global_size", Extent::GlobalSize),
    ("get_global_offset", Extent::GlobalOffset),
];

/// Each comparison, and whether it is true for less, equal, greater and unordered.
const COMPARISONS: [(&str, [bool; 4]); 10] = [
    ("isequal", [false, true, false, false]),
    ("isnotequal", [true, false, true, true]),
    ("isgreater", [false, false, true, false]),
    ("isgreaterequal", [false, true, true, false]),
    ("isless", [true, false, false, false]),
    ("islessequal", [true, true, false, false]),
    ("islessgreater", [true, false, true, false]),
    ("isordered", [true, true, true, false]),
    ("isunordered", [false, false, false, true]),
    ("isnan", [false, false, false, true]),
];

/// The bits of `cl_mem_fence_flags`.
const LOCAL_FENCE: u32 = 0;
const GLOBAL_FENCE: u32 = 1;
const IMAGE_FENCE: u32 = 2;

/// An image is an array of pixels of this size, with 2^32 of them in each dimension.
const PIXEL: Type = Type::Int(128);

/// The type of a function's first parameter, or of what that points to, and whether it is signed.
fn first_parameter(mangling: &str) -> Option<(Type, bool)> {
    let mut rest = mangling;
    while let Some(after) = ["P", "V", "K", "U7_Atomic"]
        .iter()
        .find_map(|prefix| rest.strip_prefix(prefix))
        .or_else(|| rest.strip_prefix("U3AS")?.get(1..))
    {
        rest = after;
    }
    let vector = rest.strip_prefix("Dv").and_then(|rest| rest.split_once('_'));
    let code = vector.map_or(rest, |(_, lane)| lane);
    let letter = code.chars().next()?;
    let lane = match letter {
        'c' | 'a' | 'h' => Type::Int(8),
        's' | 't' => Type::Int(16),
        'i' | 'j' => Type::Int(32),
        'l' | 'm' => Type::Int(64),
        'f' => Type::Float(32),
        'd' => Type::Float(64),
        _ => code.starts_with("Dh").then_some(Type::Float(16))?,
    };
    let lanes =
        vector.and_then(|(lanes, _)| lanes.parse().ok()).filter(|lanes| (2..=16).contains(lanes));
    Some((vector_of(lanes.unwrap_or(1), lane), "casil".contains(letter)))
}

fn vector_of(lanes: u64, lane: Type) -> Type {
    if lanes == 1 { lane } else { Type::Vector(lanes, Arc::new(lane)) }
}

impl Lowering<'_, '_> {
    /// `None` if it is no built-in.
    pub fn opencl(&mut self, call: &Invocation) -> Step<Option<Value>> {
        let name = call.name;
        if call.mangling.is_empty() {
            return self.unmangled(call);
        }
        let (first, signed) = first_parameter(call.mangling).unwrap_or((Type::Void, false));
        let on_bits = matches!(first.lane(), Type::Int(_)) || name == "bitselect";
        let starts =
            |prefixes: &[&str]| prefixes.iter().find_map(|prefix| name.strip_prefix(prefix));
        Ok(Some(match name {
            _ if let Some(&(_, extent)) = EXTENTS.iter().find(|entry| entry.0 == name) => {
                self.term_at(call, 0).map(|dimension| of_term(self.extent_at(extent, dimension)))?
            }
            "get_work_dim" => of_term(self.rank()),
            "get_local_linear_id" => of_term(self.flatten(Extent::LocalId, Extent::GroupSize)),
            "get_global_linear_id" => of_term(self.flatten(Extent::GlobalId, Extent::GlobalSize)),
            "barrier" | "work_group_barrier" => self.fenced_barrier(Scope::Group, call)?,
            "mem_fence" | "read_mem_fence" | "write_mem_fence" | "atomic_work_item_fence" => {
                self.emit(Action::Fence);
                Value::new()
            }
            "prefetch" => Value::new(),
            "async_work_group_copy" | "async_work_group_strided_copy" => {
                self.async_copy(call, &first)?
            }
            "wait_group_events" => self.wait_for_list(call)?,
            _ if name.contains("sub_group") => return self.sub_group(call),
            _ if let Some(rest) = starts(&["work_group_"]).filter(|_| !call.has_pointers()) => {
                self.collective(rest, call)?
            }
            _ if let Some(rest) = starts(&["atomic_", "atom_"]) => {
                return self.opencl_atomic(rest, call, &first, signed);
            }
            _ if let Some(rest) = starts(&["vload", "vstore"]) => self.vector_access(rest, call)?,
            _ if let Some(rest) = starts(&["convert_"]) => {
                self.opencl_convert(rest, call, signed)?
            }
            _ if starts(&["read_image", "write_image", "get_image_"]).is_some() => {
                self.image(call)?
            }
            _ if let Some(function) = Integer::in_opencl(name).filter(|_| on_bits) => {
                self.lanewise(call, |this, lane| this.integer(function, signed, lane))?
            }
            _ if let Some(value) = self.relational(call)? => value,
            _ => return self.mathematics(name, call),
        }))
    }

    fn unmangled(&mut self, call: &Invocation) -> Step<Option<Value>> {
        Ok(Some(match call.name {
            "printf" => self.guess(call)?,
            "__translate_sampler_initializer" => {
                call.arguments.first().ok_or_else(malformed)?.clone()
            }
            "__to_global" | "__to_local" | "__to_private" => {
                let spaces = [("__to_global", Space::Global), ("__to_local", Space::Shared)];
                let wanted = spaces
                    .iter()
                    .find(|entry| entry.0 == call.name)
                    .map_or(Space::Private, |entry| entry.1);
                let pointer = self.pointer_at(call, 0)?;
                self.for_each_target(&pointer, |this, target| match target {
                    Target::Memory(memory) if this.facts.memories[memory].space != wanted => {
                        Ok(of_pointer(this.pointer_to(Target::Null)))
                    }
                    _ => Ok(of_pointer(Pointer {
                        offset: pointer.offset,
                        ..this.pointer_to(target)
                    })),
                })?
            }
            _ => return Ok(None),
        }))
    }

    fn fenced_barrier(&mut self, scope: Scope, call: &Invocation) -> Step<Value> {
        let flags = self.term_at(call, 0)?;
        let flags = self.fit(flags, Sort::Bv(32), false);
        let [local, global, image] = [LOCAL_FENCE, GLOBAL_FENCE, IMAGE_FENCE].map(|bit| {
            let bit = self.terms.extract(flags, bit, 1);
            self.truth(bit)
        });
        self.barrier(scope, [local, global], None);
        if self.terms.is(image, 1) && !self.terms.is(global, 1) {
            return unsupported("a barrier that orders images but not global memory");
        }
        Ok(Value::new())
    }

    /// A function that the whole group calls. It orders no memory.
    fn collective(&mut self, name: &str, call: &Invocation) -> Step<Value> {
        if is_in("all any", name) {
            return self
                .term_at(call, 0)
                .map(|vote| of_term(self.poll(vote, name == "all", false)));
        }
        let neither = self.terms.bool(false);
        self.barrier(Scope::Group, [neither, neither], None);
        self.guess(call)
    }

    fn sub_group(&mut self, call: &Invocation) -> Step<Option<Value>> {
        let width = self.warp_width();
        self.trust(Assumption::SubGroupWidth(width));
        let (threads, full) = (self.threads_in_group(), self.terms.constant(self.id_sort(), width));
        Ok(Some(of_term(match call.name {
            "sub_group_barrier" => return self.fenced_barrier(Scope::Warp(width), call).map(Some),
            "get_sub_group_id" => self.in_warps(Op::Div),
            "get_sub_group_local_id" => self.in_warps(Op::Rem),
            "get_max_sub_group_size" => full,
            "get_sub_group_size" => {
                let before = self.in_warps(Op::Div);
                let before = self.terms.binary(Op::Mul, before, full);
                let rest = self.terms.binary(Op::Sub, threads, before);
                self.extreme(Integer::Min, false, rest, full)
            }
            "get_num_sub_groups" | "get_enqueued_num_sub_groups" => {
                let rounded = self.terms.offset(threads, width - 1);
                self.terms.binary(Op::Div, rounded, full)
            }
            _ if call.has_pointers() => return Ok(None),
            _ => return self.guess(call).map(Some),
        })))
    }

    fn async_copy(&mut self, call: &Invocation, element: &Type) -> Step<Value> {
        let (to, from, count) =
            (self.pointer_at(call, 0)?, self.pointer_at(call, 1)?, self.count_at(call, 2)?);
        let mut steps = [self.terms.int(1); 2];
        if call.arguments.len() == 5 {
            // The stride is that of the global end.
            let to_local = matches!(call.types[0], Type::Pointer { address_space: 3, .. });
            steps[usize::from(to_local)] = self.count_at(call, 3)?;
        }
        let event = self.term_at(call, call.arguments.len() - 1)?;
        let handle = self.group_copy([&to, &from], element.size() as u32, count, steps, event)?;
        Ok(of_pointer(self.absolute(Target::Null, handle)))
    }

    fn wait_for_list(&mut self, call: &Invocation) -> Step<Value> {
        let (count, list) = (self.count_at(call, 0)?, self.pointer_at(call, 1)?);
        let event = Type::Int(self.module.pointer_bits(0));
        let wait = |this: &mut Self, index: Term| {
            let pointer = this.index(&list, index, event.size());
            this.load(&pointer, &event).map(|value| value.iter().for_each(|event| this.wait(event)))
        };
        match self.known(count).filter(|&count| count <= 64) {
            Some(count) => (0..count).try_for_each(|index| {
                let index = self.terms.int(index);
                wait(self, index)
            })?,
            None => self.count_up(count, wait)?,
        }
        Ok(Value::new())
    }

    /// `name` has no `atomic_` or `atom_`.
    fn opencl_atomic(
        &mut self,
        name: &str,
        call: &Invocation,
        ty: &Type,
        signed: bool,
    ) -> Step<Option<Value>> {
        let explicit = name.strip_suffix("_explicit");
        let name = explicit.unwrap_or(name);
        let fetch = name.strip_prefix("fetch_");
        let compares = name.starts_with("compare_exchange");
        let (change, operands) = match fetch.unwrap_or(name) {
            "init" => return self.store_argument(call, ty).map(Some),
            "inc" => (Change::Combine(Op::Add), 0),
            "dec" => (Change::Combine(Op::Sub), 0),
            "load" => (Change::Load, 0),
            "flag_test_and_set" | "flag_clear" => (Change::Exchange, 0),
            _ if compares || name == "cmpxchg" => (Change::Compare, 2),
            other if let Some(change) = Change::named(other, signed) => (change, 1),
            _ => return Ok(None),
        };
        let (pointer, implied) = (
            self.pointer_at(call, 0)?,
            self.terms.constant(sort_of(ty), u8::from(name != "flag_clear")),
        );
        let operand = if operands == 0 { implied } else { self.term_at(call, operands)? };
        let mut atomic = Atomic::relaxed(change, ty, operand, Scope::Grid);
        if fetch.is_some()
            || compares
            || is_in("load store exchange flag_test_and_set flag_clear", name)
        {
            self.read_order(&mut atomic, call, operands + 1, 1 + usize::from(compares))?;
        }
        if compares {
            return self
                .exchange_or_report(&pointer, atomic, call, name.ends_with("weak"))
                .map(Some);
        }
        if change == Change::Compare {
            atomic.expected = self.term_at(call, 1)?;
        }
        let old = self.atomic(&pointer, atomic)?;
        Ok(Some(of_term(if name == "flag_test_and_set" { self.truth(old) } else { old })))
    }

    fn store_argument(&mut self, call: &Invocation, ty: &Type) -> Step<Value> {
        let pointer = self.pointer_at(call, 0)?;
        self.store(&pointer, ty, call.arguments.get(1).ok_or_else(malformed)?)
            .map(|()| Value::new())
    }

    /// Reads the optional `memory_order` arguments from `first` on, and the `memory_scope` after
    /// them.
    fn read_order(
        &mut self,
        atomic: &mut Atomic,
        call: &Invocation,
        first: usize,
        orders: usize,
    ) -> Step<()> {
        const RELAXED: u64 = 0;
        const ACQUIRE: u64 = 2;
        const RELEASE: u64 = 3;
        for position in first..first + orders {
            let order = self.constant_at(call, position).ok();
            atomic.acquires |= !matches!(order, Some(RELAXED | RELEASE));
            atomic.releases |= !matches!(order, Some(RELAXED | ACQUIRE));
        }
        if call.arguments.len() > first + orders {
            atomic.scope = match self.constant_at(call, first + orders)? {
                0 => Scope::Warp(1),
                1 => Scope::Group,
                4 => Scope::Warp(self.warp_width()),
                _ => Scope::Grid,
            };
        }
        Ok(())
    }

    /// `atomic_compare_exchange`, which on failure stores what it found in place of what was
    /// expected.
    fn exchange_or_report(
        &mut self,
        cell: &Pointer,
        atomic: Atomic,
        call: &Invocation,
        weak: bool,
    ) -> Step<Value> {
        let report = self.pointer_at(call, 1)?;
        let expected = self.load(&report, atomic.ty)?.pop().ok_or_else(malformed)?;
        let expected = self.bits(&expected, sort_of(atomic.ty));
        let (old, done) = self.compare_exchange(cell, Atomic { expected, ..atomic }, weak)?;
        let succeeded = self.fork(done);
        let stored = self.store(&report, atomic.ty, &[Scalar::Bits(old)]);
        self.tolerate(stored)?;
        let failed = self.take_path();
        self.join(succeeded.into_iter().chain([failed]).collect());
        Ok(of_term(done))
    }

    /// `name` is what follows `vload` or `vstore`, such as `4` or `a_half3_rte`.
    fn vector_access(&mut self, name: &str, call: &Invocation) -> Step<Value> {
        let stores = call.name.starts_with("vstore");
        let ty = if stores { *call.types.first().ok_or_else(malformed)? } else { call.result };
        let (lanes, half) = (count_leaves(ty), name.contains("half"));
        let stored = vector_of(lanes, if half { Type::Float(16) } else { ty.lane().clone() });
        let step = if name.starts_with('a') { stored.size() } else { lanes * stored.lane().size() };
        let (index, base) =
            (self.term_at(call, stores.into())?, self.pointer_at(call, 1 + usize::from(stores))?);
        let pointer = self.index(&base, index, step);
        let convert = |this: &mut Self, value: &[Scalar], from: &Type, to: &Type| -> Value {
            let lane = |scalar: &Scalar| {
                let term = this.bits(scalar, sort_of(from));
                Scalar::Bits(if half {
                    this.inexact(call.name, &[term], sort_of(to))
                } else {
                    term
                })
            };
            value.iter().map(lane).collect()
        };
        if stores {
            let value = convert(self, &call.arguments[0], ty.lane(), stored.lane());
            return self.store(&pointer, &stored, &value).map(|()| Value::new());
        }
        let value = self.load(&pointer, &stored)?;
        Ok(convert(self, &value, stored.lane(), ty.lane()))
    }

    /// `name` is what follows `convert_`, such as `uchar4_sat_rte`.
    fn opencl_convert(&mut self, name: &str, call: &Invocation, from_signed: bool) -> Step<Value> {
        let (from, to) = (call.types.first().ok_or_else(malformed)?.lane(), call.result.lane());
        let (signed, saturates) = (!name.starts_with('u'), name.contains("_sat"));
        let rounding = name.split('_').find(|word| word.starts_with("rt"));
        self.lanewise(call, |this, lane| {
            let term = lane[0];
            let rounded = |this: &mut Self, op| this.float(op, from, &[term], sort_of(from));
            let (op, term) = match (from, to, rounding) {
                (Type::Int(2..), &Type::Int(width), _) if saturates => {
                    let value = this.terms.as_int(term, from_signed);
                    return Ok(this.saturate(value, width, signed));
                }
                (Type::Int(_), Type::Int(_), _) => (CastOp::Integer { signed: from_signed }, term),
                (Type::Int(_), _, None | Some("rte")) => {
                    (CastOp::IntToFloat { signed: from_signed }, term)
                }
                (Type::Float(_), Type::Float(_), None | Some("rte")) => (CastOp::Float, term),
                (_, Type::Int(_), None | Some("rtz")) if !saturates => {
                    (CastOp::FloatToInt { signed }, term)
                }
                (_, Type::Int(_), Some("rtn")) if !saturates => {
                    (CastOp::FloatToInt { signed }, rounded(this, FloatOp::Floor))
                }
                (_, Type::Int(_), Some("rtp")) if !saturates => {
                    (CastOp::FloatToInt { signed }, rounded(this, FloatOp::Ceil))
                }
                _ => {
                    return Ok(this.inexact(
                        &format!("{}.{}", call.name, call.mangling),
                        lane,
                        sort_of(to),
                    ));
                }
            };
            Ok(this.convert(op, term, from, to))
        })
    }

    fn image(&mut self, call: &Invocation) -> Step<Value> {
        let image = self.pointer_at(call, 0)?;
        if is_in("get_image_width get_image_height get_image_depth", call.name) {
            return Ok(of_term(self.apply(
                call.name,
                Role::Input { signed: false },
                &[image.selector],
                Sort::Bv(31),
            )));
        }
        let writable = !call.mangling.contains("_ro");
        if call.name.starts_with("get_") || !writable {
            // Nothing changes it, so this is a function of which image it is, the sampler and the
            // coordinates.
            let mut inputs = vec![image.selector];
            for scalar in call.arguments[1..].iter().flatten() {
                match scalar {
                    Scalar::Bits(term) => inputs.push(*term),
                    Scalar::Pointer(sampler) => inputs.extend([sampler.selector, sampler.offset]),
                }
            }
            return self.inexact_value(call.name, &inputs, call.result);
        }
        let writes = call.name.starts_with("write_");
        if call.arguments.len() != 2 + usize::from(writes) {
            return unsupported("an image with levels of detail");
        }
        let mut pixel = image.clone();
        let coordinates = &call.arguments[1][..call.arguments[1].len().min(3)];
        for (dimension, coordinate) in coordinates.iter().enumerate() {
            let coordinate = self.bits(coordinate, Sort::Bv(32));
            let (index, row) =
                (self.terms.as_unsigned(coordinate), self.terms.int(1u128 << (32 * dimension)));
            let index = self.terms.binary(Op::Mul, index, row);
            pixel = self.index(&pixel, index, PIXEL.size());
        }
        for memory in image.memories() {
            let inner_dimensions = vec![1 << 32; coordinates.len().saturating_sub(1)];
            self.facts.memories[memory].layout = Layout {
                unit_bits: 8,
                element_bits: PIXEL.bits(),
                inner_dimensions,
                scalar: false,
            };
        }
        if !writes {
            self.load(&pixel, &PIXEL)?;
            return self.guess(call);
        }
        let lane = sort_of(call.types[2].lane());
        let lanes: Vec<Term> =
            call.arguments[2].iter().map(|scalar| self.bits(scalar, lane)).collect();
        let colour = self.concatenate(lanes).ok_or_else(malformed)?;
        self.store(&pixel, &PIXEL, &[Scalar::Bits(colour)]).map(|()| Value::new())
    }

    fn top_bit(&mut self, term: Term) -> Term {
        let term = self.fit(term, Sort::Bv(self.terms.sort(term).width().max(1)), false);
        let zero = self.like(term, 0);
        self.terms.binary(Op::SignedLess, term, zero)
    }

    /// Tests, selections and shuffles. In a vector, true is -1 and only the top bit of a condition
    /// counts.
    fn relational(&mut self, call: &Invocation) -> Step<Option<Value>> {
        let (is_vector, sort) = (call.result.length() > 0, sort_of(call.result.lane()));
        let Some(ty) = call.types.first().map(|first| first.lane()) else { return Ok(None) };
        let test = |this: &mut Self, test: &dyn Fn(&mut Self, &[Term]) -> Term| {
            this.lanewise(call, |this, lane| {
                let holds = test(this, lane);
                Ok(this.fit(holds, sort, is_vector))
            })
        };
        Ok(Some(match call.name {
            name if let Some(&(_, [less, equal, greater, true_if_unordered])) =
                COMPARISONS.iter().find(|e| e.0 == name) =>
            {
                let predicate =
                    Predicate { order: Order::Float { true_if_unordered }, less, equal, greater };
                test(self, &|this, lane| {
                    this.compare(predicate, ty, lane[0], lane[lane.len() - 1])
                })?
            }
            "isfinite" | "isinf" | "isnormal" => {
                test(self, &|this, lane| this.inexact(call.name, lane, Sort::Bool))?
            }
            "signbit" => test(self, &|this, lane| this.top_bit(lane[0]))?,
            "any" | "all" => {
                let bits: Vec<Term> = call.terms().map(|term| self.top_bit(term)).collect();
                of_term(if call.name == "any" {
                    self.terms.any(bits)
                } else {
                    self.terms.all(bits)
                })
            }
            "select" => self.lanewise(call, |this, lane| {
                let &[otherwise, then, condition] = lane else { return Err(malformed()) };
                let condition =
                    if is_vector { this.top_bit(condition) } else { this.truth(condition) };
                let [then, otherwise] = [then, otherwise].map(|term| this.fit(term, sort, false));
                Ok(this.terms.ite(condition, then, otherwise))
            })?,
            "shuffle" | "shuffle2" => {
                let (mask, sources) = call.arguments.split_last().ok_or_else(malformed)?;
                let lanes: Value = sources.iter().flatten().cloned().collect();
                let first = lanes.first().ok_or_else(malformed)?;
                let choose = |index: &Scalar| {
                    let index = self.bits(index, Sort::Bv(lanes.len().ilog2().max(1)));
                    self.pick(&lanes, index, first.clone())
                };
                mask.iter().map(choose).collect()
            }
            _ => return Ok(None),
        }))
    }
}
