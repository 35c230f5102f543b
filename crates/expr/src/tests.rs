use rollout_base::{fault::Faults, limits, limits::with_stack};
use rollout_testkit::shuffled_wire;
use rollout_wire::{Document, Request, Resource, proto::Ready};
use serde_json::{Value as Json, json};

use super::*;

fn request() -> Request {
    let xr = json!({"spec": {
        "count": 2, "ratio": 0.5, "name": "hunter2", "zones": ["a", "b"], "nothing": null,
        "tags": {"d": 4, "b": 2, "a": 1, "c": 3}, "text": "${1 + 1}",
    }});
    let mut request = Request::default();
    request.observed.composite = Some(Resource::new(Document::from_wire(shuffled_wire(&xr, 3))));
    let mut db = Resource::new((&json!({"kind": "Db"})).into());
    db.set_ready(Ready::True);
    request.desired.resources.push(("db".into(), db));
    request
}

fn render_as(json: &Json, numbers: Numbers, absent: Absent) -> Result<Json, String> {
    with_stack(|| {
        let (request, budget, mut faults) = (request(), Budget::default(), Faults::default());
        let compiled =
            Interpolated::compile(json, Variable::NATIVE, Place::top("f"), &budget, &mut faults);
        if let Some(fault) = faults.into_vec().pop() {
            return Err(fault.to_string());
        }
        let value =
            compiled.render(&Evaluator::new(&request, numbers, &budget), Bindings::NONE, absent);
        Ok(value.map_err(|fault| fault.to_string())?.unwrap().to_json().unwrap())
    })
}

fn render(text: &str) -> Result<Json, String> {
    render_as(&json!(text), Numbers::WholeAreInts, Absent::Fail)
}

fn cel(source: &str) -> Result<Json, String> {
    render(&format!("${{{source}}}"))
}

#[test]
fn every_operator_macro_and_function_works() {
    for source in [
        "xr.spec.count + 1 > 2 && 7 / 2 == 3 && 7 % 2 == 1 && 2 * 3 - 1 == 5 && -xr.spec.count == -2",
        "xr.spec.count * 1.5 == 3 && xr.spec.ratio < 1 && 2 == 2.0 && 2u + 1u == 3 && 1 <= 1u",
        "'a' + 'b' == 'ab' && [1] + [2] == [1, 2] && b'a' + b'b' == b'ab' && 'a' < 'b' && !false",
        "'a' in xr.spec.zones && 'a' in xr.spec.tags && !('z' in xr.spec.tags) && 1 != '1'",
        "xr.spec.tags == {'a': 1, 'b': 2, 'c': 3, 'd': 4.0} && {1: 'x'}[1.0] == 'x'",
        "has(xr.spec.count) && !has(xr.spec.other) && has(xr.spec.nothing) && xr.spec.nothing == null",
        "[1, 2].all(x, x > 0) && [1, 2].exists(x, x == 2) && [1, 2].exists_one(x, x >= 2)",
        "[1, 2].map(x, x * 2) == [2, 4] && [1, 2].filter(x, x > 1) == [2]",
        "[1, 2].map(x, x > 1, [x]) == [[2]] && [1].map(x, [2].map(y, x + y)) == [[3]]",
        "(xr.spec.other || true) && !(xr.spec.other && false) && [0, 1].exists(x, 1 / x == 1)",
        "xr.spec.?other.deeper.orValue(1) == 1 && xr.spec.?count.orValue(xr.nope) == 2",
        "xr.spec.zones[?5].or(optional.of('z')).value() == 'z' && !optional.none().hasValue()",
        "xr.spec.?count.optMap(n, n + 1).value() == 3 && xr.?spec.optFlatMap(s, s.?x) == optional.none()",
        "[?xr.spec.?other, 1] == [1] && {?'a': xr.spec.?other} == {} && (true ? 1 : xr.nope) == 1",
        "size('é') == 1 && xr.spec.zones.size() == 2 && size({}) == 0 && size(b'é') == 2",
        "type(1) == int && type(xr) == map && dyn(1) == 1 && int('3') == 3 && uint(3) == 3u",
        "string(3) == '3' && double('0.5') == 0.5 && bool('true') && bytes('a') == b'a'",
        "'abc'.contains('b') && 'abc'.startsWith('a') && 'abc'.endsWith('c')",
        r"'x-1'.matches('\\d$') && 'x{'.matches('x' + '{') && !'٧'.matches(r'\d')",
        "'a,b'.split(',').join('-') == 'a-b' && 'ab'.split('').join() == 'ab'",
        "'aa'.replace('a', 'b') == 'bb' && ' A '.trim().lowerAscii().upperAscii() == 'A'",
        "'abca'.substring(1, 2) == 'abca'.charAt(1) && 'abca'.lastIndexOf('a') - 'abca'.indexOf('a') == 3",
        "base64.decode(base64.encode(b'a')) == b'a' && math.greatest(1, 3, 2) - math.least(2, 1) == 2",
        "math.ceil(0.5) + math.floor(1.5) + math.round(1.6) + math.abs(-1.0) == 5.0",
        "timestamp('2026-01-01T00:00:00Z') + duration('1h') > timestamp('2026-01-01T00:30:00Z')",
        "[timestamp('2026-03-04T05:06:07.008Z')].all(t, [t.getFullYear(), t.getMonth(), t.getDate(), \
         t.getDayOfMonth(), t.getDayOfWeek(), t.getDayOfYear(), t.getHours('Europe/Paris'), \
         t.getMinutes(), t.getSeconds(), t.getMilliseconds()] == [2026, 2, 4, 3, 3, 62, 6, 6, 7, 8])",
    ] {
        assert_eq!(cel(source), Ok(json!(true)), "{source}");
    }
}

