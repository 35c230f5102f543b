//! A plan with its secrets masked, in each form of output.

mod fields;
mod lines;
mod markdown;
pub mod mask;
mod mermaid;
mod spellings;
mod text;
mod waves;

use self::{lines::Report, mask::Mask};
use crate::{
    Failure,
    files::yaml,
    plan::{Plan, Summary},
};

#[derive(Clone, Copy)]
pub enum Format {
    Text,
    Markdown,
    /// The XR and its resources at the end.
    Yaml,
    Mermaid,
    Json,
}

pub struct MaskedPlan {
    plan: Plan,
    mask: Mask,
}

impl MaskedPlan {
    /// A failure is masked too, since a function's error may quote a secret.
    pub(crate) fn new(played: Result<Plan, Failure>, mask: Mask) -> Result<Self, Failure> {
        let mut plan = played.map_err(|failure| match failure {
            Failure::Failed(message) => Failure::Failed(mask.text(&message)),
            other => other,
        })?;
        mask.values(&mut plan);
        Ok(Self { plan, mask })
    }

    pub fn summary(&self) -> &Summary {
        &self.plan.summary
    }

    pub fn is_incomplete(&self) -> bool {
        self.plan.incomplete
    }

    /// Why the pipeline fails, if it does.
    pub fn fatal(&self) -> Option<String> {
        self.plan.fatal.as_deref().map(|fatal| self.mask.text(fatal))
    }

    pub fn render(&self, format: Format) -> Result<String, Failure> {
        let Self { plan, mask } = self;
        Ok(match format {
            Format::Text => text::render(&Report::new(plan, mask)),
            Format::Markdown => markdown::render(&Report::new(plan, mask)),
            Format::Mermaid => mermaid::render(plan, mask),
            Format::Json => format!("{}\n", mask.json(plan).map_err(Failure::failed)?),
            Format::Yaml => {
                let document = |object| Ok(format!("---\n{}", yaml::to_text(object)?));
                plan.final_objects.iter().map(document).collect::<Result<String, Failure>>()?
            }
        })
    }

    /// What a reader must be told, and the format has no room for.
    pub fn asides(&self, format: Format) -> Vec<String> {
        match format {
            Format::Yaml | Format::Mermaid => Report::new(&self.plan, &self.mask).asides(),
            Format::Text | Format::Markdown | Format::Json => Vec::new(),
        }
    }
}
