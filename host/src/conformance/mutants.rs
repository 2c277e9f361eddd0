//! The sites of a neutral statement. This has its own copy of each rubric's rules, so that it is a second opinion.

use sm_sdk::neutral::Expression::{self, Binary, Capped, Chain, Number};
use sm_sdk::neutral::Statement::{
    self, Assign, Break, Emit, If, Lookup, Match, Raise, Record, Recover, Refuse, Repeat, Rethrow, Return,
    While,
};
use sm_sdk::operators::{
    CHANGE_RESULT, CHANGE_STATUS, CHANGE_STRING, DROP_EFFECT, DROP_EMIT, DROP_JUMP, DROP_RAISE,
    EMPTY_HANDLER, FORCE_CONDITION, LOOSEN_PATTERN, NUDGE_CONSTANT, NUDGE_VALUE, RAISE_AGAIN, RETURN_NOTHING,
    SHIFT_BOUNDARY, SWAP_ERROR, SWAP_OPERATOR, UNWRAP_CALL,
};

use super::Version;
use super::evaluator::Exit;

const SWAPS: [(&str, &str); 6] =
    [("+", "-"), ("*", "/"), ("==", "!="), ("<", ">="), (">", "<="), ("and", "or")];
const ARITHMETIC: [(&str, &str); 2] = [("+", "-"), ("*", "/")];
const SHIFTS: [(&str, &str); 2] = [("<", "<="), (">", ">=")];

/// What becomes of a statement.
#[derive(Clone)]
pub enum Mutant {
    Replace(Statement),
    End(Exit),
    Drop,
}

pub struct Site {
    pub operator: &'static str,
    /// Whether it runs only when its statement handles a failure.
    pub is_in_handler: bool,
    pub mutants: Vec<Mutant>,
}

fn site(operator: &'static str, mutant: Mutant) -> Site {
    Site { operator, is_in_handler: false, mutants: vec![mutant] }
}

fn in_handler(operator: &'static str, mutant: Mutant) -> Site {
    Site { is_in_handler: true, ..site(operator, mutant) }
}

pub fn sites(statement: &Statement, version: Version) -> Vec<Site> {
    let (mut sites, changes) = match version {
        Version::Two => {
            let swaps = |value| labelled(SWAP_OPERATOR, varied(value, &|part| swapped(part, &SWAPS)));
            (own_in_version_2(statement), value_of(statement).map(swaps))
        }
        Version::Three => (own_in_version_3(statement), changes_in_version_3(statement)),
        Version::Four => (Vec::from_iter(new_in_version_4(statement)), None),
    };
    let rebuilt = |(operator, value)| site(operator, Mutant::Replace(with_value(statement, value)));
    sites.extend(changes.into_iter().flatten().map(rebuilt));
    sites
}

fn own_in_version_2(statement: &Statement) -> Vec<Site> {
    match statement {
        Return(_) => vec![site(RETURN_NOTHING, Mutant::End(Exit::Nothing))],
        Raise(code) => [Exit::OtherFailure, Exit::Failure(code + 1)]
            .map(|end| site(NUDGE_CONSTANT, Mutant::End(end)))
            .into(),
        Recover(Number(number)) => {
            vec![in_handler(NUDGE_CONSTANT, Mutant::Replace(Recover(Number(number + 1))))]
        }
        Recover(_) => vec![in_handler(NUDGE_CONSTANT, Mutant::Drop)],
        // The handler can be emptied, and the bare `raise` in it has no mutant.
        Rethrow => vec![
            in_handler(NUDGE_CONSTANT, Mutant::Drop),
            Site { operator: NUDGE_CONSTANT, is_in_handler: true, mutants: Vec::new() },
        ],
        Emit(_) => vec![site(DROP_EMIT, Mutant::Drop)],
        _ => Vec::new(),
    }
}

fn own_in_version_3(statement: &Statement) -> Vec<Site> {
    match statement {
        Return(value) => {
            let plus_one = Binary(value.clone().into(), "+".into(), Number(1).into());
            vec![site(CHANGE_RESULT, Mutant::Replace(Return(plus_one)))]
        }
        Raise(code) => vec![
            site(SWAP_ERROR, Mutant::End(Exit::OtherFailure)),
            site(NUDGE_CONSTANT, Mutant::End(Exit::Failure(code + 1))),
            site(DROP_RAISE, Mutant::Drop),
        ],
        Recover(fallback) => vec![
            site(DROP_EFFECT, Mutant::Drop),
            in_handler(RAISE_AGAIN, Mutant::Replace(Rethrow)),
            match fallback {
                Number(number) => in_handler(NUDGE_CONSTANT, Mutant::Replace(Recover(Number(number + 1)))),
                _ => in_handler(EMPTY_HANDLER, Mutant::Drop),
            },
        ],
        Rethrow => vec![
            site(DROP_EFFECT, Mutant::Drop),
            in_handler(EMPTY_HANDLER, Mutant::Drop),
            in_handler(DROP_RAISE, Mutant::Drop),
        ],
        Repeat(times, body) => vec![site(NUDGE_VALUE, Mutant::Replace(Repeat(times + 1, body.clone())))],
        Emit(_) => vec![site(DROP_EMIT, Mutant::Drop)],
        Record(_) => vec![site(DROP_EFFECT, Mutant::Drop)],
        Break => vec![site(DROP_JUMP, Mutant::Drop)],
        _ => Vec::new(),
    }
}

