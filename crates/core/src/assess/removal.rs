//! The facts of removals: what is leaving, what still terminates, and what follows each.
//!
//! A resource that Crossplane collects leaves the observed state at once, while it still
//! terminates. But our labels stay on it, so it is looked up by those, and rejoins the picture.

mod layout;
mod leftovers;
mod places;

use std::collections::BTreeSet;

pub use leftovers::Leftover;
use rollout_base::fault::Fault;
use rollout_wire::{Document, Text};

use self::{layout::Layout, leftovers::Finder};
use super::{Facts, Standing, Tracked, moves::Moves, order::Chains};
use crate::{
    call::Call,
    common::{
        graph::Graph,
        id::{GroupId, ResourceId},
    },
    kube::{
        health,
        managed_fields::Owners,
        names,
        order_marks::{OrderMarks, Place, TypeMeta},
        query::Query,
        recognize::is_owned_by,
    },
    render::{Composed, Rendered, Roster},
};

pub struct Removal {
    /// The roster's resources, and then the leftovers. These are the first nodes of the graphs.
    pub nodes: Vec<RemovalNode>,
    pub leftovers: Vec<Leftover>,
    /// Leads from each resource to those after it.
    pub order: Graph,
    /// Every look-up that removals rest on has been answered.
    pub is_answered: bool,
    /// The missing resources that have a place.
    pub creations: Vec<Creation>,
    /// How many resources are not ready yet that may replace the members of lost groups.
    pub successors: usize,
    /// This step's unwanted Usages, each with the nodes of its `of` and `by`.
    pub usages: Vec<(ResourceId, Option<usize>, Option<usize>)>,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct RemovalNode {
    pub role: Role,
    /// What it is to be marked with.
    pub marks: OrderMarks,
    /// The paced groups that it is leaving.
    pub groups: Vec<GroupId>,
    /// It is leaving a paced group that the input no longer has.
    pub has_lost_group: bool,
    /// Its removal must wait until the marks are up to date. Without its own, or its kind on those
    /// before it, nothing would see it terminate. And a stale kind may lose its CRD with it.
    pub is_unnoted: bool,
    /// It stays, and is missing, on its way to its revision, or only just there.
    pub is_arriving: bool,
    /// It is leaving, and looks ready.
    pub still_serves: bool,
    /// It is to be deleted, and has no owner reference to the XR.
    pub is_unadopted: bool,
    /// Empty if it is missing.
    kind: TypeMeta,
    live_marks: OrderMarks,
    /// The places that the input gives it now.
    places: BTreeSet<Place>,
    /// Crossplane doesn't own its labels, as after a restore, so none could be removed yet.
    is_unowned: bool,
}

impl RemovalNode {
    /// Whether the live object has the step's order marks.
    pub fn is_marked(&self) -> bool {
        !self.live_marks.places.is_empty()
    }

    pub fn exists(&self) -> bool {
        !self.kind.1.is_empty()
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// This step has not ordered or paced it.
    #[default]
    Bystander,
    /// It stays, and is missing, or has settled at its revision.
    AtRest,
    /// It stays, and has yet to settle at its revision.
    Moving,
    /// It stays, and its body can't be computed without a resource that does not.
    Reading,
    Leaving,
    /// It is leaving, and is annotated not to wait.
    Forced,
    /// It is on its way out, and nothing can hold it.
    Terminating,
}

impl Role {
    pub fn stays(self) -> bool {
        matches!(self, Self::AtRest | Self::Moving | Self::Reading)
    }

