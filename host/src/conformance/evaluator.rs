//! Works out the right verdicts of a neutral program directly, with no adapter and no test runner.
//! It has its own copy of the rubric's swaps, so that it is a second opinion.

use std::collections::{BTreeMap, HashSet};

use sm_rubric::{Fate, Verdict};
use sm_sdk::neutral::{Check, Expectation, Expression, Program, Statement};
use sm_sdk::operators::{DROP_EMIT, NUDGE_CONSTANT, RETURN_NOTHING, SWAP_OPERATOR, TIMING_TEST};

const SWAPS: [(&str, &str); 6] =
    [("+", "-"), ("*", "/"), ("==", "!="), ("<", ">="), (">", "<="), ("and", "or")];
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
}

#[derive(Clone)]
enum Mutant {
    Replace(Statement),
    End(Exit),
    Drop,
}

/// One call of the function.
struct Call<'a> {
    mutant: Option<(&'a Statement, &'a Mutant)>,
    variables: [f64; 3],
    fuel: u32,
    logged: Vec<String>,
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
        let mut call = Self { mutant, variables, fuel: FUEL, logged: Vec::new(), ran, handled };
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
                return (0..*times).find_map(|_| self.block(body).transpose()).transpose();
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

/// How the real function ends, and what it logs.
pub fn observe(body: &[Statement], arguments: [u8; 2]) -> Result<(Exit, Vec<String>), Unportable> {
    match Call::make(body, arguments, None)? {
        (Exit::Value(0.0) | Exit::Hang, _) => Err(Unportable),
        (ending, call) => Ok((ending, call.logged)),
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
        _ => returns,
    })
}

/// `expression`, with each of its operators swapped in turn.
fn swapped(expression: &Expression) -> Vec<Expression> {
    let swap = |operator: &str| {
        let pair = SWAPS.iter().find(|pair| pair.0 == operator || pair.1 == operator);
        pair.map_or(operator, |pair| if pair.0 == operator { pair.1 } else { pair.0 }).to_owned()
    };
    match expression {
        Expression::Binary(left, operator, right) => {
            let lefts = swapped(left)
                .into_iter()
                .map(|left| Expression::Binary(left.into(), operator.clone(), right.clone()));
            let rights = swapped(right)
                .into_iter()
                .map(|right| Expression::Binary(left.clone(), operator.clone(), right.into()));
            lefts
                .chain(rights)
                .chain([Expression::Binary(left.clone(), swap(operator), right.clone())])
                .collect()
        }
        Expression::Chain(operator, operands) => {
            let with = |index: usize, operand| {
                let mut operands = operands.clone();
                operands[index] = operand;
                Expression::Chain(operator.clone(), operands)
            };
            let inner = operands.iter().enumerate().flat_map(|(index, operand)| {
                swapped(operand).into_iter().map(move |operand| with(index, operand))
            });
            inner.chain([Expression::Chain(swap(operator), operands.clone())]).collect()
        }
        _ => Vec::new(),
    }
}

/// The sites of one statement, each as an operator of its level and its mutants.
fn sites(statement: &Statement) -> Vec<(&'static str, Vec<Mutant>)> {
    let swaps = |expression, rebuild: &dyn Fn(Expression) -> Statement| -> Vec<_> {
        swapped(expression)
            .into_iter()
            .map(|one| (SWAP_OPERATOR, vec![Mutant::Replace(rebuild(one))]))
            .collect()
    };
    match statement {
        Statement::Assign(value) => swaps(value, &Statement::Assign),
        Statement::If(condition, body) => {
            swaps(condition, &|condition| Statement::If(condition, body.clone()))
        }
        Statement::While(condition, body) => {
            swaps(condition, &|condition| Statement::While(condition, body.clone()))
        }
        Statement::Return(value) => {
            [swaps(value, &Statement::Return), vec![(RETURN_NOTHING, vec![Mutant::End(Exit::Nothing)])]]
                .concat()
        }
        Statement::Raise(code) => {
            vec![(NUDGE_CONSTANT, [Exit::OtherFailure, Exit::Failure(code + 1)].map(Mutant::End).into())]
        }
        Statement::Recover(Expression::Number(number)) => {
            vec![(NUDGE_CONSTANT, vec![Mutant::Replace(Statement::Recover(Expression::Number(number + 1)))])]
        }
        Statement::Recover(_) => vec![(NUDGE_CONSTANT, vec![Mutant::Drop])],
        // The handler can be emptied, and the bare `raise` in it has no mutant.
        Statement::Rethrow => vec![(NUDGE_CONSTANT, vec![Mutant::Drop]), (NUDGE_CONSTANT, Vec::new())],
        Statement::Emit(_) => vec![(DROP_EMIT, vec![Mutant::Drop])],
        _ => Vec::new(),
    }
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

/// The verdict of each level that has sites, by one of the level's operators.
pub fn verdicts(program: &Program) -> Result<BTreeMap<&'static str, Verdict>, Unportable> {
    let calls = program
        .tests
        .iter()
        .map(|test| Ok(Call::make(&program.body, test.arguments, None)?.1))
        .collect::<Result<Vec<_>, _>>()?;
    let is_timed = program.tests.iter().any(|test| test.expectation == Expectation::Quick);
    let mut verdicts = BTreeMap::from([(TIMING_TEST, Verdict::of_detection(is_timed))]);
    for statement in statements(&program.body) {
        let is_handler = matches!(statement, Statement::Recover(_) | Statement::Rethrow);
        let ran = calls.iter().any(|call| {
            if is_handler { &call.handled } else { &call.ran }.contains(&std::ptr::from_ref(statement))
        });
        for (operator, mutations) in sites(statement) {
            let fate = |mutation| {
                let results = program
                    .tests
                    .iter()
                    .map(|test| passes(program, test, (statement, mutation)))
                    .collect::<Result<Vec<_>, _>>()?;
                Ok(if results.contains(&false) { Fate::Killed } else { Fate::Survived })
            };
            let verdict = Verdict::of_site(ran, mutations.iter().map(fate).collect::<Result<Vec<_>, _>>()?);
            verdicts.entry(operator).and_modify(|worst| *worst = verdict.min(*worst)).or_insert(verdict);
        }
    }
    Ok(verdicts)
}
