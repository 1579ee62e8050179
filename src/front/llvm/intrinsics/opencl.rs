//! The built-in functions of OpenCL C 1.2 to 3.0, which clang leaves as mangled declarations.

use super::{
    Atomic, AtomicForm, Change, Conversion, Extent, Fencing, Image, Integer, Intrinsic,
    LaunchValue, Memory, OpenClAtomic, Orders, Poll, Relational, Rounding, Signature, Strength,
    SubGroup, Synchronise, Tally, VectorLayout, integers, maths,
};
use crate::front::llvm::Sign;
use crate::front::llvm::parse::{Order, Predicate, Type};
use crate::ir::{Op, Space};

pub(super) fn meaning<'a>(call: &Signature<'a>) -> Option<Intrinsic<'a>> {
    let name = call.name;
    if call.mangling.is_empty() {
        return unmangled(name);
    }
    let unknown = Parameter { ty: Type::Void, sign: Sign::Unsigned };
    let first = first_parameter(call.mangling).unwrap_or(unknown);
    let vote = |tally| Intrinsic::Synchronise(Synchronise::Vote(tally, Orders::Nothing));
    Some(match name {
        "get_local_id" => Intrinsic::Extent(Extent::LocalId),
        "get_group_id" => Intrinsic::Extent(Extent::GroupId),
        "get_local_size" | "get_enqueued_local_size" => Intrinsic::Extent(Extent::GroupSize),
        "get_num_groups" => Intrinsic::Extent(Extent::NumGroups),
        "get_global_id" => Intrinsic::Extent(Extent::GlobalId),
        "get_global_size" => Intrinsic::Extent(Extent::GlobalSize),
        "get_global_offset" => Intrinsic::Extent(Extent::GlobalOffset),
        "get_work_dim" => Intrinsic::Launch(LaunchValue::Rank),
        "get_local_linear_id" => Intrinsic::Launch(LaunchValue::FlatLocalId),
        "get_global_linear_id" => Intrinsic::Launch(LaunchValue::FlatGlobalId),

        "barrier" | "work_group_barrier" => Intrinsic::Synchronise(Synchronise::FlaggedBarrier),
        "mem_fence" | "read_mem_fence" | "write_mem_fence" => {
            Intrinsic::Synchronise(Synchronise::Fence(Fencing::Vague))
        }
        "atomic_work_item_fence" => Intrinsic::Synchronise(Synchronise::Fence(Fencing::OpenCl)),
        "prefetch" => Intrinsic::Memory(Memory::Prefetch),
        "async_work_group_copy" => {
            Intrinsic::Synchronise(Synchronise::OpenClCopy { element: first.ty, is_strided: false })
        }
        "async_work_group_strided_copy" => {
            Intrinsic::Synchronise(Synchronise::OpenClCopy { element: first.ty, is_strided: true })
        }
        "wait_group_events" => Intrinsic::Synchronise(Synchronise::WaitForList),
        _ if name.contains("sub_group") => Intrinsic::SubGroup(sub_group(call, &first)),
        "work_group_all" if !call.has_pointers => vote(Tally::All),
        "work_group_any" if !call.has_pointers => vote(Tally::Any),
        _ if name.starts_with("work_group_") && !call.has_pointers => {
            Intrinsic::Synchronise(Synchronise::Collective)
        }
        _ if let Some(rest) = name.strip_prefix("atomic_").or(name.strip_prefix("atom_")) => {
            Intrinsic::Atomic(atomic(rest, first)?)
        }

        _ if let Some(rest) = name.strip_prefix("vload") => {
            Intrinsic::Memory(Memory::LoadVector(vector_layout(rest)))
        }
        _ if let Some(rest) = name.strip_prefix("vstore") => {
            Intrinsic::Memory(Memory::StoreVector(vector_layout(rest)))
        }
        _ if let Some(rest) = name.strip_prefix("convert_") => {
            Intrinsic::Convert(conversion(rest, first.sign))
        }
        _ if let Some(function) = image(call) => Intrinsic::Image(function),
        _ if let Some(function) = integers::in_opencl(name)
            && (matches!(first.ty.lane(), Type::Int(_)) || function == Integer::BitSelect) =>
        {
            Intrinsic::Integer(function, first.sign)
        }
        _ if let Some(function) = relational(name)
            && !call.parameters.is_empty() =>
        {
            Intrinsic::Relational(function)
        }
        _ => return maths::meaning(name, call),
    })
}

