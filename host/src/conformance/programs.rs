//! The programs that an adapter is tried on: a fixed corpus, and generated ones.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use sm_sdk::neutral::Statement::{
    Assign, Break, Emit, If, Lookup, Match, Raise, Record, Recover, Refuse, Repeat, Rethrow, Return, While,
};
use sm_sdk::neutral::{self, Check, Expectation, Expression, Program, Statement};

use super::Version;
use super::evaluator::{self, Exit, Observation};

/// How closely a test looks. What it expects is worked out from the program.
#[derive(Clone, Copy, Debug)]
enum Look {
    Exact,
    Loose,
    Timed,
    Logs,
    /// This and the next are for version 3.
    Prompt,
    Effects,
}

fn variable(name: &str) -> Expression {
    Expression::Variable(name.to_owned())
}

fn binary(left: Expression, operator: &str, right: Expression) -> Expression {
    Expression::Binary(left.into(), operator.to_owned(), right.into())
}

/// `None` if languages would rightly disagree about it.
fn program(version: Version, name: &str, body: Vec<Statement>, looks: &[([u8; 2], Look)]) -> Option<Program> {
    let check = |&(arguments, look): &([u8; 2], Look)| {
        let Observation { ending, last_logged, last_recorded } = evaluator::observe(&body, arguments).ok()?;
        let expectation = match (ending, look) {
            (Exit::Failure(code), Look::Exact) => Expectation::FailsWith(code),
            (Exit::Failure(_), Look::Effects) => Expectation::FailsSomehow,
            (Exit::Failure(_), _) => Expectation::Fails,
            (Exit::Value(value), Look::Exact) => Expectation::Equals(value),
            (_, Look::Timed) => Expectation::Quick,
            (_, Look::Prompt) => Expectation::Prompt,
            (_, Look::Logs) => last_logged.map_or(Expectation::Runs, Expectation::Logs),
            (_, Look::Effects) => last_recorded.map_or(Expectation::Runs, Expectation::Records),
            _ => Expectation::Runs,
        };
        Some(Check { arguments, expectation })
    };
    let program =
        Program { name: name.to_owned(), tests: looks.iter().map(check).collect::<Option<_>>()?, body };
    evaluator::verdicts(&program, version).is_ok().then_some(program)
}

/// The constructs in `program` that a language may lack.
pub fn needs(program: &Program) -> Vec<&'static str> {
    let of_statement = |statement: &Statement| match statement {
        Raise(_) => Some(neutral::RAISE),
        Recover(_) => Some(neutral::RECOVER),
        Rethrow => Some(neutral::RETHROW),
        Emit(_) => Some(neutral::EMIT),
        While(..) => Some(neutral::WHILE),
        Match => Some(neutral::MATCH),
        Refuse => Some(neutral::REFUSE),
        _ => None,
    };
    let is_timed =
        program.tests.iter().any(|test| matches!(test.expectation, Expectation::Quick | Expectation::Prompt));
    evaluator::statements(&program.body)
        .into_iter()
        .filter_map(of_statement)
        .chain(is_timed.then_some(neutral::TIMING))
        .collect()
}

pub fn corpus(version: Version) -> Vec<Program> {
    match version {
        Version::Two => corpus_of_version_2(),
        Version::Three => corpus_of_version_3(),
        Version::Four => corpus_of_version_4(),
    }
}

