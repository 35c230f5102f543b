//! Nothing starts outside a window, or behind a failed check. The tests in `promises` cover which
//! runs a gate needs.

use rollout_core::kube::{check, names};
use rollout_simulate::Reconciled;

use super::{Finding, Round};
use crate::combined::status::is_terminating;

pub fn windows(round: &Round, done: &Reconciled) -> Finding {
    let oracle = round.oracle;
    let is_waived = oracle.approvals.iter().any(|token| token.starts_with("window-skip-"));
    let (_, step) = oracle.composition.schedule.filter(|_| oracle.is_shut && !is_waived)?;
    let is_held = |key: &&str| {
        oracle.component(key).is_some_and(|(_, component)| component.step <= step)
            && round.before[*key]["metadata"]["annotations"][names::REVISION].is_string()
            && !is_terminating(&round.before[*key])
            && !round.history.members[*key].is_in_doubt
    };
    let updated =
        round.updated.iter().map(String::as_str).filter(|_| !round.history.may_roll_back());
    let key = updated.chain(done.deleted.iter().map(|key| &**key)).find(is_held)?;
    Some(format!("{key} was updated or removed"))
}

/// Each check is named after its group. A new target ends a run, which then doesn't survive.
pub fn failed_checks(round: &Round) -> Finding {
    let conditions = |it: &serde_json::Value| it["status"]["conditions"].as_array().cloned();
    let mut failed = round.survivors().filter(|(key, old, _)| {
        let is_failure = |it: &serde_json::Value| it["type"] == "Synced" && it["status"] == "False";
        round.is_applied(key)
            && !round.is_stale(key)
            && conditions(old).iter().flatten().any(is_failure)
    });
    failed.find_map(|(key, ..)| {
        let name = check::name_in(key).filter(|_| !round.history.may_roll_back())?;
        let group = round.groups().find(|group| group.component.name == name)?;
        let accepts = |token: &String| token.starts_with(&format!("{name}-accept-"));
        let updated = round.updated_in(&group);
        (!updated.is_empty() && !round.oracle.approvals.iter().any(accepts))
            .then(|| format!("{updated:?} were updated behind {key}"))
    })
}
