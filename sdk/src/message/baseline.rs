//! The run on the real code, and its coverage.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Node, Operators, Span};

/// How a test ended on the real code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It passed, or failed as it was expected to.
    Passed,
    /// It did not run to a result.
    Skipped,
    /// It was not run, because it is [known](BaselineRequest::known).
    Known,
    /// It failed, or its set-up or teardown did.
    #[default]
    #[serde(other)]
    Failed,
}

/// What a suite holds outside the memory of its process, and so would share with a copy of that process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Held {
    /// Nothing, or only files in its own temporary folder.
    #[default]
    Nothing,
    /// Threads, child processes or open handles that no other run could meet.
    Private,
    /// A port, a database, or a file outside the sandbox.
    #[serde(other)]
    Shared,
}

messages! {
    /// Asks for the baseline.
    pub struct BaselineRequest {
        /// For each module's path, the spans to report the [`Reach`] of.
        pub probes: BTreeMap<String, Vec<Span>>,
        /// The rubric's operators, among them those that detect kinds of tests.
        pub operators: Operators,
        /// How long it may take, where there is a limit.
        pub wall_seconds: Option<f64>,
        /// The [digests](Test::digest) of tests, and the names of [groups](Test::group), that need not run, since
        /// the host has their results. An adapter that leaves such a test out lists it as [`Status::Known`]. For a
        /// whole group, one such test with no digest is enough. It must then give [`Coverage::statements`].
        pub known: Vec<String>,
    }

    /// What the whole selection does on the real code.
    pub struct Baseline {
        /// The tests, in the order in which they ran.
        pub tests: Vec<Test>,
        /// For each module's path, its coverage.
        pub coverage: BTreeMap<String, Coverage>,
        /// The tools that ran, as `name@version`.
        pub tools: Vec<String>,
        /// How long the runner took to be ready for its first test.
        pub startup_seconds: f64,
        /// The most memory that it held.
        pub memory_bytes: u64,
        /// Files that the tests were seen to read. The cache watches them, even those that git ignores.
        pub files_read: Vec<PathBuf>,
        /// Paths that the tests looked for, found or not. With `None`, the cache rests on every file of the project.
        pub files_sought: Option<Vec<PathBuf>>,
        /// Folders whose entries the tests listed.
        pub folders_listed: Vec<PathBuf>,
        /// Files that matter to nothing but their own tests, whose [digests](Test::digest) stand for them.
        pub test_files: Vec<String>,
        /// Files that the tests were seen to change. They come back in [`Run::may_write`](crate::Run::may_write).
        pub files_written: Vec<PathBuf>,
        /// What the tests did outside their sandbox. The host fills this in.
        #[doc(hidden)]
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub permits: Vec<String>,
        /// Whether runs may use a [leader](crate::Lead). Without one, a kill by a test that has no
        /// [group](Test::group) is checked by running all the tests before it too. An adapter that offers
        /// one must honour [`Run::tolerate`](crate::Run::tolerate); for others, flaky tests are left out.
        pub offers_leader: bool,
        /// Whether the leader can [carry](crate::Run::carried) mutants, so that many kills share one pass through the suite.
        pub leader_carries: bool,
        /// Those of [`Suite::mutants`](crate::Suite::mutants) that do not compile, each with the compiler's words. No run asks for them.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub not_built: Vec<(crate::Overlay, String)>,
    }

    /// One test, as it went on the real code.
    pub struct Test {
        /// What selects it. The host does not look inside.
        pub id: String,
        /// What people call it.
        pub name: String,
        /// The file that holds it.
        pub file: String,
        /// A text that is this test's alone, and that changes with its code and with all the code in its file that
        /// is not another test. Without one, any edit to its file undoes the cache.
        pub digest: String,
        /// How it ended.
        pub status: Status,
        /// Whether it is a [sealed](crate::Suite::sealed) test that something outside the sealed files
        /// deselected, skipped or never collected.
        pub kept_from_running: bool,
        /// Why it failed.
        pub failure: Failure,
        /// Its marks or tags.
        pub tags: Vec<String>,
        /// How long it takes when run alone, with the set-up that it shares.
        pub seconds: f64,
        /// The part of `seconds` that is shared set-up, and so is spent only once in a run.
        pub shared_seconds: f64,
        /// The detection operators that it satisfies.
        pub detected: Vec<String>,
        /// Tests of one group only run together, and cannot affect another group.
        pub group: Option<String>,
        /// Whether it uses a port, a database or a file outside the sandbox that another run might use at the same time.
        pub exclusive: bool,
        /// Whether it starts other programs.
        pub starts_processes: bool,
        /// Whether it may depend on functions that it is not seen to run, as one that reads a module's text does.
        pub is_opaque: bool,
        /// Whether chance may decide its result. Its first kills are then repeated more often.
        pub uses_chance: bool,
        /// What the suite holds once this test is over.
        pub held: Held,
        /// Whether it starts a thread that is still running when it is over. A copy of the leader would lack that.
        pub leaves_thread: bool,
    }

    /// Why a test failed. Only `assertion` may quote the test's source.
    pub struct Failure {
        /// The error, without its traceback.
        pub message: String,
        /// The value that the test wanted.
        pub expected: String,
        /// The value that it got.
        pub actual: String,
        /// The text of the failing statement.
        pub assertion: String,
    }

    /// The coverage of one module.
    pub struct Coverage {
        /// The coverage tool's own count of what ran.
        pub covered_lines: u64,
        /// The coverage tool's own count of what could run.
        pub num_statements: u64,
        /// Where each of the counted statements starts, and who ran it.
        pub statements: Vec<(usize, Reach)>,
        /// One answer for each probe, in order.
        pub reach: Vec<Reach>,
        /// Why the language's own tools cannot read the module, if they cannot.
        pub unreadable: Option<String>,
        /// Why the tests may run the module where neither coverage nor a mutant reaches, such as in built output.
        /// What would be a gap in it is then `no-signal`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub unseen: Option<String>,
        /// The functions that the language's own parser finds, and that `parse` missed or cut short.
        /// The host shows each as `no-signal`.
        pub misread: Vec<Node>,
    }

    /// Who ran one span. Tests are given by their indexes in [`Baseline::tests`].
    pub struct Reach {
        /// Whether any of it ran, by the coverage tool's word.
        pub ran: bool,
        /// Whether it ran before any test, in a way that any test might notice.
        pub at_load: bool,
        /// The tests that ran it themselves.
        pub tests: Vec<usize>,
        /// The tests that it ran for: in their set-up, in work that they share, or in a child process.
        pub users: Vec<usize>,
    }
}

impl Reach {
    /// The reach of several spans together.
    pub fn union<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.ran |= part.ran;
            all.at_load |= part.at_load;
            all.tests.extend(&part.tests);
            all.users.extend(&part.users);
        }
        for indexes in [&mut all.tests, &mut all.users] {
            indexes.sort_unstable();
            indexes.dedup();
        }
        all
    }

    /// The reach of `probe`, for a tool that counts statements or blocks: that of the `regions` inside
    /// it or, when there are none, that of the smallest one around it.
    pub fn among(regions: &[(Span, Self)], probe: Span) -> Self {
        let mut inside = regions.iter().filter(|(span, _)| probe.contains(*span)).peekable();
        if inside.peek().is_some() {
            return Self::union(inside.map(|(_, reach)| reach));
        }
        let around = regions.iter().filter(|(span, _)| span.contains(probe));
        Self::union(around.min_by_key(|(span, _)| span.end - span.start).map(|(_, reach)| reach))
    }
}
