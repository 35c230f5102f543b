//! The services and settings of AWS that take less than the rest.

use rollout_testkit::{assert_has, yaml};
use serde_json::{Value as Json, json};

use super::{case, cases, labelled, managed};

/// `kind` is a service and a kind. A later step with the same section must change nothing.
fn becomes(settings: &str, kind: &str, before: &str, after: &str) {
    for body in [before, after] {
        assert_eq!(labelled(&format!("{{{settings}}}"), aws(kind, body)), yaml(after));
    }
}

fn aws(kind: &str, for_provider: &str) -> Json {
    let (service, kind) = kind.split_once(' ').unwrap();
    managed(&format!("{service}.aws.m"), kind, for_provider)
}

const STAGE: &str = "defaults: {Environment: prod}";
const ODD: &str = "defaults: {é a@b: é a@b}";

cases! { becomes:
    a_roles_own_tag_beats_a_default_in_any_case(STAGE, "iam Role", "tags: {environment: dev}", "tags: {environment: dev}");
    so_does_a_users(STAGE, "iam User", "tags: {environment: dev}", "tags: {environment: dev}");
    so_does_a_linked_roles(STAGE, "iam ServiceLinkedRole", "tags: {environment: dev}", "tags: {environment: dev}");
    an_override_gives_a_role_its_spelling(
        "overrides: {Environment: prod}", "iam Role", "tags: {environment: dev}", "tags: {Environment: prod}");
    an_override_finds_a_key_with_other_characters("overrides: {r&d: a}", "iam Role", "tags: {R&D: b}", "tags: {R&D: a}");
    a_role_gets_one_of_two_layers_keys("defaults: {team: a}, overrides: {Team: b}", "iam Role", "{}", "tags: {Team: b}");
    a_roles_tag_is_removed_in_any_case("remove: [tmp]", "iam Role", "tags: {TMP: a, B: c}", "tags: {B: c}");
    a_policy_tells_case_apart(STAGE, "iam Policy", "tags: {environment: dev}", "tags: {environment: dev, Environment: prod}");
    most_services_take_any_script(ODD, "s3 Bucket", "{}", "tags: {é a@b: é a@b}");
    bedrock_takes_ascii(ODD, "bedrock Guardrail", "{}", "tags: {'- a@b': '- a@b'}");
    appsync_takes_no_at_in_a_key(ODD, "appsync GraphQLAPI", "{}", "tags: {'- a-b': '- a@b'}");
    guardduty_takes_no_space_either(ODD, "guardduty Detector", "{}", "tags: {--a-b: é a@b}");
    an_own_tag_keeps_its_characters("", "guardduty Detector", "tags: {a b: ''}", "tags: {a b: ''}");
    cloudformation_needs_a_value("defaults: {a: ''}", "cloudformation Stack", "{}", "tags: {a: '-'}");
}

#[test]
fn a_roles_keys_that_differ_only_in_case_collide() {
    let fatal = case("{}", aws("iam Role", "tags: {Team: a, team: b}")).fatal();
    assert_has(&fatal, &[r#""Team" and "team""#, "ignores case"]);
}

const ENABLED: &str = "metadataOptions: {instanceMetadataTags: enabled}";
const NAME: &str = "defaults: {app.io/name: a/b c}, children: true";

fn with_metadata_becomes(kind: &str, before: &str, after: &str) {
    becomes(NAME, kind, &format!("{{{ENABLED}, {before}}}"), &format!("{{{ENABLED}, {after}}}"));
}

cases! { with_metadata_becomes:
    an_instances_keys_are_corrected_and_its_volumes_are_not(
        "ec2 Instance", "tags: {Patch Group: a, 'a,b': c, _index: d}",
        "tags: {Patch-Group: a, 'a,b': c, x-_index: d, app.io-name: a/b c}, volumeTags: {app.io/name: a/b c}");
    an_own_tag_beats_the_default_that_becomes_its_key(
        "ec2 Instance", "tags: {app.io-name: own}", "tags: {app.io-name: own}, volumeTags: {app.io/name: a/b c}");
    a_launch_template_corrects_only_its_instances_keys(
        "ec2 LaunchTemplate", "tagSpecifications: [{resourceType: volume}, {resourceType: instance, tags: {a/b: c}}]",
        "tags: {app.io/name: a/b c}, tagSpecifications: [{resourceType: volume, tags: {app.io/name: a/b c}},
            {resourceType: instance, tags: {a-b: c, app.io-name: a/b c}}]");
    a_spot_requests_tags_reach_no_instance(
        "ec2 SpotInstanceRequest", "", "tags: {app.io/name: a/b c}, volumeTags: {app.io/name: a/b c}");
}

fn an_inherited_label_becomes(options: &str, key: &str) {
    let body = aws("ec2 Instance", &format!("metadataOptions: {options}"));
    let case = case("{inherit: ['app.*']}", body)
        .xr("metadata", "{name: shop, labels: {app.kubernetes.io/name: shop}}");
    assert_eq!(case.run().body("a")["spec"]["forProvider"]["tags"], json!({key: "shop"}));
}

cases! { an_inherited_label_becomes:
    in_metadata("{instanceMetadataTags: enabled}", "app.kubernetes.io-name");
    in_metadata_of_an_older_version("[{instanceMetadataTags: enabled}]", "app.kubernetes.io-name");
    out_of_metadata("{instanceMetadataTags: disabled}", "app.kubernetes.io/name");
}

#[test]
fn a_rejected_key_names_the_setting() {
    let body = aws("ec2 Instance", &format!("{{{ENABLED}, tags: {{a/b: c}}}}"));
    assert_has(&case("{onInvalid: reject}", body).fatal(), &[r#""a/b""#, "instanceMetadataTags"]);
}

fn beside_a_template(children: bool, template: &str, kind: &str, body: &str, key: &str) {
    let section = format!("{{defaults: {{a/b: c}}, children: {children}}}");
    let case = case(&section, aws(kind, body)).wants("b", aws("ec2 LaunchTemplate", template));
    let fields = case.run().body("a")["spec"]["forProvider"].take();
    assert!(fields["tag"][0]["key"] == key || fields["tags"][key] == "c", "{fields}");
}

const GROUP: &str = "autoscaling AutoscalingGroup";

cases! { beside_a_template:
    a_groups_propagated_keys_are_corrected(true, ENABLED, GROUP, "launchTemplate: {}", "a-b");
    also_with_mixed_instances(true, ENABLED, GROUP, "mixedInstancesPolicy: {}", "a-b");
    keys_that_stay_on_the_group_are_not(false, ENABLED, GROUP, "launchTemplate: {}", "a/b");
    nor_if_the_template_hides_tags(true, "{}", GROUP, "launchTemplate: {}", "a/b");
    an_instance_from_a_template_is_corrected(false, ENABLED, "ec2 Instance", "launchTemplate: {}", "a-b");
    an_instance_without_one_is_not(false, ENABLED, "ec2 Instance", "{}", "a/b");
}
