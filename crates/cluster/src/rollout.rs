//! Where an XR or a Fleet stands, by its ledger and the reasons of its conditions.

use rollout_core::{
    common::natural::natural_order,
    fleet::LEDGER_PREFIX,
    kube::{
        ledger::{Defect, Entry, FailureCause, GroupLedger, Ledger, RolloutState},
        names,
        offer::Offer,
    },
};
use rollout_wire::{Document, ObjectCondition, Text};
use serde::Serialize;

/// Its JSON form is part of our API.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// `Composition` for a Fleet.
    pub kind: Text,
    pub namespace: Option<Text>,
    pub name: Text,
    /// `None` if nothing reports one.
    pub state: Option<RolloutState>,
    /// These are `None` unless the XR itself was read.
    pub ready: Option<bool>,
    pub synced: Option<bool>,
    /// `ResourcesHealthy` is False.
    pub failing: bool,
    pub groups: Vec<Group>,
    pub offers: Vec<Offer>,
    /// Why the ledger tells nothing.
    pub defect: Option<&'static str>,
    /// The CompositionRevision that a Fleet moves to.
    pub revision: Option<Text>,
    /// The function's own words, which are only ever shown.
    pub message: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    pub name: Text,
    pub stage: Option<usize>,
    pub total: usize,
    pub updated: usize,
    pub in_flight: usize,
    pub failed: usize,
    /// Those of the present gate that have no result yet.
    pub running_checks: Vec<Text>,
    pub members: Vec<Member>,
}

#[derive(Serialize)]
pub struct Member {
    pub key: Text,
    pub state: MemberState,
    pub base: Option<Text>,
    pub target: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum MemberState {
    AtRest,
    Due,
    InFlight,
    OnTrial,
    Updated,
    Failed,
    Overdue,
}

impl Rollout {
    /// It goes by the ledger alone, whose owner is its XR.
    pub fn of_ledger(object: &Document) -> Self {
        let owner = object.list(&["metadata", "ownerReferences"]).maps().next();
        let (kind, name) = match (object.meta("name").strip_prefix(LEDGER_PREFIX), &owner) {
            (Some(composition), _) if object.annotation(names::RESOURCE_KEY).is_none() => {
                ("Composition", composition.into())
            }
            (_, Some(owner)) => (owner.str(&["kind"]), owner.str(&["name"]).into()),
            (_, None) => ("Ledger", object.meta("name")),
        };
        let state = object.label(names::STATE).and_then(|state| state.parse().ok());
        let named = Self {
            kind: kind.into(),
            namespace: namespace(object),
            name,
            state,
            ..Self::default()
        };
        match Ledger::read(object) {
            Ok(Ledger { groups, offers, revision, .. }) => Self {
                groups: groups.into_iter().map(Group::new).collect(),
                offers,
                revision,
                ..named
            },
            Err(Defect::Newer) => {
                Self { defect: Some("its ledger is of a newer release"), ..named }
            }
            Err(_) => Self { defect: Some("its ledger can't be read"), ..named },
        }
    }

    /// The conditions are newer than the ledger, and tell if the pipeline fails.
    pub fn of_xr(xr: &Document, ledger: Option<&Document>) -> Self {
        let synced = xr.condition("Synced");
        let reports =
            xr.conditions().filter(|it| it.field("type").ends_with("Sequenced") && it.is_false());
        let [unsynced, failing] = ["Synced", names::RESOURCES_HEALTHY]
            .map(|name| xr.condition(name).filter(ObjectCondition::is_false));
        let is_failing = failing.is_some();
        let reports = unsynced.into_iter().chain(reports).chain(failing);
        let messages: Vec<String> = reports.map(|it| it.field("message").to_owned()).collect();
        Self {
            kind: xr.type_meta().1,
            namespace: namespace(xr),
            name: xr.meta("name"),
            state: RolloutState::of_xr(xr).map(|(state, _)| state),
            ready: Some(xr.condition_is_true("Ready")),
            synced: Some(synced.is_some_and(|it| it.is_true())),
            failing: is_failing,
            message: Some(messages.join("; ")).filter(|it| !it.is_empty()),
            ..ledger.map(Self::of_ledger).unwrap_or_default()
        }
    }

    /// Such as `shop/prod`, as the commands take it.
    pub fn title(&self) -> String {
        format!("{}/{}", self.kind.to_lowercase(), self.name)
    }
}

fn namespace(object: &Document) -> Option<Text> {
    Some(object.meta("namespace")).filter(|it| !it.is_empty())
}

impl Group {
    fn new((name, page): (Text, GroupLedger)) -> Self {
        let member = |(key, entry): (Text, Entry)| Member {
            key,
            state: MemberState::of(&entry),
            base: entry.base,
            target: entry.target,
        };
        let present = page.members.into_iter().filter(|(_, entry)| !entry.dropped);
        let mut members: Vec<Member> = present.map(member).collect();
        members.sort_by(|a, b| natural_order(&a.key, &b.key));
        let count =
            |states: &[MemberState]| members.iter().filter(|it| states.contains(&it.state)).count();
        let checks = page.change.into_iter().flat_map(|change| change.checks);
        Self {
            name,
            stage: page.stage,
            total: members.len(),
            updated: count(&[MemberState::AtRest, MemberState::OnTrial, MemberState::Updated]),
            in_flight: count(&[MemberState::InFlight]),
            failed: count(&[MemberState::Failed, MemberState::Overdue]),
            running_checks: checks
                .filter(|(_, run)| run.result.is_none())
                .map(|(name, _)| name)
                .collect(),
            members,
        }
    }
}

impl MemberState {
    fn of(entry: &Entry) -> Self {
        match entry.failure {
            Some(FailureCause::Reported) => Self::Failed,
            Some(FailureCause::Deadline) => Self::Overdue,
            None if entry.since.is_some() => Self::InFlight,
            None if entry.part.is_due() => Self::Due,
            None if entry.part.is_on_trial() => Self::OnTrial,
            None if entry.target.is_some() => Self::Updated,
            None => Self::AtRest,
        }
    }
}
