//! Runs Z3 in a child process: one for each thread, made at its first query.
//!
//! Z3 heeds no limit in some of its steps, so the only sure way to stop it is to kill it. It also
//! counts memory for a whole process, so that threads which shared one would use up each other's
//! budgets. And if it crashes, only the kernel that asked is lost.
//!
//! The child is a fork with no `exec`, since a library has no program to run. It may not take a
//! lock that another thread could have held at the fork. It takes only the allocator's, which
//! `fork` resets, and Z3's, which the parent never takes.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::Serialize;

use super::engine::{self, Reply, Request};
use crate::base::cleanup::{self, Leftover, Listed};
use crate::base::deadline::{Deadline, Interruption, TimedOut};
use crate::base::memory;

/// How long a query goes between looks at the limits.
const PATIENCE: Duration = Duration::from_millis(10);

/// A process that holds on to more than this after a query is not kept for the next.
const MAX_IDLE_BYTES: u64 = 128 << 20;

const LOST: Interruption = Interruption::Lost { program: "Z3" };

thread_local! {
    static IDLE: Cell<Option<Process>> = const { Cell::new(None) };
}

struct Process {
    id: u32,
    listed: Listed,
    /// Carries one line of JSON for each request, and one for each reply.
    socket: BufReader<UnixStream>,
    /// What it shares with its parent, and what it has taken since, as last measured.
    inherited_bytes: u64,
    own_bytes: u64,
}

/// A process that did not reply is never asked again, so no reply can go to the wrong request.
pub(super) fn ask(request: &Request, deadline: &Deadline) -> Result<Reply, TimedOut> {
    deadline.check()?;
    let process = IDLE.take().map_or_else(Process::start, Ok);
    let mut process = process.map_err(|_| deadline.interrupt(LOST))?;
    send(process.socket.get_ref(), request).map_err(|_| deadline.interrupt(LOST))?;
    let reply = process.receive(deadline)?;
    if process.own_bytes <= MAX_IDLE_BYTES {
        IDLE.set(Some(process));
    }
    Ok(reply)
}

fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line)
}

impl Process {
    fn start() -> io::Result<Process> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        // SAFETY: the child never returns from `become_server`, and keeps to the rule on locks.
        let (id, listed) = cleanup::undisturbed(|| match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => become_server(&theirs),
            id => Ok((id as u32, Leftover::Process(id as u32).list())),
        })?;
        let (socket, inherited_bytes) = (BufReader::new(ours), memory::of_process(id));
        Ok(Process { id, listed, socket, inherited_bytes, own_bytes: 0 })
    }

    fn receive(&mut self, deadline: &Deadline) -> Result<Reply, TimedOut> {
        let mut line = Vec::new();
        while let Err(error) = self.socket.read_until(b'\n', &mut line) {
            if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
                break;
            }
            self.own_bytes = memory::of_process(self.id).saturating_sub(self.inherited_bytes);
            deadline.check_with_child(self.own_bytes)?;
        }
        serde_json::from_slice(&line).map_err(|_| deadline.interrupt(LOST))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.listed.remove();
    }
}

/// Lets go of all that is the parent's, and answers requests until the socket closes.
fn become_server(socket: &UnixStream) -> ! {
    // SAFETY: this process has one thread, which never uses the parent's descriptors again.
    unsafe {
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            // Whether a signal ends the run is for the parent to say.
            libc::signal(signal, libc::SIG_IGN);
        }
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::dup2(socket.as_raw_fd(), libc::STDIN_FILENO);
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
        close_from(libc::STDERR_FILENO + 1);
        let served = std::panic::catch_unwind(|| serve(&UnixStream::from_raw_fd(0)));
        libc::_exit(i32::from(!matches!(served, Ok(Ok(())))))
    }
}

/// # Safety
///
/// No descriptor from `first` on may be used afterwards.
unsafe fn close_from(first: i32) {
    #[cfg(target_os = "linux")]
    if unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) } == 0 {
        return;
    }
    for descriptor in first..libc::FD_SETSIZE as i32 {
        unsafe { libc::close(descriptor) };
    }
}

fn serve(socket: &UnixStream) -> io::Result<()> {
    for line in BufReader::new(socket).lines() {
        send(socket, &engine::check(serde_json::from_str(&line?)?))?;
    }
    Ok(())
}
