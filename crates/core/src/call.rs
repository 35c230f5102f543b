//! What the stages of one call share.

use std::collections::BTreeSet;

use rollout_base::{fault::Fault, limits::Budget};
use rollout_expr::Evaluator;
use rollout_wire::{
    Document, Request, Text,
    proto::{Capability, Requirements},
};

use crate::{
    input::{Dialect, Group, Input},
    kube::{handover::Handover, query::Query},
    memory::Memory,
    step,
};

pub struct Call<'a> {
    pub input: &'a Input,
    pub request: &'a Request,
    /// In Unix seconds. It matters only to soaks, deadlines, windows and `settleTime`.
    pub now: i64,
    /// The observed composite; empty if there is none. For a fleet, the revision that it moves to.
    pub xr: Document,
    /// What earlier steps of ours have told.
    pub handover: Handover,
    /// Tells this step of this XR from any other.
    pub step_id: Text,
    pub memory: Memory,
    pub budget: &'a Budget,
    pub evaluator: Evaluator<'a>,
    /// Each must read the same from call to call, or the XR would get an event for every one.
    pub warnings: BTreeSet<String>,
    pub requirements: Requirements,
    /// How many batches of each paced group start at once. Only `plan` takes more than one.
    pub stride: usize,
}

impl<'a> Call<'a> {
    pub fn new(input: &'a Input, request: &'a Request, now: i64, budget: &'a Budget) -> Self {
        let xr = request.observed.xr();
        let handover = Handover::read(request.context.as_ref(), &input.digest);
        Self {
            input,
            request,
            now,
            step_id: if input.dialect == Dialect::Sequencer {
                Text::default()
            } else {
                step::id(input, &xr, request, &handover.steps)
            },
            xr,
            handover,
            memory: Memory::default(),
            budget,
            evaluator: Evaluator::new(request, input.dialect.numbers(), budget)
                .with_variables(&input.variables),
            warnings: BTreeSet::new(),
            requirements: Requirements::default(),
            stride: 1,
        }
    }

    /// Makes a Fleet's revision the object that its annotations and tokens are for.
    pub fn set_subject(&mut self, revision: &Document) {
        self.xr = revision.clone();
        self.step_id = step::id(self.input, revision, self.request, &[]);
    }

    pub fn is_native(&self) -> bool {
        self.input.dialect != Dialect::Sequencer
    }

    /// What messages call [`Self::xr`].
    pub fn subject(&self) -> &'static str {
        if self.input.fleet.is_some() { "the revision" } else { "the XR" }
    }

    /// Whether an earlier step sends the resource because it wants it.
    pub fn is_composed_earlier(&self, key: &Text) -> bool {
        self.request.desired.get(key).is_some_and(|sent| !self.handover.is_open(key, sent.body()))
    }

    /// How many native steps of ours have run before this one.
    pub fn position(&self) -> usize {
        self.handover.steps.len()
    }

    pub fn ledger_name(&self, group: &Group) -> Text {
        step::page(self.input, &group.name, &self.handover.steps)
    }

    /// Crossplane's answer, if it has given one.
    pub fn answer(&self, query: &Query) -> Option<&'a [Document]> {
        self.request.required_resources.get(query.name.as_str()).map(Vec::as_slice)
    }

    /// Asks for objects, on this call as on every other. `None` until Crossplane has answered.
    pub fn require(&mut self, query: Query) -> Option<&'a [Document]> {
        let answer = self.answer(&query);
        let Query { name, selector } = query;
        // 1.x reads only the old field, and can't be told from 2.0 and 2.1. It has no Operations.
        if !self.request.advertises(Capability::RequiredResources) && self.input.fleet.is_none() {
            self.requirements.extra_resources.insert(name.clone(), selector.clone());
        }
        self.requirements.resources.insert(name, selector);
        answer
    }

    /// Whether the last reconcile left this step's `Sequenced` False.
    pub fn was_waiting(&self) -> bool {
        let sequenced = self.xr.condition(&format!("{}Sequenced", self.input.condition_prefix));
        sequenced.is_some_and(|sequenced| sequenced.is_false())
    }

    /// Whether no step of ours has ever reported on the XR, and it has no resources.
    pub fn is_first_reconcile(&self) -> bool {
        self.request.observed.resources.is_empty()
            && !self.xr.conditions().any(|it| it.field("type").ends_with("Sequenced"))
    }

    /// Whether the XR's conditions may be older than its references. Crossplane writes the
    /// references first, and a reconcile can fail or be read between the two writes.
    pub fn has_stale_conditions(&self) -> bool {
        self.xr.condition("Synced").is_some_and(|synced| {
            // Crossplane 1 names no generation, so there they always may.
            let seen = synced.0.observed_generation();
            !synced.is_true() || seen.is_none_or(|seen| seen < self.xr.generation())
        })
    }

    /// The answer of a test over live state. If it has none, it counts as `fallback`, with a warning.
    pub fn or_warn(&mut self, answer: Result<bool, Fault>, fallback: bool) -> Result<bool, Fault> {
        answer.or_else(|fault| {
            self.warn_or_fail(fault, &format!("it counts as {fallback}")).map(|()| fallback)
        })
    }

    /// A fault that live state may have caused is only a warning, which tells what happens instead.
    pub fn warn_or_fail(&mut self, fault: Fault, meanwhile: &str) -> Result<(), Fault> {
        if !self.is_native() || self.budget.is_exhausted() || !fault.is_from_live_state {
            return Err(fault);
        }
        self.budget.spend_on_bytes(fault.message.len())?;
        self.warnings.insert(format!("{fault}; meanwhile {meanwhile}"));
        Ok(())
    }

    /// Encodes a body that a stage has changed, once the call has added too much to keep them open.
    pub fn bound_memory(&self, body: &mut Document) {
        if self.budget.is_large() {
            body.seal();
        }
    }
}
