//! Once the disturbances have stopped, the XR has what is wanted and no more, and says so.

use std::collections::BTreeSet;

use rollout_simulate::{Cluster, Reconciled};

use super::{Finding, ends};
use crate::combined::{
    oracle::{Objects, Oracle, covers, without_our_marks},
    rollout_kind::{is_as_wanted, is_request},
    status::is_ledger,
};

pub fn resources(oracle: &Oracle, live: &Objects, last: &Reconciled) -> Finding {
    let mut plain = live.iter().filter(|(_, it)| ends(it).is_none() && !is_request(it));
    if let Some((key, _)) = plain.find(|(key, _)| !oracle.wants(key) && !is_ledger(key)) {
        return Some(format!("{key} is still there"));
    }
    oracle.keys().iter().find_map(|key| {
        let Some((object, sent)) = live.get(key).zip(last.desired.get(key)) else {
            return Some(format!("{key} is missing"));
        };
        let wanted = oracle.body(key, live)?;
        let sent = without_our_marks(&sent.body().to_json().unwrap());
        (sent != wanted || !covers(object, &wanted)).then(|| {
            format!("{key} should be\n  {wanted}\nbut is sent as\n  {sent}\nand is\n  {object}")
        })
    })
}

pub fn requests(oracle: &Oracle, live: &Objects) -> Finding {
    let requests: Vec<_> = live.values().filter(|it| is_request(it)).collect();
    let is_right = requests.len() == usize::from(oracle.composition.has_rollout_kind)
        && requests.iter().all(|it| is_as_wanted(oracle, it));
    (!is_right).then(|| format!("its Requests are {requests:?}"))
}

/// Neighbours in a rule are joined, across the steps that are switched off.
pub fn usages(oracle: &Oracle, live: &Objects) -> Finding {
    let joined: BTreeSet<[&str; 2]> = live.values().filter_map(ends).collect();
    let is_wanted =
        |ends: &[&str; 2]| oracle.has_usages && ends.iter().all(|end| oracle.wants(end));
    if let Some([of, by]) = joined.iter().find(|ends| !is_wanted(ends)) {
        return Some(format!("the Usage of {of} by {by} is still there"));
    }
    for rule in oracle.rules().filter(|_| oracle.has_usages) {
        let steps = rule.iter().map(|&at| oracle.keys_of(at));
        let steps: Vec<_> = steps.filter(|keys| !keys.is_empty()).collect();
        for pair in steps.windows(2) {
            let mut pairs = pair[0].iter().flat_map(|of| pair[1].iter().map(move |by| (of, by)));
            if let Some((of, by)) =
                pairs.find(|(of, by)| !joined.contains(&[of.as_str(), by.as_str()]))
            {
                return Some(format!("there is no Usage of {of} by {by}"));
            }
        }
    }
    None
}

pub fn quiet(oracle: &Oracle, cluster: &Cluster, last: &Reconciled) -> Finding {
    // A step's input doesn't show what another step has switched off.
    let is_expected =
        |message: &str| oracle.counts.contains(&0) && message.contains("matches no resource");
    let unmet =
        cluster.xr.conditions().find(|it| !it.is_true() && !is_expected(it.field("message")));
    let unmet =
        unmet.map(|it| format!("{} is not True: {}", it.field("type"), it.field("message")));
    let mut results = last.results.iter().filter(|it| !is_expected(&it.message));
    let result = || results.next().map(|it| format!("it still says: {}", it.message));
    let refused = || last.refused.first().map(|key| format!("the apply of {key} is invalid"));
    let stray =
        || cluster.unreferenced().next().map(|it| format!("{} is left behind", it.meta("name")));
    unmet.or_else(result).or_else(refused).or_else(stray)
}
