//! Keeps a list of the child processes and the temporary folders, so that none outlives the
//! program, even when a signal ends it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, RwLock};

/// Something that must not be left behind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Leftover {
    Process(u32),
    /// A child process, and the group that it leads.
    Group(u32),
    Folder(PathBuf),
}

/// Keeps a leftover on the list. Dropping it removes nothing but the entry.
pub(crate) struct Listed(Leftover);

static LIST: Mutex<Vec<Leftover>> = Mutex::new(Vec::new());

/// Held for reading while something is being made, and for writing by [`remove_all`].
static GATE: RwLock<()> = RwLock::new(());

/// Runs a short step that makes a process or a file, either wholly before [`remove_all`] or never.
/// Such steps must not nest.
pub(crate) fn undisturbed<T>(step: impl FnOnce() -> T) -> T {
    let _gate = GATE.read().unwrap_or_else(PoisonError::into_inner);
    step()
}

impl Leftover {
    /// To be called in the [`undisturbed`] step that makes it.
    pub fn list(self) -> Listed {
        LIST.lock().unwrap_or_else(PoisonError::into_inner).push(self.clone());
        Listed(self)
    }
}

impl Listed {
    /// Kills and reaps a process, or deletes a folder.
    pub fn remove(&self) {
        undisturbed(|| remove(&self.0, 0));
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        LIST.lock().unwrap_or_else(PoisonError::into_inner).retain(|other| *other != self.0);
    }
}

/// A folder for temporary files, which is deleted when this is dropped.
pub(crate) struct TemporaryFolder {
    path: PathBuf,
    listed: Listed,
}

impl TemporaryFolder {
    pub fn new() -> io::Result<TemporaryFolder> {
        undisturbed(|| {
            let path = tempfile::Builder::new().prefix("racefree").tempdir()?.keep();
            Ok(TemporaryFolder { listed: Leftover::Folder(path.clone()).list(), path })
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        self.listed.remove();
    }
}

/// `wait_options` are further options of `waitid`.
fn remove(leftover: &Leftover, wait_options: libc::c_int) {
    let (child, target) = match *leftover {
        Leftover::Process(id) => (id as i32, id as i32),
        Leftover::Group(id) => (id as i32, -(id as i32)),
        Leftover::Folder(ref path) => return drop(std::fs::remove_dir_all(path)),
    };
    // SAFETY: `info` is plain data that `waitid` may fill, and the process is our own child.
    unsafe {
        libc::kill(target, libc::SIGKILL);
        let mut info = std::mem::zeroed();
        libc::waitid(libc::P_PID, child as libc::id_t, &mut info, libc::WEXITED | wait_options);
    }
}

/// Removes everything on the list. The program must end next: the locks are never released, so that
/// no thread makes anything new, or reports that its child was killed.
pub(crate) fn remove_all() {
    let gate = GATE.write().unwrap_or_else(PoisonError::into_inner);
    let list = LIST.lock().unwrap_or_else(PoisonError::into_inner);
    // A compiler is listed after the folder that it writes to.
    // It is not reaped, since the thread that waits for it would then find no such child.
    list.iter().rev().for_each(|leftover| remove(leftover, libc::WNOWAIT));
    std::mem::forget((gate, list));
}
