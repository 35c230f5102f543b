//! What the live objects of checks report.

use std::collections::BTreeMap;

use rollout_base::fault::Fault;
use rollout_wire::{Document, Text};

use super::{Assessment, readiness};
use crate::{
    call::Call,
    kube::{
        check::{REQUEST_TRIES, is_disposable_request},
        health::{self, Verdict},
        reports::{MANIFEST, Reports},
    },
    render::Roster,
};

pub struct LiveCheck {
    pub uid: Text,
    pub is_terminating: bool,
    pub reports_failure: bool,
    pub readiness: Verdict,
}

/// Adds the checks, and tells the members that they may test from later objects under those keys.
pub fn fill(call: &Call, roster: &Roster, assessment: &mut Assessment) -> Result<(), Fault> {
    if call.input.checks.is_empty() {
        return Ok(());
    }
    let mut checks = BTreeMap::new();
    for (key, live) in &call.memory.live_checks {
        call.budget.spend(100 + live.wire_len() / 16)?;
        checks.insert(key.clone(), judge(live));
    }
    assessment.controls.checks = checks;
    for member in assessment.groups.iter_mut().flat_map(|group| &mut group.members) {
        member.uid = roster[member.id].live.map(|live| live.meta("uid")).unwrap_or_default();
    }
    Ok(())
}

fn judge(live: &Document) -> LiveCheck {
    let reports = Reports::read(live);
    // provider-http stays Synced after a wrong answer, and is not while it still has tries left.
    let reports_failure = if is_disposable_request(live) {
        let tries = live.number(&REQUEST_TRIES).unwrap_or_default().max(1.0);
        live.number(&["status", "failed"]).is_some_and(|failed| failed >= tries)
    } else {
        !reports.failures.is_empty()
    };
    let readiness = health::judge(live).unwrap_or_else(|| readiness::by_conditions(live, false));
    // A Pod is ready while its test still runs.
    let pod = live.map(&MANIFEST).unwrap_or_else(|| live.clone());
    let is_running =
        pod.group_and_kind() == ("", "Pod") && pod.str(&["status", "phase"]) != "Succeeded";
    LiveCheck {
        uid: live.meta("uid"),
        is_terminating: live.is_being_deleted(),
        reports_failure,
        readiness: (readiness.and(reports.wrapped).and(reports.own_rollout))
            .and(health::require(!is_running, "has not succeeded")),
    }
}
