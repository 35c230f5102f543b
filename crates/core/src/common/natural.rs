//! The order of keys that people expect.

use std::cmp::Ordering;

/// Orders runs of digits by value, so that `web-2` comes before `web-10`.
pub fn natural_order(left: &str, right: &str) -> Ordering {
    fn runs(text: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
        text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|run| {
            let significant = &run[run.iter().take_while(|digit| **digit == b'0').count()..];
            (if run[0].is_ascii_digit() { b'0' } else { run[0] }, significant.len(), significant)
        })
    }
    runs(left).cmp(runs(right)).then_with(|| left.cmp(right))
}
