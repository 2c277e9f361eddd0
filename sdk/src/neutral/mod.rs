//! Small programs and their tests in no particular language, for `sm conformance`.
//!
//! A program is one function of two numbers, `a` and `b`, with one local, `total`, which starts as `a`.
//! All numbers are 64-bit floats. Rendering must add no site of its own to the function's module.
//!
//! Only an adapter that knows rubric 3 is asked for `Capped`, `Record`, `Break`, `Prompt`, `FailsSomehow` and `Records`,
//! and only one that knows rubric 4 for `Lookup`, `Match` and `Refuse`.

mod printer;

pub use printer::Dialect;
use serde::{Deserialize, Serialize};

/// One function, and its tests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// The function's name: lower-case letters and digits.
    pub name: String,
    /// Its statements. The last is a return that uses `total`.
    pub body: Vec<Statement>,
    /// Its tests, which may be none.
    pub tests: Vec<Check>,
}

/// A value, or a condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Expression {
    /// `a`, `b` or `total`.
    Variable(String),
    /// A small whole number.
    Number(u8),
    /// One of `+ - * / == != < <= > >=`. Its left side is never a constant.
    Binary(Box<Expression>, String, Box<Expression>),
    /// Conditions joined by `and` or by `or`.
    Chain(String, Vec<Expression>),
    /// A call of `capped`, which gives its argument but no more than 5. The argument is never a constant.
    Capped(Box<Expression>),
}

/// One statement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Statement {
    /// Sets `total`.
    Assign(Expression),
    /// Runs its body if the condition holds.
    If(Expression, Vec<Statement>),
    /// Runs its body this many times.
    Repeat(u8, Vec<Statement>),
    /// Runs its body while the condition holds.
    While(Expression, Vec<Statement>),
    /// Returns a value.
    Return(Expression),
    /// Raises a `Failure` with this code.
    Raise(u8),
    /// Calls `risky(a)`, which raises a `Failure` with code 0 when `a` is over 5, and handles that by setting `total`.
    Recover(Expression),
    /// Calls `risky(a)`, and handles its failure by raising it again as it is.
    Rethrow,
    /// Logs this word.
    Emit(String),
    /// Calls `record` with a value, which that keeps where tests can see it.
    Record(Expression),
    /// Leaves the loop.
    Break,
    /// Sets `total` to `get("five")`, which is 5, and 1 for any other key.
    Lookup,
    /// Sets `total` to how many of the texts `x` and `ax` have a match for the regular expression `^x`.
    Match,
    /// Calls `abort(403)`, which raises a `Failure` whose code is that status less 400.
    Refuse,
}

/// The name under which an adapter can declare that its language lacks [`Statement::Raise`].
pub const RAISE: &str = "raise";
/// Likewise for [`Statement::Recover`].
pub const RECOVER: &str = "recover";
/// Likewise for [`Statement::Rethrow`].
pub const RETHROW: &str = "rethrow";
/// Likewise for [`Statement::Emit`].
pub const EMIT: &str = "emit";
/// Likewise for [`Statement::While`].
pub const WHILE: &str = "while";
/// Likewise for [`Statement::Match`].
pub const MATCH: &str = "match";
/// Likewise for [`Statement::Refuse`].
pub const REFUSE: &str = "refuse";
/// Likewise for [`Expectation::Quick`].
pub const TIMING: &str = "timing";

/// One test: a call, and what is expected of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// `a` and `b`.
    pub arguments: [u8; 2],
    /// What it asserts.
    pub expectation: Expectation,
}

/// What a test asserts. Unless it expects a failure, a failure fails it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Expectation {
    /// Nothing.
    Runs,
    /// That the result is exactly this.
    Equals(f64),
    /// That the call takes under a minute, by a clock that makes this a timing test.
    Quick,
    /// That a `Failure` is raised.
    Fails,
    /// That a `Failure` with this code is raised.
    FailsWith(u8),
    /// That this word is logged.
    Logs(String),
    /// That the call takes under half a second, by a clock that makes this a timing test.
    Prompt,
    /// That an error of any type is raised.
    FailsSomehow,
    /// That the last value that the call records is this.
    Records(f64),
}
