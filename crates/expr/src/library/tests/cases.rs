//! The edges that the reference page's examples leave out.

use rollout_base::limits::Budget;

use super::{compare, evaluate, evaluate_with};
use crate::Numbers;

macro_rules! gives {
    ($numbers:ident; $($name:ident: $source:expr => $expected:expr,)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(compare($source, $expected, Numbers::$numbers), Ok(()));
        }
    )*};
}

macro_rules! fails {
    ($($name:ident: $source:expr => $message:expr,)*) => {$(
        #[test]
        fn $name() {
            let message = evaluate($source).unwrap_err();
            assert!(message.contains($message), "{message}");
        }
    )*};
}

gives! { WholeAreInts;
    ceil_takes_a_product_that_is_whole: "int(math.ceil(xr.spec.count * xr.spec.ratio))" => "6",
    ceil_of_an_int_divides_as_a_double: "math.ceil(xr.spec.count) / 2" => "1.5",
    a_date_is_in_utc: "timestamp('2026-01-01T01:00:00+02:00').getFullYear()" => "2025",
    a_timestamp_prints_in_utc:
        "string(timestamp('2026-01-01T01:00:00+02:00'))" => "'2025-12-31T23:00:00Z'",
    a_duration_is_exact: "string(duration('+2562047h0.000000001s1µs'))" => "'9223369200.000001001s'",
    negative_milliseconds: "duration('-1.5s').getMilliseconds()" => "-500",

    an_unused_binding_may_fail: "cel.bind(x, xr.nope, 1)" => "1",
    a_binding_reads_the_name_that_it_hides: "cel.bind(x, 1, cel.bind(x, x + 1, x))" => "2",
    a_loop_reads_the_name_that_it_hides: "[[5]].map(v, v.transformList(i, v, v + i))" => "[[5]]",
    a_variable_named_regex_keeps_its_methods: "['a'].map(regex, regex.replace('a', 'b'))" => "['b']",
    a_variable_named_ip_hides_no_function: "['::1'].all(ip, ip.isCanonical(ip))" => "true",
    a_variable_hides_a_type: "[{'IP': 1}].map(net, net.IP)" => "[1]",
    a_list_transforms_to_a_map_by_index: "['a'].transformMap(i, v, v)" => "{0: 'a'}",

    split_by_character_keeps_the_rest: "'aéc'.split('', 2)" => "['a', 'éc']",
    split_into_no_pieces: "'ab'.split('', 0) + 'a,b'.split(',', 0)" => "[]",
    replace_counts_empty_matches: "'ab'.replace('', '-', 2)" => "'-a-b'",
    format_signs_a_negative_hex: "'%x'.format([-255])" => "'-ff'",
    format_rounds_half_to_even: "'%.0f %.0f'.format([0.5, 1.5])" => "'0 2'",
    format_writes_a_time_in_utc:
        "'%s'.format([timestamp('2026-01-01T02:00:00+02:00')])" => "'2026-01-01T00:00:00Z'",
    format_sorts_keys_as_text: "'%s'.format([{9: 1, 10: 2}])" => "'{10: 2, 9: 1}'",
    find_takes_a_literal_pattern: "'ab'.find('^ab$')" => "'ab'",
    find_takes_a_computed_pattern: "'ab'.find('b' + '+')" => "'b'",
    an_empty_match_next_to_another_is_skipped: "'baé'.findAll('a*')" => "['', 'a', '']",
    an_unmatched_group_is_replaced_by_nothing: r"regex.replace('b', '(a)?b', r'<\1\\>')" => r"r'<\>'",
    an_empty_group_extracts_nothing: "regex.extract('b', '(a*)b')" => "optional.none()",

    sort_mixes_ints_and_doubles: "[2, -0.5, 1u, -3].sort()" => "[-3, -0.5, 1, 2]",
    sort_tells_large_ints_apart:
        "string([9007199254740993, 9007199254740992.0, 9007199254740992].sort()[2])"
            => "'9007199254740993'",
    sort_orders_times: "[duration('1s'), duration('-1.5s'), duration('-1s')].sort()[0]" => "duration('-1.5s')",
    distinct_goes_by_equality: "size([1, 1.0, 1u, [0], [-0.0], {'a': 1}, {'a': 1.0}].distinct())" => "3",
    distinct_quantities: "size([quantity('1k'), quantity('1000')].distinct())" => "1",
    distinct_is_not_quadratic: "size(lists.range(10000).distinct())" => "10000",
    sum_of_durations: "[duration('1m'), duration('30s')].sum()" => "duration('90s')",
    a_null_replaces_a_map: "{'a': {'b': 1}}.deepMerge({'a': null})" => "{'a': null}",

    the_last_subnet: "cidrSubnet('0.0.0.0/0', 32, 4294967295)" => "'255.255.255.255/32'",
    a_subnet_of_everything: "cidrSubnet('::/0', 0, 0)" => "'::/0'",
    a_prefix_is_masked_first: "cidrSubnet(cidr('10.1.2.3/16'), 4.0, 1)" => "'10.1.16.0/20'",
    a_prefix_has_decimal_leading_zeros: "cidrHost('010.001.0.0/16', 4)" => "'10.1.0.4'",
    the_last_host: "cidrHost('::/0', -1)" => "'ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff'",
    a_cidr_has_a_plain_length: "['/08', '/+8', '/33', '/'].exists(l, isCIDR('10.0.0.0' + l))" => "false",

    a_quantity_rounds_up_to_nanos: "string(quantity('-1e-2000000000'))" => "'-1e-9'",
    a_binary_fraction_is_exact: "quantity('1.5Gi').asInteger()" => "1610612736",
    a_small_binary_quantity_prints_as_decimal: "string(quantity('0.1Ki'))" => "'102400m'",
    a_binary_quantity_is_capped: "quantity('99Ei').asInteger()" => "9223372036854775807",
    a_quantity_needs_a_digit: "['', 'Gi', '.', '1e', '1K'].exists(q, isQuantity(q))" => "false",
    a_build_does_not_tell_versions_apart: "semver('1.0.0+a') == semver('1.0.0+b')" => "true",
    a_version_is_normalized: "string(semver('v01.02.-rc', true))" => "'1.2.0-rc'",
    a_short_version_has_no_prerelease: "isSemver('1.2-rc', true)" => "false",

    json_keeps_a_large_int: "json.marshal(json.unmarshal('9007199254740993'))" => "'9007199254740993'",
    json_writes_doubles_as_go: "json.marshal([2.0, 1e20, 1e21, 1e-7])" => "'[2,100000000000000000000,1e+21,1e-7]'",
    json_writes_other_types_as_text:
        "json.marshal([b'a', ip('::1'), duration('1m'), optional.none()])" => r#"'["YQ==","::1","60s",null]'"#,
    json_at_the_depth_limit:
        "size(json.unmarshal(lists.range(200).map(n, n < 100 ? '[' : ']').join()))" => "1",
    // A change to these would update live resources.
    yaml_writes_lines_as_a_block: r"yaml.marshal({'a': 'x\ny\n'})" => r"'a: |\n  x\n  y\n'",
    yaml_quotes_what_looks_typed:
        "yaml.marshal(['1', '1:30', 'on', '', '2026-01-01'])"
            => r#"'- "1"\n- "1:30"\n- "on"\n- ""\n- "2026-01-01"\n'"#,
    yaml_folds_no_line: "size(yaml.marshal(lists.range(99).map(n, 'word').join(' ')).split('\\n'))" => "2",
    yaml_nests: "yaml.marshal([{'a': [[1.5], {}], 'b': null}])" => r"'- a:\n  - - 1.5\n  - {}\n  b: null\n'",
}

