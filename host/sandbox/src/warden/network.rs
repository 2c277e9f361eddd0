//! Rules on sockets.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::path::Path;

use rustix::io::Errno;
use rustix::net::{SocketAddrUnix, connect, getsockname};

use super::{Address, CONNECTED, Code, Needs, Ruling, Warden, Write};
use crate::Sharing;
use crate::databases::{Place, Stream, stream_of};
use crate::kernel::{sockets_on, take_stream};
use crate::paths::resolve;

const NAME_SERVER_PORT: u16 = 53;
/// From here on lie the ports that the system hands out. A test may ask for one, close it, and take it again.
const FIRST_FREE_PORT: u16 = 32768;
/// The C library asks these for names of hosts and of users, and writes its log there.
const SYSTEM_SOCKETS: [&str; 5] =
    ["/run/nscd", "/run/systemd", "/var/lib/sss", "/run/avahi-daemon", "/dev/log"];

impl Warden {
    pub(super) fn rule_on_listening(&mut self, address: Address, process: u32) -> Ruling {
        let port = match address {
            Address::File(path) => {
                return self.rule_on_write(&Write { path, follows: false, needs: Needs::Nothing }, process);
            }
            Address::Abstract(name) => {
                self.own.abstract_names.insert(name);
                return Ok(());
            }
            Address::Internet(address) if address.port() == 0 => {
                self.own.has_asked_for_a_port = true;
                return Ok(());
            }
            Address::Internet(address)
                if address.port() >= FIRST_FREE_PORT && self.own.has_asked_for_a_port =>
            {
                return Ok(());
            }
            Address::Internet(address) => address.port().to_string(),
            Address::Named(name) => name,
        };
        match self.code {
            Code::Real => self.permits.note_address(&format!("port {port}")),
            Code::Command | Code::Mutant { has_turn: true } => {}
            Code::Mutant { has_turn: false } => return self.refuse(format!("take port {port}")),
        }
        Ok(())
    }

    pub(super) fn rule_on_connecting(
        &mut self,
        address: Address,
        process: u32,
        descriptor: Option<i32>,
    ) -> Ruling {
        let is_spelled = matches!(address, Address::Named(_));
        let (name, place) = match address {
            _ if self.code == Code::Command => return Ok(()),
            Address::Internet(address) if self.is_harmless(address) => return Ok(()),
            Address::Internet(address) => {
                (Place::Internet(address).to_string(), Some(Place::Internet(address)))
            }
            Address::Abstract(name) if self.own.abstract_names.contains(&name) => return Ok(()),
            Address::Abstract(name) | Address::Named(name) => (name, None),
            Address::File(path) => {
                let path = resolve(&path, true, &self.folder, process).path;
                if self.is_own(&path)
                    || !path.exists()
                    || SYSTEM_SOCKETS.iter().any(|known| path.starts_with(known))
                {
                    return Ok(());
                }
                (path.display().to_string(), Some(Place::File(path)))
            }
        };
        if let Some(place) =
            place.filter(|_| self.sharing != Sharing::Accepted && !self.permits.is_direct(&name))
        {
            if descriptor.is_some_and(|descriptor| self.relay(&place, process, descriptor)) {
                return Err(CONNECTED);
            }
            if let Some(kind) = place.usual_kind() {
                match self.code {
                    Code::Real if place.connect().is_ok() => self.permits.note_exposed(&name, kind),
                    // Nothing is there, and the code will find that out.
                    Code::Real => return Ok(()),
                    _ => {}
                }
            }
        }
        // A hook cannot see who listens, so a child's server has a new address in each run.
        let is_usual =
            |usual: &String| *usual == name || is_spelled && has_free_port(usual) && has_free_port(&name);
        match self.code {
            Code::Real | Code::Command => self.permits.note_address(&name),
            Code::Mutant { .. } if self.sharing == Sharing::ByCommands && self.permits.is_exposed(&name) => {}
            Code::Mutant { has_turn: true } if self.permits.addresses().iter().any(is_usual) => {}
            Code::Mutant { .. } => return self.refuse(format!("connect to {name}")),
        }
        Ok(())
    }

    /// Connects the caller's socket to a relay for `place`, if that may be a database. Says whether it has.
    fn relay(&mut self, place: &Place, process: u32, descriptor: i32) -> bool {
        let (name, is_real) = (place.to_string(), self.code == Code::Real);
        if !place.can_be_relayed() || !(is_real || self.permits.has_relay(&name)) {
            return false;
        }
        let Ok(socket) = take_stream(process, descriptor) else { return false };
        let Ok(server) = place.connect() else { return false };
        let Ok(client) = connect_to_self(&socket, place, &self.private[0]) else { return false };
        self.permits.note_relay(&name);
        self.databases.relay(client, (server, place.clone()), &self.permits, is_real);
        true
    }

    /// Whether it is a name server's, or else an address of this machine at which only the sandbox listens, if any does.
    fn is_harmless(&self, address: SocketAddr) -> bool {
        let ip = address.ip().to_canonical();
        let is_local = || ip.is_loopback() || !ip.is_multicast() && UdpSocket::bind((ip, 0)).is_ok();
        let is_own = |sockets: Vec<u64>| sockets.iter().all(|socket| self.own.sockets.contains(socket));
        matches!(address.port(), 0 | NAME_SERVER_PORT)
            || is_local() && sockets_on(address.port()).is_some_and(is_own)
    }
}

/// Connects `socket`, which was meant for `place`, to this process, and gives the other end.
fn connect_to_self(socket: &OwnedFd, place: &Place, scratch: &Path) -> io::Result<Stream> {
    let Place::Internet(address) = place else {
        let file = scratch.join("relay");
        let listener = UnixListener::bind(&file)?;
        let connected = connect(socket, &SocketAddrUnix::new(&file)?);
        std::fs::remove_file(&file)?;
        connected?;
        return Ok(listener.accept()?.0);
    };
    let own: IpAddr = match (address.ip(), address.ip().to_canonical()) {
        (IpAddr::V4(_), _) => Ipv4Addr::LOCALHOST.into(),
        (_, IpAddr::V4(_)) => Ipv4Addr::LOCALHOST.to_ipv6_mapped().into(),
        _ => Ipv6Addr::LOCALHOST.into(),
    };
    let listener = TcpListener::bind((own, 0))?;
    connect(socket, &listener.local_addr()?)
        .or_else(|error| if error == Errno::INPROGRESS { Ok(()) } else { Err(error) })?;
    let port = SocketAddr::try_from(getsockname(socket)?)?.port();
    loop {
        // Any program of this machine could come first.
        let (client, from) = listener.accept()?;
        if from.port() == port {
            return stream_of(client);
        }
    }
}

fn has_free_port(address: &str) -> bool {
    address.rsplit_once(':').is_some_and(|(host, port)| {
        ["localhost", "127.0.0.1", "::1"].contains(&host)
            && port.parse().is_ok_and(|port: u16| port >= FIRST_FREE_PORT)
    })
}
