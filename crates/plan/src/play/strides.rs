//! Takes many batches of a long rollout in one reconcile, since each costs as much as the whole XR.
//!
//! That gives the same plan only if nothing else would have happened in between. So a stride is first
//! tried on a copy of the cluster: it must start just whole batches, and so must the reconcile after it.

use std::collections::{BTreeMap, BTreeSet};

use rollout_core::{
    common::natural::natural_order,
    kube::{names::is_own_key, recognize::is_generated_usage},
    respond::Batch,
};
use rollout_simulate::Cluster;
use rollout_wire::{Resource, Text};

use super::{act_as_providers, pipeline::Pipeline, timeline::Round};
use crate::{Failure, diff, plan::Plan};

/// A shorter stride saves less than its trial costs.
const SHORTEST: usize = 6;

#[derive(Default)]
pub struct Strides {
    /// How many batches ahead something else is known to happen, at most.
    horizon: Option<usize>,
    /// Reconciles to go without a trial, and how many that were the last time.
    rest: usize,
    last_rest: usize,
}

/// What one reconcile has started, if that is nothing but `stride` whole batches of some groups.
#[derive(Clone)]
pub struct Run(Vec<(usize, Batch)>);

impl Run {
    pub fn of(round: &Round, stride: usize) -> Option<Self> {
        let Round { before, after, reconciled, told } = round;
        let of_steps = told.insights.iter();
        let batches =
            of_steps.flat_map(|(step, it)| it.batches.iter().map(|it| (*step, it.clone())));
        let run = Self(batches.collect());
        let sizes = || run.0.iter().map(|(_, it)| (it.keys.len(), it.cap.saturating_mul(stride)));
        if run.0.is_empty() || sizes().any(|(size, whole)| size != whole) {
            return None;
        }
        let keys: BTreeSet<&Text> = run.0.iter().flat_map(|(_, it)| &it.keys).collect();
        let is_unseen = |key: &Text| match (before.get(key).map(Resource::body), after.get(key)) {
            _ if is_own_key(key) => true,
            (Some(old), Some(new)) => is_generated_usage(new) || diff::has_only_new_marks(old, new),
            (old, new) => old.or(new).is_some_and(is_generated_usage),
        };
        let written =
            reconciled.created.iter().chain(&reconciled.updated).chain(&reconciled.deleted);
        let (own, others): (Vec<&Text>, Vec<&Text>) = written.partition(|key| keys.contains(key));
        let is_plain = own.len() == sizes().map(|(size, _)| size).sum::<usize>()
            && reconciled.moved.is_empty()
            && reconciled.abandoned.is_empty()
            && others.into_iter().all(is_unseen);
        is_plain.then_some(run)
    }

    /// By key, how many waves after the first each member has its turn.
    pub fn delays(&self) -> BTreeMap<Text, usize> {
        let turns = self.0.iter().flat_map(|(_, it)| it.keys.chunks(it.cap).enumerate());
        turns.flat_map(|(turn, keys)| keys.iter().map(move |key| (key.clone(), turn))).collect()
    }

    /// Whether the same groups go on from where they were, so that nobody has joined their queues.
    fn leads_to(&self, next: &Self) -> bool {
        let goes_on = |((step, a), (next_step, b)): (&(usize, Batch), &(usize, Batch))| {
            let ends = a.keys.last().zip(b.keys.first());
            (step, a.group, a.is_removal, a.cap) == (next_step, b.group, b.is_removal, b.cap)
                && a.waiting == b.waiting + b.keys.len()
                && ends
                    .is_some_and(|(last, first)| natural_order(last, first).is_gt() == a.is_removal)
        };
        self.0.len() == next.0.len() && self.0.iter().zip(&next.0).all(goes_on)
    }
}

impl Strides {
    /// The stride of the next reconcile, after one that has started the `last` run.
    pub fn choose(
        &mut self,
        last: Option<&Run>,
        trial: impl Fn(&Run, usize) -> Result<bool, Failure>,
    ) -> Result<usize, Failure> {
        let Some(last) = last else {
            *self = Self::default();
            return Ok(1);
        };
        if let Some(rest) = self.rest.checked_sub(1) {
            self.rest = rest;
            return Ok(1);
        }
        let left = last.0.iter().map(|(_, it)| it.waiting / it.cap).min().unwrap_or(0);
        loop {
            let stride = self.horizon.map_or(left.saturating_sub(1), |horizon| horizon / 2);
            if stride < SHORTEST {
                // Where something else happens in every batch, trials must not cost more than the rest.
                self.last_rest = (2 * self.last_rest).max(2 * SHORTEST);
                (self.rest, self.horizon) = (self.last_rest, None);
                return Ok(1);
            }
            if trial(last, stride)? {
                self.horizon = self.horizon.map(|horizon| horizon - stride);
                self.last_rest = 0;
                return Ok(stride);
            }
            self.horizon = Some(stride);
        }
    }
}

/// Whether `stride` batches can follow the `last` run at once.
pub fn is_safe(
    (cluster, plan): (&Cluster, &Plan),
    pipeline: Pipeline,
    failing: &BTreeSet<Text>,
    last: &Run,
    stride: usize,
) -> Result<bool, Failure> {
    let (mut cluster, mut last) = (cluster.clone(), last.clone());
    for stride in [stride, 1] {
        let before = cluster.observe();
        let (Ok(reconciled), told) = Pipeline { stride, ..pipeline }.reconcile(&mut cluster)?
        else {
            return Ok(false);
        };
        let round =
            Round { before: &before, after: &cluster, reconciled: &reconciled, told: &told };
        let succeeds =
            |run: &Run| run.0.iter().flat_map(|it| &it.1.keys).all(|it| !failing.contains(it));
        match Run::of(&round, stride).filter(|run| last.leads_to(run) && succeeds(run)) {
            Some(run) => last = run,
            None => return Ok(false),
        }
        act_as_providers(&mut cluster, plan)?;
    }
    Ok(true)
}