/// Every verdict that a level can have.
fn corpus_of_version_2() -> Vec<Program> {
    use Look::{Exact, Logs, Loose, Timed};
    let program = |name, body, looks: &[_]| program(Version::Two, name, body, looks);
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

/// A proof and a gap for each operator that version 3 adds.
fn corpus_of_version_3() -> Vec<Program> {
    use Look::{Effects, Exact, Loose, Prompt, Timed};
    let program = |name, body: Vec<_>, looks: &[_]| {
        program(Version::Three, name, [body, vec![Return(variable("total"))]].concat(), looks)
    };
    let (total, b) = (|| variable("total"), || variable("b"));
    let is_large = || binary(variable("a"), ">", Expression::Number(5));
    let both = || Expression::Chain("and".into(), vec![is_large(), binary(b(), "!=", total())]);
    let capped = || Assign(Expression::Capped(b().into()));
    let stopping = || Repeat(2, vec![Assign(binary(total(), "+", b())), If(is_large(), vec![Break])]);
    let programs = [
        program(
            "limited",
            vec![If(both(), vec![capped()])],
            &[([6, 9], Exact), ([5, 2], Exact), ([7, 7], Exact)],
        ),
        program("unlimited", vec![If(both(), vec![capped()])], &[([8, 2], Exact)]),
        program("with_effect", vec![Record(b())], &[([3, 4], Effects), ([3, 4], Prompt)]),
        program("unrecorded", vec![Record(b())], &[([3, 4], Timed)]),
        program("stopped", vec![stopping()], &[([6, 1], Exact), ([5, 1], Exact)]),
        program("unstopped", vec![stopping()], &[([7, 1], Loose)]),
        program("refused", vec![If(is_large(), vec![Raise(3)])], &[([7, 1], Exact)]),
        program("vague", vec![If(is_large(), vec![Raise(3)]), Rethrow], &[([7, 1], Effects)]),
        program("recovered", vec![Recover(b())], &[([7, 1], Exact)]),
        program("hidden", vec![Recover(b()), If(is_large(), vec![Raise(3)])], &[([7, 1], Loose)]),
        program("guarded", vec![If(is_large(), vec![Emit("large".into())])], &[([7, 1], Exact)]),
    ];
    programs.into_iter().flatten().collect()
}

/// A proof and both gaps for each operator of version 4 that needs no declaration and no framework.
fn corpus_of_version_4() -> Vec<Program> {
    let ways = [("exact", 7, Look::Exact), ("loose", 7, Look::Loose), ("missed", 2, Look::Exact)];
    let programs = [("lookup", Lookup), ("pattern", Match), ("refusal", Refuse)].map(|(name, statement)| {
        let is_large = binary(variable("a"), ">", Expression::Number(5));
        let body = vec![If(is_large, vec![statement]), Return(variable("total"))];
        ways.map(|(way, a, look)| {
            program(Version::Four, &format!("{way}{name}"), body.clone(), &[([a, 1], look)])
        })
    });
    programs.into_iter().flatten().flatten().collect()
}

/// One whose mutant never ends.
pub fn looping() -> Vec<Program> {
    let count_down = Assign(binary(variable("total"), "-", Expression::Number(1)));
    let body = vec![
        While(binary(variable("total"), ">", variable("b")), vec![count_down]),
        Return(variable("total")),
    ];
    Vec::from_iter(program(Version::Two, "countdown", body, &[([4, 1], Look::Exact)]))
}

/// Programs that need none of the constructs in `lacking`.
pub fn generated(version: Version, lacking: Vec<String>) -> impl Strategy<Value = Program> {
    let new = u32::from(version == Version::Three);
    let name = || select(&["a", "b", "total"][..]).prop_map(variable);
    let atom = || prop_oneof![name(), (1..9u8).prop_map(Expression::Number)];
    let arithmetic = || select(&["+", "-", "*", "/"][..]);
    let simple =
        || (name(), arithmetic(), atom()).prop_map(|(left, operator, right)| binary(left, operator, right));
    let compound =
        || (simple(), arithmetic(), atom()).prop_map(|(left, operator, right)| binary(left, operator, right));
    let capped = || simple().prop_map(|argument| Expression::Capped(argument.into()));
    let value = || prop_oneof![3 => simple(), 1 => compound(), new => capped()];
    let comparison = || {
        (name(), select(&["<", "<=", ">", ">=", "==", "!="][..]), atom())
            .prop_map(|(left, operator, right)| binary(left, operator, right))
    };
    let chain = (select(&["and", "or"][..]), vec(comparison(), 2..4))
        .prop_map(|(operator, operands)| Expression::Chain(operator.into(), operands));
    let plain = || {
        let emit = select(&["alpha", "beta"][..]).prop_map(|word| Emit(word.into()));
        prop_oneof![
            4 => value().prop_map(Assign),
            3 => emit,
            2 => atom().prop_map(Recover),
            1 => Just(Rethrow),
            3 * new => value().prop_map(Record),
        ]
    };
    let last = prop_oneof![plain(), name().prop_map(Return), (1..9u8).prop_map(Raise)];
    let condition = prop_oneof![2 => comparison(), 1 => chain];
    let statement = prop_oneof![
        3 => plain(),
        3 => (condition, last).prop_map(|(condition, inner)| If(condition, vec![inner])),
        1 => (1..4u8, plain()).prop_map(|(times, inner)| Repeat(times, vec![inner])),
        new => (plain(), comparison()).prop_map(|(inner, stop)| Repeat(2, vec![inner, If(stop, vec![Break])])),
    ];
    let result = proptest::option::of((arithmetic(), atom()));
    let look = prop_oneof![
        4 => Just(Look::Exact),
        2 => Just(Look::Loose),
        2 => Just(Look::Logs),
        1 - new => Just(Look::Timed),
        new => Just(Look::Prompt),
        3 * new => Just(Look::Effects),
    ];
    (vec(statement, 0..3), result, vec(([1..10u8, 1..10u8], look), 0..4)).prop_filter_map(
        "it is not portable",
        move |(mut body, result, looks)| {
            body.push(Return(
                result.map_or(variable("total"), |(operator, right)| {
                    binary(variable("total"), operator, right)
                }),
            ));
            program(version, "sample", body, &looks)
                .filter(|program| !needs(program).iter().any(|need| lacking.iter().any(|lack| lack == need)))
        },
    )
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use sm_rubric::Verdict;

    use super::*;

    fn cells(version: Version) -> BTreeSet<(&'static str, Verdict)> {
        corpus(version).iter().flat_map(|program| evaluator::verdicts(program, version).unwrap()).collect()
    }

    #[test]
    fn the_corpus_has_every_verdict_that_a_level_can_have() {
        // Four mutation levels with proof and both gaps, the bare `raise`, and the two of timing.
        assert_eq!((corpus(Version::Two).len(), cells(Version::Two).len()), (15, 4 * 3 + 1 + 2));
    }

    #[test]
    fn the_corpus_has_a_proof_and_a_gap_for_each_new_operator() {
        let cells = cells(Version::Three);
        let new = "change-result drop-effect force-condition shift-boundary unwrap-call nudge-value drop-jump \
            swap-error drop-raise raise-again";
        for operator in new.split(' ') {
            let verdicts = [Verdict::Proven, Verdict::GapUnasserted];
            assert!(verdicts.iter().all(|&verdict| cells.contains(&(operator, verdict))), "{operator}");
        }
        assert!(cells.contains(&("delay", Verdict::Proven)));
        assert_eq!(self::cells(Version::Four).len(), 3 * 3);
    }
}
