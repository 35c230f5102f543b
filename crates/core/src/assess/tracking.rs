//! How far a paced or ordered resource is with its revision.

use std::borrow::Cow;

use rollout_base::fault::Fault;
use rollout_expr::Bindings;
use rollout_wire::{Document, Text, Value};

use crate::{
    call::Call,
    input::{DEFAULT_DEADLINE, Pacing},
    kube::{
        cron, earlier_revisions, effect,
        health::Verdict,
        hold,
        mirror::fingerprint,
        names, recognize,
        record::{Progress, Record},
        reports::{CONDITION_COST, Reports, steady_since},
    },
    render::Composed,
};

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct Tracked {
    /// Its updates are paced or ordered. Otherwise only removals wait for them.
    pub waits_its_turn: bool,
    pub standing: Standing,
    /// At the revision that it has, which may not be the wanted one.
    pub health: Health,
    /// What its conditions don't tell of why it has not settled. It completes "which …".
    pub why: Option<Cow<'static, str>>,
    pub wanted_revision: Option<Text>,
    pub live_revision: Option<Text>,
    pub record: Option<Record>,
    /// With what this call has learnt. `None` without a record.
    pub progress: Option<Progress>,
    /// Fingerprints of the failures that it reports now, old or new.
    pub failures: Vec<String>,
    /// One that it still shows, although that is over.
    pub stale_failure: Option<String>,
    /// When its health last changed. Known only where a clock may depend on it.
    pub steady_since: Option<i64>,
    /// When it fails unless it settles, if it is in no paced group.
    pub deadline: Option<i64>,
    /// When it will have been healthy for `settleTime`.
    pub settles_at: Option<i64>,
    /// Its controller is paused, and the wanted body would not resume it.
    pub is_reconcile_paused: bool,
    /// Its update drops a field that Crossplane has yet to own again after a restore.
    pub is_unowned: bool,
    /// Its health says nothing of its revision: it is paused on purpose, or is an XR that got through
    /// its own rollout by a token.
    pub is_no_evidence: bool,
    /// It is an XR that is soaking, awaits approval or is suspended.
    pub is_at_own_gate: bool,
    /// Someone has deleted it, so it is about to be created again.
    pub is_terminating: bool,
    /// It counts as current, because its wanted body would alter nothing but our marks.
    pub is_remarked: bool,
    /// It has no record of an update, so only our marks have brought it to its revision.
    pub has_no_record: bool,
    /// It has neither a revision nor `managedFields`, like one written by hand for `crossplane
    /// render`. So its spec says nothing of what was applied.
    pub is_sketch: bool,
    /// It is a CronJob, and a Job from before its update is still running.
    pub runs_old_job: bool,
    /// It has settled, and its label does not say so yet.
    pub has_just_settled: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Missing,
    Current,
    Outdated,
    /// It is live, and its wanted body is not known.
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Health {
    #[default]
    Settled,
    /// It is on its way, and serves meanwhile.
    Arriving,
    /// It is on its way, and is unready or still reports an earlier failure.
    Starting,
    /// It failed on its way.
    Failed,
    /// It had settled, and is unready now.
    Unready,
    /// It had settled, and reports a failure now.
    Failing,
}

impl Health {
    pub fn is_in_flight(self) -> bool {
        matches!(self, Self::Arriving | Self::Starting)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Failing)
    }

    pub fn is_down(self) -> bool {
        !matches!(self, Self::Settled | Self::Arriving)
    }

    /// Whether it has settled at its revision at some time.
    pub fn has_arrived(self) -> bool {
        matches!(self, Self::Settled | Self::Unready | Self::Failing)
    }
}

impl Tracked {
    /// Whether it is at its wanted revision, and has settled there at some time.
    pub fn has_arrived(&self) -> bool {
        self.standing == Standing::Current && self.health.has_arrived()
    }

    /// Whether it is wanted back at the revision that it had before an update that has not settled.
    pub fn is_reverted(&self) -> bool {
        let base = self.record.as_ref().and_then(|record| record.base.as_deref());
        self.standing == Standing::Outdated
            && !self.health.has_arrived()
            && base == self.wanted_revision.as_deref()
    }

    pub fn is_late(&self, now: i64) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= now)
    }
}

/// What the resource's paced groups ask of it. All of them must agree that it has settled.
#[derive(Clone, Default)]
pub struct Tests<'a> {
    pub pacings: Vec<&'a Pacing>,
    /// An unfinished change has sent it a revision.
    pub is_touched: bool,
    /// What the ledger has as its base in each of them.
    pub bases: Vec<Text>,
}

/// What is known of a live resource's last update. Without `progress`, its status alone counts.
#[derive(Default)]
pub struct LastUpdate {
    pub revision: Option<Text>,
    pub record: Option<Record>,
    pub progress: Option<Progress>,
}

