//! What the phases of one call share.

use std::collections::BTreeSet;

use crate::{
    expr::Evaluator,
    input::{Dialect, Input},
    limits::Budget,
    wire::{Document, Request, proto::Requirements},
};

pub struct Call<'a> {
    pub input: &'a Input,
    pub request: &'a Request,
    /// The observed composite; empty if there is none.
    pub xr: Document,
    pub budget: &'a Budget,
    pub evaluator: Evaluator<'a>,
    /// Each must read the same from call to call, or the XR would get an event for every one.
    pub warnings: BTreeSet<String>,
    pub requirements: Requirements,
}

impl<'a> Call<'a> {
    pub fn new(input: &'a Input, request: &'a Request, budget: &'a Budget) -> Self {
        Self {
            input,
            request,
            xr: request.observed.xr(),
            budget,
            evaluator: Evaluator::new(request, input.dialect.numbers(), budget),
            warnings: BTreeSet::new(),
            requirements: Requirements::default(),
        }
    }

    pub fn is_native(&self) -> bool {
        self.input.dialect == Dialect::Native
    }

    /// Encodes a body that a phase has changed, once the call has added too much to keep them open.
    pub fn bound_memory(&self, body: &mut Document) {
        if self.budget.is_large() {
            body.seal();
        }
    }
}
