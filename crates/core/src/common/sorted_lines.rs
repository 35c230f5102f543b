//! Searches a table that is kept as sorted text, so that nothing has to be built from it.

use std::cmp::Ordering;

/// A binary search over sorted lines. Comments sort first, since `#` is before any letter.
pub fn skip_while_less(text: &str, compare: impl Fn(&str) -> Ordering) -> &str {
    let bytes = text.as_bytes();
    // Both are always at the start of a line.
    let (mut low, mut high) = (0, text.len());
    while low < high {
        let middle = low.midpoint(high);
        let start = memchr::memrchr(b'\n', &bytes[..middle]).map_or(0, |at| at + 1);
        let end = memchr::memchr(b'\n', &bytes[middle..]).map_or(text.len(), |at| middle + at);
        if compare(&text[start..end]).is_lt() {
            low = end + 1;
        } else {
            high = start;
        }
    }
    text.get(low..).unwrap_or_default()
}
