//! The protocol's `State` and `Resource`, which keep the fields that we don't know.

use bytes::{BufMut, Bytes};

use super::{
    Document, Malformed, Text,
    fields::{self, Fields, Payload, delimited_len, map_entry, put_delimited, put_header},
    proto::Ready,
    sorted::{head, sort_keeping_last},
};

#[derive(Clone, Debug, Default)]
pub struct Resource {
    pub body: Option<Document>,
    /// Kept as a number, so that a value from a newer protocol passes through.
    ready: u64,
    /// Connection details and unknown fields, as they came.
    other_fields: Vec<u8>,
}

impl Resource {
    pub fn new(body: Document) -> Self {
        Self { body: Some(body), ..Self::default() }
    }

    /// The body; empty if there is none.
    pub fn body(&self) -> &Document {
        static EMPTY: Document = Document::Encoded(Bytes::new());
        self.body.as_ref().unwrap_or(&EMPTY)
    }

    pub fn body_mut(&mut self) -> &mut Document {
        self.body.get_or_insert_default()
    }

    pub fn ready(&self) -> Ready {
        i32::try_from(self.ready).ok().and_then(|n| n.try_into().ok()).unwrap_or_default()
    }

    pub fn set_ready(&mut self, ready: Ready) {
        self.ready = ready as u64;
    }

    pub fn connection_details(&self) -> Result<Vec<(Text, Bytes)>, Malformed> {
        let fields = Bytes::copy_from_slice(&self.other_fields);
        let details = fields::repeated(&fields, 2)
            .map(|entry| keyed(&fields, entry?, |value| Ok(fields.slice_ref(value))));
        details.collect()
    }

    /// Adds connection details, in place of any with the same keys. `details` must be sorted by key.
    pub fn set_connection_details(&mut self, details: &[(Text, Bytes)]) -> Result<(), Malformed> {
        let is_replaced =
            |key: &[u8]| details.binary_search_by(|it| it.0.as_bytes()[..].cmp(key)).is_ok();
        let mut kept = Vec::new();
        for field in Fields(&self.other_fields) {
            let field = field?;
            match (field.number, field.payload) {
                (2, Payload::Bytes(entry)) if is_replaced(map_entry(entry)?.0) => {}
                _ => kept.extend_from_slice(field.encoded),
            }
        }
        for (key, value) in details {
            put_header(&mut kept, 2, delimited_len(key.len()) + delimited_len(value.len()));
            put_delimited(&mut kept, 1, key.as_bytes());
            put_delimited(&mut kept, 2, value);
        }
        self.other_fields = kept;
        Ok(())
    }

    pub(super) fn decode(owner: &Bytes, message: &[u8]) -> Result<Self, Malformed> {
        let mut resource = Self::default();
        resource.merge(owner, message)?;
        Ok(resource)
    }

    fn merge(&mut self, owner: &Bytes, message: &[u8]) -> Result<(), Malformed> {
        for field in Fields(message) {
            let field = field?;
            match (field.number, field.payload) {
                (1, Payload::Bytes(body)) => set_struct(&mut self.body, owner, body)?,
                (3, Payload::Varint(ready)) => self.ready = ready,
                (1 | 3, _) => return Err(Malformed),
                _ => self.other_fields.extend_from_slice(field.encoded),
            }
        }
        Ok(())
    }

    pub fn seal(&mut self) {
        self.body.iter_mut().for_each(Document::seal);
    }

    pub fn wire_len(&self) -> usize {
        let ready = match self.ready {
            0 => 0,
            ready => 1 + prost::encoding::encoded_len_varint(ready),
        };
        let body = self.body.as_ref().map_or(0, |body| delimited_len(body.wire_len()));
        body + self.other_fields.len() + ready
    }

    fn put(&self, number: u8, out: &mut impl BufMut) {
        put_header(out, number, self.wire_len());
        match &self.body {
            Some(Document::Encoded(bytes)) => put_delimited(out, 1, bytes),
            Some(open) => put_delimited(out, 1, &open.to_wire()),
            None => {}
        }
        out.put_slice(&self.other_fields);
        if self.ready != 0 {
            out.put_u8(0x18);
            prost::encoding::encode_varint(self.ready, out);
        }
    }
}

