//! The options of the benchmarks that move a crowd.

#[derive(clap::Parser)]
pub struct Options {
    /// A mesh or scene file, in place of the benchmark's own level
    pub level: Option<std::path::PathBuf>,
    #[arg(long, default_value_t = 1024)]
    pub sources: usize,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}
