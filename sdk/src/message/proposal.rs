//! Tests that are still to be written, and tests that are proposed.

use std::path::PathBuf;

use crate::{Module, Span};

messages! {
    /// Asks for stubs that would close the gaps of one module.
    pub struct StubRequest {
        /// The module's path.
        pub path: String,
        /// The same, as an absolute path.
        pub file: PathBuf,
        /// Its text and nodes. The sites are left out.
        pub module: Module,
        /// The gaps.
        pub gaps: Vec<Gap>,
        /// The project's [`runner`](crate::Project::runner).
        #[serde(skip_serializing_if = "Option::is_none")]
        pub runner: Option<String>,
        /// Whether the stub of a pure function calls it, even where the tests reach it in another way.
        pub calls_directly: bool,
    }

    /// One node at one level, which the tests do not prove.
    pub struct Gap {
        /// The index of the node.
        pub node: usize,
        /// The name of the level, for naming the test.
        pub level: String,
        /// The sites that are not proven, each as its kind and its span.
        pub sites: Vec<(String, Span)>,
        /// What the test still has to do, in sentences, for comments in the stub.
        pub advice: Vec<String>,
        /// The file that the test will join, by its absolute path.
        pub test_file: Option<PathBuf>,
        /// The [name](crate::Test::name) of a test in that file, whose ways the stub should follow.
        pub model: Option<String>,
        /// Whether that test runs the node.
        pub is_run_by_model: bool,
    }

    /// Asks for the source of some tests.
    pub struct SourceRequest {
        /// The file that holds them, by its absolute path.
        pub file: PathBuf,
        /// Their [names](crate::Test::name).
        pub tests: Vec<String>,
    }

    /// Asks for proposed tests to be joined to a test file.
    pub struct CandidateRequest {
        /// The test file, by its absolute path.
        pub file: PathBuf,
        /// The texts to add, in order.
        pub additions: Vec<String>,
    }

    /// A test file with proposed tests in it.
    pub struct Candidate {
        /// The whole new text.
        pub text: String,
        /// Whether the additions only add tests: they replace no name, and run nothing when loaded.
        pub only_adds: bool,
        /// The names, such as those of tests, to which an addition gives another meaning.
        pub replaced: Vec<String>,
    }
}
