//! A system that can confine nothing.

use std::process::Command;

use lsphook_model::path::AbsPath;

use super::Confinement;

pub const SYSTEM_FOLDERS: &[&str] = &[];

pub fn is_offered() -> bool {
    false
}

pub fn can_give_loopback() -> bool {
    false
}

pub fn command(_confinement: &Confinement, _program: &AbsPath) -> Command {
    unreachable!("nothing is to be confined where `confining` says that it cannot be")
}
