//! Why a command could not do its work.

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// The arguments are wrong.
    #[error("{0}")]
    Usage(String),
    /// A file is wrong, or a function has failed.
    #[error("{0}")]
    Failed(String),
    /// This signal asked the process to end, and the containers have been removed.
    #[error("interrupted")]
    Interrupted(i32),
}

impl Failure {
    pub fn failed(error: impl std::fmt::Display) -> Self {
        Self::Failed(error.to_string())
    }
}
