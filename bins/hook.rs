pub use lsphook_adapters::Hook;

pub fn run(_hook: Hook) {}
