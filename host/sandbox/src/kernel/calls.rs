//! The system calls that are filtered, and what each of them is about to do.

use std::ffi::{OsStr, c_long};
use std::fs::read_link;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::seccomp::read_memory;
use crate::warden::{Act, Address, Needs, Write};

/// The flags with which opening a file may change it.
pub const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
const PAGE_BYTES: u64 = 4096;

/// When a call is stopped.
#[derive(Clone, Copy)]
pub enum When {
    Always,
    /// If the flags in this argument are for writing.
    Opening(usize),
    /// If this argument is not null.
    Given(usize),
    /// If it names one process, or all.
    Signalling,
    /// It fails at once, as if the kernel lacked it. What goes through io_uring would pass the filter by.
    Never,
}

/// Where a call has a path: the argument that holds its folder's descriptor, if any does, and its own.
type Place = (Option<usize>, usize);
/// `None` if the call is bound to fail, and an error if the process cannot be read.
type Reading<T> = io::Result<Option<T>>;
type Reader = fn(&Caller) -> Vec<Reading<Act>>;

const fn at(folder: usize) -> Place {
    (Some(folder), folder + 1)
}

/// Calls that the `libc` crate does not number on every machine.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

const CALLS: &[(c_long, When, Reader)] = &[
    (libc::SYS_openat, When::Opening(2), |call| vec![call.open(at(0), call.arguments[2])]),
    (libc::SYS_openat2, When::Always, |call| {
        vec![call.word(call.arguments[2]).and_then(|how| call.open(at(0), how))]
    }),
    (libc::SYS_mkdirat, When::Always, |call| vec![call.entry(at(0), Needs::Nothing)]),
    (libc::SYS_mknodat, When::Always, |call| vec![call.entry(at(0), Needs::Nothing)]),
    (libc::SYS_symlinkat, When::Always, |call| vec![call.entry(at(1), Needs::Nothing)]),
    (libc::SYS_unlinkat, When::Always, |call| vec![call.entry(at(0), Needs::Something)]),
    (RENAMEAT, When::Always, |call| call.rename(at(0), at(2))),
    (libc::SYS_renameat2, When::Always, |call| call.rename(at(0), at(2))),
    (libc::SYS_linkat, When::Always, |call| call.link(at(0), at(2))),
    (libc::SYS_truncate, When::Always, |call| vec![call.alter((None, 0), None)]),
    (libc::SYS_fchmodat, When::Always, |call| vec![call.alter(at(0), None)]),
    (FCHMODAT2, When::Always, |call| vec![call.alter(at(0), Some(3))]),
    (libc::SYS_fchownat, When::Always, |call| vec![call.alter(at(0), Some(4))]),
    (libc::SYS_utimensat, When::Always, |call| vec![call.alter(at(0), Some(3))]),
    (SETXATTRAT, When::Always, |call| vec![call.alter(at(0), Some(2))]),
    (REMOVEXATTRAT, When::Always, |call| vec![call.alter(at(0), Some(2))]),
    (libc::SYS_setxattr, When::Always, |call| vec![call.alter((None, 0), None)]),
    (libc::SYS_removexattr, When::Always, |call| vec![call.alter((None, 0), None)]),
    (libc::SYS_lsetxattr, When::Always, |call| vec![call.entry((None, 0), Needs::Something)]),
    (libc::SYS_lremovexattr, When::Always, |call| vec![call.entry((None, 0), Needs::Something)]),
    (libc::SYS_fchmod, When::Always, Caller::alter_open_file),
    (libc::SYS_fchown, When::Always, Caller::alter_open_file),
    (libc::SYS_fsetxattr, When::Always, Caller::alter_open_file),
    (libc::SYS_fremovexattr, When::Always, Caller::alter_open_file),
    (libc::SYS_bind, When::Always, |call| {
        vec![
            call.address(call.arguments[1], call.arguments[2]).map(|to| Some(Act::Listen(call.socket(), to))),
        ]
    }),
    (libc::SYS_listen, When::Always, |call| vec![Ok(Some(Act::Listen(call.socket(), None)))]),
    (libc::SYS_connect, When::Always, |call| {
        let to = call.address(call.arguments[1], call.arguments[2]);
        vec![to.map(|to| Some(Act::Connect(call.socket(), Some(call.arguments[0] as i32), to?)))]
    }),
    (libc::SYS_sendto, When::Given(5), |call| vec![call.send_to(call.arguments[4], call.arguments[5])]),
    (libc::SYS_sendmsg, When::Always, Caller::send),
    (libc::SYS_sendmmsg, When::Always, Caller::send),
    (libc::SYS_kill, When::Signalling, |call| {
        let is_harmless = call.arguments[0] as i32 == 0 || call.arguments[1] as i32 == 0;
        vec![Ok((!is_harmless).then_some(Act::Signal(call.arguments[0] as i32)))]
    }),
    (libc::SYS_io_uring_setup, When::Never, |_| Vec::new()),
];

