//! `RunFunctionResponse`.

use bytes::BufMut;
use prost::encoding::message;

use super::{
    Document, Request, State,
    fields::{delimited_len, put_delimited},
    proto::{self, Condition, Requirements, ResponseMeta, Severity, Target},
};

#[derive(Clone, Debug)]
pub struct Response {
    pub meta: ResponseMeta,
    pub desired: State,
    pub results: Vec<proto::Result>,
    pub context: Option<Document>,
    pub requirements: Option<Requirements>,
    pub conditions: Vec<Condition>,
    /// Only an Operation keeps it.
    pub output: Option<Document>,
}

impl Response {
    /// Hands on the request's tag and context.
    pub fn new(request: &Request, desired: State, ttl: prost_types::Duration) -> Self {
        Self {
            meta: ResponseMeta { tag: request.meta.tag.clone(), ttl: Some(ttl) },
            desired,
            results: Vec::new(),
            context: request.context.clone(),
            requirements: None,
            conditions: Vec::new(),
            output: None,
        }
    }

    pub fn add_result(&mut self, severity: Severity, reason: Option<&str>, message: String) {
        self.results.push(proto::Result {
            severity: severity.into(),
            message,
            reason: reason.map(str::to_owned),
            target: Some(Target::Composite.into()),
        });
    }

    /// The message of the Fatal result, if there is one.
    pub fn fatal(&self) -> Option<&str> {
        let fatal = self.results.iter().find(|result| result.severity() == Severity::Fatal);
        fatal.map(|result| result.message.as_str())
    }

    pub fn wire_len(&self) -> usize {
        message::encoded_len(1, &self.meta)
            + delimited_len(self.desired.wire_len())
            + message::encoded_len_repeated(3, &self.results)
            + self.context.as_ref().map_or(0, |context| delimited_len(context.wire_len()))
            + self.requirements.as_ref().map_or(0, |wanted| message::encoded_len(5, wanted))
            + message::encoded_len_repeated(6, &self.conditions)
            + self.output.as_ref().map_or(0, |output| delimited_len(output.wire_len()))
    }

    pub fn encode(&self, out: &mut impl BufMut) {
        message::encode(1, &self.meta, out);
        self.desired.put(2, out);
        message::encode_repeated(3, &self.results, out);
        if let Some(context) = &self.context {
            put_delimited(out, 4, &context.to_wire());
        }
        if let Some(requirements) = &self.requirements {
            message::encode(5, requirements, out);
        }
        message::encode_repeated(6, &self.conditions, out);
        if let Some(output) = &self.output {
            put_delimited(out, 7, &output.to_wire());
        }
    }
}
