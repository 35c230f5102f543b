//! What `plan` shows about a call, beyond its response.

use std::collections::{BTreeMap, BTreeSet};

use super::{Outcome, waiting};
use crate::{
    call::Call,
    common::id::ResourceId,
    decide::{Change, Decision, Reason},
    render::Body,
    wire::Text,
};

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
    /// Why the first body that can't be computed, although its turn has come, can't.
    pub uncomputed: Option<String>,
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
            if let (Some(Reason::Uncomputed), Body::Failed { fault, .. }) =
                (decisions.resources[id].reason(), &resource.body)
            {
                insight.uncomputed.get_or_insert_with(|| fault.to_string());
            }
            // The step that withholds it knows why.
            if let Decision::Wait(Change::Create, reason) = decisions.resources[id]
                && !matches!(resource.body, Body::WaitsInEarlierStep)
            {
                insight
                    .withheld
                    .insert(resource.key.clone(), waiting::explain(id, reason, call, outcome));
                insight.types.extend(
                    resource.wanted_body().map(|body| (resource.key.clone(), body.type_meta())),
                );
            }
        }
        for rollout in &decisions.rollouts {
            let name = &call.input.groups[rollout.group].name;
            let live: Vec<ResourceId> =
                rollout.sent.iter().copied().filter(|at| roster[*at].live.is_some()).collect();
            insight.updates.extend((!live.is_empty()).then(|| (name.clone(), keys(&live))));
        }
        for resource in roster.resources.iter().filter(|resource| resource.is_wanted()) {
            if let Some(group) = resource.origin.as_ref().and_then(|origin| origin.group) {
                insight.groups.insert(resource.key.clone(), call.input.groups[group].name.clone());
            }
        }
        insight
    }
}
