//! Works out the right verdicts of a neutral program directly, with no adapter and no test runner.

use std::collections::{BTreeMap, HashSet};

use sm_rubric::{Fate, Verdict};
use sm_sdk::neutral::{Check, Expectation, Expression, Program, Statement};
use sm_sdk::operators::{DELAY, TIMING_TEST};

use super::Version;
use super::mutants::{self, Mutant, Site};

const FUEL: u32 = 10_000;

/// Languages disagree about this program: it divides by zero, grows huge, or returns a zero value.
#[derive(Debug)]
pub struct Unportable;

#[derive(Clone, Debug, PartialEq)]
pub enum Exit {
    Value(f64),
    Nothing,
    Failure(u8),
    OtherFailure,
    Hang,
    /// It ends a loop, and not the call.
    Break,
}

/// One call of the function.
struct Call<'a> {
    mutant: Option<(&'a Statement, &'a Mutant)>,
    variables: [f64; 3],
    fuel: u32,
    logged: Vec<String>,
    recorded: Option<f64>,
    /// The statements that ran, by address.
    ran: HashSet<*const Statement>,
    handled: HashSet<*const Statement>,
}

impl<'a> Call<'a> {
    fn make(
        body: &[Statement],
        [a, b]: [u8; 2],
        mutant: Option<(&'a Statement, &'a Mutant)>,
    ) -> Result<(Exit, Self), Unportable> {
        let (variables, ran, handled) = ([a, b, a].map(f64::from), HashSet::new(), HashSet::new());
        let mut call =
            Self { mutant, variables, fuel: FUEL, logged: Vec::new(), recorded: None, ran, handled };
        Ok((call.block(body)?.ok_or(Unportable)?, call))
    }

    fn block(&mut self, statements: &[Statement]) -> Result<Option<Exit>, Unportable> {
        for statement in statements {
            self.ran.insert(statement);
            let ending = match self.mutant.filter(|(original, _)| std::ptr::eq(*original, statement)) {
                None => self.statement(statement)?,
                Some((_, Mutant::Replace(other))) => self.statement(other)?,
                Some((_, Mutant::End(ending))) => Some(ending.clone()),
                Some((_, Mutant::Drop)) => None,
            };
            if ending.is_some() {
                return Ok(ending);
            }
        }
        Ok(None)
    }

    fn statement(&mut self, statement: &Statement) -> Result<Option<Exit>, Unportable> {
        let is_risky = self.variables[0] > 5.0;
        match statement {
            Statement::Assign(value) => self.variables[2] = self.value(value)?,
            Statement::If(condition, body) if self.value(condition)? != 0.0 => return self.block(body),
            Statement::Repeat(times, body) => {
                let ending = (0..*times).find_map(|_| self.block(body).transpose()).transpose()?;
                return Ok(ending.filter(|ending| *ending != Exit::Break));
            }
            Statement::While(condition, body) => {
                while self.value(condition)? != 0.0 {
                    self.fuel -= 1;
                    if let Some(ending) = if self.fuel == 0 { Some(Exit::Hang) } else { self.block(body)? } {
                        return Ok(Some(ending));
                    }
                }
            }
            Statement::Return(value) => return Ok(Some(Exit::Value(self.value(value)?))),
            Statement::Raise(code) => return Ok(Some(Exit::Failure(*code))),
            Statement::Recover(fallback) if is_risky => {
                self.handled.insert(statement);
                self.variables[2] = self.value(fallback)?;
            }
            Statement::Rethrow if is_risky => {
                self.handled.insert(statement);
                return Ok(Some(Exit::Failure(0)));
            }
            Statement::Emit(word) => self.logged.push(word.clone()),
            Statement::Record(value) => self.recorded = Some(self.value(value)?),
            Statement::Lookup => self.variables[2] = 5.0,
            Statement::Match => self.variables[2] = 1.0,
            Statement::Refuse => return Ok(Some(Exit::Failure(3))),
            Statement::Break => return Ok(Some(Exit::Break)),
            _ => {}
        }
        Ok(None)
    }

