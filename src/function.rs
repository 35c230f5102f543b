//! The function without its transport.

use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;

use crate::{
    input::{Input, InputCache},
    limits::{self, Budget},
    pipeline,
    wire::{Request, Response},
};

/// Answers `RunFunction` requests. It keeps compiled inputs, but no response depends on that.
#[derive(Default)]
pub struct Function {
    inputs: InputCache,
}

impl Function {
    /// Turns an encoded `RunFunctionRequest` into an encoded `RunFunctionResponse`.
    ///
    /// Returns `None` if the bytes are not a request. Every other mistake is a Fatal result in the
    /// response.
    #[must_use]
    pub fn run(&self, request: &Bytes) -> Option<Bytes> {
        self.run_at(request, now())
    }

    pub(crate) fn run_at(&self, request: &Bytes, now: i64) -> Option<Bytes> {
        let response = self.respond(&Request::decode(request).ok()?, now);
        let mut encoded = Vec::with_capacity(response.wire_len());
        response.encode(&mut encoded);
        Some(encoded.into())
    }

    pub(crate) fn respond(&self, request: &Request, now: i64) -> Response {
        limits::with_stack(|| match request.input.as_ref().map(|input| self.inputs.get(input)) {
            None => pipeline::run(&Input::default(), request, now, &Budget::default()),
            Some(Ok(input)) => pipeline::run(&input, request, now, &Budget::default()),
            Some(Err(fault)) => pipeline::fatal(request, &fault),
        })
    }

    /// The same response, unless it takes compiling or more than a little work.
    pub(crate) fn respond_if_light(&self, request: &Request, now: i64) -> Option<Response> {
        limits::with_stack(|| {
            let input = self.inputs.peek(request.input.as_ref()?)?.ok()?;
            let budget = Budget::light();
            let response = pipeline::run(&input, request, now, &budget);
            (!budget.is_exhausted()).then_some(response)
        })
    }
}

/// The time in Unix seconds. It is read once for each call, outside the core.
pub(crate) fn now() -> i64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    elapsed.as_secs().try_into().unwrap_or(i64::MAX)
}
