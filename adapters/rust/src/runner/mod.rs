//! A session: one build for all its pool, and another for each mutant that has no switch.

mod baseline;
mod building;
mod cargo;
mod harness;
mod programs;
mod running;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use baseline::{Build, DOCTESTS};
use building::Edited;
use cargo::Cargo;
pub use cargo::compiler;
use harness::Harness;
use programs::Programs;
use running::Running;
use sm_sdk::{
    Baseline, BaselineRequest, Cancel, Edit, End, Error, Limits, Overlay, Result, Run, RunReport, Session,
    Start, Suite,
};

use crate::weave::{Way, Weave};

type Shared = Mutex<Option<Arc<Build>>>;

/// The build of each pool that is open, once its baseline has been taken.
static POOLS: Mutex<Vec<(u64, Weak<Shared>)>> = Mutex::new(Vec::new());

/// How many times as long as on the real code rustdoc may take.
const DOCTEST_PATIENCE: f64 = 10.0;

pub struct CargoSession {
    suite: Suite,
    cancel: Cancel,
    shared: Arc<Shared>,
    /// Its own build of the switches, if that of the pool is bound to another sandbox.
    own: OnceLock<(Programs, Cargo)>,
    plain: Option<Plain>,
}

/// The last build of mutants that were written into their files.
struct Plain {
    cargo: Cargo,
    mutants: Vec<Overlay>,
    /// The compiler's first error, if they did not build.
    programs: std::result::Result<Programs, String>,
}

impl CargoSession {
    pub fn open(suite: Suite, cancel: Cancel) -> Self {
        let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
        pools.retain(|(_, shared)| shared.strong_count() > 0);
        let found =
            pools.iter().find(|(pool, _)| *pool == suite.pool).and_then(|(_, shared)| shared.upgrade());
        let shared = found.unwrap_or_default();
        pools.push((suite.pool, Arc::downgrade(&shared)));
        Self { suite, cancel, shared, own: OnceLock::new(), plain: None }
    }

    fn switched<'a>(&'a self, build: &'a Build) -> Result<&'a Programs> {
        if !build.is_bound || build.programs.are_of(&self.suite) {
            return Ok(&build.programs);
        }
        if let Some((programs, _)) = self.own.get() {
            return Ok(programs);
        }
        let (cargo, notes) = (
            Cargo::new(&self.suite, &self.cancel, Some(&build.cargo.target))?,
            self.suite.scratch.join("unread"),
        );
        let (artifacts, _edited) =
            building::build_woven(&cargo, &self.suite, &mut build.weaves.clone(), &notes)?;
        let programs = Programs::capture(&cargo, &self.suite, &artifacts, &notes)?;
        Ok(&self.own.get_or_init(|| (programs, cargo)).0)
    }

    /// Writes `mutants` into their files, and builds and tests those as one would by hand.
    fn run_alone(&mut self, build: &Build, mutants: &[Overlay], run: &Run) -> Result<RunReport> {
        let (suite, cancel) = (&self.suite, &self.cancel);
        let text_of = |weave: &Weave| {
            let own = mutants.iter().filter(|mutant| mutant.path == weave.path);
            Edit::apply(&Vec::from_iter(own.flat_map(|mutant| mutant.edits.clone())), &weave.text)
        };
        let last = self.plain.take();
        // Those of the last build are written too, since the host may have given them their old times back.
        let paths = BTreeSet::from_iter(
            last.iter().flat_map(|last| &last.mutants).chain(mutants).map(|mutant| &*mutant.path),
        );
        let changed = build.weaves.iter().filter(|weave| paths.contains(&*weave.path));
        let texts = changed.map(|weave| Ok((&*weave.path, text_of(weave)?))).collect::<Result<Vec<_>>>()?;
        let _edited = Edited::write(suite, texts.iter().map(|(path, text)| (*path, &**text)))?;
        let plain = self.plain.insert(match last {
            Some(last) if last.mutants == mutants => last,
            last => {
                let cargo = last.map_or_else(
                    || Cargo::new(suite, cancel, Some(&build.cargo.target)),
                    |last| Ok(last.cargo),
                )?;
                let programs =
                    match building::build(&cargo, &suite.project.root, &suite.scratch.join("unread"))? {
                        Ok(artifacts) => Ok(build.programs.rebuilt(
                            suite,
                            &artifacts,
                            [&build.cargo.target, &cargo.target],
                        )),
                        Err(refusal) => {
                            Err(refusal.first_error().ok_or_else(|| refusal.explained())?.to_owned())
                        }
                    };
                Plain { cargo, mutants: mutants.to_vec(), programs }
            }
        });
        let programs = match &plain.programs {
            Ok(programs) => programs,
            Err(detail) => {
                return Ok(RunReport { end: End::NotBuilt, detail: detail.clone(), ..Default::default() });
            }
        };
        let mut running = Running {
            harness: Harness { suite, cancel, programs },
            build,
            run,
            report: passing(Start::Fresh),
        };
        running.tests(&[], None)?;
        if running.report.end == End::Passed && build.has_doctests && running.is_asked_for(DOCTESTS) {
            let seconds =
                run.limits.wall_seconds.map(|own| own + DOCTEST_PATIENCE * build.programs.doctest_seconds);
            let ran = running.harness.run(plain.cargo.test(&["--doc"]), "", &Limits::wall(seconds))?;
            running.note(&ran, Some(DOCTESTS), 1);
        }
        Ok(running.report)
    }
}

