//! The XR's status shows what each component reads, or else what it last showed.

use rollout_simulate::Reconciled;
use rollout_wire::Document;
use serde_json::Value as Json;

use super::{Finding, Round};

pub fn check(round: &Round, done: &Reconciled) -> Finding {
    let components = round.oracle.composition.components.iter();
    components.filter(|it| it.reads_live_state()).find_map(|component| {
        let shown = |xr: &Document| {
            xr.at(&["status", "peers", &component.name])
                .map_or(Json::Null, |it| it.to_json().unwrap())
        };
        let (sent, read) = (shown(&done.desired.xr()), round.oracle.peer(component, round.seen));
        let wanted = if read.is_null() { shown(round.xr) } else { read };
        (sent != wanted).then(|| format!("{} shows {sent}, and not {wanted}", component.name))
    })
}