impl LastUpdate {
    fn read(live: &Document, now: i64) -> Result<Self, String> {
        let Some(revision) = live.annotation(names::REVISION) else { return Ok(Self::default()) };
        let Some(record) = Record::read(live, &revision)? else {
            return Ok(Self { revision: Some(revision), ..Self::default() });
        };
        let progress =
            Progress::read(live, &revision)?.unwrap_or_else(|| Progress::first_seen(live, now));
        Ok(Self { revision: Some(revision), record: Some(record), progress: Some(progress) })
    }
}

pub fn judge(
    call: &mut Call,
    resource: &Composed,
    readiness: Verdict,
    tests: &Tests,
) -> Result<Tracked, Fault> {
    let last = resource.live.map(|live| LastUpdate::read(live, call.now)).transpose();
    let mut last = last.map_err(|why| resource.fault(why))?.unwrap_or_default();
    let own = resource.live.and_then(|live| earlier_revisions::of_step(live, call.position()));
    last.revision = own.or(last.revision);
    let mut tracked = judge_since(call, resource, last, readiness, tests)?;
    // Without a revision, what only the live object has may be a later step's. Only a gate is worth
    // an update to find out.
    let has_gate = !tests.pacings.is_empty() || call.input.schedule.is_some();
    let is_first = tracked.live_revision.is_none() && !has_gate;
    // function-patch-and-transform adds the live name to a body, right after its creation.
    let is_new = tracked.progress.is_some_and(Progress::is_of_creation);
    // New marks would make a base of an update that the ledger has missed, and skip its gates.
    let revisions = [&tracked.live_revision, &tracked.wanted_revision].map(Option::as_ref);
    let has_strayed =
        tracked.record.is_some() && tests.bases.iter().any(|it| !revisions.contains(&Some(it)));
    if tracked.standing == Standing::Outdated
        && (tracked.health.has_arrived() || is_new)
        && !tests.is_touched
        && !has_strayed
        && let Some((live, wanted)) = resource.live.zip(resource.wanted_body())
        && (resource.is_as_applied
            || effect::alters_only_marks(live, wanted, &call.xr)
            || is_first && effect::is_fulfilled(live, wanted, &call.xr))
    {
        (tracked.standing, tracked.is_remarked) = (Standing::Current, true);
        if tracked.health.has_arrived() {
            (tracked.record, tracked.progress) = (None, None);
        }
    }
    tracked.has_no_record = tracked.standing == Standing::Current && tracked.record.is_none();
    tracked.is_sketch = tracked.live_revision.is_none()
        && resource.live.is_some_and(|live| live.at(&["metadata", "managedFields"]).is_none());
    tracked.is_unowned = tracked.standing == Standing::Outdated
        && (resource.live.zip(resource.wanted_body()))
            .is_some_and(|(live, wanted)| hold::must_precede_update(live, wanted, &call.xr));
    let updated = resource.live.zip(tracked.progress.filter(|it| !it.is_of_creation()));
    tracked.runs_old_job =
        updated.is_some_and(|(live, it)| cron::runs_job_from_before(live, it.landed));
    let since = match tracked.standing {
        _ if !tests.pacings.is_empty() || tracked.is_at_own_gate => None,
        Standing::Current => {
            tracked.progress.filter(|_| tracked.health.is_in_flight()).map(|it| it.landed)
        }
        _ => call
            .memory
            .ledger
            .refused
            .get(&resource.key)
            .filter(|it| Some(&it.revision) == resource.revision.as_ref())
            .map(|it| it.since),
    };
    tracked.deadline = since.map(|since| since.saturating_add(DEFAULT_DEADLINE));
    Ok(tracked)
}

