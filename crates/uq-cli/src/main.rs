//! The `uq` command.

use std::process::ExitCode;

/// glibc's allocator fragments on the aligned matrices that tuning makes and frees, which doubles
/// the peak memory and lets it creep.
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

fn main() -> ExitCode {
    uq_cli::run()
}