/// Newer machines have only the calls above.
#[cfg(not(target_arch = "x86_64"))]
const OLD_CALLS: &[(c_long, When, Reader)] = &[];
#[cfg(target_arch = "x86_64")]
const OLD_CALLS: &[(c_long, When, Reader)] = &[
    (libc::SYS_open, When::Opening(1), |call| vec![call.open((None, 0), call.arguments[1])]),
    (libc::SYS_creat, When::Always, |call| vec![call.open((None, 0), libc::O_CREAT as u64)]),
    (libc::SYS_mkdir, When::Always, |call| vec![call.entry((None, 0), Needs::Nothing)]),
    (libc::SYS_mknod, When::Always, |call| vec![call.entry((None, 0), Needs::Nothing)]),
    (libc::SYS_symlink, When::Always, |call| vec![call.entry((None, 1), Needs::Nothing)]),
    (libc::SYS_unlink, When::Always, |call| vec![call.entry((None, 0), Needs::Something)]),
    (libc::SYS_rmdir, When::Always, |call| vec![call.entry((None, 0), Needs::Something)]),
    (libc::SYS_lchown, When::Always, |call| vec![call.entry((None, 0), Needs::Something)]),
    (libc::SYS_rename, When::Always, |call| call.rename((None, 0), (None, 1))),
    (libc::SYS_link, When::Always, |call| call.link((None, 0), (None, 1))),
    (libc::SYS_chmod, When::Always, |call| vec![call.alter((None, 0), None)]),
    (libc::SYS_chown, When::Always, |call| vec![call.alter((None, 0), None)]),
    (libc::SYS_utime, When::Always, |call| vec![call.alter((None, 0), None)]),
    (libc::SYS_utimes, When::Always, |call| vec![call.alter((None, 0), None)]),
    (libc::SYS_futimesat, When::Always, |call| vec![call.alter(at(0), None)]),
];

pub fn filtered() -> impl Iterator<Item = (c_long, When)> {
    CALLS.iter().chain(OLD_CALLS).map(|&(number, when, _)| (number, when))
}

/// A thread that has been stopped in a call.
pub struct Caller {
    pub process: u32,
    pub arguments: [u64; 6],
}

impl Caller {
    pub fn acts(&self, number: c_long) -> impl Iterator<Item = Act> {
        let known = CALLS.iter().chain(OLD_CALLS).find(|call| call.0 == number);
        known.map(|(.., read)| read(self)).unwrap_or_default().into_iter().filter_map(|reading| match reading
        {
            Ok(act) => act,
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Some(Act::Unknown),
            // The caller has gone, or has passed an address or a descriptor that the kernel will refuse.
            Err(_) => None,
        })
    }

    fn word(&self, address: u64) -> io::Result<u64> {
        let mut bytes = [0; 8];
        read_memory(self.process, address, &mut bytes).map(|_| u64::from_ne_bytes(bytes))
    }

    /// A read that reaches into a page which is not there fails as a whole, so each stays within one.
    fn text(&self, mut address: u64) -> io::Result<PathBuf> {
        let mut bytes = Vec::new();
        while address != 0 && !bytes.contains(&0) && bytes.len() < libc::PATH_MAX as usize {
            let mut part = vec![0; (PAGE_BYTES - address % PAGE_BYTES).min(512) as usize];
            address += read_memory(self.process, address, &mut part)? as u64;
            bytes.extend(part);
        }
        Ok(until_nul(&bytes).to_owned())
    }

    fn descriptor(&self, argument: usize) -> PathBuf {
        format!("/proc/{}/fd/{}", self.process, self.arguments[argument] as i32).into()
    }

