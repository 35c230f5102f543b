//! Each limit, from both sides. Expressions have theirs beside their code, and the size of a
//! request is tested on the server.

use rollout_base::limits::*;
use rollout_core::Function;
use rollout_testkit::{assert_has, encode_request, thing};
use rollout_wire::{Request, Response, proto::Severity};
use serde_json::{Value as Json, json};

use crate::harness::{Case, FUNCTION, World};

/// The Fatal message, or the one that says what live state has spoiled. prost could not decode some of these responses.
fn verdict(case: &Case) -> Option<String> {
    let request = Request::decode(&with_stack(|| encode_request(&case.0, 0))).unwrap();
    let response = FUNCTION.respond(&request, 0);
    let mut messages = response.conditions.iter().map(rollout_wire::proto::Condition::message);
    let spoiled = messages.find(|message| {
        ["can't be computed", "counts as"].iter().any(|part| message.contains(part))
    });
    response.fatal().or(spoiled).map(str::to_owned)
}

#[track_caller]
fn assert_limit(limit: usize, named: &str, case: impl Fn(usize) -> Case) {
    assert_eq!(verdict(&case(limit)), None);
    assert_has(&verdict(&case(limit + 1)).expect("nothing was refused"), &[named]);
}

/// Maps to this depth.
fn nested(levels: usize) -> Json {
    (1..levels).fold(json!({"end": true}), |inner, _| {
        Json::Object([("a".to_owned(), inner)].into_iter().collect())
    })
}

fn group(replicas: usize, spec: &str) -> Case {
    Case::native(&format!(
        "groups: [{{name: g, replicas: {replicas}, template: {{apiVersion: v1, kind: K, spec: {spec}}}}}]"
    ))
}

#[test]
fn nesting_is_limited_where_a_value_is_read() {
    let paced = Case::native("groups: [{name: g, members: [a], pacing: {}}]");
    assert_limit(NESTING, "256 levels", |levels| paced.clone().wants("a", nested(levels)));
    assert_limit(NESTING, "256 levels", |levels| {
        Case::native("{}").set(&["input", "metadata"], nested(levels - 1))
    });
    let compared = Case::native("rules: [{sequence: [], condition: context == context}]");
    assert_limit(NESTING, "256 levels", |levels| {
        compared.clone().set(&["context"], nested(levels))
    });
}

#[test]
fn nesting_is_limited_where_values_are_merged_and_a_deep_pin_reads_back() {
    let input = Case::native("templates: {apply: [{match: [a], names: [t]}]}").desired("a");
    let name = input.run().0.requirements.unwrap().resources.into_keys().next().unwrap();
    assert_limit(NESTING, "256 levels", |levels| {
        input
            .clone()
            .wants("a", nested(levels))
            .set(&["requiredResources", &name], json!([{"data": nested(levels)}]))
    });
    let pins =
        format!(r#"{{"v":1,"templates":[{{"name":"t","uid":"","body":{}}}]}}"#, nested(NESTING));
    assert_eq!(
        verdict(&input.live(
            "a",
            json!({"metadata": {"annotations": {rollout_core::kube::names::PINS: pins}}})
        )),
        None
    );
}

#[test]
fn what_only_passes_through_may_nest_without_limit() {
    let section = "{labels: {}, orderUpdates: false, rules: [{sequence: [a, b], createOnly: true}], templates: {inline: {t: {b: 1}}, apply: [{match: [a], names: [t]}]}}";
    let deep = || nested(2 * NESTING);
    assert_eq!(
        verdict(
            &Case::native(section).wants("a", deep()).live("a", deep()).set(&["context"], deep())
        ),
        None
    );
}

#[test]
fn composed_resources_are_limited_in_number_and_bytes() {
    assert_limit(COMPOSED_RESOURCES, "5000 resources", |replicas| group(replicas, "{}"));
    let large = json!("x".repeat(MIB - 1_000));
    assert_limit(COMPOSED_BYTES / MIB, "64 MiB", |replicas| {
        group(replicas, "'${context.large}'").set(&["context", "large"], large.clone())
    });
}

#[test]
fn opening_a_map_costs_more_than_a_number_since_it_takes_more_memory() {
    let fits = |item: Json| {
        let case = Case::native("rules: [{sequence: [], condition: 'size(context.l) > 0'}]");
        let case = case.set(&["context", "l"], vec![item; 15_000].into());
        let request = Request::decode(&encode_request(&case.0, 0)).unwrap();
        let function = Function::default();
        function.respond(&request, 0);
        function.respond_within(&request, 0, &Budget::new(Effort::Light)).is_some()
    };
    assert_eq!([json!(1), json!({}), json!([])].map(fits), [true, false, false]);
}

#[test]
fn a_member_pays_for_each_paced_group_that_it_is_in() {
    let steps = |groups: usize| {
        let paced = |n| json!({"name": format!("g{n}"), "members": ["a"], "pacing": {}});
        let case = Case::native("{}").desired("a").observed("a");
        let case = case.set(&["input", "groups"], (0..groups).map(paced).collect());
        let budget = Budget::default();
        let request = Request::decode(&encode_request(&case.0, 0)).unwrap();
        assert_eq!(FUNCTION.respond_within(&request, 0, &budget).unwrap().fatal(), None);
        budget.spent()
    };
    assert!(steps(101) - steps(1) >= 100 * 45);
}

#[test]
fn templates_count_towards_the_bytes() {
    let large = Case::native("templates: {apply: [{match: [.*], names: [t]}]}")
        .set(&["input", "templates", "inline", "t", "data"], json!("x".repeat(MIB - 1_000)));
    assert_limit(COMPOSED_BYTES / MIB, "64 MiB", |count| {
        (0..count).fold(large.clone(), |case, n| case.desired(&n.to_string()))
    });
}

#[test]
fn usages_are_limited() {
    assert_limit(USAGES, "10000 Usages", |usages| {
        let mut keys: Vec<String> =
            (0..100).flat_map(|n| [format!("a{n}"), format!("b{n}")]).collect();
        keys.extend((USAGES..usages).flat_map(|_| ["c".into(), "d".into()]));
        let case = Case::sequencer(
            "{enableDeletionSequencing: true, rules: [{sequence: [a.*, b.*]}, {sequence: [c, d]}]}",
        );
        case.desired(&keys.join(" ")).observed(&keys.join(" "))
    });
}

#[test]
fn patterns_are_limited_in_length_size_and_work() {
    let rule = |pattern: String| {
        Case::sequencer("{}").set(&["input", "rules"], json!([{"sequence": [pattern]}]))
    };
    assert_limit(PATTERN_BYTES, "4096 bytes", |length| rule("a".repeat(length)));
    assert_has(&rule("((a{1000}){1000}){1000}".into()).fatal(), &["compiled size"]);
    let costly = rule("(.{0,900}a){5}b".into());
    assert_eq!(verdict(&costly.clone().desired("aaaaab")), None);
    assert_has(&costly.desired(&"a".repeat(100_000)).fatal(), &["work limit"]);
}

#[test]
fn the_input_is_limited() {
    let padded =
        |bytes: usize| Case::sequencer("{}").set(&["input", "kind"], json!("x".repeat(bytes)));
    assert_eq!(verdict(&padded(INPUT_BYTES - 100)), None);
    assert_has(&padded(INPUT_BYTES).fatal(), &["input", "4 MiB"]);
}

#[test]
fn pins_are_limited() {
    let pinned = |bytes: usize| {
        let mut world = World::new(
            "templates: {source: {apiVersion: v1, kind: ConfigMap}, apply: [{match: [a], names: [t]}]}",
            "{}",
        );
        let overhead = r#"{"v":1,"templates":[{"name":"t","uid":"","body":{"k":""}}]}"#.len();
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "t"}, "data": {"k": "x".repeat(bytes - overhead)}});
        world.cluster.others.push((&object).into());
        world.earlier.insert("a".into(), thing("a"));
        world.reconcile();
        world.condition("Sequenced")
    };
    assert_eq!(pinned(PIN_BYTES), "Released: nothing waits");
    assert_has(&pinned(PIN_BYTES + 1), &["128 KiB"]);
}

