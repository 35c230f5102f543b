//! What `plan` shows about a call, beyond its response.

use std::collections::{BTreeMap, BTreeSet};

use super::{Outcome, waiting};
use crate::{call::Call, common::id::ResourceId, decide::Reason, wire::Text};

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
    pub fn new(call: &Call, outcome: &Outcome) -> Self {
        let Outcome { roster, assessment, decisions, .. } = outcome;
        let chains = &assessment.order.chains;
        let keys = |resources: &[ResourceId]| {
            resources.iter().map(|at| roster[*at].key.clone()).collect::<Vec<_>>()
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
        for (id, resource) in roster.iter() {
            if let Some(Reason::After(blocker)) = decisions.resources[id].reason() {
                let why = format!("it waits for {}", waiting::describe(blocker, outcome));
                insight.withheld.insert(resource.key.clone(), why);
            }
        }
        for rollout in &decisions.rollouts {
            let name = &call.input.groups[rollout.group].name;
            let live: Vec<ResourceId> =
                rollout.sent.iter().copied().filter(|at| roster[*at].live.is_some()).collect();
            insight.updates.extend((!live.is_empty()).then(|| (name.clone(), keys(&live))));
            for key in keys(&rollout.queued) {
                insight
                    .withheld
                    .entry(key)
                    .or_insert_with(|| format!("the rollout of {name} never gets to it"));
            }
        }
        for (id, resource) in roster.iter().filter(|(_, resource)| resource.is_wanted()) {
            if let Some(body) =
                resource.wanted_body().filter(|_| decisions.resources[id].is_withheld())
            {
                insight.types.insert(resource.key.clone(), body.type_meta());
            }
            if let Some(group) = resource.origin.as_ref().and_then(|origin| origin.group) {
                insight.groups.insert(resource.key.clone(), call.input.groups[group].name.clone());
            }
        }
        insight
    }
}