pub fn judge_since(
    call: &mut Call,
    resource: &Composed,
    last: LastUpdate,
    readiness: Verdict,
    tests: &Tests,
) -> Result<Tracked, Fault> {
    let mut tracked = Tracked {
        waits_its_turn: resource.waits_its_turn,
        wanted_revision: resource.revision.clone(),
        ..Tracked::default()
    };
    let Some((live, reports)) = resource.live.zip(resource.reports()) else { return Ok(tracked) };
    call.budget.spend(100 + live.wire_len() / 64 + CONDITION_COST * reports.conditions)?;
    tracked.standing = match &resource.revision {
        None => Standing::Unknown,
        wanted if *wanted == last.revision => Standing::Current,
        Some(_) => Standing::Outdated,
    };
    (tracked.live_revision, tracked.record, tracked.progress) =
        (last.revision, last.record, last.progress);
    tracked.is_terminating = live.is_being_deleted();
    tracked.steady_since = tests.is_touched.then(|| steady_since(live)).flatten();

    tracked.is_at_own_gate = reports.is_at_gate;
    let is_paused = reports.is_reconcile_paused;
    if let Some(wanted) = resource.wanted_body().filter(|_| is_paused) {
        // A member that the pipeline itself has paused will report nothing more.
        if tracked.standing == Standing::Current && recognize::is_paused(wanted) {
            tracked.settle(call.now);
            tracked.is_no_evidence = true;
            return Ok(tracked);
        }
        tracked.is_reconcile_paused = !effect::governs_pause(live, wanted, &call.xr);
    }
    tracked.failures.clone_from(&reports.failures);
    tracked.stale_failure.clone_from(&reports.stale_failure);
    let judged = add_own_failures(call, live, tests, &mut tracked.failures)?;
    let up = readiness.and(reports.wrapped).and(reports.own_rollout).and(judged);
    let up = if is_paused { Err("is paused") } else { up };
    let up = if tracked.is_terminating { Err("is being deleted") } else { up };
    tracked.why = up.err().filter(|_| readiness.is_ok()).map(Cow::from);
    let is_healthy = up.is_ok() && tracked.failures.is_empty();

    let Some(progress) = tracked.progress.filter(|progress| progress.settled.is_none()) else {
        tracked.health = match (is_healthy, tracked.failures.is_empty()) {
            (true, _) => Health::Settled,
            (false, true) => Health::Unready,
            (false, false) => Health::Failing,
        };
        return Ok(tracked);
    };
    // Late initialization and references raise the generation afterwards, and a restore lowers it.
    let generation = reports.generation.min(progress.generation.into());
    let old_failures = tracked.record.as_ref().map_or(&[][..], |record| &record.failures);
    if reports.synced_generation >= generation
        && tracked.failures.iter().any(|it| !old_failures.contains(it))
    {
        tracked.health = Health::Failed;
        return Ok(tracked);
    }
    tracked.health = if is_healthy { Health::Arriving } else { Health::Starting };
    if !tracked.failures.is_empty() {
        tracked.why = Some("still reports an earlier failure".into());
    } else if is_healthy {
        tracked.why = if reports.synced_generation.min(reports.ready_generation) < generation {
            Some("has not reported on its new spec".into())
        } else if let Err(why) = reports.activity {
            Some(why.into())
        } else {
            tracked.lack_of_evidence(call, live, reports, progress, tests)?
        };
        if tracked.why.is_none() {
            tracked.settle(call.now);
        }
    }
    Ok(tracked)
}

/// Adds what `failedWhen` finds. A test that can't be computed leaves the member unhealthy.
fn add_own_failures(
    call: &mut Call,
    live: &Document,
    tests: &Tests,
    failures: &mut Vec<String>,
) -> Result<Verdict, Fault> {
    let mut verdict = Ok(());
    for test in tests.pacings.iter().filter_map(|pacing| pacing.failed_when.as_ref()) {
        match test.holds_of_object(&call.evaluator, live) {
            Ok(true) => failures.push(fingerprint(&live.get("status").unwrap_or(Value::Null))),
            Ok(false) => {}
            Err(_) if test.assume(&call.evaluator) => {}
            Err(fault) => {
                call.warn_or_fail(fault, "the member is not healthy")?;
                verdict = Err("can't be judged by failedWhen");
            }
        }
    }
    Ok(verdict)
}

impl Tracked {
    fn settle(&mut self, now: i64) {
        self.health = Health::Settled;
        if let Some(progress) = self.progress.as_mut().filter(|it| it.settled.is_none()) {
            (progress.settled, self.has_just_settled) = (Some(now), true);
        }
    }

    /// Why a resource that looks healthy may still show its state from before the update.
    fn lack_of_evidence(
        &mut self,
        call: &mut Call,
        live: &Document,
        reports: &Reports,
        progress: Progress,
        tests: &Tests,
    ) -> Result<Option<Cow<'static, str>>, Fault> {
        let mut own_tests =
            tests.pacings.iter().filter_map(|it| it.updated_when.as_ref()).peekable();
        if own_tests.peek().is_some() {
            for test in own_tests {
                let holds =
                    call.or_warn(test.holds_yet(&call.evaluator, &Bindings::object(live)), false)?;
                if !holds && !test.assume(&call.evaluator) {
                    return Ok(Some("does not pass updatedWhen".into()));
                }
            }
            return Ok(None);
        }
        let mirrored = self.record.as_ref().map_or(&[][..], |record| &record.mirrored);
        if let Some(field) = mirrored.iter().find(|field| field.lags(live)) {
            let shows = if field.added { "does not show the new" } else { "still shows the old" };
            return Ok(Some(format!("{shows} status.atProvider.{}", field.path).into()));
        }
        let is_shown = progress.is_of_creation()
            || mirrored.iter().any(|field| !field.ahead)
            || reports.proves(live, progress.generation);
        if is_shown || call.input.settle_time == 0 || call.evaluator.is_preview() {
            return Ok(None);
        }
        let since = steady_since(live).unwrap_or(0).max(progress.landed);
        self.settles_at =
            Some(since.saturating_add(call.input.settle_time)).filter(|at| *at > call.now);
        Ok(self
            .settles_at
            .map(|_| "gives no sign of its update, and must stay healthy for settleTime".into()))
    }
}