#[test]
fn the_variables_are_shaped_as_the_protocols_messages() {
    for source in [
        "desired.resources['db'].resource.kind == 'Db' && desired.resources.db.ready == 1",
        "desired.resources.db.ready == apiextensions.fn.proto.v1.Ready.READY_TRUE",
        "!has(desired.composite) && desired.composite.resource == {} && has(observed.composite)",
        "size(observed.resources) == 0 && observed.composite.connection_details == {}",
        "context == {} && observed.composite.resource.spec.count == 2",
    ] {
        assert_eq!(cel(source), Ok(json!(true)), "{source}");
    }
}

#[test]
fn the_sequencer_dialect_reads_every_number_as_a_double() {
    let doubles = |text: &str| render_as(&json!(text), Numbers::AllDoubles, Absent::Fail);
    assert_eq!(doubles("${xr.spec.count / 4.0}"), Ok(json!(0.5)));
    assert_eq!(doubles("${xr.spec.count == 2 && xr.spec.count > 1}"), Ok(json!(true)));
    assert_eq!(
        doubles("${[3e6, 123456.0, 0.00001, 1.0 / 0.0].map(n, string(n))}"),
        Ok(json!(["3e+06", "123456", "1e-05", "+Inf"]))
    );
    assert!(doubles("${xr.spec.count + 1}").unwrap_err().contains("(double, int)"));
}

