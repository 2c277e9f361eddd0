//! Prints programs from templates, which is enough for most languages.

use super::{Check, Expectation, Expression, Program, Statement};
use crate::{Error, Result};

/// How a language spells each construct. In a template, `$0` and `$1` are its parts, and a line that is
/// only `$body` stands for the statements inside, at that indentation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    /// Operators that are not spelled as in [`Expression`].
    pub operators: &'static [(&'static str, &'static str)],
    /// A comment line.
    pub comment: &'static str,
    /// The function, with its name as `$0`. It sets `total`.
    pub function: &'static str,
    /// [`Statement::Assign`].
    pub assign: &'static str,
    /// [`Statement::If`].
    pub branch: &'static str,
    /// [`Statement::Repeat`].
    pub repeat: &'static str,
    /// [`Statement::While`].
    pub while_loop: &'static str,
    /// [`Statement::Return`].
    pub give: &'static str,
    /// [`Statement::Raise`].
    pub raise: &'static str,
    /// [`Statement::Recover`].
    pub recover: &'static str,
    /// [`Statement::Rethrow`].
    pub rethrow: &'static str,
    /// [`Statement::Emit`].
    pub emit: &'static str,
    /// [`Statement::Record`].
    pub record: &'static str,
    /// [`Statement::Break`].
    pub leave: &'static str,
    /// [`Statement::Lookup`].
    pub lookup: &'static str,
    /// [`Statement::Match`].
    pub count_matches: &'static str,
    /// [`Statement::Refuse`].
    pub refuse: &'static str,
    /// A test, with a name that is its own as `$0`.
    pub test: &'static str,
    /// [`Expectation::Runs`]. Here and below, `$0` is the call and `$1` the value.
    pub runs: &'static str,
    /// [`Expectation::Equals`].
    pub equals: &'static str,
    /// [`Expectation::Quick`].
    pub quick: &'static str,
    /// [`Expectation::Fails`].
    pub fails: &'static str,
    /// [`Expectation::FailsWith`].
    pub fails_with: &'static str,
    /// [`Expectation::Logs`].
    pub logs: &'static str,
    /// [`Expectation::Prompt`].
    pub prompt: &'static str,
    /// [`Expectation::FailsSomehow`].
    pub fails_somehow: &'static str,
    /// [`Expectation::Records`].
    pub records: &'static str,
    #[doc(hidden)]
    pub _more: (),
}

fn fill(template: &str, parts: &[&str], body: &str) -> Result<String> {
    if template.is_empty() {
        return Err(Error::unsupported("render a construct that it did not declare to be lacking"));
    }
    let line = |line: &str| match line.strip_suffix("$body") {
        Some(indent) => body.lines().map(|inner| format!("{indent}{inner}\n")).collect(),
        None => parts
            .iter()
            .enumerate()
            .fold(format!("{line}\n"), |line, (index, part)| line.replace(&format!("${index}"), part)),
    };
    Ok(template.lines().map(line).collect())
}

impl Dialect {
    /// The program's function. When `spread`, each operand is on a line of its own, with comments between
    /// the statements.
    pub fn function(&self, program: &Program, spread: bool) -> Result<String> {
        fill(self.function, &[&program.name], &self.block(&program.body, spread)?)
    }

    /// The program's tests.
    pub fn tests(&self, program: &Program) -> Result<String> {
        let test = |(index, Check { arguments: [a, b], expectation }): (usize, &Check)| {
            let (template, value) = match expectation {
                Expectation::Runs => (self.runs, String::new()),
                Expectation::Equals(value) => (self.equals, format!("{value:?}")),
                Expectation::Quick => (self.quick, String::new()),
                Expectation::Fails => (self.fails, String::new()),
                Expectation::FailsWith(code) => (self.fails_with, code.to_string()),
                Expectation::Logs(word) => (self.logs, word.clone()),
                Expectation::Prompt => (self.prompt, String::new()),
                Expectation::FailsSomehow => (self.fails_somehow, String::new()),
                Expectation::Records(value) => (self.records, format!("{value:?}")),
            };
            let body = fill(template, &[&format!("{}({a}, {b})", program.name), &value], "")?;
            Ok(format!("\n{}", fill(self.test, &[&format!("{}_{index}", program.name)], &body)?))
        };
        program.tests.iter().enumerate().map(test).collect()
    }

    fn block(&self, statements: &[Statement], spread: bool) -> Result<String> {
        let value = |expression| match self.expression(expression, spread) {
            text if text.contains('\n') => format!("(\n    {text})"),
            text => text,
        };
        let statement = |statement| {
            let (template, part, body): (_, _, &[_]) = match statement {
                &Statement::Rethrow => (self.rethrow, String::new(), &[]),
                Statement::Assign(expression) => (self.assign, value(expression), &[]),
                Statement::If(condition, body) => (self.branch, value(condition), body),
                Statement::Repeat(times, body) => (self.repeat, times.to_string(), body),
                Statement::While(condition, body) => (self.while_loop, value(condition), body),
                Statement::Return(expression) => (self.give, value(expression), &[]),
                Statement::Raise(code) => (self.raise, code.to_string(), &[]),
                Statement::Recover(fallback) => (self.recover, value(fallback), &[]),
                Statement::Emit(word) => (self.emit, word.clone(), &[]),
                Statement::Record(expression) => (self.record, value(expression), &[]),
                Statement::Break => (self.leave, String::new(), &[]),
                Statement::Lookup => (self.lookup, String::new(), &[]),
                Statement::Match => (self.count_matches, String::new(), &[]),
                Statement::Refuse => (self.refuse, String::new(), &[]),
            };
            let comment = if spread { format!("{}\n", self.comment) } else { String::new() };
            Ok(comment + &fill(template, &[&part], &self.block(body, spread)?)?)
        };
        statements.iter().map(statement).collect()
    }

    fn expression(&self, expression: &Expression, spread: bool) -> String {
        let (operator, operands): (_, Vec<&Expression>) = match expression {
            Expression::Variable(name) => return name.clone(),
            Expression::Number(number) => return number.to_string(),
            Expression::Capped(argument) => return format!("capped({})", self.expression(argument, spread)),
            Expression::Binary(left, operator, right) => (operator, vec![left, right]),
            Expression::Chain(operator, operands) => (operator, operands.iter().collect()),
        };
        // Precedence is left to group what it can, since that is where a swap can go wrong.
        let operand = |operand: &Expression| match (operand, self.expression(operand, spread)) {
            (Expression::Binary(..), text) if "+-*/".contains(operator.as_str()) => format!("({text})"),
            (Expression::Chain(inner, _), text) if inner == "or" || operator == "and" => format!("({text})"),
            (_, text) => text,
        };
        let spelled = self
            .operators
            .iter()
            .find(|(name, _)| name == operator)
            .map_or(operator.as_str(), |(_, own)| own);
        operands
            .into_iter()
            .map(operand)
            .collect::<Vec<_>>()
            .join(&format!(" {spelled}{}", if spread { "\n    " } else { " " }))
    }
}
