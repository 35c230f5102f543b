//! A Composition as its author would write it.

use rollout_core::kube::names;
use serde_json::{Value as Json, json};

use super::{
    composition::{Component, Composition, Kind, StepNumber, Template},
    oracle::{Oracle, TEMPLATE_KEY, body, template, template_object},
    pacing::{LOCATION, Pacing, Size},
    rollout_kind,
};

/// The inputs of our steps, in order.
pub fn of(oracle: &Oracle) -> Vec<Json> {
    (1..=oracle.composition.last_step).map(|step| input(oracle, step)).collect()
}

fn input(oracle: &Oracle, step: StepNumber) -> Json {
    let composition = oracle.composition;
    let mut input = json!({"apiVersion": names::API_VERSION, "statusField": format!("step{step}")});
    if step > 1 {
        input["conditionPrefix"] = "Later".into();
    }
    if composition.orders_updates {
        input["orderUpdates"] = true.into();
    }
    if composition.orders_removals {
        input["orderRemovals"] = true.into();
    }
    if oracle.has_usages {
        input["enableDeletionSequencing"] = true.into();
        input["replayDeletion"] = composition.replays_deletion.into();
    }
    if composition.labels_step == Some(step) {
        input["labels"] =
            json!({"clouds": ["gcp", "aws", "azure"], "defaults": {"Team": "${xr.spec.team}"}});
    }
    if step == 1 && composition.has_rollout_kind {
        push(&mut input["rolloutKinds"], rollout_kind::entry());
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
    for rule in oracle.rules().filter(|rule| composition.step_of(rule) == step) {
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
    format!("{}{}", component.name, if component.is_group { r"-\d+" } else { "" })
}

fn compose(input: &mut Json, composition: &Composition, component: &Component) {
    let name = &component.name;
    let mut settings = json!({
        "version": format!("${{xr.spec.{name}.version}}"),
        "feature": format!("${{xr.spec.{name}.?feature}}"),
        "class": format!("${{xr.spec.{name}.?class}}"),
    });
    let mut count = format!("xr.spec.{name}.count");
    let mut items = format!("xr.spec.{name}.items");
    if component.reads_live_state() {
        let reading = read_peer(input, composition, component);
        settings["peer"] = format!("${{{reading}}}").into();
        input["composite"]["status"]["peers"][name] = settings["peer"].clone();
        if component.count_reads {
            count = format!("({reading} != '' ? {count} : 0)");
            items = format!("({reading} != '' ? {items} : [])");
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
    } else if component.has_items {
        json!({"name": name, "forEach": format!("${{{items}}}"), "key": format!("{name}-${{item.id}}"), "template": resource})
    } else {
        json!({
            "name": name, "replicas": format!("${{{count}}}"), "template": resource,
            "namePattern": format!("{name}-${{xr.spec.{name}.tens}}{{0}}"),
        })
    };
    if let Some(pacing) = component.pacing {
        group["pacing"] = pace(&pacing);
        if let Some(count) = pacing.allowed_failures {
            group["errorBudget"] = json!({"allowedCount": count});
        }
    }
    push(&mut input["groups"], group);
}

/// The expression for what the component reads. It declares what that needs.
fn read_peer(input: &mut Json, composition: &Composition, component: &Component) -> String {
    let name = &component.name;
    let reading = if let Some(read) = component.reads {
        reading(&composition.components[read])
    } else {
        let api_version = "apiextensions.crossplane.io/v1beta1";
        let lookup = json!({"name": name, "apiVersion": api_version, "kind": "EnvironmentConfig", "matchName": "site"});
        push(&mut input["lookups"], lookup);
        format!("lookups.{name}.data.spec.forProvider.tier")
    };
    if !component.has_variables {
        return reading;
    }
    input["variables"][name] = json!({"peer": format!("${{{reading}}}")});
    format!("vars.{name}.peer")
}

fn pace(pacing: &Pacing) -> Json {
    let mut json = json!({"maxConcurrent": pacing.cap});
    if pacing.has_updated_when {
        json["updatedWhen"] =
            "object.status.atProvider.version == object.spec.forProvider.version".into();
    }
    if pacing.has_locations {
        json["oneLocationAtATime"] = LOCATION.into();
    }
    if let Some(seconds) = pacing.deadline {
        json["deadline"] = format!("{seconds}s").into();
    }
    for stage in pacing.stages() {
        let mut entry = match stage.size {
            Size::Count(count) => json!({"count": count}),
            Size::Percent(percent) => json!({"percent": percent}),
        };
        if stage.soak > 0 {
            entry["soak"] = format!("{}s", stage.soak).into();
        }
        entry["approval"] = stage.needs_approval.into();
        push(&mut json["stages"], entry);
    }
    json
}

/// Of a managed resource it reads the feature that the same edit turns on, once there is one.
fn reading(read: &Component) -> String {
    let (name, live) = (&read.name, format!("observed.resources.{}.resource", read.name));
    match read.kind {
        _ if read.is_group => {
            format!("('of ' + groups.{name}.map(it, it.metadata.name).join(' '))")
        }
        Kind::ConfigMap => format!("{live}.data.version"),
        Kind::Deployment => format!("string({live}.status.readyReplicas)"),
        Kind::Bucket | Kind::Subnet | Kind::Account | Kind::Release | Kind::Object => format!(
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
