//! The flags of `worker`.

use autoland_model::values::MAX_JOBS;
use autoland_model::workers::parse_name;
use clap::builder::RangedU64ValueParser;

#[derive(Debug, clap::Args)]
pub(crate) struct WorkerArgs {
    /// Its name, which no other worker of the queue has [default: this machine's]
    #[arg(long, value_parser = parse_name)]
    pub(crate) name: Option<String>,
    /// Agents at once; 0 for a machine that only checks [default: 4]
    #[arg(long, value_name = "N", value_parser = slots())]
    pub(crate) jobs: Option<usize>,
    /// Checks at once [default: 2]
    #[arg(long, value_name = "N", value_parser = slots())]
    pub(crate) check_jobs: Option<usize>,
    /// Also take the steps that ask for this label; can be repeated
    #[arg(long = "label", value_name = "LABEL", value_parser = parse_name)]
    pub(crate) labels: Vec<String>,
    /// Take no other steps
    #[arg(long, requires = "labels")]
    pub(crate) only_labelled: bool,
}

fn slots() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(..=MAX_JOBS as u64)
}
