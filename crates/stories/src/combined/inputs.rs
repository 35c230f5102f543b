//! A Composition as its author would write it.

use rollout_core::kube::names;
use serde_json::{Value as Json, json};

use super::{
    composition::{Component, Kind, StepNumber, Template},
    oracle::{Oracle, TEMPLATE_KEY, body, settings_path, template, template_object},
    pacing::{LOCATION, Pacing, Size},
    rollout_kind, schedule, spelling,
};

/// The inputs of our steps, in order.
pub fn of(oracle: &Oracle) -> Vec<Json> {
    (1..=oracle.composition.last_step).map(|step| input(oracle, step)).collect()
}

fn input(oracle: &Oracle, step: StepNumber) -> Json {
    let composition = oracle.composition;
    let mut input = json!({"apiVersion": names::API_VERSION, "statusField": format!("step{step}")});
    if !oracle.prefix(step).is_empty() {
        input["conditionPrefix"] = oracle.prefix(step).into();
    }
    if !composition.orders_updates {
        input["orderUpdates"] = false.into();
    }
    if !composition.orders_removals {
        input["orderRemovals"] = false.into();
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
    for (at, component) in composition.components.iter().enumerate() {
        if component.our_step() == step {
            compose(&mut input, oracle, at);
            add_lifecycle(&mut input, oracle, at);
        }
        if let Some((source, _)) = component.template.filter(|(_, at)| *at == step) {
            give_template(&mut input, &pattern(oracle, at), source);
        }
        if oracle.is_protected[at] && step == composition.last_step {
            push(&mut input["preventRemoval"], present_pattern(oracle, at).into());
        }
        if oracle.allowed_in[at] == Some(step) {
            push(&mut input["allowRemoval"], all_keys(component).into());
        }
    }
    for rule in oracle.rules().filter(|rule| composition.step_of(rule) == step) {
        let steps = rule.iter().map(|&at| {
            let component = &composition.components[at];
            if component.is_group && component.our_step() == step {
                json!(format!("group/{}", component.name))
            } else {
                json!({"match": [pattern(oracle, at)], "optional": true})
            }
        });
        let mut rule = json!({"sequence": steps.collect::<Json>()});
        if let Some(read) = composition.conditions_read {
            rule["condition"] = format!("{} != ''", reading(oracle, read)).into();
        }
        push(&mut input["rules"], rule);
    }
    schedule::write(&mut input, oracle, step);
    input
}

fn push(list: &mut Json, item: Json) {
    match list {
        Json::Array(items) => items.push(item),
        _ => *list = Json::Array(vec![item]),
    }
}

fn pattern(oracle: &Oracle, at: usize) -> String {
    let component = &oracle.composition.components[at];
    let plain =
        if component.is_group { format!(r"{}-\d+", component.name) } else { oracle.key_of(at) };
    spelling::wanted(oracle, at, &plain)
}

fn all_keys(component: &Component) -> String {
    format!(r"{}?{}(-\d+)?", spelling::PREFIX, component.name)
}

fn add_lifecycle(input: &mut Json, oracle: &Oracle, at: usize) {
    let component = &oracle.composition.components[at];
    for entry in spelling::entries(oracle, at) {
        push(&mut input["moved"], entry);
    }
    if component.is_replaceable {
        let path = [settings_path(component.kind), &["version"]].concat().join(".");
        push(&mut input["replace"], json!({"match": [all_keys(component)], "when": [path]}));
    }
    if component.is_orphaned {
        push(&mut input["orphan"], all_keys(component).into());
    }
}

/// It is renamed along with a group's keys, and so doesn't match the former ones.
fn present_pattern(oracle: &Oracle, at: usize) -> String {
    let tens = if oracle.is_replaced[at] { "1" } else { "" };
    pattern(oracle, at).replace(r"\d+", &format!(r"{tens}\d"))
}

fn compose(input: &mut Json, oracle: &Oracle, at: usize) {
    let (component, key) = (&oracle.composition.components[at], oracle.key_of(at));
    let name = &component.name;
    let mut settings = json!({
        "version": format!("${{xr.spec.{name}.version}}"),
        "feature": format!("${{xr.spec.{name}.?feature}}"),
        "class": format!("${{xr.spec.{name}.?class}}"),
    });
    if component.is_imported {
        settings["store"] = format!("${{xr.spec.{name}.store}}").into();
    }
    let mut count = format!("xr.spec.{name}.count");
    let mut items = format!("xr.spec.{name}.items");
    if component.reads_live_state() {
        let reading = read_peer(input, oracle, component);
        settings["peer"] = format!("${{{reading}}}").into();
        input["composite"]["status"]["peers"][name] = settings["peer"].clone();
        if component.count_reads {
            count = format!("({reading} != '' ? {count} : 0)");
            items = format!("({reading} != '' ? {items} : [])");
        }
    }
    let plain_key = format!("${{key.replace('{}', '')}}", spelling::PREFIX);
    let resource =
        body(component.kind, if component.is_group { &plain_key } else { &key }, &settings);
    let [key, stem] = [&key, name].map(|plain| spelling::wanted(oracle, at, plain));
    if !component.is_group {
        if component.step > 0 {
            let condition = format!("{count} > 0");
            let entry = json!({"name": key, "condition": condition, "resource": resource});
            push(&mut input["resources"], entry);
        }
        return;
    }
    let mut group = if component.step == 0 {
        json!({"name": name, "members": [pattern(oracle, at)]})
    } else if component.has_items {
        json!({"name": name, "forEach": format!("${{{items}}}"), "key": format!("{stem}-${{item.id}}"), "template": resource})
    } else {
        json!({
            "name": name, "replicas": format!("${{{count}}}"), "template": resource,
            "namePattern": format!("{stem}-${{xr.spec.{name}.tens}}{{0}}"),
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
fn read_peer(input: &mut Json, oracle: &Oracle, component: &Component) -> String {
    let name = &component.name;
    let reading = if let Some(read) = component.reads {
        reading(oracle, read)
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
fn reading(oracle: &Oracle, at: usize) -> String {
    let read = &oracle.composition.components[at];
    let key = spelling::wanted(oracle, at, &oracle.key_of(at));
    let (name, live) = (&read.name, format!("observed.resources['{key}'].resource"));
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

fn give_template(input: &mut Json, pattern: &str, source: Template) {
    let (name, strategy) = match source {
        Template::Inline => ("inline", "always"),
        Template::Pinned => ("fetched", "onCreate"),
        Template::Followed => ("fetched", "always"),
        Template::Composed => (TEMPLATE_KEY, "always"),
    };
    if source == Template::Composed {
        let rule = json!({"sequence": [TEMPLATE_KEY, pattern], "createOnly": true});
        push(&mut input["rules"], rule);
    }
    let templates = &mut input["templates"];
    templates["inline"] = json!({"inline": template("inline")});
    templates["lists"] = json!([{"path": "spec.forProvider.args", "strategy": "append"}]);
    let entry = json!({"match": [pattern], "names": [name], "updateStrategy": strategy});
    push(&mut templates["apply"], entry);
}