/// Protobuf would merge a Struct that comes twice. No Crossplane sends one, and keeping only the
/// second would lose data, so it is refused.
pub(super) fn set_struct(
    slot: &mut Option<Document>,
    owner: &Bytes,
    message: &[u8],
) -> Result<(), Malformed> {
    slot.replace(Document::from_wire(owner.slice_ref(message))).map_or(Ok(()), |_| Err(Malformed))
}

/// Reads an entry of a `map<string, …>`.
pub(super) fn keyed<T>(
    owner: &Bytes,
    entry: &[u8],
    read: impl FnOnce(&[u8]) -> Result<T, Malformed>,
) -> Result<(Text, T), Malformed> {
    let (key, value) = map_entry(entry)?;
    Ok((Text::try_from(owner.slice_ref(key)).map_err(|_| Malformed)?, read(value)?))
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub composite: Option<Resource>,
    /// Sorted by key.
    pub resources: Vec<(Text, Resource)>,
    unknown_fields: Vec<u8>,
}

impl State {
    /// This state with other composed resources, which must be sorted by key.
    pub fn with_resources(&self, resources: Vec<(Text, Resource)>) -> Self {
        Self {
            composite: self.composite.clone(),
            resources,
            unknown_fields: self.unknown_fields.clone(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Resource> {
        let at = self.resources.binary_search_by(|(candidate, _)| (**candidate).cmp(key)).ok()?;
        Some(&self.resources[at].1)
    }

    /// The resources whose keys start with `prefix`.
    pub fn with_prefix(&self, prefix: &str) -> &[(Text, Resource)] {
        let rest = &self.resources[self.resources.partition_point(|(key, _)| **key < *prefix)..];
        &rest[..rest.partition_point(|(key, _)| key.starts_with(prefix))]
    }

    /// The composite's body; empty if there is none.
    pub fn xr(&self) -> Document {
        self.composite.as_ref().map(|composite| composite.body().clone()).unwrap_or_default()
    }

    /// Adds the encoded state `message`, a slice of `owner`. Call [`Self::sort`] after the last.
    pub(super) fn merge(&mut self, owner: &Bytes, message: &[u8]) -> Result<(), Malformed> {
        for field in Fields(message) {
            let field = field?;
            match (field.number, field.payload) {
                (1, Payload::Bytes(composite)) => {
                    self.composite.get_or_insert_default().merge(owner, composite)?;
                }
                (2, Payload::Bytes(entry)) => {
                    self.resources.push(keyed(owner, entry, |r| Resource::decode(owner, r))?);
                }
                (1 | 2, _) => return Err(Malformed),
                _ => self.unknown_fields.extend_from_slice(field.encoded),
            }
        }
        Ok(())
    }

    /// Of resources with one key, the last stays.
    pub fn sort(&mut self) {
        // The keys' first bytes settle nearly all of the order, so no resource is moved twice.
        self.resources.sort_by_cached_key(|(key, _)| {
            let key = key.as_bytes();
            (head(key), head(key.get(8..).unwrap_or_default()))
        });
        sort_keeping_last(&mut self.resources, |entry| entry.0.as_bytes());
    }

    pub fn wire_len(&self) -> usize {
        let composite = self.composite.as_ref().map_or(0, |xr| delimited_len(xr.wire_len()));
        let resources = self.resources.iter().map(|(key, r)| delimited_len(entry_len(key, r)));
        composite + resources.sum::<usize>() + self.unknown_fields.len()
    }

    pub(super) fn put(&self, number: u8, out: &mut impl BufMut) {
        put_header(out, number, self.wire_len());
        if let Some(composite) = &self.composite {
            composite.put(1, out);
        }
        for (key, resource) in &self.resources {
            put_header(out, 2, entry_len(key, resource));
            put_delimited(out, 1, key.as_bytes());
            resource.put(2, out);
        }
        out.put_slice(&self.unknown_fields);
    }
}

fn entry_len(key: &str, resource: &Resource) -> usize {
    delimited_len(key.len()) + delimited_len(resource.wire_len())
}
