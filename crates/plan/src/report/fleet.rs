//! The order in which a Fleet gives the change to its XRs.

use rollout_base::fault::some_of;
use rollout_core::fleet::Turn;

use super::lines::{Mark, Section};
use crate::words::printable;

const NAMES_SHOWN: usize = 10;

/// It has no lines without a Fleet.
pub fn section(order: &[(String, Turn)]) -> Section {
    let has_stages = order.iter().any(|(_, turn)| matches!(turn, Turn::Stage(_)));
    let line = |alike: &[(String, Turn)]| {
        let when = match alike[0].1 {
            Turn::AtOnce => "at once, since they are not enrolled".to_owned(),
            Turn::Stage(stage) => format!("stage {stage}"),
            Turn::AfterStages if has_stages => "the rest".to_owned(),
            Turn::AfterStages => "in turn".to_owned(),
            Turn::Never => "left where they are".to_owned(),
        };
        printable(&format!("{when}: {}", some_of(alike.iter().map(|it| &it.0), NAMES_SHOWN)))
    };
    Section::new("The Fleet's order", Mark::None, order.chunk_by(|a, b| a.1 == b.1).map(line))
}
