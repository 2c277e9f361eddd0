//! A seccomp filter that stops a process before it writes, connects or signals, until the host has answered.
//!
//! It guards against accidents. A process that changes a path while it waits could get past it, and then meets Landlock.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};
use rustix::event::{PollFd, PollFlags, poll};

use super::calls::{self, Caller, When};
use crate::warden::{Act, CONNECTED, Ruling};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: Option<u32> = Some(0xC000_003E);
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: Option<u32> = Some(0xC000_00B7);
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
const ARCHITECTURE: Option<u32> = None;

/// `SECCOMP_IOCTL_NOTIF_SET_FLAGS`, and the flag with which both sides hand their processor to each other.
const SET_FLAGS: libc::Ioctl = 0x4008_2104;
const WAKE_AT_ONCE: u64 = 1;

pub fn landlock_version() -> i32 {
    // SAFETY: with this flag the call only gives a number, and reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0, 0, 1) as i32 }
}

/// Whether a call can be stopped and then let go on. Some kernels accept the filter, and still cannot do that.
pub fn works() -> bool {
    let (sender, receiver) = std::sync::mpsc::channel();
    let trial = std::thread::spawn(move || {
        let is_sent = Listener::for_this_thread().is_ok_and(|listener| sender.send(listener).is_ok());
        drop(sender);
        is_sent && std::fs::File::options().write(true).open("/dev/null").is_ok()
    });
    let mut is_read = false;
    if let Ok(listener) = receiver.recv() {
        listener.answer_next(&mut |act, _| {
            is_read = matches!(act, Act::Write(_));
            Some(Ok(()))
        });
    }
    trial.join().unwrap_or(false) && is_read
}

pub struct Listener(OwnedFd);

impl Listener {
    /// Filters this thread, and all that it starts from now on. Another thread must then [`serve`](Self::serve).
    pub fn for_this_thread() -> io::Result<Self> {
        let mut filter = filter(ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?);
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        rustix::thread::set_no_new_privs(true)?;
        // Without the second flag, some kernels slow a filtered process down. The third, which is newer, keeps a
        // signal from failing a call while the host thinks.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        for flags in [flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, flags] {
            // SAFETY: `program` points at `filter`, and both outlive the call.
            let descriptor =
                unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
            if let Ok(descriptor @ 0..) = i32::try_from(descriptor) {
                // SAFETY: the request takes its argument by value. An older kernel refuses it, and is only slower.
                unsafe { libc::ioctl(descriptor, SET_FLAGS, WAKE_AT_ONCE) };
                // SAFETY: the call has just opened this descriptor, and nothing else holds it.
                return Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor) }));
            }
        }
        Err(io::Error::last_os_error())
    }

    /// Answers until no filtered process is left, or until `rule` has no answer. After that, each filtered call fails.
    pub fn serve(self, mut rule: impl FnMut(Act, u32) -> Option<Ruling>) {
        while self.answer_next(&mut rule).is_some() {}
    }

    fn answer_next(&self, rule: &mut dyn FnMut(Act, u32) -> Option<Ruling>) -> Option<()> {
        let mut waiting = [PollFd::new(&self.0, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut waiting, None)).ok()?;
        waiting[0].revents().contains(PollFlags::IN).then_some(())?;
        // SAFETY: the type holds only integers, and the kernel wants them all to be zero.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request writes one `seccomp_notif`. It fails if the caller has been killed meanwhile.
        if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } != 0 {
            return Some(());
        }
        let caller = Caller { process: call.pid, arguments: call.data.args };
        let mut ruling = Ok(());
        for act in caller.acts(call.data.nr.into()) {
            if ruling.is_ok() {
                ruling = rule(act, call.pid)?;
            }
        }
        let (error, flags) = match ruling {
            Ok(()) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(CONNECTED) => (0, 0),
            Err(error) => (-error.raw_os_error(), 0),
        };
        let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
        // SAFETY: the request reads one `seccomp_notif_resp`. It too fails if the caller has been killed.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
        Some(())
    }
}

/// Reads the memory of `process` at `address`, and gives how much it could.
pub fn read_memory(process: u32, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: the call writes at most `buffer.len()` bytes to `buffer`. The other address is the other process's.
    let read = unsafe { libc::process_vm_readv(process.cast_signed(), &local, 1, &remote, 1, 0) };
    usize::try_from(read).map_err(|_| io::Error::last_os_error())
}

fn filter(architecture: u32) -> Vec<sock_filter> {
    let step = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    // The offsets are those of `seccomp_data`. An argument's lower half comes first.
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    let argument = |index: usize| load(16 + 8 * index);
    let equals = |value: u32, yes, no| step(BPF_JMP | BPF_JEQ | BPF_K, value, yes, no);
    let has_any = |bits: u32, yes, no| step(BPF_JMP | BPF_JSET | BPF_K, bits, yes, no);
    let end = |action: u32| step(BPF_RET | BPF_K, action, 0, 0);
    let (ask, allow) = (end(libc::SECCOMP_RET_USER_NOTIF), end(libc::SECCOMP_RET_ALLOW));

    let mut filter = vec![load(4), equals(architecture, 1, 0), allow, load(0)];
    for (number, when) in calls::filtered() {
        let body = match when {
            When::Always => vec![ask],
            When::Never => vec![end(libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned())],
            When::Opening(flags) => {
                vec![argument(flags), has_any(calls::WRITING.cast_unsigned(), 0, 1), ask, allow]
            }
            When::Given(index) => vec![argument(index), equals(0, 1, 0), ask, allow],
            // Groups are left alone: the shell that ends the workers after a SIGKILL has no host to ask.
            When::Signalling => vec![argument(0), equals(u32::MAX, 1, 0), has_any(1 << 31, 1, 0), ask, allow],
        };
        filter.push(equals(number as u32, 0, body.len() as u8));
        filter.extend(body);
    }
    filter.push(allow);
    filter
}
