//! Which live objects must be deleted and created again, and what stands in the way.

use rollout_base::fault::Fault;
use rollout_wire::{Document, Text};

use super::{Facts, Health, PacedGroup, Standing, Tracked};
use crate::{
    call::Call,
    common::id::ResourceId,
    input::DEFAULT_DEADLINE,
    kube::{
        immutable, job,
        mirror::Mirrored,
        recognize::is_paused,
        replacement::{Values, fingerprint_at, lagging},
        reports::is_asynchronous,
    },
    render::{Body, Composed, Roster},
};

/// A replacement that is due.
#[derive(Default)]
pub struct Replacement {
    /// It is a Job that has not finished, and this is the end of its deadline.
    pub runs_until: Option<i64>,
    /// Its controller would not finish the deletion.
    pub is_paused: bool,
    /// Our Usages that have it at either end. They go first, and come back with the new object.
    /// One that is marked would replay an old attempt to delete what it protects.
    pub usages: Vec<(ResourceId, bool)>,
    /// The keys of those that this step composes, live or not.
    pub composed_usages: Vec<Text>,
    /// One of those may still exist, so its deletion would be refused.
    pub is_used: bool,
    /// So may one that isn't ours to remove.
    pub is_used_by_others: bool,
    /// The fields under `when` whose last update the cloud has not taken. Upjet answers the deletion of
    /// such an object by creating a resource that nothing manages.
    pub unapplied: Vec<Mirrored>,
}

pub fn assess(
    call: &Call,
    roster: &Roster,
    groups: &[PacedGroup],
    facts: &mut [Facts],
) -> Result<(), Fault> {
    for (id, resource) in roster.iter().filter(|(_, it)| it.replaceable.is_some()) {
        facts[id].is_replaceable = true;
        facts[id].is_rerun = resource.wanted_body().is_some_and(job::is_one);
        let (Some(live), tracked) = (resource.live, facts[id].tracked.as_deref()) else { continue };
        if !is_due(call, resource, live, tracked)? {
            continue;
        }
        // An earlier step that has let it go has waited for it.
        let is_running =
            job::may_be_running(live) && resource.replaceable.as_ref().is_some_and(|it| !it.is_due);
        let runs_until = is_running.then(|| started(live).saturating_add(deadline(id, groups)));
        facts[id].replacement = Some(Box::new(Replacement {
            runs_until,
            is_paused: is_paused(live),
            is_used: resource.replaceable.as_ref().is_some_and(|it| it.is_used),
            unapplied: unapplied(resource, live, tracked),
            ..Replacement::default()
        }));
    }
    Ok(())
}

fn is_due(
    call: &Call,
    resource: &Composed,
    live: &Document,
    tracked: Option<&Tracked>,
) -> Result<bool, Fault> {
    let (Some(replaceable), Some(wanted), Body::Whole) =
        (&resource.replaceable, resource.wanted_body(), &resource.body)
    else {
        return Ok(false);
    };
    // The API server refuses it as an update too, which loses nothing.
    if immutable::misses_own_pods(wanted) {
        return Ok(false);
    }
    let Some(tracked) = tracked.filter(|_| !replaceable.is_due) else {
        return Ok(replaceable.is_due);
    };
    if tracked.standing == Standing::Outdated {
        call.budget.spend(replaceable.when.len() * (100 + live.wire_len() / 4))?;
        let noted = Values::noted_on(live).map_err(|message| resource.fault(message))?;
        // Without a revision only a refused update shows an edit, and a preview refuses nothing.
        let refusal = call.memory.ledger.refused.get(&resource.key);
        let is_edited = tracked.live_revision.is_some()
            || refusal.is_some_and(|it| Some(&it.revision) == resource.revision.as_ref())
            || call.evaluator.is_preview();
        let changes = |path| noted.changes(path, live, wanted, &call.xr, is_edited);
        if replaceable.when.iter().any(changes) {
            return Ok(true);
        }
    }
    // The entry may have come after the change, which the provider has stored and then refused.
    let record = tracked.record.as_ref().filter(|_| tracked.health == Health::Failed);
    let mut refused = record.iter().flat_map(|record| lagging(live, &record.mirrored));
    Ok(refused.any(|field| {
        let is_still_wanted = fingerprint_at(&field, wanted) == fingerprint_at(&field, live);
        is_still_wanted && replaceable.when.iter().any(|path| path.overlaps(field.segments()))
    }))
}

fn unapplied(resource: &Composed, live: &Document, tracked: Option<&Tracked>) -> Vec<Mirrored> {
    let own = resource.replaceable.as_ref().filter(|it| !it.is_due && is_asynchronous(live));
    let forces_replacement = |field: &&Mirrored| {
        let paths = lagging(live, std::slice::from_ref(field));
        let mut when = own.iter().flat_map(|it| &it.when);
        when.any(|it| paths.iter().any(|path| it.overlaps(path.segments())))
    };
    let fields = tracked.into_iter().flat_map(|it| &it.record).flat_map(|it| &it.mirrored);
    fields.filter(forces_replacement).cloned().collect()
}

fn started(live: &Document) -> i64 {
    live.meta("creationTimestamp").parse::<prost_types::Timestamp>().map_or(0, |time| time.seconds)
}

fn deadline(id: ResourceId, groups: &[PacedGroup]) -> i64 {
    let own = groups.iter().filter(|it| it.members.binary_search_by_key(&id, |it| it.id).is_ok());
    own.filter_map(|group| Some(group.allowance.as_ref()?.deadline))
        .min()
        .unwrap_or(DEFAULT_DEADLINE)
}
