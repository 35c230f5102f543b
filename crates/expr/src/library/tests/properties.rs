use proptest::prelude::*;
use rollout_base::limits::{Budget, Effort};
use rollout_testkit::{json_objects, seeded};

use super::{SECRET, compare, evaluate};
use crate::{Numbers, functions::Function, library, quantity::Quantity, value::Val};

/// Values of every type, at their extremes.
fn awkward_values() -> Vec<Val> {
    let source = r"[
        null, true, 0, 1, -1, 128, 9223372036854775807, -9223372036854775808, 18446744073709551615u,
        -0.0, 0.5, 1e308, 0.0 / 0.0, -1.0 / 0.0, '', 'é', '%', '%.é', r'é\', '::/0', '10.0.0.0/32',
        xr.spec.secret, xr.spec.secret + '(', bytes(xr.spec.secret) + b'\xff', int,
        [], [xr.spec.secret, 1], [[0.0 / 0.0], null], [-9223372036854775808, -1], {},
        {xr.spec.secret: {1: 2}}, optional.none(), optional.of(xr.spec.secret),
        timestamp('0001-01-01T00:00:00Z'), timestamp('9999-12-31T23:59:59Z'),
        duration('-9223372036854775808ns'), ip('::'), cidr('::/0'), quantity('-1e29'),
        semver('18446744073709551615.0.0-' + xr.spec.secret)
    ]";
    let Val::List(list) = evaluate(source).unwrap() else { panic!("not a list") };
    list.items(&Budget::default()).unwrap().to_vec()
}

#[test]
fn no_function_panics_or_shows_an_operand() {
    let values = awkward_values();
    let mut random = fastrand::Rng::with_seed(1);
    for definition in library::definitions() {
        for count in definition.operands.clone().take(3) {
            let combinations = values.len().pow(u32::try_from(count).unwrap());
            let as_method_or_not = [true, false]
                .map(|is_method| Function::resolve(definition.name, is_method, count).unwrap());
            // Every combination of one or two operands, and a sample of more.
            for number in 0..combinations.min(2_000) {
                let mut rest = if count <= 2 { number } else { random.usize(..combinations) };
                let operands: Vec<Val> = (0..count)
                    .map(|_| {
                        let value = values[rest % values.len()].clone();
                        rest /= values.len();
                        value
                    })
                    .collect();
                for function in &as_method_or_not {
                    let outcome = function.call(
                        &operands,
                        Numbers::WholeAreInts,
                        &Budget::new(Effort::Light),
                    );
                    let message = outcome.err().map(|error| error.to_string()).unwrap_or_default();
                    assert!(!message.contains(SECRET), "{message}");
                }
            }
        }
    }
}

fn holds(source: &str) -> Result<(), String> {
    compare(source, "true", Numbers::WholeAreInts)
}

fn lists_of(items: &'static [&'static str]) -> impl Strategy<Value = String> {
    let items = prop::collection::vec(prop::sample::select(items), 0..8);
    items.prop_map(|items| format!("[{}]", items.join(", ")))
}

const NUMBERS: &[&str] = &["0", "-0.0", "1", "1u", "1.0", "-1", "-2.5", "1e300", "-1.0 / 0.0"];
const MIXED: &[&str] = &["1", "1.0", "'1'", "b'1'", "[1]", "[1u]", "[]", "{}", "{1: 1}", "null"];

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn sorting_orders_the_same_items(list in lists_of(NUMBERS)) {
        prop_assert_eq!(holds(&format!("{list}.sort().isSorted()")), Ok(()));
        let counts = |of: &str| format!("{list}.map(x, size({of}.filter(y, x == y)))");
        let (before, after) = (counts(&list), counts(&format!("{list}.sort()")));
        prop_assert_eq!(holds(&format!("{before} == {after}")), Ok(()));
    }

    #[test]
    fn hashing_agrees_with_comparing_every_pair(a in lists_of(MIXED), b in lists_of(MIXED)) {
        for claim in [
            format!("{a}.distinct() == {a}.transformList(i, x, {a}.indexOf(x) == i, x)"),
            format!("sets.contains({a}, {b}) == {b}.all(x, x in {a})"),
            format!("sets.intersects({a}, {b}) == {b}.exists(x, x in {a})"),
        ] {
            prop_assert_eq!(holds(&claim), Ok(()), "{}", claim);
        }
    }

    #[test]
    fn a_quantity_reads_back_from_its_text(
        text in r"-?[0-9]{1,8}(\.[0-9]{0,12})?([numkMGTPE]|[KMGTPE]i|e-?1?[0-9])?",
    ) {
        let quantity = Quantity::parse(&text).unwrap();
        prop_assert_eq!(Quantity::parse(&quantity.to_string()).unwrap().nanos(), quantity.nanos());
    }

    #[test]
    fn subnets_follow_one_another(start: u32, length in 0..=24_u32, bits in 1..=8_u32, number: u32) {
        let (prefix, number) = (std::net::Ipv4Addr::from(start), number % (1 << bits));
        let subnet = format!("cidrSubnet('{prefix}/{length}', {bits}, {number})");
        let first_host = u64::from(number) << (32 - length - bits);
        let expected = format!("cidrHost('{prefix}/{length}', {first_host}) + '/{}'", length + bits);
        prop_assert_eq!(compare(&subnet, &expected, Numbers::WholeAreInts), Ok(()));
    }

    #[test]
    fn json_and_yaml_read_back(json in json_objects()) {
        let parsed = format!("json.unmarshal(r'''{json}''')");
        let text = |format: &str| match evaluate(&format!("{format}.marshal({parsed})")) {
            Ok(Val::Text(text)) => text,
            other => panic!("{other:?}"),
        };
        prop_assert_eq!(&serde_json::from_str::<serde_json::Value>(&text("json")).unwrap(), &json);
        prop_assert_eq!(&serde_saphyr::from_str::<serde_json::Value>(&text("yaml")).unwrap(), &json);
    }
}
