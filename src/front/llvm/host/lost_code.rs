//! What code that did not compile, and was cut, may have done. It is [unknown
//! code](super::unknown_code) of which only the words are known.

use rustc_hash::FxHashSet;

use super::escapes::Receiver;
use super::evaluate::sort_of;
use super::library;
use super::lineage::Makings;
use super::load::Wanted;
use super::memory::{Object, State, Value};
use super::spelling::Spelling;
use super::unknown_code::{Mixing, Reach};
use super::walk::{Frame, Walk};
use super::writes::Change;
use crate::front::llvm::gaps::Gap;
use crate::front::llvm::names;
use crate::front::llvm::parse::{Passing, Type};

/// How the constructors and the conversions start of the type that stands for a lost one.
const TO_LOST_TYPE: &str = "_ZN14__racefree_anyC";
const FROM_LOST_TYPE: &str = "_ZNK14__racefree_anycv";

impl<'m, 't> Walk<'m, 't> {
    /// Lost code is unknown code that can also change the local variables that it named, and keep
    /// their addresses.
    pub fn gap(&mut self, frame: &Frame<'m, 't>, state: &mut State<'t>, number: Option<u64>) {
        let gap = number.and_then(|it| self.program.gaps.by_number.get(&(it as usize)));
        let is_result = |register| {
            let mut parameters = frame.body.parameters.iter();
            parameters.any(|it| it.register == register && matches!(it.passing, Passing::Result(_)))
        };
        let text = number.and_then(|it| self.program.gaps.texts.get(&(it as usize)));
        let spelling = text.map(|text| Spelling::new(text)).unwrap_or_default();
        let nothing = FxHashSet::default();
        let (mut named, mut spelt) = (Vec::new(), Vec::new());
        for (register, value) in frame.values.iter() {
            let Some(Value::Address { object, .. }) = *value else { continue };
            let slot = frame.body.registers[register];
            let is_named = gap.is_none_or(|gap| gap.may_name(slot));
            if (object == Object::Local(frame.id, register) && is_named) || is_result(register) {
                named.push(object);
                // Clang's own temporaries have numbers for names.
                spelt.extend((!slot.starts_with(|c: char| c.is_ascii_digit())).then_some(object));
            }
        }
        spelt.extend(gap.into_iter().flat_map(|it| self.program.variables_in(it)));
        let given: Vec<Reach> = spelt.iter().map(|it| self.reach(state, &it.at(0))).collect();
        // A call of the runtime is most often cut for the macro that checks its status.
        let is_among = |object, words| match object {
            Object::Local(_, slot) => Gap { may_jump: false, may_name_any: false, words }
                .may_name(frame.body.registers[slot]),
            Object::Global(name) => words.contains(names::unqualified(&names::demangle(name))),
            Object::Pointee(_) => false,
        };
        let has_word =
            |test: fn(&str) -> bool| gap.is_some_and(|it| it.words.iter().any(|it| test(it)));
        let sets_pointer = spelt.iter().any(|&it| {
            let is_implicit = is_among(it, &nothing);
            !is_implicit && is_among(it, &spelling.assigned) && self.has_pointer_type(it)
        });
        let is_field = |word: &&String| self.program.is_pointer_field(word);
        let sets_field = spelling.assigned.iter().any(|it| is_field(&it));
        let fields = gap.map_or(0, |it| it.words.iter().filter(is_field).count());
        let is_runtime_call = has_word(library::takes_buffers) && !sets_pointer && !sets_field;
        for (&object, own) in spelt.iter().zip(&given).filter(|it| !is_among(*it.0, &nothing)) {
            if has_word(|it| it.starts_with("cudaMemcpy") || it.starts_with("hipMemcpy"))
                && is_among(object, &spelling.whole)
            {
                self.note_uploads(state, own);
            } else if !is_runtime_call && is_among(object, &spelling.repeated) {
                self.note_escapes(state, std::slice::from_ref(own), Receiver::Code);
            }
        }
        if !is_runtime_call {
            let is_launch = gap.is_some_and(|it| self.program.names_kernel(it));
            let receiver = if is_launch { Receiver::LostLaunch } else { Receiver::Code };
            self.note_escapes(state, &given, receiver);
        }
        self.world.lent.extend(named);
        self.world.log.push(state, Change::AnyBuffer);
        self.world.forget_exposed(state);
        self.note_overwritten(state, &given);
        for &object in spelt.iter().filter(|&&it| !is_among(it, &nothing)) {
            if is_among(object, &spelling.allocated) && self.has_pointer_type(object) {
                let size = u64::from(self.module.pointer_bits(0) / 8);
                let wanted = Wanted { size, is_pointer: true, name: "" };
                let buffer = self.world.load(state, &object.at(0), wanted);
                self.world.escapes.device_buffers.extend(buffer.term());
            }
        }
        if !is_runtime_call {
            self.restrict(state, &given);
            self.exchange_pointers(state, &given, None, Mixing::when(sets_field || fields > 1));
        }
        self.world.tensors.change_all(&state.path);
        let throws = self.may_throw(state);
        self.world.guesses.exceptions.extend(throws);
    }

    /// The pointer that a value of a lost type is converted to, if this call is that. Copies of such
    /// values leave no code, so it may be any pointer that one of them was made from.
    pub fn through_lost_type(
        &mut self,
        state: &State<'t>,
        function: &str,
        arguments: &[Value<'t>],
        result: &Type,
    ) -> Option<Value<'t>> {
        let (this, others) = arguments.split_first()?;
        if function.starts_with(TO_LOST_TYPE) {
            let given: Vec<Reach> = others.iter().map(|it| self.reach(state, it)).collect();
            let pointers = self.makings(given.iter()).pointers;
            self.world.lineage.in_lost_types.extend(pointers);
        }
        if !function.starts_with(FROM_LOST_TYPE) || !result.is_pointer() {
            return None;
        }
        let (mut pointers, sort) = (self.world.lineage.in_lost_types.clone(), sort_of(result));
        if let Some((object, _)) = self.world.locate(this) {
            pointers.insert(self.world.owned_by(object, sort));
        }
        Some(Value::Bits(self.world.made_from(Makings { pointers, holders: Vec::new() }, sort)))
    }

    /// Lost code may copy to the device any structure or array that it is given.
    fn note_uploads(&mut self, state: &State<'t>, given: &Reach<'t>) {
        let anywhere = Value::Bits(self.world.pool.bool(false));
        for &object in &given.objects {
            let is_plain = match object {
                Object::Global(name) => {
                    self.module.global(name).is_some_and(|it| it.ty.is_pointer())
                }
                _ => self.world.types.get(&object).is_some_and(Type::is_pointer),
            };
            if !is_plain {
                self.world.note_upload(state, &anywhere, &object.at(0));
            }
        }
    }
}
