//! Rules on sockets.

use std::net::{SocketAddr, UdpSocket};

use super::{Address, Code, Needs, Ruling, Warden, Write};
use crate::kernel::sockets_on;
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
            Code::Mutant { has_turn: true } => {}
            Code::Mutant { has_turn: false } => return self.refuse(format!("take port {port}")),
        }
        Ok(())
    }

    pub(super) fn rule_on_connecting(&mut self, address: Address, process: u32) -> Ruling {
        let is_spelled = matches!(address, Address::Named(_));
        let name = match address {
            Address::Internet(address) if self.is_harmless(address) => return Ok(()),
            Address::Internet(address) => {
                SocketAddr::new(address.ip().to_canonical(), address.port()).to_string()
            }
            Address::Abstract(name) if self.own.abstract_names.contains(&name) => return Ok(()),
            Address::Abstract(name) | Address::Named(name) => name,
            Address::File(path) => {
                let path = resolve(&path, true, &self.folder, process).path;
                if self.is_own(&path)
                    || !path.exists()
                    || SYSTEM_SOCKETS.iter().any(|known| path.starts_with(known))
                {
                    return Ok(());
                }
                path.display().to_string()
            }
        };
        // A hook cannot see who listens, so a child's server has a new address in each run.
        let is_usual =
            |usual: &String| *usual == name || is_spelled && has_free_port(usual) && has_free_port(&name);
        match self.code {
            Code::Real => self.permits.note_address(&name),
            Code::Mutant { has_turn: true } if self.permits.addresses().iter().any(is_usual) => {}
            Code::Mutant { .. } => return self.refuse(format!("connect to {name}")),
        }
        Ok(())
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

fn has_free_port(address: &str) -> bool {
    address.rsplit_once(':').is_some_and(|(host, port)| {
        ["localhost", "127.0.0.1", "::1"].contains(&host)
            && port.parse().is_ok_and(|port: u16| port >= FIRST_FREE_PORT)
    })
}