fn unmangled(name: &str) -> Option<Intrinsic<'static>> {
    Some(match name {
        // OpenCL's `%s` takes only literals, so it reads nothing that can change.
        "printf" => Intrinsic::Guess,
        "__translate_sampler_initializer" => Intrinsic::Identity,
        "__to_global" => Intrinsic::Memory(Memory::ToSpace(Space::Global)),
        "__to_local" => Intrinsic::Memory(Memory::ToSpace(Space::Shared)),
        "__to_private" => Intrinsic::Memory(Memory::ToSpace(Space::Private)),
        _ => return None,
    })
}

/// The type of a parameter, or of what it points to. Unlike LLVM's types, a mangling has signs.
struct Parameter {
    ty: Type,
    sign: Sign,
}

/// Reads the start of an Itanium mangling, such as `PU3AS1VDv4_i`.
fn first_parameter(mangling: &str) -> Option<Parameter> {
    let mut rest = mangling;
    while let Some(after) = skip_qualifier(rest) {
        rest = after;
    }
    let vector = rest.strip_prefix("Dv").and_then(|rest| rest.split_once('_'));
    let (lanes, code) = vector.unwrap_or(("1", rest));
    let (lane, sign) = match code.chars().next()? {
        'c' | 'a' => (Type::Int(8), Sign::Signed),
        'h' => (Type::Int(8), Sign::Unsigned),
        's' => (Type::Int(16), Sign::Signed),
        't' => (Type::Int(16), Sign::Unsigned),
        'i' => (Type::Int(32), Sign::Signed),
        'j' => (Type::Int(32), Sign::Unsigned),
        'l' => (Type::Int(64), Sign::Signed),
        'm' => (Type::Int(64), Sign::Unsigned),
        'f' => (Type::Float(32), Sign::Unsigned),
        'd' => (Type::Float(64), Sign::Unsigned),
        _ if code.starts_with("Dh") => (Type::Float(16), Sign::Unsigned),
        _ => return None,
    };
    let lanes = lanes.parse().ok().filter(|lanes| (2..=16).contains(lanes));
    Some(Parameter { ty: lane.with_lanes(lanes.unwrap_or(1)), sign })
}

/// Skips a pointer, `volatile`, `const`, `_Atomic` or an address space.
fn skip_qualifier(mangling: &str) -> Option<&str> {
    let plain = ["P", "V", "K", "U7_Atomic"].iter().find_map(|code| mangling.strip_prefix(code));
    plain.or_else(|| mangling.strip_prefix("U3AS")?.get(1..))
}

fn sub_group(call: &Signature, first: &Parameter) -> SubGroup {
    match call.name {
        "sub_group_barrier" => SubGroup::Barrier,
        "get_sub_group_id" => SubGroup::Id,
        "get_sub_group_local_id" => SubGroup::LocalId,
        "get_max_sub_group_size" => SubGroup::MaxSize,
        "get_sub_group_size" => SubGroup::Size,
        "get_num_sub_groups" | "get_enqueued_num_sub_groups" => SubGroup::Count,
        _ if call.has_pointers => SubGroup::Other,
        "sub_group_all" => SubGroup::Vote(Poll::All),
        "sub_group_any" => SubGroup::Vote(Poll::Any),
        "sub_group_broadcast" if call.parameters.len() == 2 => SubGroup::Broadcast,
        name if let Some(op) = name.strip_prefix("sub_group_reduce_")
            && !call.parameters.is_empty() =>
        {
            let exact = Change::named(op, first.sign).filter(|_| matches!(first.ty, Type::Int(_)));
            SubGroup::Reduce(exact.unwrap_or(Change::Inexact("reduce")))
        }
        name if name.starts_with("sub_group_scan_") => SubGroup::Scan,
        _ => SubGroup::Exchange,
    }
}

