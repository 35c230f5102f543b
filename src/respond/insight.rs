//! What `plan` shows about a call, beyond its response.

use std::collections::{BTreeMap, BTreeSet};

use super::{Findings, waiting};
use crate::{call::Call, render::roster::Roster, wire::Text};

#[derive(Default)]
pub struct Insight {
    /// The keys of each two adjacent steps that order creation, the earlier first.
    pub links: Vec<(Vec<Text>, Vec<Text>)>,
    /// Why each withheld resource is withheld.
    pub withheld: BTreeMap<Text, String>,
    /// The `apiVersion` and `kind` of each of those.
    pub types: BTreeMap<Text, (Text, Text)>,
    /// For each paced group, the live members whose update goes out.
    pub updates: Vec<(Text, Vec<Text>)>,
    /// The group that each member of a replicated group is in.
    pub groups: BTreeMap<Text, Text>,
    /// The place and source of each expression whose value was assumed.
    pub assumptions: BTreeSet<(String, String)>,
    pub warnings: BTreeSet<String>,
}

impl Insight {
    pub fn new(call: &Call, roster: &Roster, findings: &Findings) -> Self {
        let chains = &findings.order.chains;
        let keys = |slots: &[usize]| {
            slots.iter().map(|at| roster.slots[*at].key.clone()).collect::<Vec<_>>()
        };
        let mut insight = Self {
            assumptions: call.evaluator.take_assumptions(),
            warnings: call.warnings.clone(),
            ..Self::default()
        };
        for chain in chains.chains.iter().filter(|chain| chain.orders_creation) {
            let steps = || chains.steps(chain).map(|set| keys(&chains.sets[set].members));
            insight.links.extend(steps().zip(steps().skip(1)));
        }
        for (at, blocker) in &findings.order.waits {
            let why = format!("it waits for {}", waiting::describe(*blocker, roster, chains));
            insight.withheld.insert(roster.slots[*at].key.clone(), why);
        }
        for rollout in &findings.rollouts {
            let name = &call.input.groups[rollout.group].name;
            let live: Vec<usize> = rollout
                .sent
                .iter()
                .copied()
                .filter(|at| roster.slots[*at].observed.is_some())
                .collect();
            insight.updates.extend((!live.is_empty()).then(|| (name.clone(), keys(&live))));
            for key in keys(&rollout.queued) {
                insight
                    .withheld
                    .entry(key)
                    .or_insert_with(|| format!("the rollout of {name} never gets to it"));
            }
        }
        for slot in roster.slots.iter().filter(|slot| slot.is_desired()) {
            if let Some(body) = slot.desired_body().filter(|_| !slot.is_sent()) {
                insight.types.insert(slot.key.clone(), body.type_meta());
            }
            if let Some(group) = slot.origin.as_ref().and_then(|origin| origin.group) {
                insight.groups.insert(slot.key.clone(), call.input.groups[group].name.clone());
            }
        }
        insight
    }
}