    fn absolute(&self, folder: Option<usize>, path: &Path) -> io::Result<PathBuf> {
        match folder.filter(|&folder| self.arguments[folder] as i32 != libc::AT_FDCWD) {
            _ if path.is_absolute() => Ok(path.to_owned()),
            Some(file) if path.as_os_str().is_empty() => Ok(self.descriptor(file)),
            Some(folder) => Ok(read_link(self.descriptor(folder))?.join(path)),
            None => Ok(read_link(format!("/proc/{}/cwd", self.process))?.join(path)),
        }
    }

    fn path(&self, (folder, path): Place) -> io::Result<PathBuf> {
        self.absolute(folder, &self.text(self.arguments[path])?)
    }

    fn write(&self, place: Place, follows: bool, needs: Needs) -> Reading<Act> {
        Ok(Some(Act::Write(Write { path: self.path(place)?, follows, needs })))
    }

    fn entry(&self, place: Place, needs: Needs) -> Reading<Act> {
        self.write(place, false, needs)
    }

    fn open(&self, place: Place, flags: u64) -> Reading<Act> {
        let has = |wanted: i32| flags as i32 & wanted == wanted;
        let needs = match (has(libc::O_CREAT), has(libc::O_EXCL)) {
            // Such a file has no name.
            _ if has(libc::O_TMPFILE) || flags as i32 & WRITING == 0 => return Ok(None),
            (true, true) => Needs::Nothing,
            (true, false) => Needs::Either,
            (false, _) => Needs::Something,
        };
        self.write(place, needs != Needs::Nothing, needs)
    }

    /// A change to a file's length, mode, owner or times.
    fn alter(&self, place: Place, flags: Option<usize>) -> Reading<Act> {
        let stays_at_link =
            flags.is_some_and(|flags| self.arguments[flags] as i32 & libc::AT_SYMLINK_NOFOLLOW != 0);
        self.write(place, !stays_at_link, Needs::Something)
    }

    fn alter_open_file(&self) -> Vec<Reading<Act>> {
        vec![Ok(Some(Act::Write(Write { path: self.descriptor(0), follows: true, needs: Needs::Something })))]
    }

    fn rename(&self, from: Place, to: Place) -> Vec<Reading<Act>> {
        vec![self.entry(from, Needs::Something), self.entry(to, Needs::Either)]
    }

    fn link(&self, from: Place, to: Place) -> Vec<Reading<Act>> {
        vec![self.path(from).map(|file| Some(Act::LinkTo(file))), self.entry(to, Needs::Nothing)]
    }

    /// The inode of the socket in the first argument.
    fn socket(&self) -> Option<u64> {
        read_link(self.descriptor(0))
            .ok()?
            .to_str()?
            .strip_prefix("socket:[")?
            .trim_end_matches(']')
            .parse()
            .ok()
    }

    fn send_to(&self, address: u64, length: u64) -> Reading<Act> {
        Ok(self.address(address, length)?.map(|to| Act::Connect(self.socket(), None, to)))
    }

    /// A message begins with the address of its receiver, and the length of that.
    fn send(&self) -> Vec<Reading<Act>> {
        let message = self.arguments[1];
        vec![self.word(message).and_then(|address| self.send_to(address, self.word(message + 8)?))]
    }

    fn address(&self, address: u64, length: u64) -> Reading<Address> {
        let mut bytes = vec![0; (length as u32).min(128) as usize];
        if address == 0 || bytes.len() < 3 {
            return Ok(None);
        }
        read_memory(self.process, address, &mut bytes)?;
        let (family, rest) = (u16::from_ne_bytes([bytes[0], bytes[1]]), &bytes[2..]);
        let internet = |ip: Option<std::net::IpAddr>| {
            Some(Address::Internet(SocketAddr::new(ip?, u16::from_be_bytes(*rest.first_chunk()?))))
        };
        Ok(match family.into() {
            libc::AF_INET => {
                internet(rest.get(2..).and_then(<[u8]>::first_chunk).map(|&ip| Ipv4Addr::from(ip).into()))
            }
            libc::AF_INET6 => internet(
                rest.get(6..).and_then(<[u8]>::first_chunk::<16>).map(|&ip| Ipv6Addr::from(ip).into()),
            ),
            libc::AF_UNIX if rest[0] == 0 => {
                Some(Address::Abstract(format!("@{}", until_nul(&rest[1..]).display())))
            }
            libc::AF_UNIX => Some(Address::File(self.absolute(None, until_nul(rest))?)),
            _ => None,
        })
    }
}

fn until_nul(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes.split(|&byte| byte == 0).next().unwrap_or_default()))
}
