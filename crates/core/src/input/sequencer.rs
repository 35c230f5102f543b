//! function-sequencer's input, taken as it takes it.

use rollout_base::fault::Place;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Dialect, Input, Usages,
    compiler::Compiler,
    rules::{RuleSpec, StepSpec},
    setting::Object,
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SequencerSpec {
    #[serde(rename = "apiVersion")]
    _api_version: String,
    #[serde(rename = "kind")]
    _kind: String,
    #[serde(rename = "metadata")]
    _metadata: Object,
    rules: Vec<SequencerRuleSpec>,
    enable_deletion_sequencing: bool,
    replay_deletion: bool,
    usage_version: String,
    reset_composite_readiness: bool,
    #[serde(rename = "cacheTTL")]
    cache_ttl: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct SequencerRuleSpec {
    sequence: Vec<String>,
    condition: String,
    create_only: bool,
    delete_only: bool,
}

pub fn compile(spec: SequencerSpec, compiler: &mut Compiler) -> Input {
    let rules = spec.rules.into_iter().map(|rule| RuleSpec {
        sequence: rule.sequence.into_iter().map(StepSpec::Selector).collect(),
        condition: rule.condition,
        create_only: rule.create_only,
        delete_only: rule.delete_only,
        per: String::new(),
    });
    Input {
        dialect: Dialect::Sequencer,
        cache_ttl: compiler.duration(&spec.cache_ttl, Place::top("cacheTTL")),
        rules: compiler.each(rules, Place::top("rules"), Compiler::rule),
        usages: spec.enable_deletion_sequencing.then_some(Usages {
            // function-sequencer takes every other value for v2.
            legacy: spec.usage_version == "v1",
            replay_deletion: spec.replay_deletion,
        }),
        reset_composite_readiness: spec.reset_composite_readiness,
        ..Input::default()
    }
}
