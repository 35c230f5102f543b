//! A Composition as its author would write it.

use serde_json::{Value as Json, json};

use super::{
    composition::{Component, Composition, Kind, StepNumber, Template},
    oracle::{TEMPLATE_KEY, body, template, template_object},
};
use crate::kube::names;

/// The inputs of our steps, in order.
pub fn of(composition: &Composition, has_usages: bool) -> Vec<Json> {
    (1..=composition.last_step).map(|step| input(composition, step, has_usages)).collect()
}

fn input(composition: &Composition, step: StepNumber, has_usages: bool) -> Json {
    let mut input = json!({"apiVersion": names::API_VERSION, "statusField": format!("step{step}")});
    if step > 1 {
        input["conditionPrefix"] = "Later".into();
    }
    if has_usages {
        input["enableDeletionSequencing"] = true.into();
        input["replayDeletion"] = composition.replays_deletion.into();
    }
    if composition.labels_step == Some(step) {
        input["labels"] = json!({"defaults": {"Team": "${xr.spec.team}"}});
    }
    if step == 1 && composition.composes_template() {
        let resource = template_object(TEMPLATE_KEY, "composed");
        push(&mut input["resources"], json!({"name": TEMPLATE_KEY, "resource": resource}));
    }
    for component in &composition.components {
        if component.our_step() == step {
            compose(&mut input, composition, component);
        }
        if let Some((source, _)) = component.template.filter(|(_, at)| *at == step) {
            give_template(&mut input, component, source);
        }
        if component.is_protected && step == composition.last_step {
            push(&mut input["preventRemoval"], pattern(component).into());
        }
    }
    for rule in composition.rules.iter().filter(|rule| composition.step_of(rule) == step) {
        let steps = rule.iter().map(|&at| {
            let component = &composition.components[at];
            if component.is_group && component.our_step() == step {
                json!(format!("group/{}", component.name))
            } else {
                json!({"match": [pattern(component)], "optional": true})
            }
        });
        let mut rule = json!({"sequence": steps.collect::<Json>()});
        if let Some(read) = composition.conditions_read {
            rule["condition"] = format!("{} != ''", reading(&composition.components[read])).into();
        }
        push(&mut input["rules"], rule);
    }
    input
}

fn push(list: &mut Json, item: Json) {
    match list {
        Json::Array(items) => items.push(item),
        _ => *list = Json::Array(vec![item]),
    }
}

fn pattern(component: &Component) -> String {
    format!("{}{}", component.name, if component.is_group { r"-\d" } else { "" })
}

fn compose(input: &mut Json, composition: &Composition, component: &Component) {
    let name = &component.name;
    let mut settings = json!({
        "version": format!("${{xr.spec.{name}.version}}"),
        "feature": format!("${{xr.spec.{name}.?feature}}"),
    });
    let mut count = format!("xr.spec.{name}.count");
    if let Some(read) = component.reads {
        let reading = reading(&composition.components[read]);
        settings["peer"] = format!("${{{reading}}}").into();
        if component.count_reads {
            count = format!("({reading} != '' ? {count} : 0)");
        }
    }
    let resource =
        body(component.kind, if component.is_group { "${key}" } else { name }, &settings);
    if !component.is_group {
        if component.step > 0 {
            let condition = format!("{count} > 0");
            let entry = json!({"name": name, "condition": condition, "resource": resource});
            push(&mut input["resources"], entry);
        }
        return;
    }
    let mut group = if component.step == 0 {
        json!({"name": name, "members": [pattern(component)]})
    } else {
        json!({"name": name, "replicas": format!("${{{count}}}"), "template": resource})
    };
    if let Some(pacing) = component.pacing {
        group["pacing"] = json!({"maxConcurrent": pacing.cap});
        if pacing.has_updated_when {
            group["pacing"]["updatedWhen"] =
                "object.status.atProvider.version == object.spec.forProvider.version".into();
        }
        if let Some(count) = pacing.allowed_failures {
            group["errorBudget"] = json!({"allowedCount": count});
        }
    }
    push(&mut input["groups"], group);
}

/// Of a managed resource it reads the feature that the same edit turns on, once there is one.
fn reading(read: &Component) -> String {
    let (name, live) = (&read.name, format!("observed.resources.{}.resource", read.name));
    match read.kind {
        Kind::ConfigMap => format!("{live}.data.version"),
        Kind::Deployment => format!("string({live}.status.readyReplicas)"),
        Kind::Bucket | Kind::Release | Kind::Object => format!(
            "(has(xr.spec.{name}.feature) ? {live}.status.atProvider.feature : {live}.status.atProvider.id)"
        ),
    }
}

fn give_template(input: &mut Json, component: &Component, source: Template) {
    let (name, strategy) = match source {
        Template::Inline => ("inline", "always"),
        Template::Pinned => ("fetched", "onCreate"),
        Template::Followed => ("fetched", "always"),
        Template::Composed => (TEMPLATE_KEY, "always"),
    };
    if source == Template::Composed {
        let rule = json!({"sequence": [TEMPLATE_KEY, pattern(component)], "createOnly": true});
        push(&mut input["rules"], rule);
    }
    let templates = &mut input["templates"];
    templates["inline"] = json!({"inline": template("inline")});
    templates["lists"] = json!([{"path": "spec.forProvider.args", "strategy": "append"}]);
    let entry = json!({"match": [pattern(component)], "names": [name], "updateStrategy": strategy});
    push(&mut templates["apply"], entry);
}
