//! Puts every mutant of a file behind a switch, so that one build serves them all.
//!
//! A **point** is a call of `pick`, which notes that it was reached. A **mark** is a point before a statement. A
//! **switch** is `match pick(n) { 0 => the real code, 1 => a mutant, … }`. The real code keeps its lines.

mod blame;
mod points;
mod text;

use std::ops::Range;

pub use blame::{Complaint, withdraw};
use sm_sdk::{Edit, Span};

/// What becomes of one mutant.
#[derive(Clone, Debug, PartialEq)]
pub enum Way {
    /// It is an arm of the switch at this point.
    Switched(usize),
    /// It needs a build of its own.
    Alone,
    NotBuilt(String),
}

#[derive(Clone)]
pub struct Function {
    pub span: Span,
    /// Whether it may run while the code is compiled, or cannot hold points. Any test may then depend on it.
    pub is_opaque: bool,
    /// The way from it to the module at the top of its file.
    prefix: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shape {
    /// A mark at the start of a function's body.
    Entry,
    /// A mark before a statement.
    Before,
    /// A mark in new braces around an arm's value, or a closure's.
    Braced,
    /// A switch for a statement.
    Statement,
    /// A switch for a value.
    Value,
}

#[derive(Clone)]
pub struct Point {
    pub span: Span,
    pub function: usize,
    shape: Shape,
    /// Whether it is a mark that counts the turns of a loop.
    is_turn: bool,
}

/// One module.
#[derive(Clone)]
pub struct Weave {
    pub path: String,
    pub text: String,
    /// The number of its first point, among those of all modules.
    pub first: usize,
    pub functions: Vec<Function>,
    pub points: Vec<Point>,
    /// The arm of each is one more than its index.
    pub mutants: Vec<(Vec<Edit>, Way)>,
}

/// A module's text with its points in it, and where things are in that.
#[derive(Default)]
pub struct Woven {
    pub text: String,
    functions: Vec<(Range<usize>, usize)>,
    switches: Vec<(Range<usize>, usize)>,
    mutants: Vec<(Range<usize>, usize)>,
}

impl Point {
    pub fn is_statement(&self) -> bool {
        self.shape == Shape::Before
    }
}

impl Weave {
    /// Gives up on switches in the function with this index.
    pub fn make_opaque(&mut self, function: usize) {
        self.functions[function].is_opaque = true;
        self.send_alone(|point| point.function == function);
    }

    /// Says whether any switch was among those that `is_meant`.
    fn send_alone(&mut self, is_meant: impl Fn(&Point) -> bool) -> bool {
        let points = &self.points;
        let ways = self.mutants.iter_mut().map(|(_, way)| way);
        let meant = ways.filter(|way| matches!(**way, Way::Switched(point) if is_meant(&points[point])));
        meant.map(|way| *way = Way::Alone).count() > 0
    }

    /// The point that is reached whenever the code at `span` runs. `None` if no point can tell.
    pub fn point_for(&self, span: Span) -> Option<usize> {
        let function = self.functions.iter().rposition(|function| function.span.contains(span))?;
        let own = || self.points.iter().enumerate().filter(|(_, point)| point.function == function);
        let is_live = |index: usize| {
            self.points[index].shape < Shape::Statement
                || self.mutants.iter().any(|(_, way)| *way == Way::Switched(index))
        };
        let mut around = Vec::from_iter(own().filter(|(_, point)| point.span.contains(span)));
        around.sort_by_key(|(_, point)| point.span.end - point.span.start);
        let found = around.into_iter().find(|(index, _)| is_live(*index)).or(own().next());
        found.map(|(index, _)| index).filter(|_| !self.functions[function].is_opaque)
    }
}
