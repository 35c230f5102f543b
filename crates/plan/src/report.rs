//! Plans with their secrets masked, in each form of output.

mod fields;
mod fleet;
mod groups;
mod lines;
mod markdown;
pub mod mask;
mod mermaid;
mod spellings;
mod text;
mod waves;

use std::collections::BTreeMap;

use rollout_base::fault::{join_some, quote, some_of};
use rollout_core::fleet::Turn;

use self::{
    groups::{Group, Likeness},
    lines::Report,
    mask::Mask,
};
use crate::{
    Failure,
    files::yaml,
    load::Subjects,
    plan::Plan,
    words::{counted, printable, printable_json},
};

/// How many XRs an error tells about.
const XRS_SHOWN: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Markdown,
    /// The XR and its resources at the end.
    Yaml,
    Mermaid,
    Json,
}

/// What is kept of one XR's plan.
pub struct Shown {
    report: Report,
    likeness: Likeness,
    /// The plan in a form that is not made from the report.
    rendered: String,
    fatal: Option<String>,
    objections: Vec<String>,
    unknown_keys: BTreeMap<String, String>,
}

pub struct Plans {
    shown: Vec<Shown>,
    is_list: bool,
    passed_over: Vec<String>,
    unreadable: Vec<String>,
    fleet_order: Result<Vec<(String, Turn)>, Failure>,
    format: Format,
}

impl Shown {
    /// `position` is set for one plan of a list.
    pub fn new(
        plan: &Plan,
        mask: &Mask,
        objections: Vec<String>,
        format: Format,
        position: Option<usize>,
    ) -> Result<Self, Failure> {
        let rendered = match format {
            Format::Text | Format::Markdown => String::new(),
            Format::Mermaid => mermaid::nodes(plan, mask, position),
            Format::Json => printable_json(&mask.json(plan).map_err(Failure::failed)?),
            Format::Yaml => {
                let document = |object| Ok(format!("---\n{}", yaml::to_text(object)?));
                plan.final_objects.iter().map(document).collect::<Result<String, Failure>>()?
            }
        };
        let report = Report::new(plan, mask);
        let unknown_keys = plan.unknown_keys.iter();
        Ok(Self {
            likeness: Likeness::of(plan, &report)?,
            report,
            rendered,
            fatal: plan.fatal.as_deref().map(|fatal| mask.text(fatal)),
            objections,
            unknown_keys: unknown_keys.map(|(key, why)| (key.clone(), mask.text(why))).collect(),
        })
    }
}

impl Plans {
    /// It is wrong use if `--assume-failed` names a key that no XR has.
    pub(crate) fn new(
        shown: Vec<Shown>,
        Subjects { is_list, passed_over, unreadable, .. }: Subjects,
        fleet_order: Result<Vec<(String, Turn)>, Failure>,
        format: Format,
    ) -> Result<Self, Failure> {
        let mut unknown = shown.iter().take(1).flat_map(|first| &first.unknown_keys);
        let is_nobodys = |key: &String| shown.iter().all(|it| it.unknown_keys.contains_key(key));
        if let Some((key, advice)) = unknown.find(|(key, _)| is_nobodys(key)) {
            let key = quote(key);
            return Err(Failure::Usage(format!("--assume-failed {key}: no such key; {advice}")));
        }
        Ok(Self { shown, is_list, passed_over, unreadable, fleet_order, format })
    }

    pub fn render(&self) -> String {
        let rendered = || self.shown.iter().map(|shown| &*shown.rendered).collect::<Vec<_>>();
        let groups = groups::of(&self.shown);
        let fleet = fleet::section(self.fleet_order.as_deref().unwrap_or_default());
        match (self.format, self.only()) {
            (Format::Text, Some(only)) => text::render(&only.report),
            (Format::Text, None) => text::render_groups(&groups, &fleet),
            (Format::Markdown, Some(only)) => markdown::render(&only.report),
            (Format::Markdown, None) => markdown::render_groups(&groups, &fleet),
            (Format::Mermaid, Some(only)) => mermaid::chart(&only.rendered),
            (Format::Mermaid, None) => mermaid::chart_of_groups(&groups),
            (Format::Json, Some(only)) => format!("{}\n", only.rendered),
            (Format::Json, None) => format!("[\n{}\n]\n", rendered().join(",\n")),
            (Format::Yaml, _) => rendered().concat(),
        }
    }

    /// What a reader must be told, and the format has no room for.
    pub fn asides(&self) -> Vec<String> {
        let of_group = |group: &Group| {
            let lead = if self.is_list { format!("{}: ", group.title()) } else { String::new() };
            group.first.report.asides().into_iter().map(move |aside| format!("{lead}{aside}"))
        };
        let mut asides = match self.format {
            Format::Yaml | Format::Mermaid => {
                groups::of(&self.shown).iter().flat_map(of_group).collect()
            }
            Format::Text | Format::Markdown | Format::Json => Vec::new(),
        };
        asides.extend((!self.passed_over.is_empty()).then(|| {
            printable(&format!(
                "Left out {} of another Composition: {}",
                counted(self.passed_over.len(), "XR"),
                some_of(&self.passed_over, XRS_SHOWN)
            ))
        }));
        let unordered = self.fleet_order.as_ref().err();
        asides.extend(unordered.map(|why| printable(&format!("No Fleet's order is shown: {why}"))));
        asides
    }

    /// Why a file of XRs can't be read or a pipeline fails, if any does.
    pub fn failure(&self) -> Option<String> {
        let all = self.unreadable.iter().cloned().chain(self.tell(|shown| shown.fatal.as_slice()));
        Some(join_some(all, XRS_SHOWN, "\nerror: ")).filter(|it| !it.is_empty())
    }

    /// The demands that are not met, if there are any.
    pub fn objection(&self) -> Option<String> {
        self.tell(|shown| &shown.objections)
    }

    fn only(&self) -> Option<&Shown> {
        self.shown.first().filter(|_| !self.is_list)
    }

    /// Each sentence once, after the XRs that it is about.
    fn tell(&self, sentences: fn(&Shown) -> &[String]) -> Option<String> {
        let mut xrs: BTreeMap<&String, Vec<&String>> = BTreeMap::new();
        for shown in &self.shown {
            for sentence in sentences(shown) {
                xrs.entry(sentence).or_default().push(&shown.report.xr);
            }
        }
        let line = |(sentence, xrs): (&&String, &Vec<&String>)| match self.only() {
            Some(_) => (*sentence).clone(),
            None => format!("{}: {sentence}", some_of(xrs, 3)),
        };
        (!xrs.is_empty()).then(|| join_some(xrs.iter().map(line), XRS_SHOWN, "\nerror: "))
    }
}
