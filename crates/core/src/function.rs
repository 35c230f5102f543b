//! The function without its transport.

use std::sync::Arc;

use bytes::Bytes;
use rollout_base::{
    fault::Fault,
    limits,
    limits::{Budget, Effort},
};
use rollout_wire::{Document, Request, Response};

use crate::{
    input::{Input, InputCache},
    pipeline,
};

/// Compiling takes many times an input's size, so a larger one needs a full effort.
const MEDIUM_INPUT_BYTES: usize = limits::MIB / 4;

/// Answers `RunFunction` requests. It keeps compiled inputs, but no response depends on that.
#[derive(Default)]
pub struct Function {
    inputs: InputCache,
}

impl Function {
    /// Turns an encoded `RunFunctionRequest` into an encoded `RunFunctionResponse`.
    ///
    /// Returns `None` if the bytes are not a request. Every other mistake is a Fatal result in the
    /// response. `now` is in Unix seconds.
    pub fn run(&self, request: &Bytes, now: i64) -> Option<Bytes> {
        let response = self.respond(&Request::decode(request).ok()?, now);
        let mut encoded = Vec::with_capacity(response.wire_len());
        response.encode(&mut encoded);
        Some(encoded.into())
    }

    pub fn respond(&self, request: &Request, now: i64) -> Response {
        limits::with_stack(|| self.compile_and_run(request, now, &Budget::default()))
    }

    /// The same response, or none if it takes a greater effort or the budget is cancelled.
    pub fn respond_within(&self, request: &Request, now: i64, budget: &Budget) -> Option<Response> {
        let response = limits::with_stack(|| match (&request.input, budget.effort()) {
            (Some(input), effort) if !may_compile(input, effort) => {
                Some(run(self.inputs.peek(input)?, request, now, budget))
            }
            _ => Some(self.compile_and_run(request, now, budget)),
        });
        response.filter(|_| !budget.has_cut_short())
    }

    fn compile_and_run(&self, request: &Request, now: i64, budget: &Budget) -> Response {
        match &request.input {
            Some(input) => run(self.inputs.get(input), request, now, budget),
            None => pipeline::run(&Input::default(), request, now, budget),
        }
    }
}

fn may_compile(input: &Document, effort: Effort) -> bool {
    match effort {
        Effort::Light => false,
        Effort::Medium => input.wire_len() <= MEDIUM_INPUT_BYTES,
        Effort::Full => true,
    }
}

fn run(input: Result<Arc<Input>, Fault>, request: &Request, now: i64, budget: &Budget) -> Response {
    match input {
        Ok(input) => pipeline::run(&input, request, now, budget),
        Err(fault) => pipeline::fatal(request, &fault),
    }
}
