//! The protocol from Crossplane's side, for `plan`: it writes requests and reads responses.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::{Message, encoding::message};

use super::{
    Malformed, Request, Response, State,
    fields::{Fields, Payload, put_delimited},
    proto::{self, Requirements},
    state::set_struct,
};

/// The data of a Secret.
pub type SecretData = BTreeMap<String, Vec<u8>>;

impl Request {
    /// Each fetched resource goes in the field that answers the one that `asked` for it.
    pub fn encode(
        &self,
        asked: &Requirements,
        credentials: &BTreeMap<String, SecretData>,
    ) -> Bytes {
        let mut out = Vec::new();
        message::encode(1, &self.meta, &mut out);
        self.observed.put(2, &mut out);
        self.desired.put(3, &mut out);
        if let Some(input) = &self.input {
            put_delimited(&mut out, 4, &input.to_wire());
        }
        put_delimited(&mut out, 5, &self.context.clone().unwrap_or_default().to_wire());
        for (name, data) in credentials {
            let data = proto::CredentialData { data: data.clone() };
            put_entry(&mut out, 7, name, &wrapped(&data.encode_to_vec()));
        }
        for (name, objects) in &self.required_resources {
            let items = objects.iter().flat_map(|object| wrapped(&wrapped(&object.to_wire())));
            let items: Vec<u8> = items.collect();
            for (number, selectors) in [(6, &asked.extra_resources), (8, &asked.resources)] {
                if selectors.contains_key(&**name) {
                    put_entry(&mut out, number, name, &items);
                }
            }
        }
        for (name, schema) in &self.required_schemas {
            let schema = schema.as_ref().map(|schema| wrapped(&schema.to_wire()));
            put_entry(&mut out, 9, name, &schema.unwrap_or_default());
        }
        out.into()
    }
}

impl Response {
    pub fn decode(bytes: &Bytes) -> Result<Self, Malformed> {
        let mut response = Self {
            meta: proto::ResponseMeta::default(),
            desired: State::default(),
            results: Vec::new(),
            context: None,
            requirements: None,
            conditions: Vec::new(),
            output: None,
        };
        for field in Fields(bytes) {
            let field = field?;
            match (field.number, field.payload) {
                (1, Payload::Bytes(meta)) => response.meta = small(meta)?,
                (2, Payload::Bytes(state)) => response.desired.merge(bytes, state)?,
                (3, Payload::Bytes(result)) => response.results.push(small(result)?),
                (4, Payload::Bytes(context)) => set_struct(&mut response.context, bytes, context)?,
                (5, Payload::Bytes(wanted)) => response.requirements = Some(small(wanted)?),
                (6, Payload::Bytes(condition)) => response.conditions.push(small(condition)?),
                (1..=6, _) => return Err(Malformed),
                _ => {}
            }
        }
        response.desired.sort();
        Ok(response)
    }
}

fn small<T: Message + Default>(message: &[u8]) -> Result<T, Malformed> {
    T::decode(message).map_err(|_| Malformed)
}

/// A message whose first field holds the payload.
fn wrapped(payload: &[u8]) -> Vec<u8> {
    let mut message = Vec::with_capacity(payload.len() + 6);
    put_delimited(&mut message, 1, payload);
    message
}

fn put_entry(out: &mut Vec<u8>, number: u8, key: &str, value: &[u8]) {
    let mut entry = wrapped(key.as_bytes());
    put_delimited(&mut entry, 2, value);
    put_delimited(out, number, &entry);
}
