//! The frozen boundary between the host and an adapter: one function, which takes and gives JSON.
//!
//! Only the host and [`export_adapter!`](crate::export_adapter) use this module.
#![allow(unsafe_code, missing_docs, non_camel_case_types)]

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use abi_stable::library::{CheckTypeLayout, RootModule};
pub use abi_stable::library::{LibHeader, RootModuleResult};
use abi_stable::prefix_type::PrefixTypeTrait;
use abi_stable::sabi_types::VersionStrings;
pub use abi_stable::std_types::{RSlice, RVec};
use abi_stable::{StableAbi, declare_root_module_statics};
use serde::{Deserialize, Serialize};

use crate::basics::lock;
use crate::{
    Adapter, BaselineRequest, Cancel, CandidateRequest, Error, ParseRequest, Project, RenderRequest, Result,
    Run, Session, SourceFile, SourceRequest, StubRequest, Suite,
};

pub type Call = extern "C" fn(RSlice<'_, u8>) -> RVec<u8>;

/// Never add a field: a host with a longer table refuses every adapter with a shorter one.
#[repr(C)]
#[derive(StableAbi)]
#[sabi(kind(Prefix(prefix_ref = VtableRef)))]
pub struct Vtable {
    #[sabi(last_prefix_field)]
    pub call: extern "C" fn(RSlice<'_, u8>) -> RVec<u8>,
}

impl RootModule for VtableRef {
    declare_root_module_statics! {VtableRef}
    const BASE_NAME: &'static str = "sm_adapter";
    const NAME: &'static str = "sm_adapter";
    const VERSION_STRINGS: VersionStrings = VersionStrings::new("1.0.0");
}

/// What the host can ask. The answer is a `Result` of what the trait's method returns.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "call", rename_all = "kebab-case")]
pub enum Request {
    Describe,
    Parse {
        request: ParseRequest,
    },
    Discover {
        project: Project,
        files: Vec<String>,
    },
    Diagnose {
        project: Project,
        fix: bool,
    },
    Fingerprint {
        project: Project,
    },
    TypeChecker {
        project: Project,
        files: Vec<String>,
    },
    Stubs {
        request: StubRequest,
    },
    TestSources {
        request: SourceRequest,
    },
    Join {
        request: CandidateRequest,
    },
    Render {
        request: RenderRequest,
    },
    Open {
        session: u64,
        suite: Suite,
    },
    Begin {
        session: u64,
        modules: Vec<SourceFile>,
    },
    Baseline {
        session: u64,
        request: BaselineRequest,
    },
    Run {
        session: u64,
        run: Run,
    },
    Cancel {
        session: u64,
    },
    Close {
        session: u64,
    },
    #[serde(other)]
    Unknown,
}

pub const fn header(constructor: extern "C" fn() -> RootModuleResult) -> LibHeader {
    // SAFETY: the macro passes a constructor that returns `root_module`'s value, which is a `VtableRef`.
    unsafe { LibHeader::from_constructor::<VtableRef>(constructor, CheckTypeLayout::Yes) }
}

pub fn root_module(call: Call) -> RootModuleResult {
    // SAFETY: the header names `VtableRef` as this value's type, and the host checks that before casting back.
    RootModuleResult::ROk(unsafe { Vtable { call }.leak_into_prefix().0.cast() })
}

/// The adapter's side of the boundary.
pub struct Server {
    adapter: Box<dyn Adapter>,
    sessions: Mutex<BTreeMap<u64, Arc<Slot>>>,
}

#[derive(Default)]
struct Slot {
    cancel: Cancel,
    session: Mutex<Option<Box<dyn Session>>>,
}

impl Server {
    pub fn new(adapter: impl Adapter) -> Self {
        Self { adapter: Box::new(adapter), sessions: Mutex::default() }
    }

    /// Answers one request. A panic becomes an error here, since unwinding into the host would abort it.
    pub fn answer(server: fn() -> &'static Self, request: &[u8]) -> RVec<u8> {
        let answer = catch_unwind(AssertUnwindSafe(|| server().dispatch(request))).unwrap_or_else(|panic| {
            let cause =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::fault(format!("it panicked: {}", cause.unwrap_or("no message"))))
        });
        answer.or_else(|error| encode::<()>(Err(error))).unwrap_or_default().into()
    }

    fn dispatch(&self, request: &[u8]) -> Result<Vec<u8>> {
        let adapter = &self.adapter;
        match serde_json::from_slice(request)? {
            Request::Describe => encode(Ok(adapter.describe())),
            Request::Parse { request } => encode(adapter.parse(&request)),
            Request::Discover { project, files } => encode(adapter.discover(&project, &files)),
            Request::Diagnose { project, fix } => encode(adapter.diagnose(&project, fix)),
            Request::Fingerprint { project } => encode(adapter.fingerprint(&project)),
            Request::TypeChecker { project, files } => encode(adapter.type_checker(&project, &files)),
            Request::Stubs { request } => encode(adapter.stubs(&request)),
            Request::TestSources { request } => encode(adapter.test_sources(&request)),
            Request::Join { request } => encode(adapter.join(&request)),
            Request::Render { request } => encode(adapter.render(&request)),
            Request::Open { session, suite } => {
                let slot = self.slot(session);
                *lock(&slot.session) = Some(adapter.open(suite, slot.cancel.clone())?);
                encode(Ok(()))
            }
            Request::Begin { session, modules } => encode(self.with(session, |open| open.begin(modules))),
            Request::Baseline { session, request } => {
                encode(self.with(session, |open| open.baseline(&request)))
            }
            Request::Run { session, run } => encode(self.with(session, |open| open.run(&run))),
            Request::Cancel { session } => {
                self.slot(session).cancel.set();
                encode(Ok(()))
            }
            Request::Close { session } => {
                let slot = lock(&self.sessions).remove(&session);
                drop(slot);
                encode(Ok(()))
            }
            Request::Unknown => Err(Error::unsupported("answer a request that is newer than it")),
        }
    }

    /// The slot is made on first mention, so that a cancellation cannot arrive too early.
    fn slot(&self, session: u64) -> Arc<Slot> {
        lock(&self.sessions).entry(session).or_default().clone()
    }

    fn with<T>(&self, session: u64, work: impl FnOnce(&mut dyn Session) -> Result<T>) -> Result<T> {
        let slot = self.slot(session);
        slot.cancel.check()?;
        let mut open = lock(&slot.session);
        work(open.as_deref_mut().ok_or_else(|| Error::fault("the session is not open"))?)
    }
}

fn encode<T: Serialize>(answer: Result<T>) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&answer)?)
}

/// Exports an adapter from a `cdylib`: `export_adapter!(go, GoAdapter);`.
///
/// The host finds it by the symbol `sm_adapter_<name>`, in a library named `libsm_adapter_<name>`.
#[macro_export]
macro_rules! export_adapter {
    ($name:ident, $adapter:expr) => {
        #[doc(hidden)]
        #[allow(unsafe_code)]
        // The symbol holds the adapter's name, so that several adapters can be linked into one binary.
        #[unsafe(export_name = concat!("sm_adapter_", stringify!($name)))]
        pub static SM_ADAPTER_HEADER: $crate::abi::LibHeader = {
            fn server() -> &'static $crate::abi::Server {
                static SERVER: ::std::sync::OnceLock<$crate::abi::Server> = ::std::sync::OnceLock::new();
                SERVER.get_or_init(|| $crate::abi::Server::new($adapter))
            }
            extern "C" fn call(request: $crate::abi::RSlice<'_, u8>) -> $crate::abi::RVec<u8> {
                $crate::abi::Server::answer(server, &request)
            }
            extern "C" fn construct() -> $crate::abi::RootModuleResult {
                $crate::abi::root_module(call)
            }
            $crate::abi::header(construct)
        };
    };
}
