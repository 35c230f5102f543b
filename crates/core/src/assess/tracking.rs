//! How far a paced or ordered resource is with its revision.

use rollout_base::fault::Fault;
use rollout_expr::Bindings;
use rollout_wire::{Document, Text, Value};

use crate::{
    call::Call,
    input::Pacing,
    kube::{
        health::{Verdict, is_catching_up},
        mirror::fingerprint,
        names,
        record::{Progress, Record},
        reports::{CONDITION_COST, MANIFEST, Reports, ready_since},
    },
    render::Composed,
};

#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct Tracked {
    /// Its updates are paced or ordered. Otherwise only removals wait for them.
    pub waits_its_turn: bool,
    pub standing: Standing,
    /// At the revision that it has, which may not be the wanted one.
    pub health: Health,
    pub wanted_revision: Option<Text>,
    pub live_revision: Option<Text>,
    pub record: Option<Record>,
    /// With what this call has learnt. `None` without a record.
    pub progress: Option<Progress>,
    /// Fingerprints of the failures that it reports now, old or new.
    pub failures: Vec<String>,
    /// When it fails, unless it settles first.
    pub deadline: Option<i64>,
    pub is_reconcile_paused: bool,
    /// Someone has deleted it, so it is about to be created again.
    pub is_terminating: bool,
    /// It is not ready, but nothing says that it is out of service.
    is_catching_up: bool,
    /// It is ready, and so is what it wraps.
    is_up: bool,
    /// When its readiness last changed. Known only while a soak may follow.
    ready_since: Option<i64>,
    /// It has settled, and its label does not say so yet.
    pub has_just_settled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Missing,
    Current,
    Outdated,
    /// It is live, and its wanted body is not known.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    Settled,
    /// On its way. `why` completes "which …".
    InFlight {
        is_ready: bool,
        why: String,
    },
    /// It failed on its way.
    Failed,
    /// It had settled, and is unready or failing now.
    Degraded,
}

impl Tracked {
    /// Whether it is at its wanted revision, and has settled there at some time.
    pub fn has_arrived(&self) -> bool {
        self.standing == Standing::Current
            && matches!(self.health, Health::Settled | Health::Degraded)
    }

    /// It had settled, and is ready still, whatever failure it reports.
    pub fn still_serves(&self) -> bool {
        self.health == Health::Degraded && (self.is_up || self.is_catching_up)
    }

    /// It is not ready, and has not been at the revision that it has.
    pub fn has_never_served(&self) -> bool {
        matches!(self.health, Health::InFlight { .. } | Health::Failed) && !self.is_up
    }

    /// The time from which a soak counts. A member that has turned ready again starts anew.
    pub fn steady_since(&self) -> Option<i64> {
        self.progress.map(|it| it.settled.unwrap_or(it.landed)).max(self.ready_since)
    }

    pub fn is_down(&self) -> bool {
        match self.health {
            Health::Settled => false,
            // A repair skips the stages, which a late report or a scale-up does not justify.
            Health::InFlight { .. } | Health::Degraded if self.is_catching_up => {
                !self.failures.is_empty()
            }
            Health::InFlight { is_ready, .. } => !is_ready || !self.failures.is_empty(),
            Health::Failed | Health::Degraded => true,
        }
    }
}

/// What the resource's paced groups ask of it. All of them must agree that it has settled.
#[derive(Clone, Default)]
pub struct Tests<'a> {
    pub pacings: Vec<&'a Pacing>,
    /// In seconds.
    pub deadline: Option<i64>,
    /// `updatedWhen` is about a revision that it has yet to get, and so plays no part.
    pub is_before_update: bool,
}

/// What a live resource's marks say of it.
#[derive(Default)]
pub struct Memory {
    pub revision: Option<Text>,
    pub record: Option<Record>,
    pub progress: Option<Progress>,
}

impl Memory {
    fn read(live: &Document) -> Result<Self, String> {
        let Some(revision) = live.annotation(names::REVISION) else { return Ok(Self::default()) };
        let record = Record::read(live, &revision)?;
        let progress = if record.is_some() { Progress::read(live, &revision)? } else { None };
        Ok(Self { revision: Some(revision), record, progress })
    }
}

pub fn judge(
    call: &mut Call,
    resource: &Composed,
    readiness: Verdict,
    tests: &Tests,
) -> Result<Tracked, Fault> {
    let memory = resource.live.map(Memory::read).transpose().map_err(|why| resource.fault(why))?;
    judge_by_memory(call, resource, memory.unwrap_or_default(), readiness, tests)
}

