//! `RunFunctionRequest`, read no deeper than its resources' outer bytes.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;

use super::{
    Document, Malformed, Resource, State, Text,
    fields::{self, Fields, Payload},
    proto::{Capability, RequestMeta},
    state::{keyed, set_struct},
};

/// Credentials are not part of it: they are never read, so they can't leak.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub meta: RequestMeta,
    pub observed: State,
    pub desired: State,
    pub input: Option<Document>,
    pub context: Option<Document>,
    /// What Crossplane fetched, by requirement name, from either field that can carry it.
    pub required_resources: BTreeMap<Text, Vec<Document>>,
    /// The answers came only in the field that Crossplane 1 knows.
    pub is_answered_by_v1: bool,
    /// `None` for a kind that the API server doesn't know.
    pub required_schemas: BTreeMap<Text, Option<Document>>,
}

impl Request {
    pub fn decode(bytes: &Bytes) -> Result<Self, Malformed> {
        let mut request = Self::default();
        for field in Fields(bytes) {
            let field = field?;
            match (field.number, field.payload) {
                (1, Payload::Bytes(meta)) => request.meta.merge(meta).map_err(|_| Malformed)?,
                (2, Payload::Bytes(state)) => request.observed.merge(bytes, state)?,
                (3, Payload::Bytes(state)) => request.desired.merge(bytes, state)?,
                (4, Payload::Bytes(input)) => set_struct(&mut request.input, bytes, input)?,
                (5, Payload::Bytes(context)) => set_struct(&mut request.context, bytes, context)?,
                (6 | 8, Payload::Bytes(entry)) => {
                    request.is_answered_by_v1 = field.number == 6
                        && (request.is_answered_by_v1 || request.required_resources.is_empty());
                    let (name, items) = keyed(bytes, entry, |items| bodies(bytes, items))?;
                    let known = request.required_resources.entry(name).or_default();
                    if known.is_empty() {
                        *known = items;
                    }
                }
                (9, Payload::Bytes(entry)) => {
                    let (name, schema) = keyed(bytes, entry, |schema| {
                        let body = fields::repeated(schema, 1).last().transpose()?;
                        Ok(body.map(|body| Document::from_wire(bytes.slice_ref(body))))
                    })?;
                    request.required_schemas.insert(name, schema);
                }
                (1..=9, payload) if !matches!(payload, Payload::Bytes(_)) => return Err(Malformed),
                _ => {}
            }
        }
        request.observed.sort();
        request.desired.sort();
        Ok(request)
    }

    pub fn advertises(&self, capability: Capability) -> bool {
        self.meta.capabilities.contains(&capability.into())
    }
}

fn bodies(owner: &Bytes, resources: &[u8]) -> Result<Vec<Document>, Malformed> {
    fields::repeated(resources, 1)
        .map(|item| Ok(Resource::decode(owner, item?)?.body.unwrap_or_default()))
        .collect()
}
