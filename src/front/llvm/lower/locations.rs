//! Where the user sees the instruction that is being lowered.
//!
//! Code in a prelude or a system header has no place of its own. It is shown at the call that led
//! to it from the user's source.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::source::Span;
use crate::front::llvm::parse::{Location, Module, NodeId};
use crate::ir::{Call, SourceLocation};

/// How many of clang's own inlined calls a position follows.
const MAX_INLINED: usize = 256;

pub(super) struct Locations<'m, 't> {
    module: &'m Module<'t>,
    locate: &'m dyn Fn(&Location) -> Option<Span>,
    resolved: FxHashMap<NodeId, Resolved>,
    /// The `DILocation` of the current instruction.
    pub current: Option<NodeId>,
    call: CallSite,
}

#[derive(Clone, Copy)]
struct Resolved {
    /// `None` outside the user's source.
    span: Option<Span>,
    /// The call that clang itself inlined the code at.
    inlined_at: Option<NodeId>,
}

/// How the current function was reached.
struct CallSite {
    location: SourceLocation,
    /// The callers of the function's own statements.
    callers: Option<Arc<Call>>,
}

/// What to go back to when a function returns.
pub(super) struct Caller {
    current: Option<NodeId>,
    call: CallSite,
}

impl<'m, 't> Locations<'m, 't> {
    pub fn new(
        module: &'m Module<'t>,
        locate: &'m dyn Fn(&Location) -> Option<Span>,
        kernel: Span,
    ) -> Self {
        let call = CallSite { location: SourceLocation::at(kernel), callers: None };
        Locations { module, locate, resolved: FxHashMap::default(), current: None, call }
    }

    /// The span of a location or a declaration, if it is in the user's source.
    pub fn span(&mut self, node: NodeId) -> Option<Span> {
        self.resolve(node).span
    }

    fn resolve(&mut self, node: NodeId) -> Resolved {
        *self.resolved.entry(node).or_insert_with(|| {
            let location = self.module.location(node);
            Resolved {
                span: location.filter(|it| it.line > 0).and_then(|it| (self.locate)(&it)),
                inlined_at: location.and_then(|it| it.inlined_at),
            }
        })
    }

    /// Moves on to an instruction. One with no location stays at that of the one before.
    pub fn advance(&mut self, location: Option<NodeId>) {
        self.current = location.or(self.current);
    }

    pub fn here(&mut self) -> SourceLocation {
        let mut spans = Vec::new();
        let mut next = self.current;
        for _ in 0..MAX_INLINED {
            let Some(node) = next else { break };
            let resolved = self.resolve(node);
            spans.extend(resolved.span);
            next = resolved.inlined_at;
        }
        match spans.split_first() {
            Some((&span, calls)) => SourceLocation::inlined(span, calls, self.call.callers.clone()),
            None => self.call.location.clone(),
        }
    }

    /// Goes into the kernel's own code, which has no callers.
    pub fn enter_kernel(&mut self) -> Caller {
        let location = self.here();
        self.enter(CallSite { location, callers: None })
    }

    /// Goes into a function that the current instruction calls.
    pub fn enter_function(&mut self) -> Caller {
        let location = self.here();
        self.enter(CallSite { callers: location.clone().into_callers(), location })
    }

    fn enter(&mut self, call: CallSite) -> Caller {
        Caller { current: self.current, call: std::mem::replace(&mut self.call, call) }
    }

    pub fn return_to(&mut self, caller: Caller) {
        self.current = caller.current;
        self.call = caller.call;
    }
}