    pub fn leaves(self) -> bool {
        matches!(self, Self::Leaving | Self::Forced | Self::Terminating)
    }
}

pub struct Creation {
    pub id: ResourceId,
    /// The look-up of old objects under its key. The kind's CRD may be one of its predecessors, so
    /// Crossplane is asked only once nothing else holds the resource back.
    pub query: Query,
    pub is_answered: bool,
    /// The node of an old object under its key.
    pub predecessor: Option<usize>,
}

pub fn assess(
    call: &mut Call,
    rendered: &Rendered,
    chains: &Chains,
    facts: &[Facts],
    moves: &Moves,
) -> Result<Removal, Fault> {
    let (roster, step) = (&rendered.roster, call.step_id.clone());
    let read = |resource: &Composed| {
        let marks = resource.live.map(|live| live_marks(call, live)).transpose();
        marks.map(Option::flatten).map_err(|message| resource.fault(message))
    };
    let marks: Vec<_> = roster.resources.iter().map(read).collect::<Result<_, _>>()?;
    let places = places::current(call, rendered, chains, &marks)?;
    let mut nodes = Vec::with_capacity(facts.len());
    for (((id, resource), marks), places) in roster.iter().zip(marks).zip(places) {
        nodes.push(node(call, resource, &facts[id], places, marks)?);
    }
    for read in rendered.reads.iter().filter(|_| call.input.order_removals) {
        if read.sources.iter().any(|source| nodes[*source].role == Role::Leaving) {
            let live = read.readers.iter().filter(|reader| facts[**reader].is_live);
            live.for_each(|reader| nodes[*reader].role = Role::Reading);
        }
    }
    let is_own = |live: &Document| {
        call.input.order_removals && live.label(names::STEP).as_ref() == Some(&step)
    };
    let unwanted = roster.iter().filter(|(id, it)| it.is_own_usage && !facts[*id].is_wanted());
    let usages: Vec<_> =
        unwanted.filter_map(|(id, it)| Some((id, it.live.filter(|live| is_own(live))?))).collect();

    let mut layout = Layout::new(&nodes, false, call.budget)?;
    let is_busy = |member: &ResourceId| {
        facts[*member].tracked.as_ref().is_some_and(|it| it.standing != Standing::Current)
    };
    // A settled XR looks nothing up.
    let must_look = nodes.iter().any(|node| node.role.leaves())
        || layout.has_stale_marks
        || !usages.is_empty()
        || rendered.allowances.iter().any(|(group, _)| roster.groups[*group].iter().any(is_busy))
        || call.was_waiting();
    let mut finder = Finder::new(call, roster, &step);
    let is_answered = !must_look || finder.require_all(call, &nodes)?;
    let reads = rendered.reads.iter().map(places::of_read).collect();
    let creations = finder.creations(call, &nodes, &reads, &moves.missed)?;
    let leftovers = finder.finish(&mut nodes);
    if must_look || !leftovers.is_empty() {
        layout = Layout::new(&nodes, must_look && is_answered, call.budget)?;
    }
    let order = layout.apply(&mut nodes);
    places::find_groups(call, rendered, &mut nodes);
    let usages = usage_ends(roster, &leftovers, &usages);
    let successors = successors(roster, facts, &nodes);
    Ok(Removal { nodes, leftovers, order, is_answered, creations, successors, usages })
}

/// The step's marks on a live object. Without `orderRemovals`, those of its order don't count.
fn live_marks(call: &Call, object: &Document) -> Result<Option<OrderMarks>, String> {
    let mut marks = OrderMarks::read(object, &call.step_id)?;
    if let Some(own) = marks.as_mut().filter(|_| !call.input.order_removals) {
        own.places.retain(|place| place.is_of_group() || *place == Place::of_replacement());
        marks = marks.filter(|it| !it.places.is_empty());
    }
    Ok(marks)
}

fn node(
    call: &Call,
    resource: &Composed,
    facts: &Facts,
    places: BTreeSet<Place>,
    live_marks: Option<OrderMarks>,
) -> Result<RemovalNode, Fault> {
    let role = match resource.live {
        _ if live_marks.is_none() && places.is_empty() => {
            return Ok(RemovalNode::default());
        }
        None => Role::AtRest,
        Some(_)
            if facts.tracked.as_ref().is_some_and(|it| it.has_arrived() && !it.runs_old_job) =>
        {
            Role::AtRest
        }
        Some(_) if resource.stays() => Role::Moving,
        Some(live) if live.is_being_deleted() => Role::Terminating,
        Some(live) if live.annotation(names::REMOVE_NOW).is_some_and(|it| it == "true") => {
            Role::Forced
        }
        Some(_) => Role::Leaving,
    };
    let is_unnoted = live_marks.is_none() && (role == Role::Leaving || resource.is_replaceable());
    let live_marks = live_marks.unwrap_or_default();
    call.budget.spend(100 + 20 * (live_marks.places.len() + live_marks.kinds.len()))?;
    let may_lose_marks = !live_marks.kinds.is_empty() || !live_marks.places.is_subset(&places);
    let is_unowned =
        |live| Owners::of(live, &call.xr).is_ok_and(|owners| owners.crossplane.is_empty());
    let is_arriving =
        |it: &Tracked| it.has_just_settled || it.standing == Standing::Current && !it.has_arrived();
    let leaving = resource.live.filter(|_| matches!(role, Role::Leaving | Role::Forced));
    let replaced = resource.live.filter(|_| facts.replacement.is_some());
    let is_ready =
        |live| health::judge(live).unwrap_or_else(|| health::by_ready_condition(live)).is_ok();
    Ok(RemovalNode {
        role,
        is_arriving: role.stays()
            && (!facts.is_live || facts.tracked.as_deref().is_some_and(is_arriving)),
        still_serves: leaving.is_some_and(is_ready),
        is_unadopted: leaving.or(replaced).is_some_and(|live| !is_owned_by(live, &call.xr)),
        kind: resource.live.map(Document::type_meta).unwrap_or_default(),
        is_unowned: may_lose_marks && resource.live.is_some_and(is_unowned),
        live_marks,
        places,
        is_unnoted,
        ..RemovalNode::default()
    })
}

/// Nothing tells which group has taken a lost one's place, so any new resource of its kinds counts.
fn successors(roster: &Roster, facts: &[Facts], nodes: &[RemovalNode]) -> usize {
    let lost = nodes.iter().filter(|node| node.has_lost_group);
    let kinds: BTreeSet<&Text> = lost.map(|node| &node.kind.1).collect();
    let is_new = |facts: &Facts| {
        !facts.is_available && !facts.tracked.as_ref().is_some_and(|it| it.has_arrived())
    };
    let new = roster.iter().filter(|(id, _)| !kinds.is_empty() && is_new(&facts[*id]));
    let is_alike = |kind: Text| kind.is_empty() || kinds.contains(&kind);
    new.filter(|(_, it)| it.wanted_body().is_some_and(|body| is_alike(body.type_meta().1))).count()
}

fn usage_ends(
    roster: &Roster,
    leftovers: &[Leftover],
    usages: &[(ResourceId, &Document)],
) -> Vec<(ResourceId, Option<usize>, Option<usize>)> {
    if usages.is_empty() {
        return Vec::new();
    }
    let live =
        roster.resources.iter().map(|resource| resource.live.filter(|_| !resource.is_own_usage));
    let objects = live.chain(leftovers.iter().map(|leftover| Some(&leftover.object)));
    let ends = super::usages::Ends::new(objects);
    usages.iter().map(|(id, usage)| (*id, ends.find(usage, "of"), ends.find(usage, "by"))).collect()
}
