//! `validate`: every mistake in Compositions and bare inputs, without a cluster.

mod fleets;
mod keys;
mod lints;
mod sources;
mod xrds;

use std::{fmt::Write, path::PathBuf};

use rollout_base::fault::{Fault, quote};
use rollout_core::input::Dialect;

use self::{keys::Earlier, lints::Surroundings, sources::Sources, xrds::Xrds};
use crate::{
    Failure,
    conform::{self, Types},
    crds::Crds,
    files::{
        manifests::{Manifest, Severity},
        steps,
        steps::{PipelineStep, Positions},
        yaml::{Node, Position},
    },
    words::counted,
};

pub struct Findings {
    /// For a terminal, with colours.
    pub report: String,
    pub errors: usize,
    pub warnings: usize,
}

struct Review<'a> {
    xrds: &'a Xrds,
    crds: &'a Crds,
    inputs: usize,
    findings: Vec<(Position, Severity, String)>,
}

/// Checks the files in `paths` against the XRDs among them and in `xrds`, and against `crds`.
pub fn run(paths: &[PathBuf], xrds: &[PathBuf], crds: &[PathBuf]) -> Result<Findings, Failure> {
    let (mut report, mut inputs, mut errors, mut warnings) = (String::new(), 0, 0, 0);
    let sources = Sources::read(paths)?;
    let xrds = Xrds::read(xrds, &sources.manifests)?;
    let crds = Crds::read(crds, None, &[])?;
    for manifest in &sources.manifests {
        let review = Review::of(manifest, &xrds, &crds);
        inputs += review.inputs;
        for (position, severity, message) in review.findings {
            *if severity == Severity::Error { &mut errors } else { &mut warnings } += 1;
            report.push_str(&manifest.finding(severity, position, &message));
        }
    }
    for template in &sources.templates {
        let name = crate::words::printable(&template.display().to_string());
        let _ = writeln!(
            report,
            "{name}: passed over; check it with: helm template CHART | function-rollout validate -"
        );
    }
    let _ = match (inputs, errors, warnings) {
        (0, 0, 0) => {
            writeln!(report, "Found no input of function-rollout or function-sequencer to check.")
        }
        (_, 0, 0) => writeln!(report, "Checked {}: ok.", counted(inputs, "input")),
        _ => writeln!(
            report,
            "Checked {}: {}, {}.",
            counted(inputs, "input"),
            counted(errors, "error"),
            counted(warnings, "warning")
        ),
    };
    Ok(Findings { report, errors, warnings })
}

impl<'a> Review<'a> {
    fn of(manifest: &Manifest, xrds: &'a Xrds, crds: &'a Crds) -> Self {
        let mut review = Self { xrds, crds, inputs: 0, findings: Vec::new() };
        match &manifest.objects {
            Ok(objects) if objects.is_empty() => {
                let message = "there is no object here; give a Composition, or a step's input";
                review.findings.push((Position::START, Severity::Error, message.to_owned()));
            }
            Ok(objects) => objects.iter().for_each(|object| review.object(object)),
            Err(error) => {
                review.findings.push((error.position, Severity::Error, error.message.clone()));
            }
        }
        review.findings.sort();
        review.findings.dedup();
        review
    }

    fn object(&mut self, object: &Node) {
        self.findings.extend(fleets::misplaced(object));
        let object = fleets::operation_of(object).unwrap_or(object);
        // Whatever its kind, so that a typo there hides no mistake.
        if object.get("spec").is_some_and(|spec| spec.get("pipeline").is_some()) {
            let steps = steps::pipeline(object);
            let type_ref = object.get("spec").and_then(|spec| spec.get("compositeTypeRef"));
            let xr_type = type_ref.map(|it| (it.text("apiVersion"), it.text("kind")));
            let xrd = xr_type.and_then(|(api_version, kind)| self.xrds.schema(api_version, kind));
            let lack = xr_type.and_then(|(api_version, kind)| self.xrds.lack(api_version, kind));
            if let Some((type_ref, message)) = type_ref.zip(lack)
                && steps.iter().any(PipelineStep::is_ours)
            {
                self.findings.push((type_ref.position, Severity::Warning, message.to_owned()));
            }
            let whole = Earlier::end_of_pipeline(&steps);
            let around = Surroundings {
                xr_type,
                xrd,
                pipeline: Some(&whole),
                types: Types::of_inputs(steps.iter().filter_map(|step| step.input)),
            };
            let mut earlier = Earlier::start_of_pipeline();
            for step in steps {
                match step.input.filter(|_| step.is_ours()) {
                    Some(input) => self.input(input, &mut earlier, &around),
                    None if step.is_ours() => {}
                    None => self.other_step(&step, &mut earlier),
                }
            }
        } else if is_bare_input(object) {
            let types = Types::of_inputs([object]);
            let around =
                Surroundings { xr_type: None, xrd: self.xrds.only_one(), pipeline: None, types };
            self.input(object, &mut Earlier::unseen(), &around);
        }
    }

    fn other_step(&mut self, step: &PipelineStep, earlier: &mut Earlier) {
        if earlier.holds_updates && step.may_compose() {
            let message = format!(
                "step {} comes after a step that paces or orders, so what it writes to a resource goes \
                 out at once, and is added to a held one on every call; move it before that step",
                quote(step.name)
            );
            self.findings.push((step.position, Severity::Warning, message));
        }
        earlier.add_other(step);
    }

    fn input(&mut self, node: &Node, earlier: &mut Earlier, around: &Surroundings) {
        self.inputs += 1;
        let (input, mut faults) = steps::compile(node);
        earlier.add_ours(&input, faults.is_empty());
        faults.extend(conform::input(&node.to_json(), &input, &around.types, self.crds));
        let mut found: Vec<(Severity, Fault)> =
            faults.into_iter().map(|fault| (Severity::Error, fault)).collect();
        let of_gates = lints::gates::warnings(&node.to_json(), &input);
        found.extend(of_gates.into_iter().map(|fault| (Severity::Warning, fault)));
        // The other lints are about composed resources, and a fleet has none.
        if input.dialect != Dialect::Fleet {
            found.extend(lints::all(&node.to_json(), input, earlier, around));
        }
        if !found.is_empty() {
            let positions = Positions::new(node);
            self.findings.extend(
                found
                    .iter()
                    .map(|(severity, fault)| (positions.of(fault), *severity, fault.to_string())),
            );
        }
    }
}

/// function-sequencer takes any `apiVersion`, so an input may be known by its fields alone.
fn is_bare_input(object: &Node) -> bool {
    let has_sequence = |node: &Node| node.get("sequence").is_some();
    steps::has_our_group(object)
        || has_sequence(object) && steps::group(object).ends_with(".fn.crossplane.io")
        || object.get("rules").is_some_and(|rules| rules.items().iter().any(has_sequence))
}
