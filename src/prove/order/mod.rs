//! What orders two accesses inside one barrier interval. Trusted.
//!
//! Barrier intervals are the first filter: accesses in different intervals are never compared. Each
//! rule here adds a term to the query of a race, which says that this rule does not order the two.

pub(super) mod warps;
