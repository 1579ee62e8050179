//! Memory that the device allocates, with `malloc` or `new`.
//!
//! All that one call site allocates is one memory. It is private to the thread for as long as no
//! pointer to it can reach another thread, and global otherwise.
//!
//! Why it is sound: where the memory stands for several allocations, in a loop or among threads,
//! each starts at an offset that is a guess. That allows for them to lie apart, as they do, and
//! confirms no fault that needs them to overlap.

use super::PointsTo;
use crate::front::llvm::lower::emitter::{Emitter, Havoc};
use crate::front::llvm::lower::memories::{Context, Origin};
use crate::front::llvm::lower::value::{Pointer, Scalar, Target};
use crate::ir::{Assumption, Sort, Space};

/// What `malloc` aligns to.
const ALIGNMENT: u64 = 16;

pub(crate) struct Allocation {
    pub call: Context,
    pub is_in_loop: bool,
    /// It may give null if the kernel tests for that. `new` never does, since each `delete` tests.
    pub may_fail: bool,
}

impl PointsTo<'_, '_> {
    pub fn allocate(&mut self, ir: &mut Emitter, allocation: Allocation) -> Pointer {
        let Allocation { call, is_in_loop, may_fail } = allocation;
        let id = self.memories.intern(Origin::Heap(call));
        let learned = self.memories.learned(id);
        let (is_published, is_nullable) = (learned.is_published, learned.is_nullable);
        let memory = &mut self.memories[id];
        memory.name = Some("allocated memory".into());
        memory.alignment = ALIGNMENT;
        memory.space = if is_published { Space::Global } else { Space::Private };
        ir.trust(Assumption::AllocationsAreValid);

        let mut pointer = Pointer::to(ir, Target::Memory(id));
        if is_published || is_in_loop {
            let start = ir.havoc(Sort::Bv(32), Havoc::Guess);
            pointer = pointer.index(ir, start, ALIGNMENT);
        }
        if !(is_nullable && may_fail) {
            return pointer;
        }
        let has_failed = ir.havoc(Sort::Bool, Havoc::Any);
        let null = Scalar::Pointer(Pointer::to(ir, Target::Null));
        let either = self.choose(ir, has_failed, &null, &Scalar::Pointer(pointer));
        self.pointer(ir, &either)
    }
}