fn passing(start: Start) -> RunReport {
    RunReport { end: End::Passed, loaded: true, start, ..Default::default() }
}

/// The module of `mutant`, its arm, and what has become of it.
fn way_of<'a>(build: &'a Build, mutant: &Overlay) -> Option<(&'a Weave, usize, &'a Way)> {
    let weave = build.weaves.iter().find(|weave| weave.path == mutant.path)?;
    let index = weave.mutants.iter().position(|(edits, _)| *edits == mutant.edits)?;
    Some((weave, index + 1, &weave.mutants[index].1))
}

/// The mutants that `overlay` is made of. The host joins several when it looks for those that fail only together.
fn parts(build: &Build, overlay: &Overlay) -> Vec<Overlay> {
    let part = |edit: &Edit| Overlay { edits: vec![edit.clone()], ..overlay.clone() };
    let parts = Vec::from_iter(overlay.edits.iter().map(part));
    let is_switched = |part: &Overlay| matches!(way_of(build, part), Some((.., Way::Switched(_))));
    if way_of(build, overlay).is_none() && parts.iter().all(is_switched) {
        parts
    } else {
        vec![overlay.clone()]
    }
}

impl Session for CargoSession {
    fn baseline(&mut self, request: &BaselineRequest) -> Result<Baseline> {
        let mut shared = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        *shared = None;
        let (build, baseline) = baseline::take(&self.suite, &self.cancel, request)?;
        *shared = Some(Arc::new(build));
        Ok(baseline)
    }

    fn run(&mut self, run: &Run) -> Result<RunReport> {
        let build = self.shared.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let build = build.ok_or_else(|| Error::fault("its tests have not been built"))?;
        // The host then asks only whether the switches are to blame.
        if build.is_red {
            // Cargo sees that the switches are gone only if the files are new.
            let _real =
                Edited::write(&self.suite, build.weaves.iter().map(|weave| (&*weave.path, &*weave.text)))?;
            // Cargo would also run the tests that the user has left out.
            let is_whole = self.suite.tests.is_empty() && self.suite.skip.is_empty();
            let end = if is_whole { build.cargo.run(&build.cargo.test(&[]))?.0.end } else { End::Failed };
            return Ok(RunReport { end, ran: 1, ..passing(Start::Fresh) });
        }
        // One switch inside another would never be reached, so such mutants take turns.
        let (mut turns, mut alone) = (vec![Vec::<(&Weave, usize, usize)>::new()], Vec::new());
        for mutant in run.overlay.iter().flat_map(|overlay| parts(&build, overlay)).chain(run.carried.clone())
        {
            match way_of(&build, &mutant) {
                Some((weave, arm, &Way::Switched(point)))
                    if run.start != Start::Fresh || run.overlay.is_none() =>
                {
                    let is_apart = |&(other, own, _): &(&Weave, usize, usize)| {
                        let (one, two) = (weave.points[point].span, other.points[own].span);
                        other.first != weave.first || !(one.contains(two) || two.contains(one))
                    };
                    match turns.iter_mut().find(|turn| turn.iter().all(is_apart)) {
                        Some(turn) => turn.push((weave, point, arm)),
                        None => turns.push(vec![(weave, point, arm)]),
                    }
                }
                _ => alone.push(mutant),
            }
        }
        if !alone.is_empty() {
            let report = self.run_alone(&build, &alone, run)?;
            if report.end != End::Passed || turns[0].is_empty() {
                return Ok(report);
            }
        }
        let harness = Harness { suite: &self.suite, cancel: &self.cancel, programs: self.switched(&build)? };
        let _candidates = Edited::write(&self.suite, [])?;
        let mut running = Running { harness, build: &build, run, report: passing(run.start) };
        for turn in turns {
            let switches = Vec::from_iter(turn.iter().map(|(weave, point, arm)| (weave.first + point, *arm)));
            let is_lone = run.overlay.is_some() && switches.len() == 1;
            running.tests(&switches, is_lone.then(|| switches[0].0))?;
        }
        // The tests that do not reach a mutant have passed as they did on the real code.
        Ok(RunReport { ran: running.report.ran.max(1), ..running.report })
    }
}