fn new_in_version_4(statement: &Statement) -> Option<Site> {
    match statement {
        Lookup => Some(site(CHANGE_STRING, Mutant::Replace(Assign(Number(1))))),
        Match => Some(site(LOOSEN_PATTERN, Mutant::Replace(Assign(Number(2))))),
        Refuse => Some(site(CHANGE_STATUS, Mutant::End(Exit::Failure(0)))),
        _ => None,
    }
}

/// What the value or the condition of `statement` is changed to. No program with a `While` is made for version 3.
fn changes_in_version_3(statement: &Statement) -> Option<Vec<(&'static str, Expression)>> {
    let only_emits = matches!(statement, If(_, body) if body.iter().all(|inner| matches!(inner, Emit(_))));
    let value = value_of(statement).filter(|_| !only_emits)?;
    let nudged = |part: &Expression| if let Number(number) = part { Some(Number(number + 1)) } else { None };
    let unwrapped =
        |part: &Expression| if let Capped(argument) = part { Some(*argument.clone()) } else { None };
    let ways: &[bool] = if matches!(statement, If(..)) { &[true, false] } else { &[] };
    let changes = [
        labelled(SWAP_OPERATOR, varied(value, &|part| swapped(part, &ARITHMETIC))),
        labelled(SHIFT_BOUNDARY, varied(value, &|part| swapped(part, &SHIFTS))),
        labelled(NUDGE_VALUE, varied(value, &nudged)),
        labelled(UNWRAP_CALL, varied(value, &unwrapped)),
        labelled(FORCE_CONDITION, ways.iter().flat_map(|&way| forced(value, way)).collect()),
    ];
    Some(changes.concat())
}

fn labelled(operator: &'static str, values: Vec<Expression>) -> Vec<(&'static str, Expression)> {
    values.into_iter().map(|value| (operator, value)).collect()
}

fn value_of(statement: &Statement) -> Option<&Expression> {
    match statement {
        Assign(value) | If(value, _) | While(value, _) | Return(value) | Record(value) => Some(value),
        _ => None,
    }
}

fn with_value(statement: &Statement, value: Expression) -> Statement {
    match statement {
        If(_, body) => If(value, body.clone()),
        While(_, body) => While(value, body.clone()),
        Return(_) => Return(value),
        Record(_) => Record(value),
        _ => Assign(value),
    }
}

/// `whole`, with each part that `change` has something for changed in turn.
fn varied(whole: &Expression, change: &dyn Fn(&Expression) -> Option<Expression>) -> Vec<Expression> {
    let inner = match whole {
        Binary(left, operator, right) => {
            let with_left = |left: Expression| Binary(left.into(), operator.clone(), right.clone());
            let with_right = |right: Expression| Binary(left.clone(), operator.clone(), right.into());
            let lefts = varied(left, change).into_iter().map(with_left);
            lefts.chain(varied(right, change).into_iter().map(with_right)).collect()
        }
        Chain(operator, operands) => with_each(operator, operands, &|operand| varied(operand, change)),
        Capped(argument) => varied(argument, change).into_iter().map(|other| Capped(other.into())).collect(),
        _ => Vec::new(),
    };
    inner.into_iter().chain(change(whole)).collect()
}

/// The chain, with each operand replaced in turn by each of its `variants`.
fn with_each(
    operator: &str,
    operands: &[Expression],
    variants: &dyn Fn(&Expression) -> Vec<Expression>,
) -> Vec<Expression> {
    let with = |index: usize, operand| {
        let mut operands = operands.to_vec();
        operands[index] = operand;
        Chain(operator.to_owned(), operands)
    };
    let of_operand = |(index, operand)| variants(operand).into_iter().map(move |other| with(index, other));
    operands.iter().enumerate().flat_map(of_operand).collect()
}

fn swapped(expression: &Expression, pairs: &[(&str, &str)]) -> Option<Expression> {
    let other = |operator: &str| {
        let pair = pairs.iter().find(|pair| pair.0 == operator || pair.1 == operator)?;
        Some(if pair.0 == operator { pair.1 } else { pair.0 }.to_owned())
    };
    match expression {
        Binary(left, operator, right) => Some(Binary(left.clone(), other(operator)?, right.clone())),
        Chain(operator, operands) => Some(Chain(other(operator)?, operands.clone())),
        _ => None,
    }
}

/// Every part of `condition`, forced in turn. Adapters may leave out those that others imply, to the same verdict.
fn forced(condition: &Expression, way: bool) -> Vec<Expression> {
    let mut all = vec![Number(way.into())];
    if let Chain(operator, operands) = condition {
        all.extend(with_each(operator, operands, &|operand| forced(operand, way)));
    }
    all
}