#[test]
fn an_expression_alone_keeps_its_type_and_inside_text_is_formatted() {
    assert_eq!(render("${xr.spec.zones}"), Ok(json!(["a", "b"])));
    assert_eq!(render("n-${xr.spec.count}-${xr.spec.ratio}-${true}"), Ok(json!("n-2-0.5-true")));
    assert_eq!(render("=${xr.spec.tags}"), Ok(json!(r#"={"a":1,"b":2,"c":3,"d":4}"#)));
    assert_eq!(render(r#"${{'a': '}'}.a + "\"}" + r'\'}"#), Ok(json!(r#"}"}\"#)));
    assert_eq!(render("$${HOME} $5 ${1}"), Ok(json!("${HOME} $5 1")));
    assert_eq!(render("${duration('90s')}"), Ok(json!("90s")));
}

#[test]
fn text_from_an_xr_is_never_evaluated() {
    assert_eq!(render("${xr.spec.text}"), Ok(json!("${1 + 1}")));
    assert_eq!(render("a${xr.spec.text}"), Ok(json!("a${1 + 1}")));
}

#[test]
fn maps_are_walked_in_key_order() {
    assert_eq!(cel("xr.spec.tags.map(k, k)"), Ok(json!(["a", "b", "c", "d"])));
    assert_eq!(cel("{'z': 1, 'y': 2}.filter(k, true)"), Ok(json!(["y", "z"])));
}

#[test]
fn an_absent_optional_leaves_its_field_out_only_where_that_is_allowed() {
    let body = json!({"a": "${xr.spec.?size}", "b": ["${xr.spec.?size}", 1], "c": "${null}"});
    let rendered = render_as(&body, Numbers::WholeAreInts, Absent::LeaveOut);
    assert_eq!(rendered, Ok(json!({"b": [1], "c": null})));
    for text in ["${xr.spec.?size}", "${xr.spec.nothing}", "a-${xr.spec.?size}", "${xr.spec.size}"]
    {
        assert!(render(text).unwrap_err().contains("orValue"), "{text}");
    }
}

#[test]
fn errors_never_show_an_operand() {
    for source in [
        "int(xr.spec.name)",
        "xr.spec[xr.spec.name]",
        "xr.spec.name + 1",
        "xr.spec.name < 1",
        "timestamp(xr.spec.name)",
        "'a'.matches(xr.spec.name + '(')",
        "{xr.spec.name: 1, xr.spec.name: 2}",
        "xr.spec.name.substring(99)",
    ] {
        assert!(!cel(source).unwrap_err().contains("hunter2"), "{source}");
    }
}

#[test]
fn mistakes_are_found_when_compiling() {
    assert!(cel("obsrved.x").unwrap_err().contains(r#"did you mean "observed"?"#));
    assert!(cel("index").unwrap_err().contains(r#"no variable "index" here"#));
    assert!(cel("xr.?a.orvalue(1)").unwrap_err().contains(r#"did you mean "orValue"?"#));
    assert!(cel("size()").unwrap_err().contains("wrong number"));
    assert!(cel("1 +").unwrap_err().starts_with("f: cannot compile"));
    assert!(render("${1").unwrap_err().contains("not closed"));
}

#[test]
fn length_and_depth_are_bounded_on_both_sides() {
    let text = |length: usize| format!("size('{}')", "x".repeat(length - 8));
    assert!(cel(&text(limits::EXPRESSION_BYTES)).is_ok());
    assert!(cel(&text(limits::EXPRESSION_BYTES + 1)).unwrap_err().contains("16384 bytes"));

    let sum = |terms: usize| vec!["1"; terms].join("+");
    assert_eq!(cel(&sum(128)), Ok(json!(128)));
    assert_eq!(cel(&format!("{}1{}", "(".repeat(60), ")".repeat(60))), Ok(json!(1)));
    for deep in [
        sum(129),
        sum(8000),
        format!("xr{}", ".a".repeat(8000)),
        format!("{}1{}", "[".repeat(8000), "]".repeat(8000)),
        format!("{}1{}", "size(".repeat(2700), ")".repeat(2700)),
        format!("{}1", "true?1:".repeat(2300)),
    ] {
        assert!(cel(&deep).unwrap_err().contains("limit of 128 levels"), "{}", &deep[..20]);
    }
    let wrap = format!(".map(x, {}x{})", "[".repeat(40), "]".repeat(40));
    assert!(cel(&format!("[1]{}", wrap.repeat(7))).unwrap_err().contains("256 levels"));
}

#[test]
fn work_is_bounded_and_no_operator_absorbs_the_limit() {
    let doubling = |step: &str| format!("['0123456789']{}", step.repeat(60));
    for costly in [
        format!("size({}) > 0 || true", doubling(".map(x, x + x)")),
        doubling(".map(x, x.replace('', x))"),
        doubling(".map(x, [x, x, x, x].join(x))"),
    ] {
        assert!(cel(&costly).unwrap_err().contains("work limit"), "{costly}");
    }
}