/// `name` is what follows `atomic_` or `atom_`, such as `fetch_add_explicit`.
fn atomic(name: &str, cell: Parameter) -> Option<Atomic> {
    use AtomicForm::{CompareExchange, Legacy, Ordered, TestAndSet};
    let name = name.strip_suffix("_explicit").unwrap_or(name);
    let (change, operand, form) = match name {
        "init" => return Some(Atomic::Init(cell.ty)),
        "inc" => (Change::Combine(Op::Add), None, Legacy),
        "dec" => (Change::Combine(Op::Sub), None, Legacy),
        "cmpxchg" => (Change::Compare, Some(2), Legacy),
        "load" => (Change::Load, None, Ordered),
        "store" => (Change::Store, Some(1), Ordered),
        "exchange" => (Change::Exchange, Some(1), Ordered),
        "flag_test_and_set" => (Change::Exchange, None, TestAndSet),
        "flag_clear" => (Change::Store, None, Ordered),
        "compare_exchange_weak" => (Change::Compare, Some(2), CompareExchange(Strength::Weak)),
        "compare_exchange_strong" => (Change::Compare, Some(2), CompareExchange(Strength::Strong)),
        _ if let Some(op) = name.strip_prefix("fetch_") => {
            (Change::named(op, cell.sign)?, Some(1), Ordered)
        }
        _ => (Change::named(name, cell.sign)?, Some(1), Legacy),
    };
    let implied = if name == "flag_clear" { 0 } else { 1 };
    Some(Atomic::OpenCl(OpenClAtomic { change, cell: cell.ty, operand, implied, form }))
}

/// `name` is what follows `vload` or `vstore`, such as `4` or `a_half3_rte`.
fn vector_layout(name: &str) -> VectorLayout {
    VectorLayout { is_half: name.contains("half"), is_aligned: name.starts_with('a') }
}

/// `name` is what follows `convert_`, such as `uchar4_sat_rte`.
fn conversion(name: &str, from: Sign) -> Conversion {
    let rounding = name.split('_').find(|word| word.starts_with("rt")).map(|word| match word {
        "rte" => Rounding::ToNearest,
        "rtz" => Rounding::ToZero,
        "rtn" => Rounding::Down,
        "rtp" => Rounding::Up,
        _ => Rounding::Other,
    });
    let to = Sign::signed_if(!name.starts_with('u'));
    Conversion { from, to, saturates: name.contains("_sat"), rounding }
}

fn image(call: &Signature) -> Option<Image> {
    // The mangling holds the image's type, such as `ocl_image2d_ro`.
    let is_read_only = call.mangling.contains("_ro");
    Some(match call.name {
        "get_image_width" | "get_image_height" | "get_image_depth" => Image::Size,
        name if name.starts_with("get_image_") => Image::Unchanging,
        name if name.starts_with("read_image") && is_read_only => Image::Fetch,
        name if name.starts_with("read_image") => Image::Read,
        name if name.starts_with("write_image") => Image::Write,
        _ => return None,
    })
}

fn relational(name: &str) -> Option<Relational> {
    let order = Order::Float { true_if_unordered: false };
    let never = Predicate { order, less: false, equal: false, greater: false };
    let unordered = Predicate { order: Order::Float { true_if_unordered: true }, ..never };
    let compare = Relational::Compare;
    Some(match name {
        "isequal" => compare(Predicate { equal: true, ..never }),
        "isnotequal" => compare(Predicate { less: true, greater: true, ..unordered }),
        "isgreater" => compare(Predicate { greater: true, ..never }),
        "isgreaterequal" => compare(Predicate { greater: true, equal: true, ..never }),
        "isless" => compare(Predicate { less: true, ..never }),
        "islessequal" => compare(Predicate { less: true, equal: true, ..never }),
        "islessgreater" => compare(Predicate { less: true, greater: true, ..never }),
        "isordered" => compare(Predicate { less: true, equal: true, greater: true, ..never }),
        "isunordered" | "isnan" => compare(unordered),
        "isfinite" | "isinf" | "isnormal" => Relational::Classify,
        "signbit" => Relational::SignBit,
        "any" => Relational::Any,
        "all" => Relational::All,
        "select" => Relational::Select,
        "shuffle" | "shuffle2" => Relational::Shuffle,
        _ => return None,
    })
}