    /// A condition's value is 1 or 0.
    fn value(&self, expression: &Expression) -> Result<f64, Unportable> {
        let value = match expression {
            Expression::Variable(name) => {
                self.variables[["a", "b"].iter().position(|known| known == name).unwrap_or(2)]
            }
            Expression::Number(number) => f64::from(*number),
            Expression::Capped(argument) => self.value(argument)?.min(5.0),
            Expression::Chain(operator, operands) => {
                let values = operands
                    .iter()
                    .map(|operand| Ok(self.value(operand)? != 0.0))
                    .collect::<Result<Vec<_>, _>>()?;
                f64::from(if operator == "and" { !values.contains(&false) } else { values.contains(&true) })
            }
            Expression::Binary(left, operator, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                match operator.as_str() {
                    "+" => left + right,
                    "-" => left - right,
                    "*" => left * right,
                    "/" => left / right,
                    "==" => f64::from(left == right),
                    "!=" => f64::from(left != right),
                    "<" => f64::from(left < right),
                    "<=" => f64::from(left <= right),
                    ">" => f64::from(left > right),
                    _ => f64::from(left >= right),
                }
            }
            _ => return Err(Unportable),
        };
        if value.abs() < 1e9 { Ok(value) } else { Err(Unportable) }
    }
}

/// What a call of the real function does.
pub struct Observation {
    pub ending: Exit,
    pub last_logged: Option<String>,
    pub last_recorded: Option<f64>,
}

pub fn observe(body: &[Statement], arguments: [u8; 2]) -> Result<Observation, Unportable> {
    match Call::make(body, arguments, None)? {
        (Exit::Value(0.0) | Exit::Hang, _) => Err(Unportable),
        (ending, mut call) => {
            Ok(Observation { ending, last_logged: call.logged.pop(), last_recorded: call.recorded })
        }
    }
}

fn passes(program: &Program, test: &Check, mutant: (&Statement, &Mutant)) -> Result<bool, Unportable> {
    let (ending, call) = Call::make(&program.body, test.arguments, Some(mutant))?;
    let returns = matches!(ending, Exit::Value(_) | Exit::Nothing);
    Ok(match &test.expectation {
        Expectation::Equals(value) => ending == Exit::Value(*value),
        Expectation::Fails => matches!(ending, Exit::Failure(_)),
        Expectation::FailsWith(code) => ending == Exit::Failure(*code),
        Expectation::Logs(word) => returns && call.logged.contains(word),
        Expectation::FailsSomehow => !returns,
        Expectation::Records(value) => returns && call.recorded == Some(*value),
        _ => returns,
    })
}

pub fn statements(block: &[Statement]) -> Vec<&Statement> {
    let with_inner = |statement| match statement {
        &Statement::If(_, ref body) | &Statement::Repeat(_, ref body) | &Statement::While(_, ref body) => {
            [vec![statement], statements(body)].concat()
        }
        _ => vec![statement],
    };
    block.iter().flat_map(with_inner).collect()
}

/// The worst verdict of each operator that has sites. Under version 2, one operator stands for all of its level.
pub fn verdicts(program: &Program, version: Version) -> Result<BTreeMap<&'static str, Verdict>, Unportable> {
    let calls = program
        .tests
        .iter()
        .map(|test| Ok(Call::make(&program.body, test.arguments, None)?.1))
        .collect::<Result<Vec<_>, _>>()?;
    let expects = |expectation| program.tests.iter().any(|test| test.expectation == expectation);
    let mut verdicts = BTreeMap::from_iter(match version {
        Version::Two => Some((TIMING_TEST, Verdict::of_detection(expects(Expectation::Quick)))),
        Version::Three => expects(Expectation::Prompt).then_some((DELAY, Verdict::Proven)),
        Version::Four => None,
    });
    for statement in statements(&program.body) {
        for Site { operator, is_in_handler, mutants } in mutants::sites(statement, version) {
            let ran = calls.iter().any(|call| {
                if is_in_handler { &call.handled } else { &call.ran }.contains(&std::ptr::from_ref(statement))
            });
            let fate = |mutant| {
                let results = program
                    .tests
                    .iter()
                    .map(|test| passes(program, test, (statement, mutant)))
                    .collect::<Result<Vec<_>, _>>()?;
                Ok(if results.contains(&false) { Fate::Killed } else { Fate::Survived })
            };
            let verdict = Verdict::of_site(ran, mutants.iter().map(fate).collect::<Result<Vec<_>, _>>()?);
            verdicts.entry(operator).and_modify(|worst| *worst = verdict.min(*worst)).or_insert(verdict);
        }
    }
    Ok(verdicts)
}
