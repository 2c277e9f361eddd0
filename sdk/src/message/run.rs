//! One run of some tests, with a mutant or with none.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Edit;

/// How much of an earlier start-up a run may reuse. An adapter may always reuse less than it is allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Start {
    /// The project's code may be loaded already.
    Warm,
    /// The runner may be loaded already, but the project's code is loaded anew.
    Reload,
    /// A new process, as if started by hand.
    #[default]
    #[serde(other)]
    Fresh,
}

/// What a run does with the session's leader: one process that goes through the suite in order,
/// and waits between tests. Only an adapter that [offers one](crate::Baseline::offers_leader) is asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Lead {
    /// The leader itself runs the tests, which are the next in the suite, and stays even if one fails.
    Advance,
    /// The tests run in a copy of the leader, which [holds](crate::Test::held) nothing.
    Fork,
    /// The leader's next test runs in a copy of it, which tears down none of the leader's fixtures.
    Borrow,
    /// A leader that [carries](crate::Baseline::leader_carries) runs these tests itself, with this run's mutant alone, and
    /// keeps its place and its wide fixtures. If it does not outlive them, the run is a [fault](End::Fault).
    Stay,
    /// The leader tears its fixtures down, and ends. No test runs.
    Dismiss,
    /// The run starts before the first test, and there is no leader.
    #[default]
    #[serde(other)]
    None,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum End {
    /// No test failed.
    Passed,
    /// A test failed, or a set-up, a teardown, an import or the collection did.
    Failed,
    /// The test process died.
    Crashed,
    /// It used more processor time than it was allowed.
    OutOfCpu,
    /// It used more time by the clock than it was allowed.
    OutOfTime,
    /// It used more memory than it was allowed.
    OutOfMemory,
    /// The mutant does not compile.
    NotBuilt,
    /// A test that was asked for could not be selected.
    NotSelected,
    /// It was kept from changing something of the user's, or from reaching a service.
    Refused,
    /// The adapter or its worker failed, so the run says nothing.
    #[default]
    #[serde(other)]
    Fault,
}

messages! {
    /// Asks for a run.
    pub struct Run {
        /// The ids of the tests, in order. `None` is the whole selection, in the suite's own order.
        pub tests: Option<Vec<String>>,
        /// The ids of tests to leave out of the whole selection. They are [exclusive](crate::Test::exclusive) or flaky.
        pub skip: Vec<String>,
        /// The ids of flaky tests. They run for what they leave behind, and the run goes on if they fail.
        pub tolerate: Vec<String>,
        /// The mutant, or `None` for a control run.
        pub overlay: Option<Overlay>,
        /// How much start-up may be reused.
        pub start: Start,
        /// When to stop it.
        pub limits: Limits,
        /// The baseline's [`files_written`](crate::Baseline::files_written), for an adapter that guards files itself.
        pub may_write: Vec<PathBuf>,
        /// Whether other runs may be using the files and ports that tests share. A mutant that would use one
        /// is then [refused](End::Refused), and tried again.
        pub shares_nothing: bool,
        /// Whether these tests start other programs on the real code too, likewise for such an adapter.
        pub may_start_processes: bool,
        /// Whether the next run should find files as this one leaves them, as it would by hand.
        pub leaves_files: bool,
        /// What it does with the leader.
        pub lead: Lead,
        /// Whether a failure or a hang after the last test counts, as it does in a run by hand.
        pub checks_ending: bool,
        /// Whether to leave out the other tests of the [groups](crate::Test::group) that `tests` are in, if that can be done.
        pub splits_groups: bool,
        /// The mutants that a leader which [carries](crate::Baseline::leader_carries) has in place while it
        /// [advances](Lead::Advance). It drops all others, and so does each copy of it. None of them overlap.
        /// For an adapter that [builds once](crate::Description::builds_once), they are those of the gaps' run.
        pub carried: Vec<Overlay>,
        /// For a control, the [loop](RunReport::loop_name) whose turns it must count.
        pub counts_loop: Option<String>,
    }

    /// A mutant of one of the suite's modules.
    pub struct Overlay {
        /// The module.
        pub path: String,
        /// The edits to its text.
        pub edits: Vec<Edit>,
    }

    /// When to stop a run. `None` is no limit.
    pub struct Limits {
        /// Processor time for the whole run.
        pub cpu_seconds: Option<f64>,
        /// Time by the clock for the whole run.
        pub wall_seconds: Option<f64>,
        /// Processor time for any one test, where the adapter can tell when one starts.
        pub test_cpu_seconds: Option<f64>,
        /// Time by the clock for any one test, likewise.
        pub test_wall_seconds: Option<f64>,
        /// The limits for one test fit the slowest. Those for a quicker one may be less, in the ratio of their times, with
        /// this added to each.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub slack_seconds: Option<f64>,
        /// Processor time until the first test starts, likewise.
        pub load_cpu_seconds: Option<f64>,
        /// Time by the clock until the first test starts, likewise.
        pub load_wall_seconds: Option<f64>,
        /// Resident memory.
        pub memory_bytes: Option<u64>,
    }

    /// What came of a run.
    pub struct RunReport {
        /// How it ended.
        pub end: End,
        /// The id of the test that failed, or that was running when it was stopped.
        pub test: Option<String>,
        /// How it failed, in a line or a few.
        pub detail: String,
        /// How many tests were started.
        pub ran: usize,
        /// Whether the mutant is known to have been loaded.
        pub loaded: bool,
        /// How it really started. The host asks for its control to start the same way.
        pub start: Start,
        /// Whether it shared a process with earlier runs. A kill then gets a control of its own.
        pub shared_process: bool,
        /// How often one run of one loop has turned: the loop that was stopped, or the one that was to be counted.
        /// Without this, a mutant that is busy past its limit gets ten times as long.
        pub turns: u64,
        /// What the adapter calls the loop that was stopped. With `None`, the real code cannot turn that often.
        pub loop_name: Option<String>,
        /// The indexes of those of [`Run::carried`] that the leader could not put in place.
        pub not_carried: Vec<usize>,
    }
}

impl Limits {
    /// A limit on time by the clock alone.
    pub fn wall(seconds: Option<f64>) -> Self {
        Self { wall_seconds: seconds, ..Self::default() }
    }
}

impl RunReport {
    /// Makes a fault of a crash or a passed limit that came before the mutant of `run` was loaded, and so cannot
    /// be its doing. It is for an adapter that knows [`loaded`](Self::loaded) however a run ends.
    pub fn discounted_unless_loaded(self, run: &Run) -> Self {
        let is_stopped = matches!(self.end, End::Crashed | End::OutOfCpu | End::OutOfTime | End::OutOfMemory);
        if !is_stopped || self.loaded || run.overlay.is_none() {
            return self;
        }
        Self {
            end: End::Fault,
            detail: "the tests crashed or hung before the mutant was loaded".into(),
            ..self
        }
    }
}
