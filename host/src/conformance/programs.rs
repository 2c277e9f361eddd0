//! The programs that an adapter is tried on: a fixed corpus, and generated ones.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use sm_sdk::neutral::Statement::{Assign, Emit, If, Raise, Recover, Repeat, Rethrow, Return, While};
use sm_sdk::neutral::{self, Check, Expectation, Expression, Program, Statement};

use super::evaluator::{self, Exit};

/// How closely a test looks. What it expects is worked out from the program.
#[derive(Clone, Copy, Debug)]
enum Look {
    Exact,
    Loose,
    Timed,
    Logs,
}

fn variable(name: &str) -> Expression {
    Expression::Variable(name.to_owned())
}

fn binary(left: Expression, operator: &str, right: Expression) -> Expression {
    Expression::Binary(left.into(), operator.to_owned(), right.into())
}

/// `None` if languages would rightly disagree about it.
fn program(name: &str, body: Vec<Statement>, looks: &[([u8; 2], Look)]) -> Option<Program> {
    let check = |&(arguments, look): &([u8; 2], Look)| {
        let (ending, logged) = evaluator::observe(&body, arguments).ok()?;
        let expectation = match (ending, look, logged.last()) {
            (Exit::Failure(code), Look::Exact, _) => Expectation::FailsWith(code),
            (Exit::Failure(_), ..) => Expectation::Fails,
            (Exit::Value(value), Look::Exact, _) => Expectation::Equals(value),
            (_, Look::Timed, _) => Expectation::Quick,
            (_, Look::Logs, Some(word)) => Expectation::Logs(word.clone()),
            _ => Expectation::Runs,
        };
        Some(Check { arguments, expectation })
    };
    let program =
        Program { name: name.to_owned(), tests: looks.iter().map(check).collect::<Option<_>>()?, body };
    evaluator::verdicts(&program).is_ok().then_some(program)
}

/// The constructs in `program` that a language may lack.
pub fn needs(program: &Program) -> Vec<&'static str> {
    let of_statement = |statement: &Statement| match statement {
        Raise(_) => Some(neutral::RAISE),
        Recover(_) => Some(neutral::RECOVER),
        Rethrow => Some(neutral::RETHROW),
        Emit(_) => Some(neutral::EMIT),
        While(..) => Some(neutral::WHILE),
        _ => None,
    };
    let is_timed = program.tests.iter().any(|test| test.expectation == Expectation::Quick);
    evaluator::statements(&program.body)
        .into_iter()
        .filter_map(of_statement)
        .chain(is_timed.then_some(neutral::TIMING))
        .collect()
}

/// Every verdict that a level can have.
pub fn corpus() -> Vec<Program> {
    use Look::{Exact, Logs, Loose, Timed};
    let (total, b) = (|| variable("total"), || variable("b"));
    let sum = || Return(binary(binary(total(), "*", b()), "+", Expression::Number(1)));
    let is_large = || binary(variable("a"), ">", Expression::Number(5));
    let guard = |statement| vec![If(is_large(), vec![statement]), Return(total())];
    let and = Expression::Chain(
        "and".into(),
        vec![is_large(), binary(b(), "!=", total()), binary(b(), "<", total())],
    );
    let either = Expression::Chain("or".into(), vec![and, binary(b(), "==", Expression::Number(9))]);
    let programs = [
        program("exact", vec![sum()], &[([3, 4], Exact)]),
        program("loose", vec![sum()], &[([3, 4], Loose)]),
        program("untested", vec![sum()], &[]),
        program("timed", vec![Return(total())], &[([3, 4], Timed)]),
        program(
            "chained",
            vec![If(either, vec![Return(b())]), Return(total())],
            &[([7, 2], Exact), ([3, 4], Exact), ([3, 9], Exact)],
        ),
        program("raised", guard(Raise(3)), &[([7, 1], Exact)]),
        program("uncoded", guard(Raise(3)), &[([7, 1], Loose)]),
        program("unraised", guard(Raise(3)), &[([2, 1], Exact)]),
        program("recovered", vec![Recover(Expression::Number(2)), Return(total())], &[([7, 1], Exact)]),
        program("shrugged", vec![Recover(b()), Return(total())], &[([7, 1], Loose)]),
        program("unhandled", vec![Recover(b()), Return(total())], &[([2, 1], Exact)]),
        program("rethrown", vec![Rethrow, Return(total())], &[([7, 1], Exact)]),
        program("logged", guard(Emit("large".into())), &[([7, 1], Logs)]),
        program("unheard", guard(Emit("large".into())), &[([7, 1], Exact)]),
        program("silent", guard(Emit("large".into())), &[([2, 1], Exact)]),
    ];
    programs.into_iter().flatten().collect()
}

