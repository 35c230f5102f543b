//! Says what is kept from being lost, and how to let it go.

use rollout_base::fault::{quote, some_of};

use super::{
    Outcome,
    rollouts::command,
    words::{annotate, keys},
};
use crate::{
    assess::protection::{Harm, Loss, Need},
    call::Call,
    common::id::ResourceId,
    decide::Reason,
    kube::names,
};

/// The parts of the `Sequenced` condition.
pub fn causes(call: &Call, outcome: &Outcome) -> Vec<String> {
    let Outcome { roster, assessment, decisions, .. } = outcome;
    let needing = |need| -> Vec<&Loss> {
        assessment.protection.losses.iter().filter(|loss| loss.need == need).collect()
    };
    let mut causes = Vec::new();
    if let Some(consent) = &decisions.consent {
        let harms = describe(outcome, &needing(Need::Token));
        causes.push(if consent.is_given {
            format!("noting the token for the data that is kept: {harms}")
        } else {
            format!(
                "data would be lost: {harms}; undo the change, or to lose the data, run: {} ",
                command(call, &consent.token)
            )
        });
    }
    let prevented = needing(Need::Annotation);
    if let Some(first) = prevented.first().and_then(|loss| roster[loss.id].live) {
        causes.push(format!(
            "preventRemoval has protected what would be lost: {}; undo the change, or for each object, run: {} ",
            describe(outcome, &prevented),
            annotate(first, names::ALLOW_DELETION, "true")
        ));
    }
    let doubtful: Vec<ResourceId> = needing(Need::Confirmation).iter().map(|it| it.id).collect();
    if !doubtful.is_empty() {
        causes.push(format!(
            "keeping {} in case no later step composes that",
            keys(roster, &doubtful)
        ));
    }

    let beside = ResourceId::each(&decisions.resources)
        .filter(|(_, it)| it.reason() == Some(Reason::BesideProtected));
    let (kept, withheld): (Vec<_>, Vec<_>) =
        beside.map(|(id, _)| id).partition(|id| !roster[*id].is_wanted());
    if !withheld.is_empty() {
        causes.push(format!(
            "not creating {} meanwhile (a new key makes a new, empty object, so a rename must keep the old key)",
            keys(roster, &withheld)
        ));
    }
    if !kept.is_empty() {
        // Some of them may be a later step's, so none is named.
        causes.push("nothing else leaves while data is kept".to_owned());
    }
    causes
}

fn describe(outcome: &Outcome, losses: &[&Loss]) -> String {
    let harms = [
        (Harm::Deletion, "deleted"),
        (Harm::Replacement, "replaced"),
        (Harm::Abandonment, "abandoned"),
    ];
    let describe = |(harm, verb): (Harm, &str)| {
        let ids: Vec<_> = losses.iter().filter(|it| it.harm == harm).map(|it| it.id).collect();
        (!ids.is_empty()).then(|| format!("{} would be {verb}", keys(&outcome.roster, &ids)))
    };
    harms.into_iter().filter_map(describe).collect::<Vec<_>>().join(", and ")
}

/// The warning for live objects that a new kind leaves behind now.
pub fn abandoned(Outcome { roster, decisions, .. }: &Outcome) -> Option<String> {
    let abandoned = roster.iter().filter(|(id, it)| {
        it.changes_kind() && decisions.resources[*id].reason() != Some(Reason::Protected)
    });
    let abandoned = some_of(abandoned.map(|(_, resource)| quote(&resource.key)), 5);
    (!abandoned.is_empty()).then(|| {
        format!(
            "a new kind under the key {abandoned} makes Crossplane abandon the live object, which stays \
             until the XR is deleted; delete it yourself, and next time change the key along with the kind"
        )
    })
}
