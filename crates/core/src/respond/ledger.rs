//! Adds the ledger to the response. Each step of ours writes its own part, over the earlier ones'.

use rollout_base::fault::Fault;
use rollout_wire::{Document, Resource, Response, proto::Ready};

use crate::{
    call::Call,
    kube::{
        hold,
        ledger::{self, Ledger, RolloutState},
        names,
    },
};

pub fn write(
    call: &Call,
    own: Ledger,
    state: RolloutState,
    response: &mut Response,
) -> Result<(), Fault> {
    let memory = &call.memory;
    let sent = match &memory.live {
        _ if own.is_empty() => {
            memory.earlier.as_ref().map(|it| labelled(it.body().clone(), state)).transpose()?
        }
        Some(live) if memory.is_unreadable() => {
            let held = hold::body(live, &Document::default(), &call.xr).map_err(fault)?;
            Some(labelled(held, state)?)
        }
        _ => {
            let earlier = memory.earlier.as_ref().map(Resource::body);
            Some(labelled(body(call, &merged(own, earlier))?, state)?)
        }
    };
    let resources = &mut response.desired.resources;
    match (sent, resources.binary_search_by(|(key, _)| (**key).cmp(names::LEDGER))) {
        (Some(sent), Err(at)) => resources.insert(at, (names::LEDGER.into(), sent)),
        (_, Ok(_)) => return Err(fault("this key is the ledger's; give the resource another")),
        (None, Err(_)) => {}
    }
    Ok(())
}

fn fault(message: impl std::fmt::Display) -> Fault {
    Fault::resource(names::LEDGER, message)
}

fn merged(mut own: Ledger, earlier: Option<&Document>) -> Ledger {
    let earlier = earlier.and_then(|it| Ledger::read(it).ok()).unwrap_or_default();
    own.groups.extend(earlier.groups);
    own.accepted.extend(earlier.accepted);
    own.refused.extend(earlier.refused);
    own.waived.extend(earlier.waived);
    own.overruled = own.overruled.max(earlier.overruled);
    own
}

fn body(call: &Call, ledger: &Ledger) -> Result<Document, Fault> {
    let live = call.memory.live.as_ref();
    let data = match live.filter(|_| *ledger == call.memory.ledger).and_then(|it| it.get("data")) {
        Some(unchanged) => unchanged,
        None => ledger.to_data().map_err(fault)?,
    };
    call.budget.emit(data.wire_len())?;
    Ok(ledger::object(!call.xr.meta("namespace").is_empty(), data, live))
}

fn labelled(mut body: Document, state: RolloutState) -> Result<Resource, Fault> {
    for (name, value) in ledger::labels(state) {
        body.set(&["metadata", "labels", name], value).map_err(fault)?;
    }
    let mut resource = Resource::new(body);
    resource.set_ready(Ready::True);
    resource.seal();
    Ok(resource)
}
