//! The `Fleet` input, which an Operation runs.

use rollout_base::fault::{Place, quote};
use rollout_expr::{Expression, Variable};
use rollout_wire::{Text, short_hash};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Dialect, Form, Group, Input,
    compiler::Compiler,
    pacing::{ErrorBudgetSpec, PacingSpec},
    schedule::WindowSpec,
    setting::{Dynamic, Object},
};
use crate::kube::query::is_label_value;

pub const KIND: &str = "Fleet";

/// The input of an Operation's step that moves a Composition's XRs to its new revision, a few at a
/// time.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "function-rollout Fleet", extend("required" = ["composition"]))]
pub struct FleetSpec {
    /// `rollout.fn.crossplane.io/v1beta1`.
    api_version: String,
    /// `Fleet`.
    #[serde(rename = "kind")]
    _kind: String,
    /// Accepted and ignored.
    #[serde(rename = "metadata")]
    _metadata: Object,
    /// The name of the Composition. The XRs that use it, in every namespace, are the members.
    composition: String,
    /// The name of the CompositionRevision to move them to. Default: the newest.
    revision: String,
    /// CEL over `object`, the XR. One for which it is false stays pinned where it is.
    filter: String,
    /// How to move them, as for a group. Default: one at a time.
    pacing: Option<PacingSpec>,
    /// The rollout pauses once failures exceed the larger allowance. Default: none allowed.
    error_budget: Dynamic<ErrorBudgetSpec>,
    /// CEL over `object` that says an XR has failed, besides the built-in tests.
    failed_when: String,
    /// `Pause` (default), or `Rollback` to move the XRs of a paused change back to their bases.
    on_failure: Option<OnFailure>,
    /// An XR is moved only in one of these, but for a rollback. Their values may hold `${CEL}` over
    /// `object`, the XR. Default: any time.
    windows: Vec<WindowSpec>,
    /// CEL over `object`. While it is true, or can't be computed, that XR is as outside all
    /// `windows`.
    suspend_when: String,
    /// How long an XR must stay healthy after its move, unless `pacing.updatedWhen` is set. A Go
    /// duration. Default `1m`.
    settle_time: String,
    /// Move nothing, and return each XR that is on the newest revision to automatic updates. Default
    /// false.
    release: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
enum OnFailure {
    Pause,
    Rollback,
}

/// Its pacing is that of the input's only group.
#[derive(Debug)]
pub struct Fleet {
    pub composition: Text,
    pub revision: Option<Text>,
    pub filter: Option<Expression>,
    pub releases: bool,
    pub rolls_back: bool,
}

pub fn compile(spec: FleetSpec, compiler: &mut Compiler) -> Input {
    compiler.check_api_version(&spec.api_version);
    // Crossplane finds a Composition's revisions by a label that holds its name.
    if !is_label_value(&spec.composition) {
        let message = format!("got {}; want a Composition's name", quote(&spec.composition));
        compiler.faults.add("composition", message);
    }
    compiler.plain(&spec.revision, Place::top("revision"));
    if spec.release && !spec.revision.is_empty() {
        let message = "does not go with release, since a released XR follows the newest revision; \
                       revert the Composition instead";
        compiler.faults.add("revision", message);
    }
    let pacing = spec.pacing.unwrap_or_else(PacingSpec::one_at_a_time);
    let pacing = compiler.pacing(&pacing, &spec.error_budget.0, &spec.failed_when, Place::Root);
    let composition = Text::from(spec.composition);
    Input {
        dialect: Dialect::Fleet,
        settle_time: compiler.settle_time(&spec.settle_time),
        schedule: compiler.schedule(&spec.windows, &spec.suspend_when),
        groups: vec![Group {
            place: String::new(),
            name: composition.clone(),
            form: Form::Members(Vec::new()),
            pacing: Some(pacing),
        }],
        fleet: Some(Fleet {
            composition,
            revision: (!spec.revision.is_empty()).then(|| spec.revision.into()),
            filter: compiler.cel(&spec.filter, Variable::OBJECT, Place::top("filter")),
            releases: spec.release,
            rolls_back: spec.on_failure == Some(OnFailure::Rollback),
        }),
        ..Input::default()
    }
}

impl Fleet {
    /// A revision's name as the ledger has it, which must be short for 10,000 XRs to fit.
    pub fn short_name(&self, revision: &str) -> Text {
        let suffix = revision
            .strip_prefix(&*self.composition)
            .and_then(|it| it.strip_prefix('-'))
            .unwrap_or(revision);
        if suffix.len() <= 24 { suffix.into() } else { short_hash(&[suffix], 16).into() }
    }
}