/// One whose mutant never ends.
pub fn looping() -> Vec<Program> {
    let count_down = Assign(binary(variable("total"), "-", Expression::Number(1)));
    let body = vec![
        While(binary(variable("total"), ">", variable("b")), vec![count_down]),
        Return(variable("total")),
    ];
    Vec::from_iter(program("countdown", body, &[([4, 1], Look::Exact)]))
}

/// Programs that need none of the constructs in `lacking`.
pub fn generated(lacking: Vec<String>) -> impl Strategy<Value = Program> {
    let name = || select(&["a", "b", "total"][..]).prop_map(variable);
    let atom = || prop_oneof![name(), (1..9u8).prop_map(Expression::Number)];
    let arithmetic = || select(&["+", "-", "*", "/"][..]);
    let simple =
        || (name(), arithmetic(), atom()).prop_map(|(left, operator, right)| binary(left, operator, right));
    let compound =
        || (simple(), arithmetic(), atom()).prop_map(|(left, operator, right)| binary(left, operator, right));
    let value = || prop_oneof![3 => simple(), 1 => compound()];
    let comparison = || {
        (name(), select(&["<", "<=", ">", ">=", "==", "!="][..]), atom())
            .prop_map(|(left, operator, right)| binary(left, operator, right))
    };
    let chain = (select(&["and", "or"][..]), vec(comparison(), 2..4))
        .prop_map(|(operator, operands)| Expression::Chain(operator.into(), operands));
    let plain = || {
        let emit = select(&["alpha", "beta"][..]).prop_map(|word| Emit(word.into()));
        prop_oneof![4 => value().prop_map(Assign), 3 => emit, 2 => atom().prop_map(Recover), 1 => Just(Rethrow)]
    };
    let last = prop_oneof![plain(), name().prop_map(Return), (1..9u8).prop_map(Raise)];
    let condition = prop_oneof![2 => comparison(), 1 => chain];
    let statement = prop_oneof![
        3 => plain(),
        3 => (condition, last).prop_map(|(condition, inner)| If(condition, vec![inner])),
        1 => (1..4u8, plain()).prop_map(|(times, inner)| Repeat(times, vec![inner])),
    ];
    let result = proptest::option::of((arithmetic(), atom()));
    let look = prop_oneof![
        4 => Just(Look::Exact),
        2 => Just(Look::Loose),
        2 => Just(Look::Logs),
        1 => Just(Look::Timed),
    ];
    (vec(statement, 0..3), result, vec(([1..10u8, 1..10u8], look), 0..4)).prop_filter_map(
        "it is not portable",
        move |(mut body, result, looks)| {
            body.push(Return(
                result.map_or(variable("total"), |(operator, right)| {
                    binary(variable("total"), operator, right)
                }),
            ));
            program("sample", body, &looks)
                .filter(|program| !needs(program).iter().any(|need| lacking.iter().any(|lack| lack == need)))
        },
    )
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_corpus_has_every_verdict_that_a_level_can_have() {
        let cells: BTreeSet<_> =
            corpus().iter().flat_map(|program| evaluator::verdicts(program).unwrap()).collect();
        // Four mutation levels with proof and both gaps, the bare `raise`, and the two of timing.
        assert_eq!((corpus().len(), cells.len()), (15, 4 * 3 + 1 + 2));
    }
}