#[test]
fn a_large_response_carries_a_warning() {
    for case in [Case::sequencer("{}"), Case::native("{}")] {
        let warnings = |bytes| {
            case.clone()
                .wants("a", json!({"k": "x".repeat(bytes)}))
                .run()
                .messages(Severity::Warning)
        };
        assert_eq!(warnings(RESPONSE_WARNING_BYTES - 1_000), [""; 0]);
        assert_has(&warnings(RESPONSE_WARNING_BYTES)[0], &["3 MiB"]);
    }
}

/// Whether a light, a medium and a full effort answer. Those that do must agree with `respond`.
fn efforts_that_answer(function: &Function, case: &Case) -> [bool; 3] {
    let request = Request::decode(&encode_request(&case.0, 0)).unwrap();
    let encoded = |response: Response| {
        let mut bytes = Vec::new();
        response.encode(&mut bytes);
        bytes
    };
    let expected = encoded(FUNCTION.respond(&request, 0));
    [Effort::Light, Effort::Medium, Effort::Full].map(|effort| {
        let response = function.respond_within(&request, 0, &Budget::new(effort));
        response.map(|response| assert!(encoded(response) == expected, "{effort:?}")).is_some()
    })
}

#[test]
fn a_lesser_effort_gives_the_same_response_or_none() {
    let large = |replicas| {
        group(replicas, "'${context.large}'").set(&["context", "large"], json!("x".repeat(MIB)))
    };
    for (case, expected) in [
        (group(3, "'${string(index)}'"), [true, true, true]),
        (group(4_000, "'${string(index)}'"), [false, true, true]),
        (group(1, "'${size(lists.range(600000))}'"), [false, false, true]),
        (group(1, "'${size(lists.range(1000000000))}'"), [false, false, true]),
        (large(9), [false, false, true]),
    ] {
        let function = Function::default();
        assert!(!efforts_that_answer(&function, &case)[0], "a light effort compiled the input");
        assert_eq!(efforts_that_answer(&function, &case), expected);
    }
}

#[test]
fn only_a_full_effort_compiles_a_large_input() {
    let case = Case::sequencer("{}").set(&["input", "kind"], json!("x".repeat(MIB / 2)));
    let function = Function::default();
    assert_eq!(efforts_that_answer(&function, &case), [false, false, true]);
    assert_eq!(efforts_that_answer(&function, &case), [true, true, true]);
}

#[test]
fn a_budget_allows_exactly_its_steps() {
    let budget = Budget::default();
    assert_eq!((0..=WORK).step_by(1_000).position(|_| budget.spend(1_000).is_err()), Some(20_000));
    assert_eq!(budget.spend(0), Err(Exhausted::Work));
}

#[test]
fn cancelled_work_stops_and_gives_no_response() {
    let cancellation = Cancellation::default();
    let budget = || Budget::default().until(cancellation.clone());
    let running = budget();
    running.spend(1).unwrap();
    cancellation.cancel();
    assert!((0..=rollout_base::limits::CHECK_INTERVAL).any(|_| running.spend(1).is_err()));
    assert!(running.is_exhausted());

    let request = Request::decode(&encode_request(&group(3, "'${index}'").0, 0)).unwrap();
    assert!(FUNCTION.respond_within(&request, 0, &budget()).is_none());
}
