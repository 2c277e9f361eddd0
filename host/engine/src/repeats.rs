//! Decides whether to believe how a run ended, or to repeat it because that may have been chance.

use sm_sdk::End;

use crate::locks::Isolation;

/// What is known about a run that has just ended.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub end: End,
    /// How often the same run has ended this way before, in the same test.
    pub times_before: usize,
    /// What it had to itself.
    pub isolation: Isolation,
    /// Whether another run used the shared files and ports while it went on.
    pub met_another: bool,
    /// How often a mutant's failure in this test must happen again while nothing else runs.
    pub quiet_repeats: usize,
    /// Whether there are more runners than processors.
    pub is_crowded: bool,
}

/// What a repeat of the run must have to itself. `None` if the run is to be believed.
pub fn repeat_with(ending: Ending) -> Option<Isolation> {
    let Ending { end, times_before, isolation, .. } = ending;
    let is_first = times_before == 0;
    let needed = match end {
        End::Passed => return None,
        // Other runs may have taken the processors, or the memory.
        End::OutOfTime if is_first && ending.is_crowded => Isolation::Everything,
        End::Crashed if is_first => Isolation::Everything,
        End::Failed if times_before < ending.quiet_repeats => Isolation::Everything,
        _ if ending.met_another => Isolation::Resources,
        // It was refused a file only because other runs might have been using it.
        End::Refused if isolation == Isolation::None => Isolation::Resources,
        // The repeat gets more time.
        End::OutOfTime if is_first => isolation,
        _ => return None,
    };
    Some(needed.max(isolation))
}

#[cfg(test)]
mod tests {
    use End::{Crashed, Failed, OutOfCpu, OutOfTime, Passed, Refused};
    use Isolation::{Everything, Resources};

    use super::*;

    #[test]
    fn each_ending_is_believed_or_repeated() {
        let first = |end| Ending {
            end,
            times_before: 0,
            isolation: Isolation::None,
            met_another: false,
            quiet_repeats: 0,
            is_crowded: false,
        };
        let load_sensitive = |times_before| Ending { times_before, quiet_repeats: 2, ..first(Failed) };
        let table = [
            (Ending { met_another: true, ..first(Passed) }, None),
            (first(Failed), None),
            (first(OutOfCpu), None),
            (Ending { met_another: true, ..first(Failed) }, Some(Resources)),
            (load_sensitive(0), Some(Everything)),
            (load_sensitive(1), Some(Everything)),
            (load_sensitive(2), None),
            (first(Crashed), Some(Everything)),
            (Ending { times_before: 1, ..first(Crashed) }, None),
            (first(OutOfTime), Some(Isolation::None)),
            (Ending { isolation: Resources, ..first(OutOfTime) }, Some(Resources)),
            (Ending { is_crowded: true, ..first(OutOfTime) }, Some(Everything)),
            (Ending { times_before: 1, is_crowded: true, ..first(OutOfTime) }, None),
            (Ending { isolation: Everything, met_another: true, ..first(Failed) }, Some(Everything)),
            (first(Refused), Some(Resources)),
            (Ending { isolation: Resources, ..first(Refused) }, None),
        ];
        for (ending, expected) in table {
            assert_eq!(repeat_with(ending), expected, "{ending:?}");
        }
    }
}
