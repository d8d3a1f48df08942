//! Tests through the binaries.

mod blame;
mod checks;
mod configuration;
mod confinement;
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
