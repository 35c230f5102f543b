//! The same layers on AWS and Azure.

use rollout_testkit::{assert_has, yaml};
use serde_json::{Value as Json, json};

use super::{case, cases, labelled, managed};
use crate::harness::{Case, World};

type Kind = (&'static str, &'static str);

const SUBNET: Kind = ("ec2.aws.m", "Subnet");
const INSTANCE: Kind = ("ec2.aws.m", "Instance");
const GROUP: Kind = ("azure.m", "ResourceGroup");

fn section(settings: &str) -> String {
    format!("{{{settings}}}")
}

/// A later step with the same section must change nothing.
fn becomes(settings: &str, (group, kind): Kind, before: &str, after: &str) {
    for body in [before, after] {
        assert_eq!(labelled(&section(settings), managed(group, kind, body)), yaml(after));
    }
}

const COST: &str = "defaults: {CostCenter: R&D, app.io/name: Shop}";
const CHILDREN: &str = "defaults: {A: b}, children: true";

cases! { becomes:
    gcp_has_its_rules(COST, ("storage.gcp.m", "Bucket"), "{}", "labels: {costcenter: r-d, app-io-name: shop}");
    aws_has_its_rules(COST, SUBNET, "{}", "tags: {CostCenter: R-D, app.io/name: Shop}");
    azure_has_its_rules(COST, GROUP, "{}", "tags: {CostCenter: R&D, app.io-name: Shop}");
    aws_keeps_the_characters_of_an_own_tag(
        "onInvalid: reject", SUBNET, "tags: {kubernetes.io/role/elb: 1, R&D: '(a, b)'}",
        "tags: {kubernetes.io/role/elb: '1', R&D: '(a, b)'}");
    aws_own_tag_beats_a_default_of_its_key("defaults: {R&D: a}", SUBNET, "tags: {R&D: b}", "tags: {R&D: b}");
    aws_override_beats_an_own_tag_of_its_key("overrides: {R&D: a}", SUBNET, "tags: {R&D: b}", "tags: {R&D: a}");
    aws_tells_case_apart("defaults: {name: a}", SUBNET, "tags: {Name: b}", "tags: {Name: b, name: a}");
    azure_own_tag_beats_a_default_in_any_case("defaults: {name: a}", GROUP, "tags: {Name: b}", "tags: {Name: b}");
    azure_override_beats_an_own_tag_in_any_case("overrides: {NAME: a}", GROUP, "tags: {name: b}", "tags: {NAME: a}");
    azure_drops_a_repeat_in_another_case("", GROUP, "tags: {A: b, a: b}", "tags: {a: b}");
    azure_renames_and_removes_in_any_case(
        "rename: {owner: Team}, remove: [tmp-.*]", GROUP, "tags: {OWNER: a, TMP-1: b}", "tags: {Team: a}");
    azure_dns_is_stricter("defaults: {Cost Center: a b}", ("network.azure", "PrivateDNSARecord"), "{}", "tags: {Cost-Center: a b}");
    azure_dns_resolver_is_not("defaults: {Cost Center: a}", ("network.azure", "PrivateDNSResolver"), "{}", "tags: {Cost Center: a}");
    azure_traffic_manager_is_stricter("defaults: {'1 a:b': c}", ("network.azure", "TrafficManagerProfile"), "{}", "tags: {x-1-a-b: c}");
    azure_front_door_is_stricter("defaults: {'1 a:b': c}", ("cdn.azure", "FrontdoorProfile"), "{}", "tags: {1 a-b: c}");
    ownership_is_added("ownership: true", SUBNET, "{}", "tags: {crossplane-composite: shop, crossplane-resource: a}");
    a_kind_without_tags_gets_none(COST, ("ec2.aws", "Route"), "{}", "{}");
    a_filter_is_left_alone(CHILDREN, ("s3.aws", "BucketMetric"), "filter: [{tags: {'aws:a': 1}}]", "filter: [{tags: {'aws:a': 1}}]");
    a_list_of_strings_is_left_alone(COST, ("apimanagement.azure", "NamedValue"), "tags: [a/b]", "tags: [a/b]");
    children_are_tagged_on_request(
        CHILDREN, ("ec2.aws", "LaunchTemplate"), "tagSpecifications: [{resourceType: volume}]",
        "{tags: {A: b}, tagSpecifications: [{resourceType: volume, tags: {A: b}}]}");
    volumes_are_not_tagged_by_default("defaults: {A: b}", INSTANCE, "{}", "tags: {A: b}");
    volume_tags_serve_without_block_devices(CHILDREN, INSTANCE, "{}", "{tags: {A: b}, volumeTags: {A: b}}");
    block_devices_exclude_volume_tags(CHILDREN, INSTANCE, "rootBlockDevice: {}", "{tags: {A: b}, rootBlockDevice: {tags: {A: b}}}");
    an_empty_list_holds_no_block_device(CHILDREN, INSTANCE, "ebsBlockDevice: []", "{tags: {A: b}, ebsBlockDevice: [], volumeTags: {A: b}}");
    empty_volume_tags_stay_so_beside_a_tagged_device(
        CHILDREN, INSTANCE, "{volumeTags: {}, rootBlockDevice: [{tags: {C: d}}]}",
        "{tags: {A: b}, volumeTags: {}, rootBlockDevice: [{tags: {A: b, C: d}}]}");
    a_devices_empty_tags_stay_so_beside_volume_tags(
        CHILDREN, INSTANCE, "{volumeTags: {C: d}, rootBlockDevice: {tags: {}}}",
        "{tags: {A: b}, volumeTags: {A: b, C: d}, rootBlockDevice: {tags: {}}}");
    volume_tags_exclude_block_devices(
        CHILDREN, INSTANCE, "{ebsBlockDevice: [{}], volumeTags: {}}", "{tags: {A: b}, ebsBlockDevice: [{}], volumeTags: {A: b}}");
}

