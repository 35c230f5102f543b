//! GCP's rules for the fields of a RolloutKind.

use rollout_base::limits::Budget;
use rollout_expr as expr;
use rollout_wire::{Document, Text, Value};

use super::DeletionPolicy;
use crate::input::{
    setting,
    setting::{Invalid, Read},
};

#[derive(Clone, Debug)]
pub enum UnitKind {
    Id(Text),
    FullName(Text),
}

fn is_project(text: &str) -> bool {
    // Older projects have a domain, as in example.com:shop.
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.:".contains(c);
    text.len() <= 100 && text.starts_with(char::is_alphanumeric) && text.chars().all(allowed)
}

fn is_location(text: &str) -> bool {
    let area = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase());
    let is_region = area != text && area.contains('-') && area.split('-').all(is_word);
    text == "global" || is_region && text.len() <= 63
}

fn is_unit_kind_id(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    text.len() <= 128 && text.starts_with(char::is_alphanumeric) && text.chars().all(allowed)
}

pub fn project(value: &Value, _: &Budget) -> Read<Text> {
    let text = value.as_str().map(|text| text.strip_prefix("projects/").unwrap_or(text));
    let project = text.filter(|text| is_project(text)).map(Text::from);
    project.ok_or(Invalid::wants("a project's ID, in lower case, such as acme-prod"))
}

pub fn location(value: &Value, _: &Budget) -> Read<Text> {
    let text = value.as_str().unwrap_or_default().to_ascii_lowercase();
    match *text.splitn(5, '/').collect::<Vec<_>>() {
        [location] | ["locations", location] | ["projects", _, "locations", location]
            if is_location(location) =>
        {
            Ok(location.into())
        }
        _ => Err(Invalid::wants("a region, such as us-central1, or global")),
    }
}

pub fn unit_kind(value: &Value, _: &Budget) -> Read<UnitKind> {
    match *value.as_str().unwrap_or_default().splitn(7, '/').collect::<Vec<_>>() {
        [id] if is_unit_kind_id(id) => return Ok(UnitKind::Id(id.into())),
        ["projects", project, "locations", location, "unitKinds", id] => {
            let location = location.to_ascii_lowercase();
            if is_project(project) && is_location(&location) && is_unit_kind_id(id) {
                let name = format!("projects/{project}/locations/{location}/unitKinds/{id}");
                return Ok(UnitKind::FullName(name.into()));
            }
        }
        _ => {}
    }
    Err(Invalid::wants("an ID, or projects/PROJECT/locations/LOCATION/unitKinds/ID"))
}

/// RFC 1035.
pub fn id(value: &Value, _: &Budget) -> Read<Text> {
    let is_valid = |id: &&str| {
        id.len() <= 63
            && id.starts_with(|c: char| c.is_ascii_lowercase())
            && !id.ends_with('-')
            && id.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
    };
    value.as_str().filter(is_valid).map(Text::from).ok_or(Invalid::wants(
        "up to 63 lower-case letters, digits and hyphens, with a letter first and no hyphen last",
    ))
}

pub fn update_strategy(value: &Value, _: &Budget) -> Read<Option<Text>> {
    let text = value.as_str().unwrap_or_default();
    match text.strip_prefix("UPDATE_UNIT_KIND_STRATEGY_") {
        Some("ON_START" | "NEVER") => Ok(Some(text.into())),
        Some("UNSPECIFIED") => Ok(None),
        _ => Err(Invalid::wants(
            "UPDATE_UNIT_KIND_STRATEGY_ON_START or UPDATE_UNIT_KIND_STRATEGY_NEVER",
        )),
    }
}

pub fn error_budget(value: &Value, budget: &Budget) -> Read<Document> {
    let [count, percent] = setting::fields(value, ["allowedCount", "allowedPercentage"])?;
    let count = setting::field("allowedCount", count, setting::count, budget)?;
    let percent = percent.map(|percent| match setting::count(&percent, budget) {
        Ok(percent @ 1..=100) => Ok(percent),
        // A budget of all zeros is how people write "no failures". It gets a warning later.
        Ok(0) if count == Some(0) => Ok(0),
        _ => Err(Invalid::wants("a whole number from 1 to 100").under("allowedPercentage")),
    });
    Ok(Document::of_present([
        ("allowedCount", count.map(Value::from)),
        ("allowedPercentage", percent.transpose()?.map(Value::from)),
    ]))
}

/// An empty filter is no filter.
pub fn unit_filter(value: &Value, budget: &Budget) -> Read<Option<Text>> {
    match value {
        Value::Text(filter) if filter.is_empty() => Ok(None),
        Value::Text(filter) if expr::check_syntax(filter, budget).is_ok() => {
            Ok(Some(filter.clone()))
        }
        _ => Err(Invalid::wants("valid CEL over unit, such as unit.labels.tier == 'canary'")),
    }
}

pub fn pacing(value: &Value, budget: &Budget) -> Read<Document> {
    const COUNT: &str = "maxConcurrentOperationsCount";
    const PERCENT: &str = "maxConcurrentOperationsPercent";
    let decimal = |value: &Value, budget: &Budget| {
        let [value] = setting::fields(value, ["value"])?;
        let value = value.unwrap_or(Value::Null);
        let percent =
            setting::positive_percent(&value, budget).map_err(|invalid| invalid.under("value"))?;
        Ok(Value::from(Document::of([("value", percent.to_string().into())])))
    };
    let [count, percent] = setting::fields(value, [COUNT, PERCENT])?;
    Ok(Document::of_present([
        (COUNT, setting::field(COUNT, count, setting::count, budget)?.map(Value::from)),
        (PERCENT, setting::field(PERCENT, percent, decimal, budget)?),
    ]))
}

pub fn provider_config(value: &Value, budget: &Budget) -> Read<(Text, Option<Text>)> {
    let [name, kind] = setting::fields(value, ["name", "kind"])?;
    let name = setting::text(&name.unwrap_or(Value::Null), budget)
        .map_err(|invalid| invalid.under("name"))?;
    Ok((name, setting::field("kind", kind, setting::text, budget)?))
}

pub fn deletion_policy(value: &Value, _: &Budget) -> Read<DeletionPolicy> {
    match value.as_str() {
        Some("Delete") => Ok(DeletionPolicy::Delete),
        Some("Orphan") => Ok(DeletionPolicy::Orphan),
        _ => Err(Invalid::wants("Delete or Orphan")),
    }
}
