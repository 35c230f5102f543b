//! What steers all of the XR's rollouts: its annotations, and the state of its ledger.

use std::collections::{BTreeMap, BTreeSet};

use rollout_wire::Text;

use super::{Facts, Health, LiveCheck, Standing};
use crate::{call::Call, kube::names, render::Roster};

/// The digits of the hash that ends a token.
pub const TOKEN_DIGITS: usize = 10;

#[derive(Default)]
pub struct Controls {
    pub is_suspended: bool,
    pub approvals: BTreeSet<Text>,
    /// By key, the revision at which a person has accepted that a resource is unhealthy.
    pub accepted: BTreeMap<Text, Text>,
    /// Keeps a token from approving the same change to another XR.
    pub salt: Text,
    /// The ledger was read whole, and is not being deleted.
    pub is_ledger_sound: bool,
    /// The last reconcile could not apply everything.
    pub has_refusals: bool,
    /// By key.
    pub checks: BTreeMap<Text, LiveCheck>,
}

impl Controls {
    pub fn read(call: &mut Call, roster: &Roster, facts: &[Facts]) -> Self {
        let subject = call.subject();
        let suspend = call.xr.annotation(names::SUSPEND).unwrap_or_default();
        if !matches!(&*suspend, "" | "true" | "false") {
            call.warnings.insert(format!(
                "{subject}'s annotation {} must be \"true\" or \"false\"; meanwhile it counts as true",
                names::SUSPEND
            ));
        }
        let approve = call.xr.annotation(names::APPROVE).unwrap_or_default();
        let tokens = approve.split(',').map(str::trim).filter(|token| !token.is_empty());
        let approvals: BTreeSet<Text> = tokens.map(Text::from).collect();
        if !approvals.iter().all(|token| is_token(token)) {
            let source = match call.input.fleet {
                Some(_) => format!("its annotation {}", names::FLEET),
                None => format!("the condition {}Sequenced", call.input.condition_prefix),
            };
            call.warnings.insert(format!(
                "{subject}'s annotation {} holds something that is no token, and that approves nothing; \
                 copy the token from {source}, and put commas between several",
                names::APPROVE,
            ));
        }
        // A Fleet's ledger outlasts its revisions, and so can keep the next edit waiting too.
        let ledger = call.memory.live.as_ref().filter(|_| call.input.fleet.is_some());
        let of_fleet = ledger.and_then(|it| it.annotation(names::SUSPEND));
        Self {
            is_suspended: is_suspension(Some(&suspend)) || is_suspension(of_fleet.as_deref()),
            approvals,
            accepted: still_accepted(call, roster, facts),
            salt: call.step_id.clone(),
            is_ledger_sound: call.memory.defect.is_none(),
            has_refusals: call.xr.condition("Synced").is_some_and(|it| it.is_false()),
            checks: BTreeMap::new(),
        }
    }

    pub fn has(&self, token: &str) -> bool {
        self.approvals.contains(token)
    }

    /// Whether it is accepted at its wanted revision.
    pub fn accepts(&self, facts: &Facts) -> bool {
        let wanted = facts.tracked.as_ref().and_then(|tracked| tracked.wanted_revision.as_ref());
        wanted.is_some() && self.accepted.get(&facts.key) == wanted
    }
}

/// An acceptance lasts until the resource is healthy at that revision, or gets another.
/// Each step keeps only its own, or one would bring back what another has ended.
fn still_accepted(call: &Call, roster: &Roster, facts: &[Facts]) -> BTreeMap<Text, Text> {
    let ledger = &call.memory.ledger;
    let pages = call.input.groups.iter().filter_map(|it| ledger.groups.get(&call.ledger_name(it)));
    let pages: Vec<_> = pages.collect();
    let is_rerun = |key: &Text| roster.find(key).is_some_and(|id| facts[id].is_rerun);
    let lasts = |(key, revision): &(&Text, &Text)| match roster
        .find(key)
        .and_then(|id| facts[id].tracked.as_deref())
    {
        // What was accepted is one run of a Job, and not the next.
        Some(it) if it.standing == Standing::Missing && is_rerun(key) => false,
        Some(it) if it.live_revision.clone().unwrap_or_default() == **revision => {
            it.health != Health::Settled
        }
        Some(it) => it.wanted_revision.as_ref().is_none_or(|wanted| wanted == *revision),
        None => pages.iter().any(|group| group.members.contains_key(*key)),
    };
    ledger
        .accepted
        .iter()
        .filter(lasts)
        .map(|(key, revision)| (key.clone(), revision.clone()))
        .collect()
}

/// Whether a value of the annotation suspends. One that is mistyped does.
pub fn is_suspension(value: Option<&str>) -> bool {
    !matches!(value, None | Some("" | "false"))
}

/// `<group>-<stage>-<hash>`, where a purpose such as `accept` may stand for the stage.
fn is_token(text: &str) -> bool {
    let [hash, stage, group] = text.rsplitn(3, '-').collect::<Vec<_>>()[..] else { return false };
    hash.len() == TOKEN_DIGITS
        && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
        && (stage.parse::<usize>().is_ok()
            || matches!(stage, "accept" | "all" | "remove" | "retry" | "skip"))
        && !group.contains(char::is_whitespace)
}