fn is_untouched(section: &str, (group, kind): Kind) {
    let own = "{tags: {'aws:a/b': 1}, labels: {A: B}}";
    assert_eq!(labelled(section, managed(group, kind, own)), yaml(own));
}

cases! { is_untouched:
    aws_when_left_out("{clouds: [gcp], defaults: {a: b}, discover: true}", SUBNET);
    azure_when_left_out("{clouds: [gcp], defaults: {a: b}, discover: true}", GROUP);
    gcp_when_left_out("{clouds: [aws], defaults: {a: b}}", ("storage.gcp.m", "Bucket"));
    another_provider_with_aws_in_its_group("{clouds: [aws], defaults: {a: b}}", ("aws.platform", "Subnet"));
}

fn is_fatal(settings: &str, (group, kind): Kind, tags: &str, parts: &[&str]) {
    let fatal = case(&section(settings), managed(group, kind, &format!("tags: {tags}"))).fatal();
    assert_has(&fatal, parts);
    assert!(fatal.starts_with(r#"resource "a""#) && !fatal.contains("hunter2"), "{fatal}");
}

cases! { is_fatal:
    aws_collision("defaults: {a&b: hunter2, a#b: x}", SUBNET, "{}", &["labels.defaults", r#""a#b" and "a&b""#]);
    azure_collision_by_case("", GROUP, "{Team: hunter2, team: x}", &[r#""Team" and "team""#, "ignores case"]);
    azure_collision_by_character("", GROUP, "{a/b: hunter2, a-b: x}", &[r#""a-b" and "a/b""#]);
    aws_rejected_value("onInvalid: reject, defaults: {a: hunter2!}", SUBNET, "{}", &[r#"the value of "a""#, "AWS tag"]);
    aws_rejected_prefix("onInvalid: reject", SUBNET, "{'aws:a': hunter2}", &[r#"the key "aws:a""#]);
    azure_rejected_key("onInvalid: reject", GROUP, "{a/b: hunter2}", &[r#"the key "a/b""#, "Azure tag"]);
    azure_rejected_long_storage_key(
        "onInvalid: reject", ("storage.azure", "Account"), &json!({"k".repeat(129): "hunter2"}).to_string(), &["1 to 128"]);
}

fn many(count: usize) -> Json {
    (0..count).map(|n| (format!("k{n}"), json!("hunter2"))).collect()
}

fn takes_at_most(kind: Kind, limit: usize) {
    let full = managed(kind.0, kind.1, &format!("tags: {}", many(limit)));
    assert_eq!(labelled(&section(""), full)["tags"], many(limit));
    let parts = [&*format!("limit of {limit}"), r#""k0""#, r#""more""#];
    is_fatal("defaults: {more: hunter2}", kind, &many(limit).to_string(), &parts);
}

cases! { takes_at_most:
    aws_limit(SUBNET, 47);
    s3_object_limit(("s3.aws", "Object"), 7);
    azure_limit(GROUP, 50);
    azure_automation_limit(("automation.azure.m", "Account"), 15);
    azure_cdn_limit(("cdn.azure.m", "Profile"), 15);
    azure_dns_zone_limit(("network.azure.m", "DNSZone"), 15);
    azure_dns_txt_record_limit(("network.azure.m", "DNSTXTRecord"), 50);
}

#[test]
fn the_tags_that_the_aws_provider_adds_count_once() {
    let mut tags = many(47);
    for key in ["crossplane-kind", "crossplane-name", "crossplane-providerconfig"] {
        tags[key] = "x".into();
    }
    let body = managed(SUBNET.0, SUBNET.1, &format!("tags: {tags}"));
    assert_eq!(labelled(&section(""), body)["tags"], tags);
}

#[test]
fn the_aws_provider_adds_none_to_a_child() {
    let body = managed(INSTANCE.0, INSTANCE.1, &format!("volumeTags: {}", many(50)));
    assert_eq!(labelled(&section(""), body)["volumeTags"], many(50));
}

fn keeps_live_tags(live: &str) {
    let search = |body| managed("operationalinsights.azure.m", "LogAnalyticsSavedSearch", body);
    let case = case(&section(COST), search("tags: {own: new}")).live("a", search(live));
    assert_eq!(case.run().body("a")["spec"]["forProvider"], yaml(live));
}

cases! { keeps_live_tags:
    an_immutable_azure_kind_with_tags("tags: {own: old}");
    an_immutable_azure_kind_without_tags("{}");
}

#[test]
fn a_templates_tags_are_the_resources_own() {
    let input = format!(
        "{}\ntemplates: {{apply: [{{match: [a], names: [t]}}], inline: {{t: {{spec: {{forProvider: {{tags: {{A: t&t, B: t}}}}}}}}}}}}",
        section("defaults: {A: d}, overrides: {B: o}")
    );
    assert_eq!(labelled(&input, managed(SUBNET.0, SUBNET.1, "{}")), yaml("tags: {A: t&t, B: o}"));
}

fn a_bad_tag_from_a_fetched_template_waits(strategy: &str) {
    let input = format!(
        "{{labels: {}, templates: {{apply: [{{match: [a], names: [t], updateStrategy: {strategy}}}]}}}}",
        section("")
    );
    let mut world = World::new(&input, "{}");
    let template = yaml(
        "{apiVersion: apiextensions.crossplane.io/v1beta1, kind: EnvironmentConfig,
        metadata: {name: t, uid: u}, data: {spec: {forProvider: {tags: {team: hunter2}}}}}",
    );
    world.cluster.others.push((&template).into());
    world.earlier.insert("a".into(), managed(GROUP.0, GROUP.1, "tags: {Team: b}"));
    world.earlier.insert("other".into(), managed(GROUP.0, GROUP.1, "{}"));
    world.converge();
    assert_eq!(world.keys(), "other");
    assert_has(&world.condition("Sequenced"), &[r#""Team" and "team""#]);
}

cases! { a_bad_tag_from_a_fetched_template_waits:
    a_pinned_template("onCreate");
    a_followed_template("always");
}

#[test]
fn a_bad_tag_from_live_state_holds_only_its_resource() {
    let read = "${observed.resources.source.resource.status.atProvider.key}";
    let mut world = World::new(
        &format!(
            "labels: {}",
            section(&format!("onInvalid: reject, except: [source], defaults: {{A: '{read}'}}"))
        ),
        "{}",
    );
    world.earlier.insert("source".into(), managed(SUBNET.0, SUBNET.1, "{}"));
    world.earlier.insert("a".into(), managed(SUBNET.0, SUBNET.1, "{}"));
    world.reconcile();
    world.edit("source", &["status", "atProvider", "key"], &json!("fine"));
    world.reconcile();
    world.edit("source", &["status", "atProvider", "key"], &json!("hunter2!"));
    world.earlier.insert("source".into(), managed(SUBNET.0, SUBNET.1, "size: 2"));
    world.reconcile();
    assert_eq!(world.get("a")["spec"]["forProvider"], yaml("tags: {A: fine}"));
    assert_eq!(world.get("source")["spec"]["forProvider"], yaml("size: 2"));
    let waiting = world.condition("Sequenced");
    assert!(waiting.contains("AWS tag") && !waiting.contains("hunter2"), "{waiting}");
}

#[test]
fn a_later_step_leaves_a_held_resources_tags_alone() {
    let first = "resources: [{name: a, resource: {apiVersion: ec2.aws.m.upbound.io/v1beta1, kind: Subnet,
        spec: {forProvider: {vpcId: '${xr.spec.late ? observed.resources.vpc.resource.status.id : \"x\"}'}}}}]";
    let later =
        format!("{{conditionPrefix: Later, labels: {}}}", section("defaults: {A: '${xr.spec.a}'}"));
    let mut world = World::new(first, "{late: false, a: old}").then(&later);
    world.converge();
    world.set_spec("late", true);
    world.set_spec("a", "new");
    world.reconcile();
    assert_eq!(world.get("a")["spec"]["forProvider"]["tags"], yaml("A: old"));
    world.set_spec("late", false);
    world.converge();
    assert_eq!(world.get("a")["spec"]["forProvider"]["tags"], yaml("A: new"));
}

/// The tags of a kind that the table lacks, after the default changes from `old` to `new`.
fn discovers(group: &str, tags_schema: &str, expected: &str) {
    let strings = "{additionalProperties: {type: string}}";
    let schema = yaml(&format!(
        "properties: {{spec: {{properties: {{forProvider: {{properties: {{tags: {tags_schema}, filter: {{properties: {{tags: {strings}}}}}}}}}}}}}}}"
    ));
    let input = format!("labels: {}", section("discover: true, defaults: {A: '${xr.spec.a}'}"));
    let mut world = World::new(&input, "a: old");
    let api_version = format!("{group}.upbound.io/v1beta1");
    world.cluster.schemas.insert((api_version, "New".into()), (&schema).into());
    world.earlier.insert("a".into(), managed(group, "New", "filter: {size: 1}"));
    world.converge();
    world.set_spec("a", "new");
    world.converge();
    assert_eq!(
        world.get("a")["spec"]["forProvider"],
        yaml(&format!("{{filter: {{size: 1}}, {expected}}}"))
    );
    assert_has(&world.condition("Configured"), &["no warnings"]);
}

cases! { discovers:
    aws_tags("new.aws.m", "{additionalProperties: {type: string}}", "tags: {A: new}");
    azure_tags("new.azure", "{additionalProperties: {type: string}}", "tags: {A: new}");
    azure_tags_in_the_providers_own_group("azure.m", "{additionalProperties: {type: string}}", "tags: {A: new}");
    azure_tags_that_replace_the_resource(
        "new.azure.m", "{additionalProperties: {type: string}, description: Changing this forces a new one.}", "tags: {A: old}");
    no_tags_in_a_list_of_strings("new.azure.m", "{items: {type: string}}", "");
}

#[test]
fn a_rollout_kind_gets_only_ownership_when_gcp_is_left_out() {
    let input = "{labels: {clouds: [aws], defaults: {Team: a}}, rolloutKinds: [{name: wave,
        project: acme-prod, unitKind: store, providerConfigRef: {name: gcp}, labels: {Own: A}}]}";
    assert_eq!(
        Case::native(input).run().body("wave")["spec"]["forProvider"]["varmap"]["labels"],
        yaml("{own: a, crossplane-composite: shop, crossplane-resource: wave}")
    );
}
