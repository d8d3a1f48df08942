//! Tests through the binaries.

mod configuration;
mod doctor;
mod faults;
mod harnesses;
mod hooks;
mod install;
mod manual;
mod navigation;
mod support;