pub fn judge_by_memory(
    call: &mut Call,
    resource: &Composed,
    memory: Memory,
    readiness: Verdict,
    tests: &Tests,
) -> Result<Tracked, Fault> {
    let mut tracked = Tracked {
        waits_its_turn: resource.waits_its_turn,
        standing: Standing::Missing,
        health: Health::Settled,
        wanted_revision: resource.revision.clone(),
        live_revision: None,
        record: None,
        progress: None,
        failures: Vec::new(),
        deadline: None,
        is_reconcile_paused: false,
        is_terminating: false,
        is_catching_up: false,
        is_up: false,
        ready_since: None,
        has_just_settled: false,
    };
    let Some(live) = resource.live else { return Ok(tracked) };
    let conditions = live.list(&["status", "conditions"]).len();
    call.budget.spend(100 + live.wire_len() / 64 + CONDITION_COST * conditions)?;
    tracked.live_revision = memory.revision;
    tracked.standing = match &resource.revision {
        None => Standing::Unknown,
        wanted if *wanted == tracked.live_revision => Standing::Current,
        Some(_) => Standing::Outdated,
    };
    let reports = Reports::read(live);
    let first_sight = Progress {
        generation: whole(reports.generation),
        landed: call.now,
        settled: None,
        passed: false,
    };
    tracked.progress = memory.record.is_some().then(|| memory.progress.unwrap_or(first_sight));
    tracked.record = memory.record;
    tracked.is_reconcile_paused = reports.is_reconcile_paused;
    tracked.failures = failures(call, live, &reports, tests)?;
    tracked.is_terminating = live.is_being_deleted();
    let is_ready = readiness.is_ok() && !tracked.is_terminating;
    tracked.is_up = is_ready && reports.wrapped.is_ok();
    let had_settled = tracked.progress.is_some_and(|progress| progress.settled.is_some());
    let mut admissions = tracked.record.iter().flat_map(|record| record.groups.values());
    let is_on_trial =
        admissions.any(|it| it.gated) && tracked.progress.is_some_and(|it| !it.passed);
    if is_on_trial {
        tracked.ready_since = ready_since(live);
    }
    tracked.is_catching_up = !tracked.is_terminating
        && match readiness {
            // A restore drops the status.
            Err(_) if had_settled && reports.is_silent => true,
            Ok(()) => is_catching_up(&live.map(&MANIFEST).unwrap_or_default(), reports.wrapped),
            Err(_) => is_catching_up(live, readiness),
        };
    tracked.health = health(call, live, is_ready, &tracked, &reports, tests)?;

    let unready_since = tracked.steady_since().filter(|_| is_on_trial && !tracked.still_serves());
    let in_flight_since = match (&mut tracked.progress, &tracked.health) {
        (Some(progress), Health::Settled) if !had_settled => {
            progress.settled = Some(call.now);
            tracked.has_just_settled = true;
            None
        }
        (Some(progress), Health::InFlight { .. }) => Some(progress.landed),
        (Some(_), Health::Degraded) => unready_since,
        _ => None,
    };
    let timed = in_flight_since.zip(tests.deadline).filter(|_| !reports.is_reconcile_paused);
    tracked.deadline = timed.map(|(since, seconds)| since.saturating_add(seconds));
    if tracked.deadline.is_some_and(|deadline| deadline <= call.now) {
        tracked.health = Health::Failed;
    }
    Ok(tracked)
}

fn failures(
    call: &mut Call,
    live: &Document,
    reports: &Reports,
    tests: &Tests,
) -> Result<Vec<String>, Fault> {
    let own_tests = || tests.pacings.iter().filter_map(|pacing| pacing.failed_when.as_ref());
    let uses_default = own_tests().count() < tests.pacings.len().max(1);
    let mut failures = if uses_default { reports.failures.clone() } else { Vec::new() };
    for test in own_tests().filter(|_| !reports.is_reconcile_paused) {
        if call.or_warn(test.holds_yet(&call.evaluator, &Bindings::object(live)), false)? {
            failures.push(fingerprint(&live.get("status").unwrap_or(Value::Null)));
        }
    }
    Ok(failures)
}

fn health(
    call: &mut Call,
    live: &Document,
    is_ready: bool,
    tracked: &Tracked,
    reports: &Reports,
    tests: &Tests,
) -> Result<Health, Fault> {
    let is_up = tracked.is_up;
    if tracked.progress.is_some_and(|progress| progress.settled.is_some()) {
        return Ok(if is_up && tracked.failures.is_empty() {
            Health::Settled
        } else {
            Health::Degraded
        });
    }
    // Late initialization and references raise the generation afterwards, and a restore lowers it.
    let landed = tracked
        .progress
        .map_or(reports.generation, |it| reports.generation.min(it.generation.into()));
    let old_failures = tracked.record.as_ref().map_or(&[][..], |record| &record.failures);
    let is_new = |failure| !old_failures.contains(failure);
    if reports.synced_generation >= landed && tracked.failures.iter().any(is_new) {
        return Ok(Health::Failed);
    }
    let why = if reports.synced_generation.min(reports.ready_generation) < landed {
        Some("has not reported on its new spec".to_owned())
    } else if !tracked.failures.is_empty() {
        Some("still reports an earlier failure".to_owned())
    } else if let Err(why) = reports.wrapped.and(reports.activity).and(if is_ready {
        Ok(())
    } else {
        Err("is not ready")
    }) {
        Some(why.to_owned())
    } else {
        unmet_test(call, live, tracked, tests)?
    };
    Ok(why.map_or(Health::Settled, |why| Health::InFlight { is_ready: is_up, why }))
}

/// `updatedWhen`, or else whether the cloud shows the change.
fn unmet_test(
    call: &mut Call,
    live: &Document,
    tracked: &Tracked,
    tests: &Tests,
) -> Result<Option<String>, Fault> {
    if tests.is_before_update {
        return Ok(None);
    }
    let own_tests = || tests.pacings.iter().filter_map(|pacing| pacing.updated_when.as_ref());
    for test in own_tests() {
        let holds =
            call.or_warn(test.holds_yet(&call.evaluator, &Bindings::object(live)), false)?;
        if !holds && !test.assume(&call.evaluator) {
            return Ok(Some("does not pass updatedWhen".to_owned()));
        }
    }
    let mut mirrored =
        tracked.record.iter().filter(|_| own_tests().count() == 0).flat_map(|it| &it.mirrored);
    let lagging = mirrored.find(|field| field.lags(live));
    Ok(lagging.map(|field| format!("still shows the old status.atProvider.{}", field.path)))
}

/// A generation as the label stores it.
pub fn whole(generation: f64) -> u32 {
    rollout_wire::whole_number(generation)
        .and_then(|whole| whole.try_into().ok())
        .unwrap_or(u32::MAX)
}
