//! Says what is kept from being lost, and how to let it go.

use rollout_base::fault::{quote, some_of};

use super::{
    Outcome, moves,
    rollouts::command,
    words::{annotate, keys},
};
use crate::{
    assess::protection::{Harm, Loss, Need},
    call::Call,
    common::id::ResourceId,
    decide::Reason,
    kube::{effect, names},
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
    let undeletable = needing(Need::Unprotecting);
    if !undeletable.is_empty() {
        causes.push(format!(
            "{}, which protectComposite in its own Composition refuses; undo the change, or turn \
             that off for the live XR",
            describe(outcome, &undeletable)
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
        let entries = renames(call, outcome, &withheld);
        let hint = match &entries[..] {
            _ if !assessment.moves.stuck.is_empty() => String::new(),
            [] => " (a new key makes a new, empty object, so list a rename under moved)".to_owned(),
            _ => format!(" (if it is a rename, add to moved: {})", entries.join(", ")),
        };
        causes.push(format!("not creating {} meanwhile{hint}", keys(roster, &withheld)));
    }
    if !kept.is_empty() {
        // Some of them may be a later step's, so none is named.
        causes.push("nothing else leaves meanwhile".to_owned());
    }
    causes
}

/// The entries of `moved` for each kept resource that only one of the withheld ones can stand for.
/// A wrong guess, once pasted, would give a database another's spec.
fn renames(
    call: &Call,
    Outcome { roster, assessment, .. }: &Outcome,
    withheld: &[ResourceId],
) -> Vec<String> {
    const MOST: usize = 5;
    let losses = assessment.protection.losses.iter();
    let kept: Vec<ResourceId> = losses
        .filter(|it| it.harm == Harm::Deletion && it.need != Need::Nothing)
        .map(|it| it.id)
        .collect();
    if kept.len().max(withheld.len()) > MOST {
        return Vec::new();
    }
    let bodies = |from: ResourceId, to: ResourceId| {
        roster[from].live.zip(roster[to].wanted_body()).filter(|(live, wanted)| {
            roster[to].live.is_none() && live.group_kind() == wanted.group_kind()
        })
    };
    let is_same_kind = |from, to| bodies(from, to).is_some();
    let is_alike = |from, to| {
        bodies(from, to).is_some_and(|(live, wanted)| effect::is_fulfilled(live, wanted, &call.xr))
    };
    let only = |from: ResourceId, fits: &dyn Fn(ResourceId, ResourceId) -> bool| {
        let mut fitting = withheld.iter().copied().filter(|to| fits(from, *to));
        let to = fitting.next().filter(|_| fitting.next().is_none())?;
        kept.iter().all(|other| *other == from || !fits(*other, to)).then_some(to)
    };
    let entry = |from: &ResourceId| {
        let to = only(*from, &is_same_kind).or_else(|| only(*from, &is_alike))?;
        moves::entry(&roster[*from].key, &roster[to].key)
    };
    kept.iter().filter_map(entry).collect()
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
