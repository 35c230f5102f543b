//! Finds the Fleet of a live Composition, and asks it in which order it would move the XRs.

use rollout_base::limits;
use rollout_core::{
    fleet::{Forecast, Turn, forecast},
    input::Input,
};
use rollout_wire::{Document, Request, Value};

use super::xr;
use crate::{
    Failure, Live,
    files::{manifests::Manifest, steps},
    live,
};

const CRON_OPERATION: (&str, &str) = ("ops.crossplane.io/v1alpha1", "CronOperation");
/// As many as Crossplane makes.
const MOST_CALLS: usize = 6;

/// Each XR by its name in a plan. Empty if the Composition has no Fleet.
pub fn order(cluster: &dyn Live, composition: &str) -> Result<Vec<(String, Turn)>, Failure> {
    let Some(input) = find(cluster, composition)? else { return Ok(Vec::new()) };
    let mut request = Request::default();
    for _ in 0..MOST_CALLS {
        match limits::with_stack(|| forecast(&input, &request, 0)).map_err(Failure::failed)? {
            Forecast::Turns(turns) => {
                return Ok(turns.iter().map(|(it, turn)| (xr::describe(it), *turn)).collect());
            }
            Forecast::Needs(wanted) => {
                for (name, selector) in wanted.resources {
                    if !request.required_resources.contains_key(name.as_str()) {
                        let mut found = live::select(cluster, &selector)?;
                        if selector.kind == "CompositionRevision" {
                            found.extend(next_revision(&found, composition)?);
                        }
                        request.required_resources.insert(name.into(), found);
                    }
                }
            }
        }
    }
    Err(Failure::failed("its look-ups don't end"))
}

fn find(cluster: &dyn Live, composition: &str) -> Result<Option<Input>, Failure> {
    for operation in cluster.list(CRON_OPERATION, "", "")? {
        let pipeline = operation["spec"]["operationTemplate"]["spec"]["pipeline"].as_array();
        let inputs = pipeline.into_iter().flatten().map(|step| &step["input"]);
        for input in inputs.filter(|it| it["kind"] == "Fleet" && it["composition"] == composition) {
            let manifest = Manifest::of_object("the Fleet", input);
            if let Some((input, faults)) = manifest.objects()?.first().map(steps::compile) {
                return faults.first().map_or(Ok(Some(input)), |fault| Err(Failure::failed(fault)));
            }
        }
    }
    Ok(None)
}

/// The one that the edit will bring.
fn next_revision(revisions: &[Document], composition: &str) -> Result<Option<Document>, Failure> {
    let number = |it: &Document| it.number(&["spec", "revision"]).unwrap_or_default();
    let Some(newest) = revisions.iter().max_by(|a, b| number(a).total_cmp(&number(b))) else {
        return Ok(None);
    };
    let mut next = Document::default();
    let owners = newest.at(&["metadata", "ownerReferences"]).unwrap_or(Value::Null);
    (next.set(&["metadata", "ownerReferences"], owners))
        .and_then(|()| next.set(&["metadata", "name"], format!("{composition}-planned")))
        .and_then(|()| next.set(&["spec", "revision"], Value::Number(number(newest) + 1.0)))
        .map_err(Failure::failed)?;
    Ok(Some(next))
}
