//! Protobuf's framing: walks the fields of a message without looking inside them.

use bytes::BufMut;

/// Bytes that are not a protobuf message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not valid protobuf")]
pub struct Malformed;

#[derive(Clone, Copy)]
pub enum Payload<'a> {
    Varint(u64),
    Fixed64([u8; 8]),
    Fixed32,
    Bytes(&'a [u8]),
}

pub struct Field<'a> {
    pub number: u64,
    pub payload: Payload<'a>,
    /// The whole field, tag included, for passing it on.
    pub encoded: &'a [u8],
}

/// The fields of one message. Ends after the first error.
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Iterator for Fields<'a> {
    type Item = Result<Field<'a>, Malformed>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.0.is_empty() {
            return None;
        }
        let start = std::mem::take(&mut self.0);
        let Some((number, payload, rest)) = field(start) else { return Some(Err(Malformed)) };
        self.0 = rest;
        Some(Ok(Field { number, payload, encoded: &start[..start.len() - rest.len()] }))
    }
}

#[allow(clippy::inline_always, reason = "it is the innermost step of every read")]
#[inline(always)]
pub fn field(bytes: &[u8]) -> Option<(u64, Payload<'_>, &[u8])> {
    let (tag, rest) = varint(bytes)?;
    let (payload, rest) = match tag & 7 {
        2 => delimited(rest).map(|(payload, rest)| (Payload::Bytes(payload), rest))?,
        0 => varint(rest).map(|(number, rest)| (Payload::Varint(number), rest))?,
        1 => rest.split_first_chunk().map(|(bits, rest)| (Payload::Fixed64(*bits), rest))?,
        5 => (Payload::Fixed32, rest.get(4..)?),
        _ => return None,
    };
    (tag >= 8).then_some((tag >> 3, payload, rest))
}

/// A payload after its length, and what follows it.
#[allow(clippy::inline_always, reason = "it is the innermost step of every read")]
#[inline(always)]
pub fn delimited(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    // Go shuffles maps, so a branch between one and two bytes of length could not be predicted.
    if let [low, high, ..] = *bytes
        && low & high < 0x80
    {
        let is_wide = usize::from(low >> 7);
        let length = usize::from(low & 0x7f) | (usize::from(high) << 7 & is_wide.wrapping_neg());
        return bytes[1 + is_wide..].split_at_checked(length);
    }
    let (length, rest) = varint(bytes)?;
    rest.split_at_checked(usize::try_from(length).ok()?)
}

#[inline]
fn varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    match bytes {
        [low @ ..0x80, rest @ ..] => Some((u64::from(*low), rest)),
        _ => long_varint(bytes),
    }
}

#[cold]
fn long_varint(mut bytes: &[u8]) -> Option<(u64, &[u8])> {
    prost::encoding::decode_varint(&mut bytes).ok().map(|number| (number, bytes))
}

/// The key and the value of an entry of a `map<string, …>`. Either may be left out on the wire.
#[allow(clippy::inline_always, reason = "it is the innermost step of every read")]
#[inline(always)]
pub fn map_entry(entry: &[u8]) -> Result<(&[u8], &[u8]), Malformed> {
    // The form that every encoder writes.
    if let [0x0a, length @ ..0x80, rest @ ..] = entry
        && let Some((key, [0x12, rest @ ..])) = rest.split_at_checked(usize::from(*length))
        && let Some((value, [])) = delimited(rest)
    {
        return Ok((key, value));
    }
    unusual_map_entry(entry)
}

#[cold]
fn unusual_map_entry(entry: &[u8]) -> Result<(&[u8], &[u8]), Malformed> {
    let (mut key, mut value) = (&entry[..0], &entry[..0]);
    let mut rest = entry;
    while !rest.is_empty() {
        let (number, payload, after) = field(rest).ok_or(Malformed)?;
        match (number, payload) {
            (1, Payload::Bytes(bytes)) => key = bytes,
            (2, Payload::Bytes(bytes)) => value = bytes,
            (1 | 2, _) => return Err(Malformed),
            _ => {}
        }
        rest = after;
    }
    Ok((key, value))
}

/// The entries of a Struct, whose only field is its map. Ends after the first error.
pub struct Entries<'a>(pub &'a [u8]);

impl<'a> Iterator for Entries<'a> {
    type Item = Result<(&'a [u8], &'a [u8]), Malformed>;

    #[allow(clippy::inline_always, reason = "it is the innermost loop of every read")]
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if let [0x0a, rest @ ..] = self.0
            && let Some((entry, rest)) = delimited(rest)
        {
            self.0 = rest;
            return Some(map_entry(entry));
        }
        if self.0.is_empty() { None } else { self.after_unknown_fields() }
    }
}

impl Entries<'_> {
    #[cold]
    fn after_unknown_fields(&mut self) -> Option<<Self as Iterator>::Item> {
        while !self.0.is_empty() {
            match field(std::mem::take(&mut self.0)) {
                Some((1, Payload::Bytes(entry), rest)) => {
                    self.0 = rest;
                    return Some(map_entry(entry));
                }
                Some((2.., _, rest)) => self.0 = rest,
                _ => return Some(Err(Malformed)),
            }
        }
        None
    }
}

/// The payloads of a repeated, length-delimited field.
#[inline]
pub fn repeated(message: &[u8], number: u64) -> impl Iterator<Item = Result<&[u8], Malformed>> {
    Fields(message).filter_map(move |field| payload(field, number))
}

/// The payload of a length-delimited field, if it has this number.
#[inline]
pub fn payload(
    field: Result<Field<'_>, Malformed>,
    number: u64,
) -> Option<Result<&[u8], Malformed>> {
    match field {
        Ok(field) if field.number != number => None,
        Ok(Field { payload: Payload::Bytes(payload), .. }) => Some(Ok(payload)),
        _ => Some(Err(Malformed)),
    }
}

/// The size of a length-delimited field whose number is below 16.
#[inline]
pub fn delimited_len(payload: usize) -> usize {
    1 + if payload < 0x80 { 1 } else { prost::length_delimiter_len(payload) } + payload
}

/// Starts a length-delimited field whose number is below 16.
#[inline]
pub fn put_header(out: &mut impl BufMut, number: u8, payload: usize) {
    let tag = number << 3 | 2;
    if let Ok(short @ ..0x80) = u8::try_from(payload) {
        out.put_slice(&[tag, short]);
    } else if let (Ok(high @ ..0x80), [low, ..]) =
        (u8::try_from(payload >> 7), payload.to_le_bytes())
    {
        out.put_slice(&[tag, low | 0x80, high]);
    } else {
        out.put_u8(tag);
        prost::encoding::encode_varint(payload as u64, out);
    }
}

#[inline]
pub fn put_delimited(out: &mut impl BufMut, number: u8, payload: &[u8]) {
    put_header(out, number, payload.len());
    out.put_slice(payload);
}
