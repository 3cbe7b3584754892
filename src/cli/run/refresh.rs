//! The `--refresh` flag.

use crate::engine::run::RefreshSelection;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum RefreshMode {
    /// Records whose confirmation has expired or no longer holds, and those past their refresh age that the plan changes or reads
    Age,
    /// Records whose confirmation has expired or no longer holds, and every record past its refresh age
    Expired,
    /// No record
    False,
    /// Every record
    #[value(alias = "true")]
    All,
}

#[derive(Default, PartialEq, clap::Args)]
pub struct RefreshFlag {
    /// Which records to compare with the infrastructure; alone it means all [default: age]
    #[arg(
        long,
        value_name = "WHICH",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "all"
    )]
    pub refresh: Option<RefreshMode>,
}

impl From<Option<RefreshMode>> for RefreshSelection {
    fn from(mode: Option<RefreshMode>) -> RefreshSelection {
        match mode.unwrap_or(RefreshMode::Age) {
            RefreshMode::Age => RefreshSelection::Age,
            RefreshMode::Expired => RefreshSelection::Expired,
            RefreshMode::False => RefreshSelection::None,
            RefreshMode::All => RefreshSelection::All,
        }
    }
}