gives! { AllDoubles;
    the_sequencer_dialect_totals_milliseconds: "duration('1.5s').getMilliseconds()" => "1500",
    the_sequencer_dialect_reads_json_as_doubles: "json.unmarshal('1')" => "1.0",
}

#[test]
fn the_sequencer_dialect_rounds_only_doubles() {
    let outcome = evaluate_with("math.ceil(1)", Numbers::AllDoubles, &Budget::default());
    assert_eq!(outcome.unwrap_err(), "math.ceil does not take (int); use math.ceil(double)");
}

fails! {
    a_duration_needs_its_last_unit: "duration('1h30')" => "not a duration",
    a_duration_has_nothing_after_it: "duration('1h junk')" => "not a duration",
    a_used_binding_fails: "cel.bind(x, xr.nope, x)" => r#"no such field "nope""#,
    two_variables_need_two_names: "[1].all(x, x, true)" => "different names",
    an_entry_may_not_repeat: "[1, 2].transformMapEntry(i, v, {'a': v})" => "repeats a key",
    an_entry_is_a_map: "[1].transformMapEntry(i, v, v)" => "use a map as each result",
    a_misused_macro_shows_its_form: "[1].sortBy(1)" => "use list.sortBy(x, key)",
    a_typo_in_a_library_is_found: "json.marshall(1)" => r#"did you mean "json.marshal"?"#,

    maps_are_merged_and_not_added: "{'a': 1} + {'b': 2}" => "use a.merge(b)",
    an_item_is_added_as_a_list: "[1] + 2" => "list + [item]",
    scalars_are_converted: "'a' + 1" => "use int(), double() or string()",
    an_optional_needs_a_default: "xr.spec.?count + 1" => "use orValue",
    quantities_compare_by_method: "quantity('1') < quantity('2')" => "use isLessThan",
    sort_takes_no_key: "[1].sort(x, x)" => "list.sortBy(x, x.name)",
    sort_of_maps_needs_a_key: "[{'a': 1}].sort()" => "sort does not take (map); use list.sortBy",
    sort_takes_one_kind: "[1, 'a'].sort()" => "(int, string); use only numbers",
    sort_refuses_nan: "[1.0, 0.0 / 0.0].sort()" => "NaN has no order",
    sort_by_takes_no_map: "{'a': 1}.sortBy(k, k)" => "sortBy does not take (map)",
    a_slice_stays_inside: "[1].slice(0, 2)" => "end <= size(list)",
    a_sum_takes_no_strings: "['a', 'b'].sum()" => "a list of numbers",
    a_sum_overflows: "[9223372036854775807, 1].sum()" => "overflows",
    an_empty_list_has_no_least: "[].min()" => "empty",

    a_precision_is_limited: "'%.101f'.format([1.0])" => "limit of 100 digits",
    a_clause_has_no_width: "'%03d'.format([1])" => "none takes a width",
    a_written_pattern_is_checked_when_compiling: "false && 'a'.find('(') == ''" => "cannot compile",
    a_replacement_names_only_real_groups: r"regex.replace('a', 'a', r'\1')" => "lacks a group",
    extract_takes_one_group: "regex.extract('ab', '(a)(b)')" => "several groups",

    a_subnet_needs_room: "cidrSubnet('10.0.0.0/30', 3, 0)" => "lacks room",
    a_subnet_number_must_fit: "cidrSubnet('10.0.0.0/16', 2, 4)" => "does not fit",
    a_subnet_number_is_not_negative: "cidrSubnet('10.0.0.0/16', 2, -1)" => "negative",
    a_host_must_fit: "cidrHost('10.0.0.0/30', 4)" => "no host",
    a_host_from_the_end_must_fit: "cidrHost('10.0.0.0/30', -5)" => "no host",
    a_quantity_is_limited: "quantity('1e29').add(1)" => "limit of 1e29",

    json_is_limited_in_depth:
        "json.unmarshal(lists.range(202).map(n, n < 101 ? '[' : ']').join())" => "limit of 100 levels",
    json_far_too_deep_says_the_same: "json.unmarshal(xr.spec.long.replace('a', '['))" => "limit of 100 levels",
    json_is_limited_in_size:
        "json.unmarshal(lists.range(53).map(n, xr.spec.long).join())" => "limit of 1048576 bytes",
    json_has_only_string_keys: "json.marshal({1: 2})" => "keys that are not strings",
}
