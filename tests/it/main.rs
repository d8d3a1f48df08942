//! Tests through the binaries.

mod configuration;
mod conformance;
mod doctor;
mod faults;
mod harnesses;
mod hooks;
mod install;
mod library;
mod manual;
mod navigation;
mod support;
