//! The words in which a language's users speak of threads, barriers and memory.

/// Each language has one. It decides what a report says and suggests, never a verdict.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Vocabulary {
    /// The noun for a thread.
    pub thread: &'static str,
    /// The noun for a group of threads, such as `block`.
    pub group: &'static str,
    /// What stands before a thread's coordinates, and before its group's.
    pub local_id: &'static str,
    pub group_id: &'static str,
    /// What stands before the size of a group, and before the number of groups.
    pub group_size: &'static str,
    pub num_groups: &'static str,
    /// As in "put ... between the two accesses".
    pub barrier: &'static str,
    /// As in "rule these inputs out with ...".
    pub precondition: &'static str,
    /// The adjectives for a group's own memory, and for the launch's.
    pub shared_memory: &'static str,
    pub global_memory: &'static str,
    /// The advice on how to make a barrier order shared memory, and global memory.
    pub shared_fence: &'static str,
    pub global_fence: &'static str,
    /// How a precondition spells the sizes in x, y and z. `None` if the user cannot leave them
    /// open.
    pub sizes: Option<[SizeExpressions; 3]>,
    /// Its code is written for whole warps of this width, which lie along x.
    pub warp_width: Option<u64>,
    /// In a shading language, the noun that takes the place of "warp".
    pub subgroup: Option<&'static str>,
    /// Its hardware lets a thread return while others wait, so `--allow-early-exit` is worth a
    /// hint.
    pub tolerates_early_exit: bool,
}

/// The sizes of a launch in one dimension.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct SizeExpressions {
    pub group_size: &'static str,
    pub num_groups: &'static str,
    /// The product of the two.
    pub global_size: &'static str,
}
