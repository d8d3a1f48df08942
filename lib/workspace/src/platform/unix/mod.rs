//! Linux and macOS.

pub mod files;
pub mod paths;
pub mod process;
pub mod programs;
pub mod socket;

fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}
