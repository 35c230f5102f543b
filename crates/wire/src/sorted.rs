//! Puts the entries of a map in the order of their keys. Go sends them shuffled.

use std::cmp::Ordering;

use super::{Malformed, fields::Entries};

/// Byte order. Most keys differ in their first byte, which saves a call to `memcmp`.
#[inline]
pub fn key_order(
    left: &(impl AsRef<[u8]> + ?Sized),
    right: &(impl AsRef<[u8]> + ?Sized),
) -> Ordering {
    let (left, right) = (left.as_ref(), right.as_ref());
    left.first().cmp(&right.first()).then_with(|| left.cmp(right))
}

/// The start of a key, as a number that sorts as the key does wherever two such numbers differ.
#[inline]
pub(super) fn head(key: &[u8]) -> u64 {
    match key.first_chunk() {
        Some(start) => u64::from_be_bytes(*start),
        None => key.iter().rev().fold(0, |head, byte| head >> 8 | u64::from(*byte) << 56),
    }
}

/// Protobuf's rule for a map that repeats a key.
pub(super) fn sort_keeping_last<T>(entries: &mut Vec<T>, key: impl Fn(&T) -> &[u8]) {
    if entries.is_sorted_by(|a, b| key_order(key(a), key(b)).is_lt()) {
        return;
    }
    entries.sort_by(|a, b| key_order(key(a), key(b)));
    entries.dedup_by(|later, earlier| {
        let repeated = key(later) == key(earlier);
        if repeated {
            std::mem::swap(later, earlier);
        }
        repeated
    });
}

#[derive(Clone, Copy)]
pub(super) struct EncodedEntry<'a> {
    head: u64,
    pub key: &'a [u8],
    pub value: &'a [u8],
}

/// Adds the entries of an encoded map to `stack`, sorted and without duplicates.
pub(super) fn push_entries<'a>(
    map: &'a [u8],
    stack: &mut Vec<EncodedEntry<'a>>,
) -> Result<(), Malformed> {
    let start = stack.len();
    for entry in Entries(map) {
        let (key, value) = entry?;
        stack.push(EncodedEntry { head: head(key), key, value });
    }
    let entries = &mut stack[start..];
    entries.sort_by(|a, b| a.head.cmp(&b.head).then_with(|| a.key.cmp(b.key)));
    if entries.array_windows().any(|[a, b]| a.head == b.head && a.key == b.key) {
        let mut entries = stack.split_off(start);
        sort_keeping_last(&mut entries, |entry| entry.key);
        stack.append(&mut entries);
    }
    Ok(())
}
