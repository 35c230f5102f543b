//! After the write that brings a revision, its record takes one more at most.

use super::{Finding, Round};
use crate::combined::history::is_record_written;

const MOST: usize = 1;

pub fn check(round: &Round) -> Finding {
    round.survivors().find_map(|(key, old, new)| {
        let member = round.history.members.get(key).filter(|it| !it.is_in_doubt)?;
        (is_record_written(old, new) && member.writes >= MOST)
            .then(|| format!("{key} got write {} for one revision", member.writes + 1))
    })
}
