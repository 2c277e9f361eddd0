//! Which survivors are spared, and which stand for others in the gaps' run.

use std::collections::BTreeSet;

use sm_model::Outcome;
use sm_sdk::Reach;

use super::Scene;
use crate::ledger::Ledger;
use crate::mutation::Mutation;
use crate::step::Step;

const SEARCHED: Step = Step::Gaps { was_searched: true };
const UNSEARCHED: Step = Step::Gaps { was_searched: false };
const SURVIVED: Step = Step::Done(Outcome::Survived, None);

/// Gives `look` a ledger of one cell with two sites. Each of `mutants` is the index of its site, its step, and a letter:
/// `r` if tests run it, `u` if coverage has not seen that, and `i` if it is a condition that is forced the way it goes anyway.
fn with_ledger<T>(
    verdicts_only: bool,
    mutants: &[(usize, Step, char)],
    look: impl FnOnce(&mut Ledger<'_>) -> T,
) -> T {
    let never = Reach::default();
    Scene::new("def f\n  a + b + c\n", &[&[0]]).with_parts(|_, modules, all| {
        let mutation = |&(site, _, kind): &(usize, Step, char)| Mutation {
            is_exercised: kind != 'u',
            reach: if kind == 'r' { all[site].reach } else { &never },
            ..all[site].clone()
        };
        let mutations = Vec::from_iter(mutants.iter().map(mutation));
        let mut ledger = Ledger::new(modules, &mutations, verdicts_only);
        mutants.iter().enumerate().for_each(|(index, (_, step, _))| ledger.set(index, step.clone()));
        look(&mut ledger)
    })
}

/// For each mutant: `M` or `m` if it is to run, searched or not, `v` if another vouches for it, and else `-`.
fn chosen(verdicts_only: bool, mutants: &[(usize, Step, char)]) -> String {
    let all = BTreeSet::from_iter(0..mutants.len());
    let (members, vouched) = with_ledger(verdicts_only, mutants, |ledger| ledger.choose_gaps(&all));
    let letter = |&index: &usize| match members.iter().find(|member| member.0 == index) {
        Some((_, true)) => 'M',
        Some(_) => 'm',
        None => ['-', 'v'][usize::from(vouched.contains(&index))],
    };
    all.iter().map(letter).collect()
}

fn unknown() -> Step {
    Step::unknown("why")
}

#[test]
fn a_mutant_is_spared_only_while_another_of_its_cell_survives() {
    with_ledger(true, &[(0, SEARCHED, 'r'), (1, Step::Unbroken, 'r'), (1, SURVIVED, 'u')], |ledger| {
        assert_eq!([0, 1].map(|index| ledger.can_spare(index)), [false, true]);
        ledger.set(1, SURVIVED);
        ledger.set(0, Step::Unbroken);
        assert_eq!([0, 1].map(|index| ledger.can_spare(index)), [true, false]);
        ledger.set(1, Step::Unbroken);
        assert!(!ledger.can_spare(0));
    });
}

#[test]
fn a_site_counts_as_noticed_only_if_coverage_has_missed_it() {
    let noticed =
        with_ledger(false, &[(0, unknown(), 'u'), (1, unknown(), 'r')], |ledger| ledger.noticed_sites());
    assert_eq!(noticed, [(0, 0)].into());
}

#[test]
fn one_searched_survivor_runs_for_its_site_and_each_unsearched_one_for_itself() {
    assert_eq!(chosen(false, &[(0, SEARCHED, 'r'), (0, SEARCHED, 'r'), (1, SEARCHED, 'r')]), "M-M");
    assert_eq!(chosen(false, &[(0, UNSEARCHED, 'r'), (0, UNSEARCHED, 'r'), (0, SURVIVED, 'r')]), "mm-");
    assert_eq!(chosen(false, &[(0, SURVIVED, 'r'), (0, SEARCHED, 'r'), (1, SEARCHED, 'r')]), "-vM");
}

#[test]
fn a_condition_that_is_forced_in_vain_vouches_for_nothing() {
    assert_eq!(chosen(false, &[(0, SURVIVED, 'i'), (0, SEARCHED, 'r')]), "-M");
}

#[test]
fn one_mutant_runs_for_a_site_that_coverage_missed_until_a_test_notices_one() {
    assert_eq!(chosen(false, &[(0, UNSEARCHED, 'u'), (0, UNSEARCHED, 'u')]), "m-");
    assert_eq!(chosen(false, &[(0, UNSEARCHED, 'u'), (0, UNSEARCHED, 'u'), (0, unknown(), 'u')]), "mm-");
}

#[test]
fn when_only_verdicts_are_wanted_one_survivor_runs_for_its_cell() {
    assert_eq!(chosen(true, &[(0, SEARCHED, 'r'), (1, SEARCHED, 'r'), (1, UNSEARCHED, 'r')]), "M--");
    assert_eq!(chosen(true, &[(0, SURVIVED, 'r'), (1, SEARCHED, 'r')]), "-v");
    assert_eq!(chosen(true, &[(0, UNSEARCHED, 'r'), (1, UNSEARCHED, 'r')]), "mm");
}
