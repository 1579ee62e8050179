//! Cleans up before a signal ends the program.

use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicI32, Ordering};

use libc::c_int;

use crate::base::cleanup;

const ENDING: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

/// The pipe through which the handler, which may do next to nothing, wakes a thread.
static PIPE: AtomicI32 = AtomicI32::new(-1);

extern "C" fn pass_on(signal: c_int) {
    // SAFETY: `write` may be called in a handler, and reads one byte of a live array.
    unsafe { libc::write(PIPE.load(Ordering::Relaxed), [signal as u8].as_ptr().cast(), 1) };
}

/// The program still dies of the signal, so that a shell sees why. One that is ignored, as under
/// `nohup`, stays so.
pub(super) fn watch() -> io::Result<()> {
    let (mut reader, writer) = io::pipe()?;
    PIPE.store(writer.into_raw_fd(), Ordering::Relaxed);
    std::thread::Builder::new().spawn(move || {
        let mut signal = [0];
        if reader.read_exact(&mut signal).is_ok() {
            cleanup::remove_all();
            // SAFETY: neither call touches our memory.
            unsafe {
                libc::signal(signal[0].into(), libc::SIG_DFL);
                libc::raise(signal[0].into());
                // The first process of a container survives its own signals.
                libc::_exit(128 + c_int::from(signal[0]));
            }
        }
    })?;
    for signal in ENDING {
        // SAFETY: the handler only writes to the pipe.
        unsafe {
            if libc::signal(signal, pass_on as *const () as usize) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
    Ok(())
}
